"""Reading `evals/evals.json`. No case or assertion is dropped silently."""

import json
import posixpath
from collections import Counter
from difflib import get_close_matches
from typing import Any, get_args

import regex

from skillkeeper.errors import SkillError
from skillkeeper.skills.cases import Assertion, Case, Kind, Side, side_of
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.document import text_of
from skillkeeper.skills.layout import prefix_of
from skillkeeper.skills.skill import stays_inside

EVAL_FILE = "evals/evals.json"
MAX_EVAL_BYTES = 16 << 20

_CODE_KINDS = [kind for kind in get_args(Kind) if kind != "judged"]
_ASSERTION_KEYS = ("assertions", "expectations", "expected_behavior")
_REMEDY = "Correct the file (docs/cases.md gives its shape)."


class EvalFileError(SkillError):
    def __init__(self, file: str, fault: str, line: int | None = None) -> None:
        super().__init__(f"{file}: {fault}.", _REMEDY)
        self.file, self.line = file, line


def load_cases(folder: SkillFolder) -> tuple[Case, ...]:
    if EVAL_FILE not in folder.files:
        return ()
    entries, cases = read_entries(folder, EVAL_FILE), []
    for number, (entry, side) in enumerate(zip(entries, sides_of(entries, EVAL_FILE), strict=True), start=1):
        case_id = str(_first(entry, "id", "name", default=number))
        try:
            cases.append(_case(case_id, entry, side, folder))
        except ValueError as error:
            raise EvalFileError(EVAL_FILE, f"case {case_id} {error}") from error
    if repeated := [case_id for case_id, count in Counter(case.id for case in cases).items() if count > 1]:
        raise EvalFileError(EVAL_FILE, f"two cases have the id {repeated[0]}")
    return tuple(cases)


def read_entries(folder: SkillFolder, file: str) -> list[dict[str, Any]]:
    try:
        loaded = json.loads(
            text_of(folder.read(file, MAX_EVAL_BYTES), file), object_pairs_hook=_without_repeats
        )
        json.dumps(loaded, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise EvalFileError(
            file, f"line {error.lineno} is not valid JSON ({error.msg})", error.lineno
        ) from error
    except UnicodeEncodeError as error:
        raise EvalFileError(file, "a \\u escape is half of a surrogate pair") from error
    except RecursionError as error:
        raise EvalFileError(file, "it is nested too deeply") from error
    except ValueError as error:
        raise EvalFileError(file, str(error)) from error
    entries = (
        _first(loaded, "evals", "test_cases", "cases", "queries") if isinstance(loaded, dict) else loaded
    )
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise EvalFileError(file, "`evals` must be a list of objects")
    return entries


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError(f"the key `{Counter(key for key, _ in pairs).most_common(1)[0][0]}` is given twice")
    return mapping


def sides_of(entries: list[dict[str, Any]], file: str) -> list[Side]:
    """Entries with one origin, or one prompt, are on one side."""
    prompts = [" ".join(str(_first(entry, "prompt", "query")).lower().split()) for entry in entries]
    named = [
        str(_first(entry, "origin", default=prompt)) for entry, prompt in zip(entries, prompts, strict=True)
    ]
    origins = _linked(named, prompts)
    stated: dict[str, Side] = {}
    for number, (entry, origin) in enumerate(zip(entries, origins, strict=True), start=1):
        if (side := entry.get("split")) not in (None, *get_args(Side)):
            raise EvalFileError(
                file, f'entry {number}\'s `split` is {json.dumps(side)}, not "train" or "held-out"'
            )
        if side and stated.setdefault(origin, side) != side:
            raise EvalFileError(
                file, f"entry {number} shares its origin or prompt with one on the other side"
            )
    return [stated.get(origin) or side_of(origin) for origin in origins]


def _linked(origins: list[str], prompts: list[str]) -> list[str]:
    """Origins that share a prompt become one."""
    merged: dict[str, str] = {}

    def root(origin: str) -> str:
        while origin in merged:
            origin = merged[origin]
        return origin

    first_with: dict[str, str] = {}
    for origin, prompt in zip(origins, prompts, strict=True):
        kept, dropped = sorted((root(first_with.setdefault(prompt, origin)), root(origin)))
        if kept != dropped:
            merged[dropped] = kept
    return [root(origin) for origin in origins]


def _case(case_id: str, entry: dict[str, Any], side: Side, folder: SkillFolder) -> Case:
    prompt, expected = _first(entry, "prompt", "query"), _first(entry, "expected_output", default="")
    if not isinstance(prompt, str) or not prompt.strip():
        raise ValueError("has no `prompt`")
    if not all(isinstance(command, str) for command in _listed(entry.get("setup"))):
        raise ValueError("has a `setup` that is not a list of shell commands")
    for key in entry.keys() - {*_ASSERTION_KEYS, "files", "critical"}:
        if near := get_close_matches(key.lower().strip(), (*_ASSERTION_KEYS, "files", "critical"), 1, 0.85):
            raise ValueError(f"has the key `{key}`, probably for `{near[0]}`")
    expected = expected if isinstance(expected, str) else json.dumps(expected, ensure_ascii=False)
    assertions = [_assertion(given) for key in _ASSERTION_KEYS for given in _listed(entry.get(key))]
    if not assertions and not expected:
        raise ValueError("has neither `assertions` nor `expected_output`")
    return Case(
        id=case_id,
        prompt=prompt,
        assertions=tuple(assertions or [Assertion("judged", f"The run achieves this: {expected}")]),
        side=side,
        expected_output=expected,
        files=_input_files(_listed(entry.get("files")), prompt, folder),
        critical=_flag(entry, "critical"),
        correction=entry.get("correction"),
        setup=tuple(_listed(entry.get("setup"))),
        is_model_written=entry.get("written_by") == "model",
        plan_only=_flag(entry, "plan_only"),
        file=prefix_of(folder.path) + EVAL_FILE,
    )


def _flag(entry: dict[str, Any], key: str) -> bool:
    if not isinstance(flag := _first(entry, key, default=False), bool):
        raise ValueError(f"has a `{key}` that is not true or false")
    return flag


def _assertion(given: Any) -> Assertion:
    fields = given if isinstance(given, dict) else {"text": given}
    stated = str(fields.get("type", "")).strip().lower().replace("-", "_")
    kind = stated.replace("not_", "", 1)
    if kind in _CODE_KINDS and (fields.keys() & {"value", "pattern", "path"}):
        return _graded_by_code(kind, fields, negated=kind != stated)
    sentence = _first(fields, "text", "description")
    if isinstance(sentence, str) and sentence.strip() and "value" not in fields:
        return Assertion("judged", sentence.strip())
    if stated and kind not in _CODE_KINDS:
        raise ValueError(
            f"has an assertion of unknown type `{stated}`; the types are {', '.join(_CODE_KINDS)}"
        )
    raise ValueError(
        f"has an assertion that is neither a sentence nor a type and value: {json.dumps(given)[:80]}"
    )


def _graded_by_code(kind: Any, fields: dict[str, Any], negated: bool) -> Assertion:
    value, path = _first(fields, "value", "pattern", default=""), str(fields.get("path", ""))
    if kind == "file_exists":
        value, path = "", path or str(value)
    elif kind != "json":
        if not isinstance(value, str | int | float) or (value == "" and kind != "equals"):
            raise ValueError(f"has a `{kind}` assertion whose `value` is not text")
        value = value if isinstance(value, str) else json.dumps(value)
    if kind.startswith("file_") and not stays_inside(path := path.removeprefix("./")):
        raise ValueError(f"has a `{kind}` assertion whose `path` is not inside the workspace")
    if kind == "regex":
        try:
            regex.compile(value)
        except regex.error as error:
            raise ValueError(f"has a bad regular expression ({error})") from error
    return Assertion(kind, value, path, negated)


def _input_files(listed: list[Any], prompt: str, folder: SkillFolder) -> dict[str, bytes]:
    """Each lands under its base name, or under the path that the prompt calls it by."""
    files: dict[str, bytes] = {}
    for given in listed:
        name = posixpath.normpath(str(given).replace("\\", "/"))
        for source in (name, f"evals/{name}"):
            if members := [file for file in folder.files if f"{file}/".startswith(f"{source}/")]:
                break
        else:
            raise ValueError(f"lists the file {given}, which is not in the skill's folder")
        if EVAL_FILE in members:
            raise ValueError(f"lists {given}, which would show the agent its graders")
        for member in members:
            placed = (name if name in prompt else posixpath.basename(name)) + member.removeprefix(source)
            if files.setdefault(placed, content := folder.read(member)) != content:
                raise ValueError(f"lists two files named {placed}")
    return files


def _first(fields: dict[str, Any], *keys: str, default: Any = None) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), default)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]
