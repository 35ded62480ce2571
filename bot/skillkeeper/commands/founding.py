"""A new skill for recurring work: written from training cases, and proposed only if it beats having none."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from skillkeeper.cases.imported.suggestions import ImportedCase, Inbox
from skillkeeper.cases.writing import additions, with_additions
from skillkeeper.config import Config
from skillkeeper.errors import BudgetError, OutsideError, SkillError, UsageError
from skillkeeper.evolve.new_skill import empty_folder, newborn
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.measure import LEVEL, measure
from skillkeeper.gate.paired.compare import MIN_CASES
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.gate.static import Limits, static_faults
from skillkeeper.git.commits import commit_files
from skillkeeper.git.filters import cleaned
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.models.client import UnusableReplyError
from skillkeeper.models.structured import Sentences
from skillkeeper.project.project import Project
from skillkeeper.publish.plan import Plan, branch_of, leave_branch
from skillkeeper.records import Record
from skillkeeper.skills.cases import Case, on_side
from skillkeeper.skills.checks import check_skill
from skillkeeper.skills.discovery import SkillFolder, discover
from skillkeeper.skills.evals.loading import load_cases
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import no_skill
from skillkeeper.state.measurement import Measurement
from skillkeeper.templates import prompt, render
from skillkeeper.workshop import Workshop

_MORE = "Approve more of its cases, or import again once you have done more of this work."
_REMEDIES = {
    "proposed": "Review the branch {branch}.",
    "too_few_cases": _MORE,
    "failed_checks": "Name a stronger writer, and import again.",
    "no_gain": f"The agent may not need this skill. {_MORE}",
}


class NewSkill(Record):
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


def found_skills(project: Project, workshop: Workshop) -> Iterator[Outcome]:
    due = awaiting_a_verdict(project.repository, project.config)
    for name, cases in due.items():
        folder = empty_folder(project, name)
        founding = _Founding(project, workshop.for_skill(folder), folder, cases, LEVEL / len(due))
        try:
            outcome = founding.outcome()
        except (SkillError, UsageError, OutsideError, BudgetError) as error:
            yield Outcome(name, founding.folder.path).cut_short_by(error)
        else:
            Inbox(project.repository).remember(outcome.ending, _inputs(project.config, name, cases))
            yield outcome


def _inputs(config: Config, name: str, cases: Sequence[ImportedCase]) -> object:
    return name, cases, [each.model_dump(exclude_defaults=True) for each in (config.models, config.agent)]


@dataclass(frozen=True)
class _Founding:
    project: Project
    workshop: Workshop
    folder: SkillFolder
    approved: Sequence[ImportedCase]
    level: float

    def outcome(self) -> Outcome:
        project, workshop, name = self.project, self.workshop, self.folder.name
        files = additions(self.folder, self.approved)
        if not project.head.lacks(self.folder.path):
            raise SkillError(f"{self.folder.path} exists, and is not a skill.", "Move it, and import again.")
        cases = load_cases(with_additions(self.folder, files))
        training, held_out = on_side(cases, "train"), on_side(cases, "held-out")
        if not training or len(held_out) < MIN_CASES:
            have = f"It has {len(training)} training and {len(held_out)} held-out cases"
            return self._ending("too_few_cases", f"{have}, and needs 1 and {MIN_CASES}.")

        workshop.runner.probe(held_out, "writer")
        try:
            candidate = self._written(training)
        except UnusableReplyError as error:
            return self._ending("failed_checks", error.cause)
        files[f"{self.folder.path}/{SKILL_FILE}"] = candidate.skill.files[SKILL_FILE]
        if faults := self._faults(candidate, cases):
            return self._ending("failed_checks", " ".join(faults))

        workshop.say(f"measuring it against no skill, on {len(held_out)} held-out cases")
        measured = measure(
            workshop.runner, no_skill(name), candidate.skill, held_out, Terms(level=self.level)
        )
        if measured.finding == "unscored":
            raise OutsideError(measured.reason, "Check the student and the judge, and import again.")
        if measured.finding != "gain":
            return self._ending("no_gain" if measured.on_the_merits else "too_few_cases", measured.reason)
        return replace(self._ending("proposed", measured.reason), plan=self._left(files, candidate, measured))

    def _written(self, training: Sequence[Case]) -> Candidate:
        def is_sound(written: NewSkill) -> None:
            if faults := self._faults(self._candidate(written), training):
                raise ValueError(" ".join(faults))

        wanted = {case.id for case in training}
        shown = [case for case in self.approved if case.id in wanted]
        self.workshop.say(f"writing it from {len(shown)} training cases")
        asked = prompt("cases/imported/prompts/skill", name=self.folder.name, cases=shown)
        return self._candidate(self.workshop.models.ask("writer", asked, NewSkill, check=is_sound))

    def _candidate(self, written: NewSkill) -> Candidate:
        return newborn(self.folder.name, self.folder.path, written.description, written.body)

    def _faults(self, candidate: Candidate, cases: Sequence[Case]) -> list[str]:
        faults = static_faults(candidate, Limits(cases, earlier=(), accepted=(), may_edit_scripts=False))
        text = {f"{self.folder.path}/{SKILL_FILE}": candidate.skill.files[SKILL_FILE]}
        problems = check_skill(with_additions(self.folder, text)).problems
        return faults or [each.message for each in problems if each.severity == "error"]

    def _left(self, files: dict[str, bytes], candidate: Candidate, measured: Measurement) -> Plan:
        repository, name = self.project.repository, self.folder.name
        origins = len({case.origin for case in self.approved})
        message = render("cases/imported/message", name=name, measured=measured, origins=origins)
        blobs = cleaned(repository, head := repository.head(), files)
        commit = commit_files(repository, [head], blobs, f"{message}\n", datetime.now(UTC))
        title, _, body = message.partition("\n\n")
        plan = Plan(branch_of(name, shortening=False), (commit,), title, body, "", candidate.diff)
        leave_branch(repository, plan)
        return plan

    def _ending(self, ending: str, reason: str) -> Outcome:
        remedy = _REMEDIES[ending].format(branch=branch_of(self.folder.name, shortening=False))
        return Outcome(self.folder.name, self.folder.path, ending, reason, remedy)
