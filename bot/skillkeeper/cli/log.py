"""`skillkeeper log`"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.dates import moment
from skillkeeper.cli.invocation import COUNT, invocation, json_flag, show, show_json, skill_names, tell

if TYPE_CHECKING:
    from skillkeeper.history.records import Update

_SHORT = {"instructions": "SKILL.md", "references": "refs", "configurations": "config"}
EXAMPLES = """\b
Examples:
  skillkeeper log -n 20
  skillkeeper log pdf --since "2 weeks ago"
"""


@click.command(epilog=EXAMPLES)
@skill_names
@click.option(
    "--since",
    type=moment,
    metavar="WHEN",
    show_default="the first commit",
    help='Only updates from then on: a date (UTC) such as 2026-03-01, yesterday, or "2 weeks ago".',
)
@click.option("-n", "--max-count", type=COUNT, metavar="N", show_default="all", help="Only the N newest.")
@json_flag
def log(skills: tuple[str, ...], since: float | None, max_count: int | None, as_json: bool) -> None:
    """List how skills have changed, newest first.

    Each line is one commit's update to one skill. Moves are followed, and deleted skills are included. The
    JSON lines are oldest first.
    """
    from skillkeeper.git.repository import Repository
    from skillkeeper.history.naming import updates_of
    from skillkeeper.history.updates import read_history

    given = invocation(as_json)
    repository = Repository(given.folder)
    history = read_history(repository)
    every = updates_of(history, given.skills(skills, repository.root)) if skills else history.updates
    updates = [each for each in every if since is None or each.time >= since][-(max_count or 0) :]
    if given.json:
        for update in updates:
            show_json(_as_json(update))
    elif updates:
        show(_table(updates[::-1]))
    for line in (*history.warnings, *_summary(updates, every)):
        tell(line)


def _as_json(update: Update) -> dict[str, object]:
    fields = ("skill", "path", "commit", "kind", "components", "skill_id", "moved_from", "by_bot", "reverted")
    return {field: getattr(update, field) for field in (*fields, "submodule", "unread")}


def _table(updates: Sequence[Update]) -> str:
    """Padded by hand: rich takes seconds over thousands of rows."""
    bearers = Counter(name for name, _ in {(update.skill, update.skill_id) for update in updates})
    rows: list[tuple[str, ...]] = [("COMMIT", "DATE", "SKILL", "KIND", "COMPONENTS", "SUBJECT")]
    rows += (_row(update, has_namesake=bearers[update.skill] > 1) for update in updates)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _row(update: Update, has_namesake: bool) -> tuple[str, ...]:
    moved = f"from {update.moved_from}" if update.moved_from else ""
    notes = ", ".join(filter(None, (moved, "bot" * update.by_bot, "reverted" * update.reverted)))
    subject = f"({notes}) {update.subject[:72]}" if notes else update.subject[:72]
    skill = update.path if has_namesake else update.skill
    components = ",".join(_SHORT.get(component, component) for component in update.components)
    cells = update.commit[:8], _date(update), skill, update.kind, components, subject
    return tuple(cell.replace("\n", "\\n") for cell in cells)


def _date(update: Update) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(update.time))


def _summary(updates: Sequence[Update], every: Sequence[Update]) -> list[str]:
    if not every:
        return ["No commit on this branch has a skill: a folder with a SKILL.md."]
    if not updates:
        return [f"There is no update since then. The newest is from {_date(every[-1])}."]
    part = f" ({len(updates):,} of {len(every):,})" * (len(updates) < len(every))
    lines = [f"Updates{part}: {_counted(Counter(update.kind for update in updates))}."]
    if any(update.reverted for update in updates):
        lines.append("`reverted` means that a later commit undid the update, with `git revert` or otherwise.")
    unread = Counter[str](reason for update in updates for reason in update.unread)
    if unread:
        lines.append(f"Changed files that could not be compared: {_counted(unread)}.")
    if unread["missing"]:
        lines.append("This clone lacks the missing ones. To read them, make a full clone, with no --filter.")
    return lines


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.most_common())
