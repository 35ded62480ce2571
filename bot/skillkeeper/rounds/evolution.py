"""Evolving the chosen skills, one after another, from what is committed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from skillkeeper.config import CONFIG_FILE
from skillkeeper.errors import UsageError
from skillkeeper.evolvers.registry import evolver_named
from skillkeeper.publish.listening import record_feedback, seen_in_history
from skillkeeper.rounds.outcome import Outcome
from skillkeeper.rounds.places import Place, places_in
from skillkeeper.rounds.publishing import Connection
from skillkeeper.rounds.queue import Queue, Shard, by_need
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
    turn, visits = Turn(run, schedule, places, ours, chosen, queue, connection), []
    if stages := run.config.stages.off:
        run.say(f"stages switched off in {CONFIG_FILE}: {', '.join(stages)}")
    try:
        for place in by_need(
            run, [each for each in places if each.listed.path in chosen and wanted.shard.holds(each)]
        ):
            asked = {each.shortening for each in _current_ledger(run, place, schedule).requests()}
            for shorten in sorted(asked if wanted.only_requested else asked | {schedule.shorten}):
                start = run.runner.rollouts + run.budget.total.calls
                outcome = replace(turn, schedule=replace(schedule, shorten=shorten)).take(place)
                queue.note(outcome, run)
                visits += _visit(
                    run, place, outcome, worked=run.runner.rollouts + run.budget.total.calls > start
                )
                yield outcome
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
        record_feedback(run.state, list(seen_in_history(run.repository, run.history, skill_id, ledger)))
    return ledger


def _visit(run: Run, place: Place, outcome: Outcome, worked: bool) -> list[Visit]:
    told = {"ending": outcome.ending, "reason": outcome.reason, "remedy": outcome.remedy}
    is_tracked = place.listed.path in run.history.ids
    return (
        [Visit.model_validate({"skill_id": run.skill_id(place), "worked": worked, **told})]
        if is_tracked
        else []
    )


def _require_known_references(run: Run, folders: Sequence[SkillFolder]) -> None:
    for name in run.config.teacher.references:
        if not any(is_named(folder.name, folder.path, name) for folder in folders):
            raise UsageError(
                f"[teacher.references] names `{name}`, which is not a skill.", f"Correct {CONFIG_FILE}."
            )
