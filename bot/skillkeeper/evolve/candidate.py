"""Where a round's one candidate comes from: a search, an open proposal, or a cut."""

from dataclasses import dataclass

from skillkeeper.audit.leads import worked_round
from skillkeeper.errors import OutsideError
from skillkeeper.evolve.allowance import Allowance
from skillkeeper.evolve.due import Due
from skillkeeper.evolve.outcome import Ended
from skillkeeper.evolve.search import Searched, search
from skillkeeper.evolve.step import Stepper
from skillkeeper.evolve.tidy import combined, tidied
from skillkeeper.evolvers.evolver import NewSkill
from skillkeeper.evolvers.reviser import revise
from skillkeeper.experience.supply import Supply
from skillkeeper.gate.decision import Decision
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.gate.static import room_for
from skillkeeper.models.client import UnusableReplyError
from skillkeeper.project.project import Project
from skillkeeper.skills.cases import TrainingSet, on_side
from skillkeeper.state.audits import record_leads
from skillkeeper.state.rounds import Written
from skillkeeper.state.steps import SearchStep
from skillkeeper.workshop import Workshop


@dataclass(frozen=True)
class Found:
    written: Written
    terms: Terms
    """On which it is to be measured."""
    why_none: Decision | None = None
    """Set when there is no edit to confirm."""
    new_skill: NewSkill | None = None


def find_candidate(project: Project, workshop: Workshop, experience: Supply, due: Due) -> Found:
    inputs, allowance = due.inputs, Allowance(workshop, due.skill, due.inputs.cases)
    if due.replaces:
        return _open_proposal(workshop, due, Terms(due.level, expects_gain=True, room=allowance.left))
    limits = due.limits(project.config).for_training
    stepper = Stepper(
        workshop,
        experience,
        inputs.setup.skill_id,
        due.number,
        due.skill,
        due.ledger,
        inputs.references,
        limits,
    )
    if inputs.setup.shortening:
        step = stepper.shorten()
        written = combined([step.settled(kept=not step.ending, tried=0, fixed=0)])
        return Found(
            written, Terms(due.level, room=allowance.left), _decision_of(step) if step.ending else None
        )

    searches: list[Searched] = []
    # Tasks and trigger queries take turns to go first, so that neither can starve the other.
    for cases in inputs.measurable[:: 1 if due.number % 2 else -1]:
        with allowance.reserving_for(on_side(cases, "held-out")):
            tries_edits = project.config.stages.rehearsal
            found = search(due.skill, TrainingSet(cases), allowance, stepper, allowance.spare, tries_edits)
            if found.is_cut_short and not found.kept and not any(step.tried for step in found.steps):
                raise allowance.shortfall()
            rollouts = [rollout for _, rollout in found.runs]
            record_leads(project.state, stepper.skill_id, worked_round(stepper.skill_id, due.skill, rollouts))
            if found.kept:
                terms = Terms(due.level, expects_gain=True, varies=found.varies, room=allowance.left)
                return Found(tidied(workshop, due.skill, found, allowance, limits), terms)
        searches.append(found)
    found = max(searches, key=lambda each: (bool(each.steps), bool(each.lost)))
    written, terms = (
        tidied(workshop, due.skill, found, allowance, limits),
        Terms(due.level, room=allowance.left),
    )
    return Found(written, terms, _why_nothing_was_kept(found), next(iter(stepper.new_skills), None))


def _open_proposal(workshop: Workshop, due: Due, terms: Terms) -> Found:
    """It is measured again on the new inputs, after any revision that maintainers asked for."""
    written, room = due.replaces[0].written, room_for(due.skill, due.limits(workshop.config))
    try:
        proposal = (
            revise(workshop.models, due.skill, due.replaces, due.requests, room) if due.requests else None
        )
    except UnusableReplyError as error:  # the command is answered all the same
        return Found(
            written.model_copy(update={"proposal": None}), terms, Decision("unusable_reply", error.cause)
        )
    return Found(written.model_copy(update={"proposal": proposal or written.proposal}), terms)


def _why_nothing_was_kept(found: Searched) -> Decision:
    if tried := sum(bool(step.tried) for step in found.steps):
        edits = "An edit was" if tried == 1 else f"{tried} edits were"
        return Decision("no_gain", f"{edits} tried on the training cases that fail, without a gain.")
    if ended := [step for step in found.steps if step.ending]:
        return _decision_of(min(ended, key=lambda step: step.ending == "unusable_reply"))
    if lost := found.lost:
        raise OutsideError(f"No training case failed, but {len(lost)} could not be scored.", lost[0].unmet[0])
    luck = f" It slipped on {found.failures}, which passed when they were run again." * bool(found.failures)
    return Decision("all_pass", f"The student passes every training case.{luck}")


def _decision_of(step: SearchStep) -> Decision:
    if step.ending == "unusable_reply":  # that says nothing about the skill, so it uses up no round
        raise Ended(step.ending, step.reason)
    return Decision(step.ending or "skipped", step.reason)
