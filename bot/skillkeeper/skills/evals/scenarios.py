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
from skillkeeper.skills.evals.guide import main_list
from skillkeeper.skills.evals.keys import LeftOutError, one_of
from skillkeeper.skills.evals.patterns import checked
from skillkeeper.skills.evals.reading import EvalCollector, EvalEntry
from skillkeeper.skills.layout import parent_of

_SCENARIO_KEYS = {
    *("name", "prompt", "query", "assertions", "rubric", "setup", "expect_tools", "reject_tools"),
    *("expect_activation", "origin", "split", "critical"),
}
_GRADED_LIMITS = ("max_turns", "max_tokens")
_SETUP_KEYS = {"copy_test_files", "files", "commands"}
_OPTIONS = {
    "output_contains": {"value"},
    "output_matches": {"pattern"},
    "file_contains": {"value", "path"},
    "exit_success": set[str](),
}


def read_scenarios(reading: EvalCollector, loaded: Any) -> None:
    scenarios = main_list(reading, loaded)
    # A file that never mentions activation has no near misses, and queries that all say yes test little.
    tests_triggers = any("expect_activation" in scenario for scenario in scenarios)
    for number, scenario in enumerate(scenarios, start=1):
        name = str(first(scenario, "name", default=number))
        with reading.one(subject := f"scenario `{name}`"):
            _vet(reading, scenario)
            case = _case(reading, name, scenario)
            wanted = flag(scenario, "expect_activation", default=True) if tests_triggers else None
            if not case.assertions and wanted is None:
                raise ValueError("has neither `assertions` nor `rubric`")
            reading.entries.append(EvalEntry(case, wanted, scenario.get("origin"), scenario.get("split")))
            for assertion in (each for each in case.assertions if each.kind == "tool_used"):
                reading.note_missing_tool(assertion, subject)


def _case(reading: EvalCollector, name: str, scenario: Fields) -> Case:
    setup = as_fields(scenario.get("setup"), "setup")
    return Case(
        id=name,
        prompt=prompt_in(scenario),
        assertions=tuple(_assertions(reading, scenario)),
        files=_files(reading, setup),
        setup=tuple(_command(as_text(each, "command")) for each in listed(setup.get("commands"))),
        critical=flag(scenario, "critical"),
        file=reading.source.path,
    )


def _vet(reading: EvalCollector, scenario: Fields) -> None:
    reading.vet(scenario, {*_SCENARIO_KEYS, *_GRADED_LIMITS})
    reading.vet(as_fields(scenario.get("setup"), "setup"), _SETUP_KEYS, "a `setup`")
    one_of(scenario, "prompt", "query")
    for key in (key for key in _GRADED_LIMITS if scenario.get(key) is not None):
        raise LeftOutError(f"has `{key}`, which is not graded here")


def _assertions(reading: EvalCollector, scenario: Fields) -> Iterator[Assertion]:
    yield from (_assertion(reading, given) for given in listed(scenario.get("assertions")))
    for key in ("expect_tools", "reject_tools"):
        for tool in listed(scenario.get(key)):
            yield Assertion("tool_used", as_text(tool, key), negated=key == "reject_tools")
    for line in listed(scenario.get("rubric")):
        if isinstance(line, dict):
            raise ValueError("has a `rubric` line with `: ` in it, which needs quotes around the line")
        yield Assertion("judged", as_text(line, "rubric").strip())


def _assertion(reading: EvalCollector, given: Any) -> Assertion:
    stated = str(given.get("type")) if isinstance(given, dict) else ""
    negated = "_not_" in stated
    if (kind := stated.replace("_not_", "_")) in _OPTIONS:
        reading.vet(given, {"type", *_OPTIONS[kind]}, "an assertion")
    match kind:
        case "output_contains":
            return Assertion("contains", _part(given, "value"), negated=negated, ignore_case=True)
        case "output_matches":
            return Assertion("regex", checked(f"(?i){_part(given, 'pattern')}"), negated=negated)
        case "file_contains":
            path = workspace_path(_part(given, "path"))
            return Assertion("file_contains", _part(given, "value"), path, negated, target="file")
        case "exit_success":  # which only asks that there be an answer
            return Assertion("regex", r"\S")
    return assertion_in(given, reading)


def _part(assertion: Fields, key: str) -> str:
    return as_text(assertion.get(key), f"{key}` in `{assertion['type']}")


def _files(reading: EvalCollector, setup: Fields) -> dict[str, bytes]:
    beside = parent_of(reading.source.path)
    files = reading.inputs.copy_of(beside) if flag(setup, "copy_test_files") else {}
    for given in (as_fields(each, "files") for each in listed(setup.get("files"))):
        reading.vet(given, {"path", "content", "source"}, "a file")
        one_of(given, "content", "source")
        path = workspace_path(text(given, "path").replace("\\", "/"))
        if (content := given.get("content")) is not None:
            files[path] = b"" if content == "" else as_text(content, "content").encode()
        else:
            files[path] = _source(reading, text(given, "source"), beside)
    return files


def _source(reading: EvalCollector, name: str, beside: str) -> bytes:
    for base in (reading.folder.path, beside):
        path = posixpath.normpath(posixpath.join(base, name.replace("\\", "/")))
        if reading.inputs.under(path) == [path]:
            return reading.inputs.read(path)
    raise ValueError(f"lists the file {name}, which is not in the repository")


def _command(command: str) -> str:
    """It may fail, as when it builds a broken project for the log. A missing program (127) may not."""
    return f'sh -c {shlex.quote(command)} || {{ status=$?; [ "$status" != 127 ] || exit 127; }}'
