"""The last step of `import`: writing a new skill for recurring work, from the training cases alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from skillkeeper.cases.imported.suggestions import ImportedCase, Inbox
from skillkeeper.cases.writing import additions, with_additions
from skillkeeper.config import Config
from skillkeeper.errors import BudgetError, OutsideError, SkillError, UsageError
from skillkeeper.evolve.new_skill import (
    NewSkillProposal,
    candidate_for,
    create_skill,
    empty_folder,
    faults_of,
)
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.measure import LEVEL
from skillkeeper.gate.paired.compare import MIN_CASES
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.models.client import Models, UnusableReplyError
from skillkeeper.models.structured import Sentences
from skillkeeper.progress import counted, doing, stage
from skillkeeper.project.project import Project
from skillkeeper.publish.branch_names import branch_of
from skillkeeper.records import Record
from skillkeeper.skills.cases import Case, on_side
from skillkeeper.skills.discovery import SkillFolder, discover
from skillkeeper.skills.evals.loading import load_cases
from skillkeeper.skills.skill import no_skill
from skillkeeper.templates import prompt
from skillkeeper.workshop import Workshop

_MORE = "Approve more of its cases, or import again once you have done more of this work."
_REMEDIES = {
    "proposed": "Review the branch {branch}.",
    "too_few_cases": _MORE,
    "failed_checks": "Name a stronger writer, and import again.",
    "no_gain": f"The agent may not need this skill. {_MORE}",
}
_ENDINGS = {
    "created": "proposed",
    "failed_review": "failed_checks",
    "skipped": "failed_checks",
    "breaks": "no_gain",
}
"""The gate tells more endings apart than `import` does."""


class WrittenSkill(Record):
    description: Sentences
    body: str


def awaiting_a_verdict(repository: Repository, config: Config) -> dict[str, list[ImportedCase]]:
    """Each new skill's approved cases. They are measured once, or luck would get a second chance."""
    inbox, cases = Inbox(repository), defaultdict[str, dict[str, ImportedCase]](dict)
    present = {folder.name for folder in discover(WorkingSnapshot(repository))}
    for each in inbox.having("approved"):
        if each.is_new_skill and each.skill not in present:
            cases[each.skill][each.case.id] = each.case
    listed = {name: list(by_id.values()) for name, by_id in cases.items()}
    return {name: each for name, each in listed.items() if not inbox.recall(_inputs(config, name, each))}


def create_skills(project: Project, workshop: Workshop) -> Iterator[Outcome]:
    due, roles = awaiting_a_verdict(project.repository, project.config), project.config.models
    if not (roles.reviewer or roles.teacher):  # `import` asks only for a writer
        models = workshop.models.serving(roles.model_copy(update={"reviewer": roles.writer}))
        workshop = replace(workshop, models=models)
    for name, cases in due.items():
        folder = empty_folder(project, name)
        try:
            if not project.head.lacks(folder.path):
                raise SkillError(f"{folder.path} exists, and is not a skill.", "Move it, and import again.")
            with doing(""):
                outcome = _created(
                    project.repository, workshop.for_skill(folder), folder, cases, LEVEL / len(due)
                )
        except (SkillError, UsageError, OutsideError, BudgetError) as error:
            yield Outcome(name, folder.path).cut_short_by(error)
        else:
            Inbox(project.repository).remember(outcome.ending, _inputs(project.config, name, cases))
            yield outcome


def _inputs(config: Config, name: str, cases: Sequence[ImportedCase]) -> object:
    return name, cases, [each.model_dump(exclude_defaults=True) for each in (config.models, config.agent)]


def _created(
    repository: Repository,
    workshop: Workshop,
    folder: SkillFolder,
    approved: Sequence[ImportedCase],
    level: float,
) -> Outcome:
    eval_files = additions(folder, approved)
    cases = load_cases(with_additions(folder, eval_files))
    training, held_out = on_side(cases, "train"), on_side(cases, "held-out")
    if not training or len(held_out) < MIN_CASES:
        have = f"It has {len(training)} training and {len(held_out)} held-out cases"
        return _outcome(folder, "too_few_cases", f"{have}, and needs 1 and {MIN_CASES}.")
    workshop.runner.probe(held_out, "writer")
    stage(f"writing the new skill {folder.name} from {counted(len(training), 'training case')}")
    try:
        candidate = _written(workshop.models, folder, approved, training)
    except UnusableReplyError as error:
        return _outcome(folder, "failed_checks", error.cause)
    transcripts = len({case.origin for case in approved})
    why = (
        f"This work recurred in {transcripts} transcripts, and no skill covered it. A model wrote the cases, "
        "which the user approved, and then wrote the skill from the training cases alone."
    )
    branch = branch_of(folder.name, shortening=False)
    proposal = NewSkillProposal(folder, candidate, cases, no_skill(folder.name), why, branch, eval_files)
    decision, plan = create_skill(repository, workshop, proposal, Terms(level))
    return replace(
        _outcome(folder, _ENDINGS.get(decision.ending, decision.ending), decision.reason), plan=plan
    )


def _written(
    models: Models, folder: SkillFolder, approved: Sequence[ImportedCase], training: Sequence[Case]
) -> Candidate:
    def is_sound(written: WrittenSkill) -> None:
        if faults := faults_of(folder, candidate_for(folder, written.description, written.body), training):
            raise ValueError(" ".join(faults))

    ids = {case.id for case in training}
    shown = [case for case in approved if case.id in ids]
    asked = prompt("cases/imported/prompts/skill", name=folder.name, cases=shown)
    written = models.ask("writer", asked, WrittenSkill, check=is_sound)
    return candidate_for(folder, written.description, written.body)


def _outcome(folder: SkillFolder, ending: str, reason: str) -> Outcome:
    remedy = _REMEDIES[ending].format(branch=branch_of(folder.name, shortening=False))
    return Outcome(folder.name, folder.path, ending, reason, remedy)
