"""The gate's three stages, cheapest first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.measure import LEVEL, measure, require_scored
from skillkeeper.gate.paired.compare import MIN_CASES, compare
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.gate.paired.parity import show_parity
from skillkeeper.gate.review import approves, repeats_a_refusal, review
from skillkeeper.gate.static import Limits, static_faults
from skillkeeper.models.client import Models
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case, on_side
from skillkeeper.skills.skill import Skill
from skillkeeper.state.measurement import Measurement
from skillkeeper.state.rounds import Ending, Rehearsal, Review, Transfer

_ENDINGS: dict[str, Ending] = {
    "gain": "accepted",
    "no_worse": "accepted",
    "breaks": "breaks",
    "too_few_cases": "too_few_cases",
}


@dataclass(frozen=True)
class Decision:
    ending: Ending
    reason: str
    review: Review | None = None
    measurement: Measurement | None = None
    held_out: tuple[str, ...] = ()
    transfers: tuple[Transfer, ...] = ()


@dataclass(frozen=True)
class Gate:
    models: Models
    runner: Runner
    say: Callable[[str], None]
    with_review: bool
    other_students: Sequence[tuple[str, Runner]] = ()
    baseline: Mapping[str, Rollout] = field(default_factory=dict)
    """What has been made of the baseline pass already, by case."""

    def decide(
        self,
        candidate: Candidate,
        limits: Limits,
        level: float,
        label: str,
        rehearsal: Rehearsal | None = None,
        rival: Skill | None = None,
    ) -> Decision:
        """A new skill is measured against its `rival`, and an edit against the skill without it."""
        base = rival or candidate.base
        if faults := static_faults(candidate, limits):
            return Decision("failed_checks", " ".join(faults))
        if rehearsal and rehearsal.gain <= 0:
            tried = f"{rehearsal.improved} improved and {rehearsal.worsened} got worse"
            return Decision("no_gain", f"The edit does not help on the training cases tried: {tried}.")
        action = candidate.proposal.action
        on_queries = action == "optimize_description"
        held_out = [case for case in on_side(limits.cases, "held-out") if case.is_query == on_queries]
        if (missing := MIN_CASES - len(held_out)) > 0:
            kind = "trigger queries" if on_queries else "cases"
            return Decision("too_few_cases", f"Measuring this edit takes {missing} more held-out {kind}.")
        if repeat := repeats_a_refusal(self.models, candidate, limits):
            return Decision("refused_before", f"A maintainer has refused this idea. {repeat}")
        scores = review(self.models, candidate) if self.with_review else None
        if scores and not approves(scores):
            return Decision("failed_review", scores.reason, scores)
        self.say(f"measuring the edit on {len(held_out)} held-out cases")
        test = show_parity if action == "shorten" else compare
        terms = Terms(level=level, expects_gain=bool(rehearsal and rehearsal.is_good))
        measured = measure(self.runner, base, candidate.skill, held_out, terms, test, label, self.baseline)
        used = tuple(case.mark for case in held_out) if require_scored(measured).on_the_merits else ()
        decision = Decision(
            _ENDINGS.get(measured.finding, "no_gain"), measured.reason, scores, measured, used
        )
        return self._transferred(decision, base, candidate.skill, held_out, label)

    def _transferred(
        self, decision: Decision, base: Skill, edited: Skill, cases: Sequence[Case], label: str
    ) -> Decision:
        """The other students need not gain. Each is tested for harm at the whole level."""
        for model, runner in self.other_students:
            if decision.ending == "accepted":
                self.say(f"checking that it does not hurt {model}")
                terms = Terms(level=LEVEL, seek_harm=True)
                shown = require_scored(measure(runner, base, edited, cases, terms, label=label))
                decision = replace(
                    decision, transfers=(*decision.transfers, Transfer(model=model, measurement=shown))
                )
                if shown.finding in ("loss", "breaks"):
                    decision = replace(decision, ending="breaks", reason=f"With {model}: {shown.reason}")
        return decision
