"""Evolving the chosen skills, from what is committed: an audit of them all, then each one's turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skillkeeper.config import CONFIG_FILE
from skillkeeper.errors import UsageError
from skillkeeper.evolvers.registry import evolver_named
from skillkeeper.publish.listening import record_feedback, seen_in_history
from skillkeeper.audit.auditing import Auditor
from skillkeeper.evolve.eligibility import Eligible, eligibility
from skillkeeper.audit.fixing import Fixer
from skillkeeper.rounds.improving import Improver
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.project.places import Place, places_in
from skillkeeper.publish.connection import Connection
from skillkeeper.evolve.schedule import Queue, Shard, by_need
from skillkeeper.rounds.run import Run
from skillkeeper.rounds.series import Schedule
from skillkeeper.rounds.turn import Turn
from skillkeeper.skills.discovery import SkillFolder, choose, included
from skillkeeper.skills.layout import is_named
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.visits import Visit, last_visits


@dataclass(frozen=True)
class Wanted:
    names: Sequence[str] = ()
    shard: Shard = Shard()  # noqa: RUF009 - it is frozen
    only_requested: bool = False
    keyless: bool = False


def evolve_skills(
    run: Run, wanted: Wanted, schedule: Schedule, connection: Connection | None
) -> Iterator[Outcome]:
    places = places_in(run.head, run.repository)
    listed = [place.listed for place in places]
    _require_known_references(run, listed)
    evolver_named(run.config.evolver)
    chosen = {folder.path for folder in choose(listed, wanted.names, run.config)}
    queue = (
        Queue(
            run.config.forge.max_open,
            connection.look() if schedule.dry_run else connection.listen(),
            wanted.shard.of,
        )
        if connection
        else Queue(None, ())
    )
    # Copies that the config leaves out are someone else's, and are not kept in step.
    ours = chosen | {folder.path for folder in included(listed, run.config)}
    if stages := run.config.stages.off:
        run.say(f"stages switched off in {CONFIG_FILE}: {', '.join(stages)}")
    taken = [each for each in places if each.listed.path in chosen and wanted.shard.holds(each)]
    ledgers = {each.listed.path: _current_ledger(run, each, schedule) for each in taken}
    taken = [each for each in taken if not wanted.only_requested or ledgers[each.listed.path].requests()]
    editable = [each for each in places if each.listed.path in ours]
    sorted_out = [(each, eligibility(run, each, editable, chosen, connection)) for each in taken]
    eligible = [each for _, each in sorted_out if isinstance(each, Eligible)]
    fixer = Fixer(Auditor(run, is_recorded=True), queue, wanted.keyless, reads=not wanted.only_requested)
    improver = Improver(Turn(run, schedule, places, queue), fixer, wanted.only_requested)
    visits: list[Visit] = []
    try:
        improver.audit(eligible)
        for each in by_need(run, eligible):
            for outcome in improver.outcomes_of(each):
                visits += _visit(run, each.place, outcome)
                yield outcome
        for place, excused in sorted_out:
            if isinstance(excused, Outcome):
                visits += _visit(run, place, excused)
                yield excused
    finally:
        run.record_spend()
        earlier = last_visits(run.state)
        visits = [] if schedule.dry_run else visits
        run.state.add(
            "Record how turns ended",
            *(each for each in visits if not each.repeats(earlier.get(each.skill_id))),
        )


def _current_ledger(run: Run, place: Place, schedule: Schedule) -> Ledger:
    """History shows reverts and maintainers' own changes even where there is no forge to ask."""
    ledger = Ledger.of(skill_id := run.skill_id(place), run.state)
    if not schedule.dry_run:
        record_feedback(
            run.state, list(seen_in_history(run.repository, run.history, skill_id, ledger, place.committed))
        )
    return ledger


def _visit(run: Run, place: Place, outcome: Outcome) -> list[Visit]:
    told = {name: getattr(outcome, name) for name in ("ending", "reason", "remedy", "worked")}
    is_tracked = place.listed.path in run.history.ids
    return [Visit.model_validate({"skill_id": run.skill_id(place), **told})] if is_tracked else []


def _require_known_references(run: Run, folders: Sequence[SkillFolder]) -> None:
    for name in run.config.teacher.references:
        if not any(is_named(folder.name, folder.path, name) for folder in folders):
            raise UsageError(
                f"[teacher.references] names `{name}`, which is not a skill.", f"Correct {CONFIG_FILE}."
            )
