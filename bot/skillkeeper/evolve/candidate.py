"""Where a round's one candidate comes from: a search, an open proposal, or a cut."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkeeper.audit.leads import worked_round
from skillkeeper.errors import OutsideError
from skillkeeper.evolve.allowance import Allowance
from skillkeeper.evolve.due import Due
from skillkeeper.evolve.outcome import Ended
from skillkeeper.evolve.search import Searched, search
from skillkeeper.evolve.step import StepWriter
from skillkeeper.evolve.tidy import combined, tidied
from skillkeeper.evolvers.evolver import NewSkill
from skillkeeper.evolvers.reviser import revise
from skillkeeper.experience.supply import ExperienceSupply
from skillkeeper.gate.decision import Decision
from skillkeeper.gate.static import room_for
from skillkeeper.models.client import UnusableReplyError
from skillkeeper.progress import counted
from skillkeeper.project.project import Project
from skillkeeper.skills.cases import TrainingSet, on_side
from skillkeeper.state.audits import record_leads
from skillkeeper.state.endings import label_of
from skillkeeper.state.rounds import Written
from skillkeeper.state.steps import SearchStep
from skillkeeper.workshop import Workshop


@dataclass(frozen=True)
class RoundCandidate:
    written: Written
    allowance: Allowance
    """What is left for the confirmation."""
    why_none: Decision | None = None
    """Set when there is no edit to confirm."""
    new_skill: NewSkill | None = None
    varies: bool = False
    """The student has got different scores on one task."""


def find_candidate(
    project: Project, workshop: Workshop, experience: ExperienceSupply, due: Due
) -> RoundCandidate:
    setup, allowance = due.inputs.setup, Allowance(workshop, due.skill, due.inputs.cases)
    limits = due.limits(project.config).for_training
    if due.replaces:
        return _open_proposal(workshop, due, allowance, room_for(due.skill, limits))
    references = due.inputs.references
    writer = StepWriter(
        workshop,
        experience,
        setup.skill_id,
        due.number,
        due.skill,
        due.ledger,
        references,
        limits,
        allowance.spare,
    )
    if setup.shortening:
        step = writer.shorten()
        written = combined([step.settled(kept=not step.ending, tried=0, fixed=0)])
        return RoundCandidate(written, allowance, _decision_of(step) if step.ending else None)

    searches: list[Searched] = []
    # Tasks and trigger queries take turns to go first, so that neither can starve the other.
    for cases in due.inputs.measurable[:: 1 if due.number % 2 else -1]:
        with allowance.reserving_for(on_side(cases, "held-out")):
            tries_edits = project.config.stages.rehearsal
            searched = search(due.skill, TrainingSet(cases), allowance, writer, allowance.spare, tries_edits)
            rollouts = [rollout for _, rollout in searched.runs]
            record_leads(project.state, setup.skill_id, worked_round(setup.skill_id, due.skill, rollouts))
            if searched.kept:
                return RoundCandidate(
                    tidied(workshop, due.skill, searched, allowance, limits),
                    allowance,
                    varies=searched.varies,
                )
        if searched.is_cut_short and (allowance.is_bound_by_money or not searched.edits_tried):
            raise searched.refusal or allowance.refusal_to_write()
        searches.append(searched)
    searched = max(searches, key=lambda each: (bool(each.steps), bool(each.lost)))
    written = combined(searched.steps, searched)
    return RoundCandidate(
        written, allowance, _why_nothing_was_kept(searched), next(iter(writer.new_skills), None)
    )


def _open_proposal(workshop: Workshop, due: Due, allowance: Allowance, room: int) -> RoundCandidate:
    """It is measured again on the new inputs, after any revision that maintainers asked for."""
    written, why_none = due.replaces[0].written, None
    proposal = written.proposal
    try:
        if due.requests:
            proposal = revise(workshop.models, due.skill, due.replaces, due.requests, room)
    except UnusableReplyError as error:  # the command is answered all the same
        proposal, why_none = None, Decision("unusable_reply", error.cause)
    return RoundCandidate(written.model_copy(update={"proposal": proposal}), allowance, why_none)


def _why_nothing_was_kept(searched: Searched) -> Decision:
    steps = list(enumerate(searched.steps, start=1))
    in_all = f"This search made {len(steps)} tries at an edit, and kept none. " * (len(steps) > 1)
    if tried := [(number, step) for number, step in steps if step.tried]:
        number, best = max(tried, key=lambda pair: pair[1].fixed)
        rank = "the only one" if len(tried) == 1 else f"the best of the {len(tried)}"
        edit = f"Edit {number}, {rank} run on cases," if in_all else "The edit"
        fixed = f"fixed {best.fixed or 'none'} of {counted(best.tried, 'failing training case')}"
        overall = ", but did no better overall" * bool(best.fixed)
        return Decision("no_gain", f"{in_all}{edit} {fixed}{overall}.{_others(steps, number)}")
    if ended := [(number, step) for number, step in steps if step.ending]:
        number, step = min(ended, key=lambda pair: pair[1].ending == "unusable_reply")
        decision = _decision_of(step)
        reason = f"{in_all}Edit {number}: {step.reason}{_others(steps, number)}"
        return replace(decision, reason=reason) if in_all else decision
    if lost := searched.lost:
        raise OutsideError(
            f"No failure needs an edit so far, but {len(lost)} training cases could not be scored.",
            lost[0].unmet[0],
        )
    luck = f" It failed {searched.failures} once, and passed when run again." * bool(searched.failures)
    return Decision("all_pass", f"The agent passes every training case.{luck}")


def _others(steps: Sequence[tuple[int, SearchStep]], told: int) -> str:
    """Why the rest were never run on cases."""
    numbers = defaultdict(list)
    for number, step in steps:
        if number != told and not step.tried:
            why = label_of(step.ending) if step.ending else "a repeat, or no budget left to run it"
            numbers[why].append(str(number))
    return "".join(f" Edit{'s' * (len(each) > 1)} {', '.join(each)}: {why}." for why, each in numbers.items())


def _decision_of(step: SearchStep) -> Decision:
    if step.ending == "unusable_reply":  # that says nothing about the skill, so it uses up no round
        raise Ended(step.ending, step.reason)
    return Decision(step.ending or "skipped", step.reason)
