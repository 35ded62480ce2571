"""The rounds that a skill has on one set of inputs. They count over runs, so a rerun does nothing."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from skillkeeper.cases.remarks import for_proposers
from skillkeeper.config import Role
from skillkeeper.evolvers.describer import Describer
from skillkeeper.evolvers.evolver import Evolver, FirstOf, Workshop
from skillkeeper.evolvers.mender import Mender
from skillkeeper.evolvers.registry import evolver_named
from skillkeeper.evolvers.shortener import Shortener
from skillkeeper.gate.measure import LEVEL
from skillkeeper.models.client import UnusableReplyError
from skillkeeper.records import digest
from skillkeeper.rounds.headstart import load_embedder_meanwhile
from skillkeeper.rounds.round import Play
from skillkeeper.rounds.run import Run
from skillkeeper.rounds.subject import Subject
from skillkeeper.rounds.supplies import weight_of
from skillkeeper.skills.edits import EditError, apply_edits
from skillkeeper.skills.skill import Skill
from skillkeeper.state.attention import Attention
from skillkeeper.state.ledger import Ledger, chain_of
from skillkeeper.state.rounds import Round
from skillkeeper.state.store import now

SHARES = 3
"""Few rounds reach the measurement, so each may take this fraction of what is left."""


@dataclass(frozen=True)
class Schedule:
    rounds: int = 1
    shorten: bool = False
    dry_run: bool = False
    began: datetime = field(default_factory=now)


@dataclass
class Series:
    run: Run
    subject: Subject
    schedule: Schedule

    @cached_property
    def ledger(self) -> Ledger:
        ledger = Ledger.of(self.subject.setup.skill_id, self.run.state).sound_for(self.subject.skill)
        return for_proposers(ledger, self.subject.stock, self.subject.cases)

    @property
    def played(self) -> list[Round]:
        return self.ledger.on(self.subject.setup.inputs)

    @property
    def is_due(self) -> bool:
        """An open proposal that fails when measured again does not use up a round."""
        if self.played and self._level_left < LEVEL / 1000:
            return False
        if self._revisions:
            # If the revision failed, the original stands, and must have been measured on this version.
            is_stale = self._pending[0].skill_digest != self.subject.skill.digest
            return not self.played or (is_stale and self._to_measure_again is not None)
        counted = self._counted
        has_room = len(counted) < self.schedule.rounds and all(each.ending != "all_pass" for each in counted)
        return has_room or self._to_measure_again is not None

    def play_next(self) -> None:
        run, setup, start = self.run, self.subject.setup, self.run.budget.total
        skill, number = self._latest_version, len(self.played) + 1
        run.say(f"{setup.skill}: round {number}")
        reviewer: Role = "reviewer" if run.config.stages.review else "writer"
        run.runner.probe(self.subject.cases, "teacher", "writer", reviewer)
        for other in run.others:
            other.runner.probe(self.subject.cases)
        run.models.embedder.probe()
        load_embedder_meanwhile(run)
        record = Round(
            id=digest(setup.skill_id, setup.inputs, number)[:12],
            setup=setup,
            number=number,
            skill_digest=skill.digest,
            attention=Attention(before=weight_of(run, self.ledger)),
        )
        play = Play(run, self.subject, skill, self.ledger, self._level)
        try:
            if number == 1 and (requests := self._revisions):
                record = record.noting(is_revision=True)
                record = play.revised(record, self._pending, requests)
            elif earlier := self._to_measure_again:
                record = record.noting(replaces=(earlier.id,))
                record = play.again(record, earlier)
            else:
                record = play.afresh(record, self._evolver(number))
        except UnusableReplyError as error:
            record = record.noting(ending="unusable_reply", reason=error.cause)
        run.state.add(
            f"Record round {number} of {setup.skill_id}",
            record.noting(at=now(), usage=run.spent_since(start)),
        )
        del self.ledger
        run.record_spend()
        run.say(f"{record.ending.replace('_', ' ')}: {record.reason}")

    @property
    def _level(self) -> float:
        """All of this run's tests of the skill share the level. What one did not use is left for the next."""
        if self._level_left < LEVEL / 1000:  # only an edit that has just passed is measured again then
            return LEVEL
        may_fail_freely = self._to_measure_again is not None  # a fresh round would follow it
        to_come = max(self.schedule.rounds - len(self._counted), 1) + may_fail_freely
        return self._level_left / min(to_come, SHARES)

    @property
    def _level_left(self) -> float:
        rounds = self.ledger.rounds
        ours = (each.measurement for each in rounds if each.at >= self.schedule.began)
        return LEVEL - sum(measured.level for measured in ours if measured)

    @property
    def _counted(self) -> list[Round]:
        return [each for each in self.played if each.ending == "accepted" or not each.replaces]

    @property
    def _latest_version(self) -> Skill:
        return apply_edits(
            self.subject.skill, (edit for each in chain_of(self.played) for edit in each.edits)
        )

    @property
    def _pending(self) -> list[Round]:
        """The proposal that earlier inputs left open, unless the skill has taken it in."""
        pending = self.ledger.pending(self.schedule.shorten, other_than=self.subject.setup.inputs)
        return [] if any(each.stands_in(self.subject.skill) for each in pending) else pending

    @property
    def _revisions(self) -> list[str]:
        asked = [each for each in self.ledger.feedback if each.key in self.subject.setup.requests]
        return [each.text for each in asked if each.kind == "revise" and self._pending]

    @property
    def _to_measure_again(self) -> Round | None:
        played = [each for each in self.played if each.ending == "accepted" or not each.is_revision]
        pending = [] if any(each.is_revision for each in played) else self._pending
        if len(played) < len(pending) and all(each.ending == "accepted" and each.replaces for each in played):
            with suppress(EditError):
                apply_edits(self._latest_version, pending[len(played)].edits)
                return pending[len(played)]
        return None

    def _evolver(self, number: int) -> Evolver:
        run = self.run
        if self.schedule.shorten:
            return Shortener(run.models)
        base = evolver_named(run.config.evolver)(Workshop(run.config, run.models, run.runner, run.say))
        kinds: list[Evolver] = [
            *([Mender(run.models)] * run.config.may_edit_scripts),
            base,
            Describer(run.models),
        ]
        # They take turns to go first, so that a stubborn failure of one kind cannot starve the others.
        return FirstOf(kinds if number % 2 else kinds[::-1])
