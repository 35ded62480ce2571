"""What a round draws on: the training rollouts, and a bank that knows this repository's history."""

from collections.abc import Sequence
from contextlib import suppress

from skillkeeper.audit.leads import worked_round
from skillkeeper.errors import OutsideError, ReplyError
from skillkeeper.experience.fusion import fuse
from skillkeeper.experience.library import Library
from skillkeeper.experience.mining import Miner
from skillkeeper.experience.selection import select
from skillkeeper.experience.sources.source import Source, newest_of_each_first
from skillkeeper.gate.paired.compare import expected_rollouts
from skillkeeper.history.diffs import distillable
from skillkeeper.models.budget import Usage
from skillkeeper.records import digest
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.rounds.forecast import Forecast
from skillkeeper.rounds.rehearsal import expected_rehearsal
from skillkeeper.rounds.run import Run
from skillkeeper.rounds.subject import Subject
from skillkeeper.skills.cases import Case, on_side
from skillkeeper.skills.skill import Skill
from skillkeeper.state.audits import record_leads
from skillkeeper.state.bank import Entry
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.proposal import Proposal

FAILURES_WANTED = 6
"""Enough to tell their kinds apart, and to rehearse an edit on."""
FIRST_WAVE = 16


def roll_out_training(run: Run, subject: Subject, skill: Skill, ledger: Ledger) -> list[tuple[Case, Rollout]]:
    """Their cost tells what the gate's will be. An edit is not worth writing if it cannot be measured."""
    if not subject.training:
        return []
    start, attempts = run.budget.total, sum(each.skill_digest == skill.digest for each in ledger.rejected)
    runs = _until_failures(
        run, skill, subject.training, FAILURES_WANTED + run.config.teacher.failures * attempts
    )
    cases, rollouts = [case for case, _ in runs], [rollout for _, rollout in runs]
    record_leads(run.state, subject.setup.skill_id, worked_round(subject.setup.skill_id, skill, rollouts))
    if failed := sum(rollout.grade.failed for rollout in rollouts):
        run.say(f"{failed} of {len(cases)} failed")
        held_out = len(on_side(subject.tasks or subject.queries, "held-out"))
        needed = (held_out + expected_rollouts(held_out)) * (1 + len(run.others))
        needed += expected_rehearsal(len(subject.training)) * run.config.stages.rehearsal
        spent = run.spent_since(start)
        # What came from the cache cost nothing this time, and so tells nothing of the price.
        each = (
            Forecast(run.config, skill, cases, {}).rollout
            if spent.replays
            else Usage().plus(spent, 1 / len(cases))
        )
        estimate = Usage().plus(each, times=needed)
        run.budget.require(estimate, f"Measuring an edit (about {estimate})")
        run.gate_estimate = estimate
    elif unscored := [rollout.grade for rollout in rollouts if rollout.grade.score is None]:
        raise OutsideError(
            f"No training case failed, but {len(unscored)} could not be scored.", unscored[0].unmet[0]
        )
    return runs


def _until_failures(run: Run, skill: Skill, cases: Sequence[Case], wanted: int) -> list[tuple[Case, Rollout]]:
    """In waves that double, so only a skill that seldom fails has all its training cases run."""
    tasks = sorted((case for case in cases if not case.is_query), key=lambda case: digest(case.id))
    wave, rest = [*tasks[:FIRST_WAVE], *(case for case in cases if case.is_query)], tasks[FIRST_WAVE:]
    made: dict[str, Rollout] = {}
    while wave:
        run.say(f"rolling out {len(wave)} {'more ' * bool(made)}training cases")
        made |= zip((case.id for case in wave), run.runner.first_pass(skill, wave), strict=True)
        failed = sum(made[case.id].grade.failed for case in tasks if case.id in made)
        size = 0 if failed >= wanted else len(made)
        wave, rest = rest[:size], rest[size:]
    return [(case, made[case.id]) for case in cases if case.id in made]


def with_experience(
    run: Run, subject: Subject, skill: Skill, own: Proposal, gaps: Sequence[str], ledger: Ledger
) -> tuple[Proposal, dict[str, Entry]]:
    """The proposal stands by itself when no entry is chosen, or the model cannot choose or fuse."""
    bank, weight = _current_entries(run, subject), weight_of(run, ledger)
    with suppress(ReplyError):
        if chosen := select(run.models, bank, skill, own, gaps, ledger.last_feedback):
            run.say(f"fusing with {len(chosen)} of {len(bank)} bank entries, at weight {weight:.2f}")
            return fuse(run.models, skill, own, chosen, weight), chosen
    return own, {}


def weight_of(run: Run, ledger: Ledger) -> float:
    fixed = run.config.experience.attention
    return ledger.weight if fixed is None else fixed


def _current_entries(run: Run, subject: Subject) -> list[Entry]:
    """The skill's own updates are distilled first, then its siblings', newest first."""
    if not run.config.stages.experience or subject.setup.shortening:
        return []
    if room := run.config.experience.updates_per_run - run.updates_distilled:
        newest_first = newest_of_each_first(distillable(run.history))
        updates = sorted(newest_first, key=lambda update: update.skill_id != subject.setup.skill_id)
        miner = Miner(run.models, run.bank, run.say)
        plan = miner.plan([Source(run.repository, updates)], room, keep=run.gate_estimate)
        run.updates_distilled += miner.mine(plan).updates
    return list(Library(run.bank, run.config.experience.starter).entries.values())
