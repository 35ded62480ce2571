"""The Agent Skills guide's `evals.json`, its loose variants, and lists of trigger queries."""

import json
import posixpath
from typing import Any

from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.evals.assertions import assertion_in
from skillkeeper.skills.evals.fields import Fields, first, flag, listed, prompt_in
from skillkeeper.skills.evals.inputs import paths_under, within_limit
from skillkeeper.skills.evals.keys import LeftOutError, one_of
from skillkeeper.skills.evals.limits import MAX_ASSERTIONS, MAX_CASES
from skillkeeper.skills.evals.reading import EvalCollector, EvalEntry
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.skills.layout import parent_of, prefix_of

LIST_KEYS = ("evals", "test_cases", "cases", "queries", "scenarios")

_ASSERTION_KEYS = ("assertions", "expectations", "expected_behavior")
_QUERY_KEYS = frozenset({"prompt", "query", "should_trigger", "origin", "split"})
_CASE_KEYS = _QUERY_KEYS | {
    *_ASSERTION_KEYS,
    *(
        "id",
        "expected_output",
        "files",
        "input_files",
        "setup",
        "critical",
        "plan_only",
        "written_by",
        "correction",
    ),
}


def entries_in(loaded: Any) -> list[dict[str, Any]]:
    entries = first(loaded, *LIST_KEYS) if isinstance(loaded, dict) else loaded
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ValueError("`evals` must be a list of objects")
    if len(entries) > MAX_CASES:
        raise ValueError(f"it has more than {MAX_CASES:,} entries")
    return entries


def read_guide(reading: EvalCollector, loaded: Any) -> None:
    for number, entry in enumerate(main_list(reading, loaded), start=1):
        case_id = str(first(entry, "id", "name", default=number))
        with reading.one(f"case {case_id}"):
            reading.vet(entry, _CASE_KEYS)
            one_of(entry, "prompt", "query")
            wanted = None if entry.get("should_trigger") is None else flag(entry, "should_trigger")
            case = _case(reading, case_id, entry)
            if not case.assertions and wanted is None:
                raise ValueError("has neither `assertions` nor `expected_output`")
            reading.entries.append(EvalEntry(case, wanted, entry.get("origin"), entry.get("split")))


def read_queries(reading: EvalCollector, loaded: Any) -> None:
    for number, entry in enumerate(main_list(reading, loaded), start=1):
        with reading.one(f"entry {number}"):
            # What a triggered skill should then do has no bearing on whether it is triggered.
            remarks = {key for key in entry if key.startswith(("expect", "assert"))} & _CASE_KEYS
            reading.vet(entry, _QUERY_KEYS | remarks)
            one_of(entry, "prompt", "query")
            query, wanted = first(entry, "query", "prompt"), str(entry.get("should_trigger")).lower()
            if not isinstance(query, str) or wanted not in ("true", "false"):
                raise ValueError("needs a `query`, and `should_trigger` as true or false")
            if graders := sorted(key for key in remarks if entry[key]):
                reading.note(f"entry {number} has `{graders[0]}`, which is graded only in {EVAL_FILE}")
            case = Case(str(number), query, (), file=reading.source.path)
            reading.entries.append(EvalEntry(case, wanted == "true", entry.get("origin"), entry.get("split")))


def main_list(reading: EvalCollector, loaded: Any) -> list[dict[str, Any]]:
    """Empty if a key beside it would make other cases of them all."""
    entries = entries_in(loaded)
    beside = (
        {key: value for key, value in loaded.items() if value is not entries}
        if isinstance(loaded, dict)
        else {}
    )
    for key, value in list(beside.items()):
        asks = any(isinstance(each, dict) and first(each, "prompt", "query") for each in listed(value))
        if value and (asks or key in LIST_KEYS or "trigger" in key):
            reading.note(f"`{key}` is not read; move what it holds into the main list")
            del beside[key]
    with reading.one("the file"):
        reading.vet(beside, {"skill_name"})
        return entries
    return []


def _case(reading: EvalCollector, case_id: str, entry: Fields) -> Case:
    prompt, expected = prompt_in(entry), first(entry, "expected_output", default="")
    expected = expected if isinstance(expected, str) else json.dumps(expected, ensure_ascii=False)
    assertions = tuple(assertion_in(given, reading) for given in _given(entry))
    if expected and not assertions:
        assertions = (Assertion("judged", f"The run achieves this: {expected}"),)
    return Case(
        id=case_id,
        prompt=prompt,
        assertions=assertions,
        expected_output=expected,
        files=_input_files(reading, [*listed(entry.get("files")), *listed(entry.get("input_files"))], prompt),
        critical=flag(entry, "critical"),
        correction=entry.get("correction"),
        setup=_setup(entry),
        is_model_written=entry.get("written_by") == "model",
        plan_only=flag(entry, "plan_only"),
        file=reading.source.path,
    )


def _given(entry: Fields) -> list[Any]:
    """One past the limit is enough to be refused."""
    return [given for key in _ASSERTION_KEYS for given in listed(entry.get(key))][: MAX_ASSERTIONS + 1]


def _setup(entry: Fields) -> tuple[str, ...]:
    given = entry.get("setup") or []
    if not isinstance(given, list) or not all(isinstance(each, str) for each in given):
        raise LeftOutError("has a `setup` that is not a list of shell commands")
    return tuple(given)


def _input_files(reading: EvalCollector, names: list[Any], prompt: str) -> dict[str, bytes]:
    """Each lands under its base name, or under the path that the prompt calls it by."""
    files: dict[str, bytes] = {}
    for given in within_limit(names):
        name = posixpath.normpath(str(given).replace("\\", "/"))
        source, members = _located(reading, name)
        by_folder = not reading.is_main_file and "/" in parent_of(name) and parent_of(name) in prompt
        home = name if name in prompt or by_folder else posixpath.basename(name)
        for member in members:
            placed, content = home + member.removeprefix(source), reading.inputs.read(member)
            if files.setdefault(placed, content) != content:
                raise ValueError(f"lists two files named {placed}")
    return files


def _located(reading: EvalCollector, name: str) -> tuple[str, list[str]]:
    prefix, beside = prefix_of(reading.folder.path), parent_of(reading.source.path)
    if not reading.is_main_file:
        for source in (prefix_of(parent_of(beside)) + name, prefix_of(beside) + name):
            if members := reading.inputs.under(source):
                return source, members
    for source in (name, f"evals/{name}"):
        if own := paths_under(reading.folder.files, source):
            return prefix + source, [prefix + file for file in own]
    where = "in the skill's folder" if reading.is_main_file else "beside it or in the skill's folder"
    raise ValueError(f"lists the file {name}, which is not {where}")
