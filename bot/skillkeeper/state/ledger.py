"""A skill's ledger: its audits, its rounds and its maintainers' answers, and what follows from them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

from skillkeeper.skills.edits import EditError, apply_edits
from skillkeeper.skills.skill import Skill
from skillkeeper.state.attention import START, moved
from skillkeeper.state.audits import Audit
from skillkeeper.state.feedback import REQUESTS, Feedback
from skillkeeper.state.fixes import Fixes
from skillkeeper.state.rounds import REJECTIONS, Round
from skillkeeper.state.store import State

REMARKS_SHOWN = 5


@dataclass(frozen=True)
class Ledger:
    rounds: tuple[Round, ...]
    feedback: tuple[Feedback, ...] = ()
    audits: tuple[Audit, ...] = ()

    @classmethod
    def of(cls, skill_id: str, state: State) -> Self:
        # Two runs can each have recorded the same event.
        events = {each.key: each for each in state.read(f"feedback/{skill_id}", Feedback)}
        rounds, audits = state.read(f"ledger/{skill_id}", Round), state.read(f"audits/{skill_id}", Audit)
        return cls(tuple(rounds), tuple(events.values()), tuple(audits))

    @property
    def is_empty(self) -> bool:
        return not self.rounds and not self.audits

    @cached_property
    def fixes(self) -> Fixes:
        return Fixes(self.audits, self.feedback)

    @cached_property
    def fates(self) -> dict[str, Feedback]:
        """For each round whose proposal was merged, closed or reverted, the event that stands."""
        fates: dict[str, Feedback] = {}
        # History has the last word: a merge can be heard of after its revert.
        for event in sorted(self.feedback, key=lambda event: event.kind in ("reverted", "restored")):
            named = [each for each in self.accepted if each.id in event.rounds]
            fates |= {each.id: event for one in named for each in self.accepted if _share_an_edit(one, each)}
        return {round_id: event for round_id, event in fates.items() if event.kind != "reopened"}

    @property
    def decided_drafts(self) -> frozenset[str]:
        """Declined, or merged in a pull request of their own. An edit's fate does not decide its cases'."""
        return frozenset(self._answers_to_offers)

    @property
    def _answers_to_offers(self) -> dict[str, str]:
        answers = {name: event.kind for event in self.feedback for name in event.rounds}
        return {name: kind for name, kind in answers.items() if kind != "reopened"}

    def rests_on_declined_cases(self, played: Round) -> bool:
        return any(self._answers_to_offers.get(draft) == "closed" for draft in played.setup.drafts)

    @property
    def refusals(self) -> tuple[str, ...]:
        """The keys of the closes and reverts that stand."""
        return tuple(sorted({self.fates[each.id].key for each in self.refused}))

    @property
    def refused(self) -> list[Round]:
        """Accepted by the gate, then closed or reverted by a maintainer."""
        fates = self.fates
        return [
            each.model_copy(update={"reason": f"A maintainer {fates[each.id].kind} it."})
            for each in self.accepted
            if each.id in fates and fates[each.id].kind in ("closed", "reverted")
        ]

    @property
    def accepted(self) -> list[Round]:
        return [each for each in self.rounds if each.ending == "accepted"]

    @property
    def rejected(self) -> list[Round]:
        return [*(each for each in self.rounds if each.ending in REJECTIONS), *self.refused]

    @property
    def weight(self) -> float:
        return reduce(moved, self._attention_feedback(), START)

    def weight_under(self, fixed: float | None) -> float:
        """`fixed` is the config's weight, if it sets one."""
        return self.weight if fixed is None else fixed

    @property
    def last_feedback(self) -> float | None:
        return next(reversed(self._attention_feedback()), None)

    @property
    def is_ignored(self) -> bool:
        commands = [each.kind for each in self.feedback if each.kind in (*REQUESTS, "ignore")]
        return commands[-1:] == ["ignore"]

    @property
    def remarks(self) -> list[Feedback]:
        """The latest comments and changes by maintainers."""
        return [each for each in self.feedback if each.text][-REMARKS_SHOWN:]

    @property
    def commands(self) -> list[Feedback]:
        """Those that are for a round to answer."""
        final = {answer.key for audit in self.audits for answer in audit.answers if answer.is_final}
        return [each for each in self.feedback if each.kind in REQUESTS and each.key not in final]

    def requests(self, answered_on: str | None = None) -> list[Feedback]:
        """Commands that no round has answered, other than those on the inputs `answered_on`."""
        answered = {
            key for each in self.rounds if each.setup.inputs != answered_on for key in each.setup.requests
        }
        return [each for each in self.commands if each.key not in answered]

    def sound_for(self, skill: Skill) -> Self:
        """Without accepted rounds that start from this skill, but whose edits do not give their result."""
        versions, kept = {skill.digest: skill}, []
        for each in self.rounds:
            if each.ending == "accepted" and each.skill_digest in versions:
                with suppress(EditError):
                    edited = apply_edits(versions[each.skill_digest], each.edits)
                    if edited.digest == each.candidate_digest:
                        versions[edited.digest] = edited
                        kept.append(each)
            else:
                kept.append(each)
        return replace(self, rounds=tuple(kept))

    def on(self, inputs: str) -> list[Round]:
        return [each for each in self.rounds if each.setup.inputs == inputs]

    def standing(self, skill_digest: str, shortening: bool) -> list[Round] | None:
        """The rounds to propose for this version of the skill; None while it has not been measured."""
        measured = (each for each in self._series(shortening) if each[0].skill_digest == skill_digest)
        return next(map(self._undecided, measured), None)

    def pending(self, shortening: bool, other_than: str = "") -> list[Round]:
        """The latest proposal that awaits a maintainer, whichever version of the skill it was made for."""
        earlier = (each for each in self._series(shortening) if each[0].setup.inputs != other_than)
        return next(map(self._undecided, earlier), [])

    def _series(self, shortening: bool) -> Iterator[list[Round]]:
        """The rounds on each set of inputs, latest first. A failed revision changes nothing."""
        by_inputs, refusals = defaultdict(list), set(self.refusals)
        for each in self.rounds:
            # Rounds played because of a refusal lapse when it is taken back.
            if each.setup.shortening == shortening and refusals.issuperset(each.setup.refusals):
                by_inputs[each.setup.inputs].append(each)
        return (each for each in reversed(by_inputs.values()) if chain_of(each) or not each[-1].is_revision)

    def _undecided(self, series: Sequence[Round]) -> list[Round]:
        chain = chain_of(series)
        return (
            []
            if any(each.id in self.fates or self.rests_on_declined_cases(each) for each in chain)
            else chain
        )

    def _attention_feedback(self) -> list[float]:
        """An edit moves the weights once, however often it is measured. A refusal makes f_V -1."""
        refused = {*(each.id for each in self.refused), *self.fixes.refused}
        first = {each.id: each for each in self.rounds if each.moves and not each.replaces}.values()
        steps = [
            *(
                (each.at, move, is_kept and each.id in refused)
                for each in first
                for move, is_kept in each.moves
            ),
            *(
                (each.at, each.attention, not refused.isdisjoint(each.fused))
                for each in self.audits
                if each.fused
            ),
        ]
        return [
            -attention.f_s if was_refused else attention.feedback
            for _, attention, was_refused in sorted(steps, key=lambda step: step[0])
        ]


def _share_an_edit(one: Round, other: Round) -> bool:
    return one.id in (other.id, *other.replaces) or other.id in one.replaces


def not_in(skill: Skill, chain: Sequence[Round]) -> list[Round]:
    """The rounds of a proposal that the skill lacks. Their text decides only after other changes."""
    versions = [*(each.skill_digest for each in chain[:1]), *(each.candidate_digest for each in chain)]
    if skill.digest in versions:
        return list(chain[versions.index(skill.digest) :])
    return [each for each in chain if not each.stands_in(skill)]


def chain_of(series: Sequence[Round]) -> list[Round]:
    """Two runs at once can each accept an edit to the same version; only the first is followed."""
    chain: list[Round] = []
    for each in series:
        if each.ending == "accepted" and each.skill_digest == (
            chain[-1].candidate_digest if chain else series[0].skill_digest
        ):
            chain.append(each)
    return chain
