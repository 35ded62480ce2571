"""Reading damaged records.

An earlier release replaced the values of some variables with `<NAME>` anywhere in a record's JSON. A file is
named by a digest of what it should hold, so a guess at such a value can be proved right.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import chain, combinations, islice, product
from typing import Any, TypeVar

from skillkeeper.records import Record, digest
from skillkeeper.state.branch import StateBranch
from skillkeeper.state.guard import TEXT_FIELDS, guarded

MOST_GUESSES = 1200
SHORTEST_REPLACED = 12

_MARK = re.compile(r"<(\w*(?:KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL)\w*)>", re.IGNORECASE)
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_DATE = re.compile(r'^ "at": "[^"]*<[^"]*"', re.MULTILINE)
# The fourth number of a usage, whatever became of its name.
_USD = re.compile(r'(?:"usd":|\{(?:\s*"[^"]*": *[^,{]+,){3}\s*"[^"]*":) *(\d+(?:\.\d*)?(?:e-?\d+)?)(<)?')

RecordT = TypeVar("RecordT", bound=Record)


def is_marked(path: str, text: str) -> bool:
    """Whether a mark stands where the record had something else."""
    return "<" in text and bool(_names_in(text)) and not _is_whole(path, text)


@dataclass
class RecordMender:
    branch: StateBranch
    _proved: dict[str, str] = field(default_factory=dict)

    def mended(self, path: str, text: str, kind: type[RecordT]) -> RecordT | None:
        for attempt in self._attempts(path, text, kind):
            with suppress(ValueError, RecursionError):
                # What was put back may be a true secret.
                return guarded(kind.model_validate_json(attempt))
        return None

    def _attempts(self, path: str, text: str, kind: type[Record]) -> Iterator[str]:
        """Best first: the record as it was, one whose structure is sound, the sum that was spent."""
        words = [*path.split("/")[:-1], *_words_of(kind)]
        if re.search(r'"(?:commit|head)": "\w*<', text):
            words += self.branch.recent_commits()
        guesses = {name: _fitting(name, text, words) for name in _names_in(text)}
        options = [
            dict.fromkeys(filter(None, (self._proved.get(name), os.environ.get(name), *fitting)))
            for name, fitting in guesses.items()
        ]
        choices = islice(product(*([*each, None] for each in options)), MOST_GUESSES)
        chosen = [{n: value for n, value in zip(guesses, each, strict=True) if value} for each in choices]
        # Some of its prose had the mark by rights, from when it was redacted as it entered.
        prose = sorted({name for name, line in _lines(text) if name in TEXT_FIELDS and _names_in(line)})
        parts = (part for size in range(len(prose), 0, -1) for part in combinations(prose, size))
        with_parts = product(chosen, islice(parts, MOST_GUESSES))
        for values, kept in chain(product(chosen, [()]), islice(with_parts, MOST_GUESSES)):
            whole = "".join(line if name in kept else _filled(line, values) for name, line in _lines(text))
            if _is_whole(path, whole):
                self._proved |= values
                yield whole
        # The commit that added it was made within a moment of the date that is lost.
        dated = _DATE.sub(lambda _: f' "at": "{self.branch.added_at(path)}"', text)
        dated = _filled(dated, {name: only[0] for name, only in guesses.items() if len(only) == 1})
        with suppress(ValueError, RecursionError):
            if not _has_marked_structure(json.loads(dated), ""):
                yield dated
        if path.startswith("spend/") and (found := _USD.search(text)):
            # Where the last digits are lost, the sum is rounded up.
            usd = float(found[1]) + bool(found[2]) * 10 ** -len(found[1].partition(".")[2])
            yield json.dumps({"at": f"{path.split('/')[1]}-01T00:00:00Z", "usage": {"usd": usd}})


def _names_in(text: str) -> list[str]:
    return sorted(set(_MARK.findall(text)) - {"secret"})


def _is_whole(path: str, text: str) -> bool:
    try:
        return path.endswith(f"/{digest(json.loads(text))[:16]}.json")
    except (ValueError, RecursionError):
        return False


def _filled(text: str, values: dict[str, str]) -> str:
    return _MARK.sub(lambda mark: values.get(mark[1], mark[0]), text)


def _fitting(name: str, text: str, words: list[str]) -> list[str]:
    """The values with which a string that holds the mark would be one of `words`."""
    around = {each.partition(f"<{name}>")[::2] for each in _STRING.findall(text) if f"<{name}>" in each}
    for start, end in sorted(around, key=lambda ends: (-len("".join(ends)), ends)):
        fitting = (
            each[len(start) : len(each) - len(end)]
            for each in words
            if each.startswith(start) and each.endswith(end)
        )
        if found := [each for each in dict.fromkeys(fitting) if len(each) >= SHORTEST_REPLACED]:
            return found
    return []


@lru_cache(maxsize=1)
def _lines(text: str) -> list[tuple[str, str]]:
    """Each with the name of its field. Records are written with a value a line."""
    lines, name = [], ""
    for line in text.splitlines(keepends=True):
        name = found[1] if (found := re.match(r' *"(\w+)": ', line)) else name
        lines.append((name, line))
    return lines


@cache
def _words_of(kind: type[Record]) -> list[str]:
    """Among them are the names of its fields, and the values of those that have few."""
    return sorted(set(re.findall(r'"([a-z_-]+)"', json.dumps(kind.model_json_schema()))))


def _has_marked_structure(value: Any, name: str) -> bool:
    """A mark in prose does no harm. In a name or an edit, it makes the record say something else."""
    if isinstance(value, dict):
        is_edit = "anchor" in value
        return any(
            _names_in(key) or _has_marked_structure(each, "" if is_edit else key)
            for key, each in value.items()
        )
    if isinstance(value, list):
        return any(_has_marked_structure(each, name) for each in value)
    return isinstance(value, str) and name not in TEXT_FIELDS and bool(_names_in(value))
