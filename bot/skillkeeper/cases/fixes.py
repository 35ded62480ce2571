"""A skill's past fixes, with the versions on either side of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from skillkeeper.git.repository import Repository
from skillkeeper.history.diffs import diff_for_distilling, distillable
from skillkeeper.history.records import History
from skillkeeper.redaction import redacted
from skillkeeper.skills.discovery import skill_at
from skillkeeper.skills.skill import Skill

MAX_FIXES = 3
MAX_UPDATES_READ = 20
MAX_FIX_TOKENS = 800


@dataclass(frozen=True)
class PastFix:
    commit: str
    message: str
    diff: str
    before: Skill
    after: Skill

    @property
    def origin(self) -> str:
        return f"commit {self.commit[:12]}"


def past_fixes(repository: Repository, history: History, skill_id: str) -> list[PastFix]:
    """The latest updates that are small enough to be about one thing."""
    return list(islice(_small_updates(repository, history, skill_id), MAX_FIXES))


def _small_updates(repository: Repository, history: History, skill_id: str) -> Iterator[PastFix]:
    own = [each for each in distillable(history) if each.skill_id == skill_id and not each.reverted]
    for update in own[::-1][:MAX_UPDATES_READ]:
        diff = diff_for_distilling(repository, update, MAX_FIX_TOKENS)
        parent = None if update.submodule else repository.commit_of(f"{update.commit}^")
        if diff.text and not diff.omitted_hunks and parent:
            before = skill_at(repository, parent, update.moved_from or update.path)
            if before and (after := skill_at(repository, update.commit, update.path)):
                yield PastFix(update.commit, redacted(update.subject), redacted(diff.text), before, after)
