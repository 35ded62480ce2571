"""What `check` found, as SARIF 2.1.0 for GitHub code scanning."""

import os
import re
import struct
from collections.abc import Sequence
from functools import cache, reduce
from importlib.metadata import version
from urllib.parse import quote

from skillkeeper.config.rules import CHECK_RULES, Rule
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.checks import Problem, SkillReport
from skillkeeper.skills.checks.contents import text_at

MOST_RESULTS = 25_000
"""GitHub refuses a run with more."""
_HASHED_CHARACTERS = 100
_RULE_INDEX = {rule.name: index for index, rule in enumerate(CHECK_RULES)}


def sarif_of(reports: Sequence[SkillReport], snapshot: Snapshot) -> dict[str, object]:
    """A result for every place, since code scanning marks lines."""
    placed = [(problem, problem.path_in(report.path)) for report in reports for problem in report.found]
    hashes = cache(lambda path: LineHashes(text_at(snapshot, path)))
    results = [
        _result(problem, path, hashes(path).of(problem.line or 1))
        for problem, path in sorted(placed, key=lambda pair: pair[0].rank)[:MOST_RESULTS]
    ]
    rules = [_descriptor(rule) for rule in CHECK_RULES]
    driver = {"name": "Skillkeeper", "semanticVersion": version("skillkeeper"), "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    }


def _descriptor(rule: Rule) -> dict[str, object]:
    advice = "`skillkeeper check --fix` repairs it where the repair is certain. " * rule.fixable + (
        f"To ignore it, put `skillkeeper-disable-next-line {rule.name}` in a comment above the line, "
        f'or `ignore = ["{rule.name}"]` under `[check]` in skillkeeper.toml.'
    )
    properties: dict[str, object] = {"tags": ["maintainability" if rule.housekeeping else "correctness"]}
    if rule.name == "secret":
        properties = {"tags": ["security"], "security-severity": "8.0"}
    return {
        "id": rule.name,
        "name": rule.name.title().replace("-", ""),
        "shortDescription": {"text": re.split(r"(?<=\.) ", rule.meaning)[0]},
        "fullDescription": {"text": rule.meaning},
        "help": dict.fromkeys(("text", "markdown"), f"{rule.meaning}\n\n{advice}"),
        "defaultConfiguration": {"level": "warning" if rule.severity == "warning" else "error"},
        "properties": properties,
    }


def _result(problem: Problem, path: str, fingerprint: str) -> dict[str, object]:
    # In a message, brackets make a link and braces a placeholder.
    text = re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\[\]]", r"\\\g<0>", problem.message))
    location = {
        "artifactLocation": {"uri": quote(os.fsencode(path)), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": problem.line or 1},
    }
    return {
        "ruleId": problem.rule,
        "ruleIndex": _RULE_INDEX[problem.rule],
        "level": problem.severity,
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }


class LineHashes:
    """GitHub's fingerprint of a line, which stays when the line moves. Its upload action warns of any other.

    It is a hash of the next 100 UTF-16 units that are not blanks, and a count of the lines that share it.
    """

    def __init__(self, text: str) -> None:
        packed = re.sub(r"[ \t]", "", text) + "\uffff" + "\0" * _HASHED_CHARACTERS
        starts = (0, *(each.end() for each in re.finditer("\n", packed)))
        self._windows = [packed[start : start + _HASHED_CHARACTERS] for start in starts]

    def of(self, line: int) -> str:
        windows = self._windows[:line]
        units = struct.unpack_from(f"<{_HASHED_CHARACTERS}H", windows[-1].encode("utf-16-le"))
        value = reduce(lambda total, unit: (total * 37 + unit) % 2**64, units, 0)
        return f"{value:x}:{windows.count(windows[-1])}"
