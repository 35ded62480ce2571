"""Skills grouped by what they need of a person, most pressing first: for `status` and the dashboard."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from skillkeeper.publish.standings import NEEDS, Need, Standing
from skillkeeper.state.endings import label_of

MOST_QUIET_LISTED = 10
RECHECK = "Run `skillkeeper evolve` to check it again, with `--keyless` to use no model."

_TITLES: dict[Need, str] = {
    "review": "Proposals waiting for you",
    "answer": "Questions for you",
    "fix": "Faults without a fix",
    "unblock": "Held up",
    "look": "Possible faults, not proved",
    "recheck": "Changed since they were checked",
    "": "Nothing needed from you",
}
_NEXT_ACTIONS: dict[Need, str] = {
    "review": "Review the change, and merge or decline it.",
    "answer": "Two passages disagree. Correct the one that is wrong.",
    "fix": "Fix it by hand, and commit.",
    "look": "Read the passage, and correct it if it is wrong.",
    "recheck": RECHECK,
}


class Section(NamedTuple):
    need: Need
    rows: list[Standing]
    folded: list[Standing]
    """Those with nothing to say, when they are too many to list."""

    @property
    def title(self) -> str:
        return f"{_TITLES[self.need]} ({len(self.rows) + len(self.folded)})"

    @property
    def next_action(self) -> str:
        """Empty where each skill has its own."""
        return _NEXT_ACTIONS.get(self.need, "")

    @property
    def folded_text(self) -> str:
        audits = filter(None, (row.fixed.audit for row in self.folded))
        partly = sum(bool(each.unchecked or each.unread) for each in audits)
        gaps = f" The audit could check only part of {partly} of them." * bool(partly)
        return f"Nothing to say about {len(self.folded)} skills ({tally(self.folded)}).{gaps}"


def sections(rows: Iterable[Standing], folds: bool = True) -> list[Section]:
    rows = list(rows)
    quiet = [row for row in rows if _is_quiet(row)]
    folds = folds and len(quiet) > MOST_QUIET_LISTED
    listed = [row for row in rows if not (folds and _is_quiet(row))]
    every = (
        Section(need, [row for row in listed if row.needs == need], quiet if folds and not need else [])
        for need in NEEDS
    )
    return [each for each in every if each.rows or each.folded]


def tally(rows: Iterable[Standing]) -> str:
    """As in `not run yet: 380; nothing to propose: 12`."""
    counts = Counter(label_of(row.ending) for row in rows)
    return "; ".join(f"{label}: {count}" for label, count in counts.most_common())


def _is_quiet(row: Standing) -> bool:
    return not row.needs and (row.score is None or row.ending == "all_pass")
