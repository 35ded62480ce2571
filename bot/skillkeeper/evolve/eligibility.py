"""Whether a skill may have a proposal at all."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from skillkeeper.errors import OutsideError, SkillError, UsageError
from skillkeeper.rounds.obstacles import built_from_elsewhere
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.project.places import Place, namesakes
from skillkeeper.publish.connection import Connection
from skillkeeper.rounds.run import Run
from skillkeeper.skills.discovery import SkillFolder, included
from skillkeeper.skills.skill import Skill
from skillkeeper.state.ledger import Ledger


@dataclass(frozen=True)
class Eligible:
    place: Place
    folder: SkillFolder
    """As its own repository has it at HEAD."""
    skill: Skill
    copies: Sequence[str]
    """The folders of identical copies, which get the same changes."""
    built: str = ""
    """How it is built from other files, if it is. Its faults are then reported, and nothing is changed."""


def eligibility(
    run: Run, place: Place, ours: Sequence[Place], chosen: Set[str], connection: Connection | None
) -> Eligible | Outcome:
    """`ours` are the places that may be edited."""
    outcome, folder = Outcome(place.listed.name, place.listed.path), place.committed
    if Ledger.of(run.skill_id(place), run.state).is_ignored:
        return outcome.ending_in("ignored", "A maintainer asked for that.")
    if connection and not included([place.listed], run.config):
        return outcome.ending_in("excluded", "The config leaves it out, so it can have no pull request.")
    if folder is None:
        return outcome.ending_in("not_committed", "It is not in HEAD.")
    try:
        identical, differing = namesakes(skill := folder.load(), place, ours)
        if obstacle := built_from_elsewhere(skill, place.listed, differing, run.history):
            return Eligible(place, folder, skill, (), built=obstacle.reason)
        identical.sort(key=lambda each: Ledger.of(run.skill_id(each), run.state).is_empty)
        if identical[0].listed.path != place.listed.path and identical[0].listed.path in chosen:
            return outcome.ending_in("copy", f"It is a copy of {identical[0].listed.path}.")
        if place.has_uncommitted_changes:
            run.say(f"{skill.name} has uncommitted changes, which are left out: evolve works from HEAD")
        if connection:
            connection.site_of(place.repository).require_head_on_base()
    except (SkillError, OutsideError, UsageError) as error:
        return outcome.cut_short_by(error)
    copies = [each.committed.path for each in identical if each.committed and each is not place]
    return Eligible(place, folder, skill, copies)
