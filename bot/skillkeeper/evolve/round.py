"""One round: search freely on training cases, then confirm the result once on held-out ones."""

from dataclasses import replace

from skillkeeper.audit.leads import worked_round
from skillkeeper.errors import OutsideError
from skillkeeper.evolve.allowance import Allowance
from skillkeeper.evolve.due import Due
from skillkeeper.evolve.inputs import Inputs
from skillkeeper.evolve.new_skill import try_new_skill
from skillkeeper.evolve.outcome import Ended
from skillkeeper.evolve.search import Searched, search
from skillkeeper.evolve.step import Stepper
from skillkeeper.evolve.tidy import combined, tidied
from skillkeeper.evolvers.reviser import revise
from skillkeeper.experience.attribution import attribute
from skillkeeper.experience.supply import Supply
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.decision import Decision, confirm
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.models.client import UnusableReplyError
from skillkeeper.project.project import Project
from skillkeeper.records import digest
from skillkeeper.redaction import redacted
from skillkeeper.skills.cases import TrainingSet, on_side
from skillkeeper.state.audits import record_leads
from skillkeeper.state.rounds import Round, Written
from skillkeeper.state.steps import StepEnding
from skillkeeper.workshop import Workshop


def play(project: Project, workshop: Workshop, experience: Supply, inputs: Inputs, due: Due) -> Round:
    start = workshop.budget.total
    _probe(workshop, inputs)
    allowance, limits = (
        Allowance(workshop, due.skill, inputs.cases),
        inputs.limits(due.ledger, project.config),
    )
    stepper = Stepper(
        workshop, experience, inputs.setup.skill_id, inputs.references, due, limits.for_training
    )
    terms = Terms(due.level, expects_gain=True, room=allowance.left)

    if due.replaces or inputs.setup.shortening:
        written, decision = _without_a_search(workshop, stepper, due)
    else:
        found = _search(project, workshop, inputs, due, stepper, allowance)
        written = tidied(workshop, due.skill, found, allowance, limits.for_training)
        decision = None if written.proposal else _why_nothing_was_kept(found)
        terms = replace(terms, varies=found.varies)

    if decision and stepper.new_skills:
        decision = try_new_skill(project, workshop, inputs, due.skill, stepper.new_skills[0], terms)
    elif written.proposal:
        candidate = Candidate(due.skill, written.proposal)
        decision = confirm(workshop, candidate, limits, terms, inputs.setup.inputs)
    assert decision is not None
    return _record(inputs, due, written, decision).model_copy(update={"usage": workshop.budget.since(start)})


def _search(
    project: Project, workshop: Workshop, inputs: Inputs, due: Due, stepper: Stepper, allowance: Allowance
) -> Searched:
    """Tasks and trigger queries take turns to go first, so that neither can starve the other."""
    searches: list[Searched] = []
    for cases in inputs.measurable[:: 1 if due.number % 2 else -1]:
        with allowance.reserving_for(on_side(cases, "held-out")):
            tries_edits = workshop.config.stages.rehearsal
            found = search(due.skill, TrainingSet(cases), allowance, stepper, allowance.spare, tries_edits)
            if found.is_cut_short and not found.kept and not any(step.tried for step in found.steps):
                raise allowance.shortfall()
        skill_id, rollouts = inputs.setup.skill_id, [rollout for _, rollout in found.runs]
        record_leads(project.state, skill_id, worked_round(skill_id, due.skill, rollouts))
        searches.append(found)
        if found.kept:
            return found
    return max(searches, key=lambda each: (bool(each.steps), bool(each.lost)))


def _without_a_search(workshop: Workshop, stepper: Stepper, due: Due) -> tuple[Written, Decision | None]:
    """An open proposal is measured again or revised, and cuts are written from the skill's text alone."""
    if not due.replaces:
        step = stepper.shorten()
        if step.ending:
            return Written(), _ending_of(step.ending, step.reason)
        return combined([step.settled(True, 0, 0)]), None
    written = due.replaces[0].written
    try:
        proposal = revise(workshop.models, due.skill, due.replaces, due.requests) if due.requests else None
    except UnusableReplyError as error:
        return written.model_copy(update={"proposal": None}), Decision("unusable_reply", error.cause)
    return written.model_copy(update={"proposal": proposal or written.proposal}), None


def _why_nothing_was_kept(found: Searched) -> Decision:
    if tried := [step for step in found.steps if step.tried]:
        edits = "The edit" if len(tried) == 1 else f"Each of {len(tried)} edits"
        return Decision("no_gain", f"{edits} was tried on the training cases that fail, and did not help.")
    if ended := [step for step in found.steps if step.ending]:
        step = max(ended, key=lambda step: (step.ending != "unusable_reply", step.ending == "failed_checks"))
        return _ending_of(step.ending or "skipped", step.reason)
    if found.lost:
        raise OutsideError(
            f"No training case failed, but {len(found.lost)} could not be scored.", found.lost[0].unmet[0]
        )
    luck = f" It slipped on {found.failures}, and passed when they were run again." * bool(found.failures)
    return Decision("all_pass", f"The student passes every training case.{luck}")


def _ending_of(ending: StepEnding, reason: str) -> Decision:
    if ending == "unusable_reply":  # it says nothing about the skill, so it uses up no round
        raise Ended(ending, reason)
    return Decision(ending, reason)


def _probe(workshop: Workshop, inputs: Inputs) -> None:
    """Finds a missing key, model or sandbox before anything is spent."""
    workshop.runner.probe(
        inputs.cases, "teacher", "writer", "reviewer" if workshop.config.stages.review else "writer"
    )
    for other in workshop.other_students:
        other.runner.probe(inputs.cases)
    workshop.models.embedder.probe()


def _record(inputs: Inputs, due: Due, written: Written, decision: Decision) -> Round:
    candidate = Candidate(due.skill, written.proposal) if written.proposal else None
    edits = written.proposal.edits if written.proposal else ()
    return Round(
        id=digest(inputs.setup.skill_id, inputs.setup.inputs, due.number)[:12],
        setup=inputs.setup,
        number=due.number,
        skill_digest=due.skill.digest,
        replaces=tuple(name for each in due.replaces for name in (each.id, *each.replaces)),
        is_revision=bool(due.requests),
        candidate_digest=candidate.skill.digest if candidate else "",
        tokens_added=candidate.tokens_added if candidate else 0,
        attributions=tuple(attribute(each, candidate.changes) for each in edits) if candidate else (),
        **dict(written.after(decision.ending, is_first=not due.replaces)),
        **vars(replace(decision, diff=decision.diff or (redacted(candidate.diff) if candidate else ""))),
    )
