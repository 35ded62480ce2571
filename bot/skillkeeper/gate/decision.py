"""The confirmation: static checks, a review and a measurement, cheapest first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.measure import LEVEL, measure, measured_on, require_finished, require_scored
from skillkeeper.gate.paired.compare import MIN_CASES, compare
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.gate.paired.parity import show_parity
from skillkeeper.gate.review import objection, repeats_a_refusal, review
from skillkeeper.gate.static import Limits, static_faults
from skillkeeper.progress import stage
from skillkeeper.skills.cases import Case, on_side
from skillkeeper.skills.skill import Skill
from skillkeeper.state.measurement import Measurement
from skillkeeper.state.rounds import Ending, Review, Transfer
from skillkeeper.workshop import Workshop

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
    diff: str = ""
    """Of a new skill, which is no edit of the one in hand."""

    @property
    def is_cut_short(self) -> bool:
        return bool(self.measurement and self.measurement.cut_short)


def confirm(
    workshop: Workshop,
    candidate: Candidate,
    limits: Limits,
    terms: Terms,
    label: str,
    rival: Skill | None = None,
) -> Decision:
    """A new skill is measured against its `rival`, and an edit against the skill without it."""
    base, action, models = rival or candidate.base, candidate.proposal.action, workshop.models
    if not candidate.changes:
        return Decision("skipped", "The edits change nothing.")
    if faults := static_faults(candidate, limits):
        return Decision("failed_checks", " ".join(faults))
    on_queries = action == "optimize_description"
    held_out = [case for case in on_side(limits.cases, "held-out") if case.is_query == on_queries]
    if (missing := MIN_CASES - len(held_out)) > 0:
        kind = "trigger queries" if on_queries else "cases"
        return Decision("too_few_cases", f"Measuring this edit takes {missing} more held-out {kind}.")
    stage("having a model review the edit")
    if repeat := repeats_a_refusal(models, candidate, limits):
        compared = "A model compared the new edit with the one that was declined earlier, and said:"
        return Decision("refused_before", f"A maintainer has refused this idea. {compared} {repeat}")
    scores = review(models, candidate) if workshop.config.stages.review else None
    if scores and (reason := objection(scores)):
        return Decision("failed_review", reason, scores)
    test = show_parity if action == "shorten" else compare
    own = _with_part_of_the_room(terms, 1 + len(workshop.other_students))
    sample = measured_on(held_out, own)
    reached = {case.digest for case in sample}
    stage(f"testing the edit on {len(reached)} held-out cases, until the result is clear")
    arms = (base, candidate.skill)
    measured = require_scored(measure(workshop.runner, *arms, held_out, own, test, label, sample))
    used = tuple(case.mark for case in held_out if case.digest in reached and measured.on_the_merits)
    decision = Decision(_ENDINGS.get(measured.finding, "no_gain"), measured.reason, scores, measured, used)
    return _transferred(workshop, decision, arms, held_out, terms, label)


def _transferred(
    workshop: Workshop,
    decision: Decision,
    arms: tuple[Skill, Skill],
    cases: Sequence[Case],
    terms: Terms,
    label: str,
) -> Decision:
    """The other students need not gain. Each is tested for harm at the whole level."""
    for number, other in enumerate(workshop.other_students):
        if decision.ending == "accepted":
            model = other.config.models.of("student").name
            stage(f"testing the edit again with {model}, to see that it does no harm there")
            harm = Terms(LEVEL, room=terms.room, seek_harm=True)
            own = _with_part_of_the_room(harm, len(workshop.other_students) - number)
            shown = require_finished(measure(other.runner, *arms, cases, own, label=label))
            decision = replace(
                decision, transfers=(*decision.transfers, Transfer(model=model, measurement=shown))
            )
            if shown.finding in ("loss", "breaks"):
                decision = replace(decision, ending="breaks", reason=f"With {model}: {shown.reason}")
    return decision


def _with_part_of_the_room(terms: Terms, students: int) -> Terms:
    for_the_others = terms.room() * (1 - 1 / students) if terms.room() < math.inf else 0
    return replace(terms, room=lambda: terms.room() - for_the_others)
