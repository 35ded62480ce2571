"""Rounds that have steps."""

import json
from pathlib import Path

from skillkeeper.state.rounds import Round

[STORED] = (Path(__file__).parents[1] / "state/format-1-steps/ledger").rglob("*.json")


def longest_search():
    """The stored round's search, as if it had taken 24 steps that each made the most of every excerpt."""
    fields = json.loads(STORED.read_text())
    step = next(each for each in fields["steps"] if each["kept"] and each["experience"])
    excerpts = dict.fromkeys(("student", "teacher", "prefix"), ["結果 & " * 130] * 5)
    lessons = [{**step["lessons"][0], **excerpts}] * 8
    entry = next(iter(step["experience"].values()))
    entry = {**entry, "guidance": "Say so. " * 100, "origins": entry["origins"][:1] * 100}
    entries = {f"EXP-{n}": entry for n in range(1, 121)}
    step |= {"lessons": lessons, "experience": dict(list(entries.items())[:5]), "diff": "+A rule.\n" * 600}
    step["proposal"]["title"] = "@a & " * 100
    steps = [{**step, "attention": {"before": 0.5, "f_s": 0.05, "f_v": 1}}] * 24
    return Round(**fields | {"steps": steps, "lessons": lessons * 24, "experience": entries})
