"""The `eval.yaml` of dotnet/skills. Each assertion means what it does in that project's skill-validator."""

import posixpath
import shlex
from collections.abc import Iterator
from typing import Any

from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.evals.assertions import assertion_in
from skillkeeper.skills.evals.fields import (
    Fields,
    as_fields,
    as_text,
    first,
    flag,
    listed,
    prompt_in,
    text,
    workspace_path,
)
from skillkeeper.skills.evals.guide import entries_in
from skillkeeper.skills.evals.patterns import checked
from skillkeeper.skills.evals.reading import Entry, Reading
from skillkeeper.skills.layout import parent_of

_READ_KEYS = {"name", "prompt", "assertions", "rubric", "setup", "expect_tools", "reject_tools"}
_HARMLESS_KEYS = {"expect_activation", "timeout", "description", "tags", "origin", "split", "critical"}
_SETUP_KEYS = {"copy_test_files", "files", "commands"}


def read_scenarios(reading: Reading, loaded: Any) -> None:
    scenarios = entries_in(loaded)
    # A file that never mentions activation has no near misses, and queries that all say yes test little.
    tests_triggers = any("expect_activation" in scenario for scenario in scenarios)
    for number, scenario in enumerate(scenarios, start=1):
        name = str(first(scenario, "name", default=number))
        with reading.blaming(subject := f"scenario `{name}`"):
            case = _case(reading, name, scenario)
            wanted = flag(scenario, "expect_activation", default=True) if tests_triggers else None
            if not case.assertions and wanted is None:
                raise ValueError("has neither `assertions` nor `rubric`")
            reading.entries.append(Entry(case, wanted, scenario.get("origin"), scenario.get("split")))
            _note_unread(reading, subject, scenario, case)


def _case(reading: Reading, name: str, scenario: Fields) -> Case:
    setup = as_fields(scenario.get("setup"), "setup")
    return Case(
        id=name,
        prompt=prompt_in(scenario),
        assertions=tuple(_assertions(scenario)),
        files=_files(reading, setup),
        setup=tuple(_command(as_text(each, "command")) for each in listed(setup.get("commands"))),
        critical=flag(scenario, "critical"),
        file=reading.source.path,
    )


def _note_unread(reading: Reading, subject: str, scenario: Fields, case: Case) -> None:
    reading.note_unknown_keys(scenario, _READ_KEYS | _HARMLESS_KEYS, subject)
    reading.note_unknown_keys(scenario.get("setup") or {}, _SETUP_KEYS, subject)
    for assertion in case.assertions:
        if assertion.kind == "tool_used":
            reading.note_missing_tool(assertion, subject)


def _assertions(scenario: Fields) -> Iterator[Assertion]:
    yield from map(_assertion, listed(scenario.get("assertions")))
    for key in ("expect_tools", "reject_tools"):
        for tool in listed(scenario.get(key)):
            yield Assertion("tool_used", as_text(tool, key), negated=key == "reject_tools")
    for line in listed(scenario.get("rubric")):
        if isinstance(line, dict):
            raise ValueError("has a `rubric` line with `: ` in it, which needs quotes around the line")
        yield Assertion("judged", as_text(line, "rubric").strip())


def _assertion(given: Any) -> Assertion:
    stated = str(given.get("type")) if isinstance(given, dict) else ""
    negated = "_not_" in stated
    match stated.replace("_not_", "_"):
        case "output_contains":
            return Assertion("contains", _part(given, "value"), negated=negated, ignore_case=True)
        case "output_matches":
            return Assertion("regex", checked(f"(?i){_part(given, 'pattern')}"), negated=negated)
        case "file_contains":
            path = workspace_path(_part(given, "path"))
            return Assertion("file_contains", _part(given, "value"), path, negated, target="file")
        case "exit_success":  # which only asks that there be an answer
            return Assertion("regex", r"\S")
    return assertion_in(given)


def _part(assertion: Fields, key: str) -> str:
    return as_text(assertion.get(key), f"{key}` in `{assertion['type']}")


def _files(reading: Reading, setup: Fields) -> dict[str, bytes]:
    beside = parent_of(reading.source.path)
    files = reading.inputs.copy_of(beside) if flag(setup, "copy_test_files") else {}
    for given in (as_fields(each, "files") for each in listed(setup.get("files"))):
        path = workspace_path(text(given, "path").replace("\\", "/"))
        if (content := given.get("content")) is not None:
            files[path] = b"" if content == "" else as_text(content, "content").encode()
        else:
            files[path] = _source(reading, text(given, "source"), beside)
    return files


def _source(reading: Reading, name: str, beside: str) -> bytes:
    for base in (reading.folder.path, beside):
        path = posixpath.normpath(posixpath.join(base, name.replace("\\", "/")))
        if reading.inputs.under(path) == [path]:
            return reading.inputs.read(path)
    raise ValueError(f"lists the file {name}, which is not in the repository")


def _command(command: str) -> str:
    """It may fail, as when it builds a broken project for the log. A missing program (127) may not."""
    return f'sh -c {shlex.quote(command)} || {{ status=$?; [ "$status" != 127 ] || exit 127; }}'
