"""Showing cases that were made from transcripts, and taking the user's word on each."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from skillkeeper.cli.invocation import show, tell
from skillkeeper.errors import BudgetError, OutsideError, SkillError

if TYPE_CHECKING:
    from skillkeeper.cases.imported.suggestions import Suggestion
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository


@dataclass
class Approvals:
    repository: "Repository"
    config: "Config"
    as_json: bool
    status: int = 0
    told: dict[str, Any] = field(
        default_factory=lambda: {key: [] for key in ("waiting", "approved", "declined")}
    )

    def say(self, text: str) -> None:
        if not self.as_json:
            show(text)

    def review(self) -> None:
        from skillkeeper.cases.imported.suggestions import Inbox

        is_terminal = not self.as_json and sys.stdin.isatty() and sys.stdout.isatty()
        for each in Inbox(self.repository).having("waiting"):
            kind = "the new skill " * each.is_new_skill
            self.say(f"\nCase {each.id} for {kind}{each.skill}:")
            self.say(json.dumps(each.shown, indent=2, ensure_ascii=False))
            if is_terminal and (answer := _answer()) != "later":
                self._rule(each, answer == "yes")
            else:
                entry = {"id": each.id, "skill": each.skill, "new_skill": each.is_new_skill}
                self.told["waiting"].append(entry | {"case": each.shown})
        if ids := " ".join(each["id"] for each in self.told["waiting"]):
            self.say("\nRead each, then name those that may enter the repository (or --decline them):")
            self.say(f"  skillkeeper import --approve {ids}")

    def rule_on(self, ids: Sequence[str], approved: bool) -> None:
        from skillkeeper.cases.imported.suggestions import Inbox

        for each in Inbox(self.repository).named(ids):
            self._rule(each, approved)

    def _rule(self, suggestion: "Suggestion", approved: bool) -> None:
        from skillkeeper.cases.imported.suggestions import Inbox
        from skillkeeper.commands.import_ import approve

        try:
            if approved:
                self.say(f"{suggestion.id} is in {approve(self.repository, self.config, suggestion)}.")
            else:
                Inbox(self.repository).put(suggestion, "declined")
                self.say(f"Declined {suggestion.id}.")
            self.told["approved" if approved else "declined"].append(suggestion.id)
        except SkillError as error:
            self._failed(error)

    def _failed(self, error: BudgetError | OutsideError | SkillError) -> None:
        tell(f"error: {error}")
        self.status = max(self.status, error.exit_status)


def _answer() -> str:
    """Enter alone approves nothing."""
    choices = {"y": "yes", "n": "no", "l": "later"}
    try:
        given = input("May this enter the repository? [y]es, [n]o, or [l]ater: ").strip().lower()
    except EOFError:
        return "later"
    return given if given in choices.values() else choices.get(given, "later")
