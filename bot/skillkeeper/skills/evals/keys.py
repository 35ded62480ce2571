"""What becomes of a key that a reader does not read. Only one that is plainly a remark passes in silence."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal

from skillkeeper.skills.evals.fields import Fields


class LeftOutError(Exception):
    """The case is well formed but cannot be run as written. Holds the end of a sentence about it."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_REMARK_MARKS = ("_", "$", "//", "#", "x-")
# These are written as `_squashed` leaves them.
_REMARK = re.compile(
    r"(eval|test|case|scenario|skill|plugin|suite|display|short)?"
    r"(id|name|title|label|description|summary|category|type|kind|group|version|path)s?"
    r"|\w*(note|comment|rationale|reason|url)s?|(created|updated|modified|added|written|generated)\w*"
    r"|tags?|meta(data)?|authors?|owners?|licen[cs]e|schema(version)?|sources?|basis|issues?|links?|why|todo|date"
    r"|difficulty|priority|severity|domain|discipline|topic|purpose|intent|goal|message|docs?|original\w*"
    r"|runs|repeats?|trials|plugins|arm"
)
_SWITCHES_OFF = _words("skip skipped disabled disable ignore ignored xfail pending deprecated")
_SWITCHES_ON = _words("enabled enable active")
_RUNNER_SETTINGS = _words(
    "timeout timeouts timeoutseconds timeoutsec timeoutms timelimit maxturns maxsteps maxtokens"
    " model temperature allowedtools"
)
_CHANGES_THE_CASE = _words(
    "turns messages conversation history historyfile followup followups steps system systemprompt context"
    " env environment envvars vars variables input inputs stdin attachments images fixture fixtures mocks"
    " workspace cwd workdir teardown hooks tools mcpservers disallowedtools skills requires dependson skipif"
    " threshold passthreshold minscore passingscore passrate negate negated negative not invert inverse"
    " optional transform target flags min max count inputmatch args arguments tolerance exitcode"
    " defaults defaulttest setup files critical split planonly casesensitive ignorecase caseinsensitive"
)
_GRADES = re.compile("assert|expect|rubric|check|criteri|grader|judge|must|should|forbid|contain")
_OTHER_NAMES: Mapping[str, str] = {"heldout": "split", "holdout": "split"}


def vetted(fields: Fields, read: frozenset[str]) -> list[str]:
    """A warning for each unread key that the case can run without, as the end of a sentence about it.

    Raises ValueError for a misspelt key, and LeftOutError for one that would make it another case.
    """
    unread = [
        (key, value) for key, value in fields.items() if key not in read and value not in (None, "", [], {})
    ]
    for key, _ in unread:
        if meant := _meant_by(key, read):
            raise ValueError(f"has the key `{key}`, probably for `{meant}`")
    warnings = [warning for key, value in unread for warning in _warnings(key, value)]
    settings = ", ".join(f"`{key}`" for key, _ in unread if _kind_of(key) == "setting")
    return warnings + [f"has {settings}, for which skillkeeper.toml applies instead"] * bool(settings)


def one_of(fields: Fields, *keys: str) -> None:
    """They are names for one thing, so only one would be read."""
    given = [key for key in keys if fields.get(key) is not None]
    if any(fields[key] != fields[given[0]] for key in given):
        raise ValueError(f"has both `{given[0]}` and `{given[1]}`; keep one")


def _warnings(key: str, value: object) -> Iterator[str]:
    is_off = str(value).lower() in ("false", "no", "off")
    match _kind_of(key):
        case "off" if not is_off:
            raise LeftOutError(f"is marked `{key}`")
        case "on" if is_off:
            raise LeftOutError(f"is not `{key}`")
        case "meaning" if not is_off:
            raise LeftOutError(f"has `{key}`, which cannot be honoured here")
        case "grader":
            raise LeftOutError(f"has `{key}`, which is not graded here")
        case "unknown":
            yield f"has `{key}`, which has no effect here (a remark's name can begin with `_`)"


@lru_cache(maxsize=1024)
def _kind_of(key: str) -> Literal["remark", "off", "on", "meaning", "grader", "setting", "unknown"]:
    if key.startswith(_REMARK_MARKS) or _REMARK.fullmatch(word := _squashed(key)):
        return "remark"
    if word in _SWITCHES_OFF:
        return "off"
    if word in _SWITCHES_ON:
        return "on"
    if word in _RUNNER_SETTINGS:
        return "setting"
    return "meaning" if word in _CHANGES_THE_CASE else "grader" if _GRADES.search(word) else "unknown"


@lru_cache(maxsize=1024)
def _meant_by(key: str, read: frozenset[str]) -> str | None:
    known, word = {_squashed(each): each for each in sorted(read)}, _squashed(key)
    if key.startswith(_REMARK_MARKS):
        return None
    if same := known.get(_OTHER_NAMES.get(word, word)):
        return same
    if _kind_of(key) not in ("unknown", "grader") or word == "assert":
        return None
    return next((known[each] for each in get_close_matches(word, known, 1, 0.8)), None)


def _squashed(key: str) -> str:
    return re.sub(r"[\W_]", "", key[:80].lower())
