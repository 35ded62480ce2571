"""Getting records to the remote: past other writers, signed if need be, and parked if the branch refuses."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from skillkeeper.errors import OutsideError, SkillkeeperError, UsageError
from skillkeeper.git.commits import contains, files_missing_from
from skillkeeper.git.remote import PARKED_REF, RefusedError, Remote, parked_copy
from skillkeeper.state.branch import OUR_NAMES, RACES, STATE_BRANCH, STATE_REF, StateBranch

# GitHub's API makes no commit of an empty tree.
_FIRST_FILE = {"README.md": b"Skillkeeper keeps its records on this branch. Do not merge or delete it.\n"}
_CHECK = "Check that records can be pushed"


@dataclass(frozen=True)
class Pusher:
    branch: StateBranch
    remote: Remote

    def look(self) -> None:
        """What can be known with a token that only reads."""
        self.remote.require_free_names(OUR_NAMES)
        if self._tip(parked_copy(self.remote.name)):
            raise UsageError(
                f"The last run could not push {STATE_BRANCH}, so what this one finds could not be published.",
                "Run `skillkeeper publish`, which says why, or pushes what is waiting.",
            )

    def check(self) -> None:
        """Only a real commit meets the hooks and rules that records will."""
        self.remote.require_free_names(OUR_NAMES)
        self._push(even_if_empty=True)

    def push(self) -> None:
        try:
            self._push(even_if_empty=False)
        except UsageError as error:
            kept = "on the remote and in this clone" if self._parked() else "in this clone"
            raise RefusedError(
                error.cause, f"{error.remedy} The records are kept {kept}: then run `skillkeeper publish`."
            ) from error
        except OutsideError:
            self._parked()
            raise

    def _push(self, even_if_empty: bool) -> None:
        for races_left in reversed(range(RACES)):
            theirs = self._theirs()
            try:
                self._attempt(theirs, even_if_empty)
                return
            except (OutsideError, UsageError) as error:
                with suppress(OutsideError):
                    self.remote.fetch(f"{STATE_BRANCH}*")
                if self._theirs() == theirs:
                    if isinstance(error, UsageError):
                        self.remote.require_free_names([STATE_BRANCH])
                    raise
                if not races_left:
                    raise OutsideError(
                        f"{STATE_BRANCH} kept moving.", "Run again: the records are kept."
                    ) from error

    def _attempt(self, theirs: str | None, even_if_empty: bool) -> None:
        with self.branch.opened() as repository:
            repository.reopen()
            parked, ours = self._tip(parked_copy(self.remote.name)), self._tip(STATE_REF)
            missing = files_missing_from(repository, theirs, self.branch.tips())
            is_ahead = ours and ours != theirs and (not theirs or contains(repository, ours, theirs))
            as_it_is = is_ahead and not files_missing_from(repository, ours, self.branch.tips())
        if as_it_is and ours and not self.remote.signer:
            self.remote.push(ours, STATE_REF, theirs)
            self.branch.follow(ours)
        elif missing or even_if_empty:
            files = missing or ({} if theirs else _FIRST_FILE)
            self.branch.follow(self._add(theirs, files, "Add records" if missing else _CHECK))
        if parked:
            with suppress(SkillkeeperError):  # another run has parked more, which the next push takes in
                self.remote.park("", parked)

    def _add(self, theirs: str | None, files: Mapping[str, bytes], message: str) -> str:
        """One commit on the remote's tip, so no unsigned or refused local commit is sent with it."""
        if self.remote.signer:
            commit = self.remote.signer.add_to_branch(STATE_BRANCH, theirs, files, message)
            self.remote.fetch(f"{STATE_BRANCH}*")
            return self._theirs() or commit
        self.remote.push(commit := self.branch.commit([theirs], files, message), STATE_REF, theirs)
        return commit

    def _parked(self) -> bool:
        """A runner's clone is thrown away. Rules for branches do not hold for other refs."""
        with self.branch.opened() as repository:
            parked = self._tip(parked_copy(self.remote.name))
            missing = files_missing_from(repository, self._theirs(), self.branch.tips())
            commit = self.branch.commit([parked], missing, f"Keep records under {PARKED_REF}")
            if parked and not files_missing_from(repository, parked, [commit]):
                return True
        try:
            self.remote.park(commit, parked)
        except SkillkeeperError:
            return False
        return True

    def _theirs(self) -> str | None:
        return self._tip(f"refs/remotes/{self.remote.name}/{STATE_BRANCH}")

    def _tip(self, ref: str) -> str | None:
        with self.branch.opened() as repository:
            return repository.commit_of(ref)
