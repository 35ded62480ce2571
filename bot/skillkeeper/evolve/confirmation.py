"""A round's candidate meets the gate, once, and the round is written down."""

from dataclasses import replace

from skillkeeper.evolve.candidate import RoundCandidate
from skillkeeper.evolve.due import Due
from skillkeeper.evolve.new_skill import try_new_skill
from skillkeeper.experience.attribution import attribute
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.decision import Decision, confirm
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.models.budget import Usage
from skillkeeper.project.project import Project
from skillkeeper.records import digest
from skillkeeper.redaction import redacted
from skillkeeper.state.rounds import Round
from skillkeeper.workshop import Workshop


def confirm_candidate(project: Project, workshop: Workshop, found: RoundCandidate, due: Due) -> Decision:
    terms = Terms(due.level, expects_gain=True, varies=found.varies, room=found.allowance.left)
    if found.new_skill:
        decision = try_new_skill(project, workshop, due.inputs, due.skill, found.new_skill, terms)
    elif found.written.proposal:
        candidate = Candidate(due.skill, found.written.proposal)
        decision = confirm(workshop, candidate, due.limits(project.config), terms, due.inputs.setup.inputs)
    else:
        assert found.why_none is not None
        decision = found.why_none
    # The next run has money again, and goes on from the cache. An open proposal stands until then.
    if decision.is_cut_short and (due.replaces or found.allowance.is_bound_by_money):
        raise found.allowance.refusal("Finishing the measurement")
    return decision


def record_of(due: Due, found: RoundCandidate, decision: Decision, usage: Usage) -> Round:
    setup, proposal = due.inputs.setup, found.written.proposal
    candidate = Candidate(due.skill, proposal) if proposal else None
    edits = candidate.proposal.edits if candidate else ()
    return Round(
        id=digest(setup.skill_id, setup.inputs, due.number)[:12],
        setup=setup,
        number=due.number,
        skill_digest=due.skill.digest,
        replaces=tuple(name for each in due.replaces for name in (each.id, *each.replaces)),
        is_revision=bool(due.requests),
        candidate_digest=candidate.skill.digest if candidate else "",
        tokens_added=candidate.tokens_added if candidate else 0,
        attributions=tuple(attribute(each, candidate.changes) for each in edits if candidate),
        usage=usage,
        **dict(
            found.written.after(
                decision.ending, has_the_last_word=not due.replaces and not decision.is_cut_short
            )
        ),
        **vars(replace(decision, diff=redacted(candidate.diff)) if candidate else decision),
    )
