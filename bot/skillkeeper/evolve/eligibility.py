"""Which skills a run takes, and which of those may have a proposal at all."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from skillkeeper.audit.auditees import Auditee
from skillkeeper.config import CONFIG_FILE, Config
from skillkeeper.errors import OutsideError, SkillError, UsageError
from skillkeeper.evolve.options import Options
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.project.built import how_it_is_built
from skillkeeper.project.places import SkillLocation, namesakes
from skillkeeper.project.project import Project
from skillkeeper.publish.connection import Connection
from skillkeeper.publish.listening import record_feedback, seen_in_history
from skillkeeper.skills.discovery import SkillFolder, choose, included
from skillkeeper.skills.evals.loading import require_checked_out
from skillkeeper.skills.layout import is_named
from skillkeeper.skills.skill import Skill
from skillkeeper.workshop import Say

_STAGES = {
    "audit": "finding and fixing faults before any case is run",
    "locator": "asking a model where a failed run went wrong",
    "reflector": "hints for the teacher model",
    "contrast": "comparing failed steps with passing ones",
    "experience": "lessons from past changes",
    "rehearsal": "trying each edit on training cases before it is measured",
    "review": "a second model's review of each edit",
}


@dataclass(frozen=True)
class Eligible:
    id: str
    place: SkillLocation
    folder: SkillFolder
    """As its own repository has it at HEAD."""
    skill: Skill
    copies: Sequence[str]
    """The folders of identical copies, which get the same changes."""
    how_built: str = ""
    """How it is built from other files, if it is. Its faults are then reported, and nothing is changed."""

    def as_auditee(self) -> Auditee:
        return Auditee(
            self.id,
            self.folder,
            self.skill,
            self.place.repository,
            self.how_built,
            listed_path=self.place.listed.path,
        )


def choose_skills(
    project: Project, options: Options, connection: Connection | None, say: Say
) -> tuple[list[Eligible], list[Outcome]]:
    """Those to improve, and the others with the reason for each."""
    config, listed = project.config, [place.listed for place in project.places]
    _require_known_references(config, listed)
    chosen = {folder.path for folder in choose(listed, options.names, config)}
    # Copies that the config leaves out are someone else's, and are not kept in step.
    ours = chosen | {folder.path for folder in included(listed, config)}
    editable = [each for each in project.places if each.listed.path in ours]
    if (stages := config.stages.off) and not options.keyless:  # `--keyless` heeds none of them
        named = ", ".join(f"{stage} ({_STAGES[stage]})" for stage in stages)
        say(f"these are switched off under [stages] in {CONFIG_FILE}: {named}")
    taken = []
    for place in project.places:
        if place.listed.path in chosen and options.shard.holds(place.listed.name):
            ledger, skill_id = project.ledger(place), project.skill_id(place)
            # History shows reverts and maintainers' own changes even where there is no forge to ask.
            if not options.dry_run:
                seen = seen_in_history(project.repository, project.history, skill_id, ledger, place.committed)
                record_feedback(project.state, list(seen))
            taken += [place] if ledger.requests() or not options.only_requested else []
    results = [_eligibility(project, place, editable, chosen, connection, say) for place in taken]
    excused = [each for each in results if isinstance(each, Outcome)]
    return [each for each in results if isinstance(each, Eligible)], excused


def _require_known_references(config: Config, folders: Sequence[SkillFolder]) -> None:
    for name in config.teacher.references:
        if not any(is_named(folder.name, folder.path, name) for folder in folders):
            raise UsageError(
                f"[teacher.references] names `{name}`, which is not a skill.", f"Correct {CONFIG_FILE}."
            )


def _eligibility(
    project: Project,
    place: SkillLocation,
    ours: Sequence[SkillLocation],
    chosen: Set[str],
    connection: Connection | None,
    say: Say,
) -> Eligible | Outcome:
    """`ours` are the places that may be edited."""
    outcome, folder = Outcome(place.listed.name, place.listed.path), place.committed
    if project.ledger(place).is_ignored:
        return outcome.ending_in("ignored", "A maintainer commented `/skillkeeper ignore`.")
    if connection and not included([place.listed], project.config):
        return outcome.ending_in("excluded", "The config leaves it out, so it can have no pull request.")
    if folder is None:
        return outcome.ending_in(
            "not_committed", "`evolve` works from the last commit, which does not have it."
        )
    try:
        require_checked_out(folder)
        identical, differing = namesakes(skill := folder.load(), place, ours)
        if built := how_it_is_built(skill, place.listed, differing, project.history):
            return Eligible(project.skill_id(place), place, folder, skill, (), built)
        identical.sort(key=lambda each: project.ledger(each).is_empty)
        if identical[0].listed.path != place.listed.path and identical[0].listed.path in chosen:
            return outcome.ending_in("copy", f"It is a copy of {identical[0].listed.path}.")
        if place.has_uncommitted_changes:
            say(f"{skill.name} has uncommitted changes, which `evolve` does not see until you commit them")
        if connection:
            connection.site_of(place.repository).require_head_on_base()
    except (SkillError, OutsideError, UsageError) as error:
        return outcome.cut_short_by(error)
    copies = [each.committed.path for each in identical if each.committed and each is not place]
    return Eligible(project.skill_id(place), place, folder, skill, copies)
