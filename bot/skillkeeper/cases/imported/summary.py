"""What was found in the transcripts, as text and as JSON."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from skillkeeper.cases.evidence import NO_SKILL
from skillkeeper.cases.imported.gathering import Gathered, Tally

_SKIPPED = {
    "torn": "torn lines",
    "unknown": "unknown records",
    "oversize": "records too large or too deep",
    "cut_short": "JSON documents read only up to such a fault",
    "unreadable": "unreadable files",
}
_COLUMNS = ("episodes", "tool calls", "tool errors", "failures", "corrections", "newly kept")


def summary_json(found: Gathered, own: Collection[str]) -> dict[str, Any]:
    return {
        "files": found.files,
        "formats": dict(found.formats),
        "skipped": {kind: found.skipped[kind] for kind in _SKIPPED},
        "unattended": found.unattended,
        "elsewhere": found.elsewhere,
        "total": asdict(found.total),
        "skills": [
            {"name": name, "in_repository": name in own, **asdict(found.by_skill[name])}
            for name in _ranked(found, own)
        ],
        "no_skill": asdict(found.by_skill.get(NO_SKILL, Tally())),
    }


def summary_text(found: Gathered, own: Collection[str]) -> str:
    formats = ", ".join(f"{name}: {count}" for name, count in found.formats.most_common())
    left_out = f"Left out {found.unattended:,} headless or sub-agent episodes; --unattended takes them."
    elsewhere = f"Only counted {found.elsewhere:,} episodes of other projects; name their logs to use them."
    rows = {name + " *" * (name not in own): found.by_skill[name] for name in _ranked(found, own)}
    rows["(no skill)"] = found.by_skill.get(NO_SKILL, Tally())
    width = max(map(len, rows))
    lines = [
        f"Read {found.files:,} files ({formats}). {skipped_text(found)}".strip(),
        left_out * bool(found.unattended),
        elsewhere * bool(found.elsewhere),
        f"\n{'skill':{width}}  {'  '.join(_COLUMNS)}",
        *(f"{name:{width}}  {_cells(tally)}" for name, tally in rows.items()),
        "* Not this repository's, so only counted." * any(name not in own for name in _ranked(found, own)),
    ]
    return "\n".join(filter(None, lines))


def skipped_text(found: Gathered) -> str:
    counts = [f"{words}: {found.skipped[kind]:,}" for kind, words in _SKIPPED.items() if found.skipped[kind]]
    return f"Skipped {', '.join(counts)}." if counts else ""


def _ranked(found: Gathered, own: Collection[str]) -> list[str]:
    names = (name for name in found.by_skill if name != NO_SKILL)
    return sorted(names, key=lambda name: (name not in own, -found.by_skill[name].failures, name))


def _cells(tally: Tally) -> str:
    counts = zip(asdict(tally).values(), _COLUMNS, strict=True)
    return "  ".join(f"{count:{len(column)},}" for count, column in counts)
