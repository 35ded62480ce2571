"""Assessing a person's pull request. What judges it comes from the base, so it cannot mark its own work."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from skillkeeper.audit.auditees import AuditResult, auditees_among
from skillkeeper.audit.auditor import ROLES
from skillkeeper.audit.free_steps import audit_for_free
from skillkeeper.audit.passages import located
from skillkeeper.audit.probes import run_probe
from skillkeeper.audit.unrecorded import audit_unrecorded
from skillkeeper.commands.eval.evaluator import Evaluator
from skillkeeper.commands.eval.results import Evaluation
from skillkeeper.config import Config
from skillkeeper.config.check import CheckConfig
from skillkeeper.environments.wording import listed
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot, Snapshot
from skillkeeper.models.keys import require_keys
from skillkeeper.project.project import Project
from skillkeeper.skills.checks import Problem, SkillReport, check_skills, without_ignored
from skillkeeper.skills.checks.baseline import Baseline
from skillkeeper.skills.checks.comments import line_of_changed_comment
from skillkeeper.skills.checks.contents import text_at
from skillkeeper.skills.discovery import SkillFolder, discover, included, is_included
from skillkeeper.skills.evals.outside import sources_outside
from skillkeeper.skills.layout import SKILL_FILE, own_files, prefix_of
from skillkeeper.state.assessment import Assessment, SkillAssessment
from skillkeeper.state.findings import Finding
from skillkeeper.state.store import State
from skillkeeper.workshop import Workshop

SWITCHES_OFF = "This change adds or alters a comment that switches rules off. Check that it is wanted."


@dataclass(frozen=True)
class Reviewed:
    """One changed skill."""

    report: SkillReport
    evaluation: Evaluation | None
    audit: AuditResult | None

    @property
    def assessment(self) -> SkillAssessment:
        errors = sum(problem.severity == "error" for problem in self.report.problems)
        measured = self.evaluation or Evaluation("", "")
        files = [each.file for each in self.report.problems if each.message == SWITCHES_OFF]
        switched = f"It changes the comments that switch rules off, in {listed(files)}. " if files else ""
        return SkillAssessment(
            path=self.report.path,
            errors=errors,
            warnings=len(self.report.problems) - errors,
            ignored=len(self.report.ignored) + len(self.report.baselined),
            verdict=measured.verdict,
            note=(switched + measured.note).rstrip(),
            measurement=measured.measurement,
            findings=self.audit.audit.findings if self.audit else (),
        )

    @property
    def exit_status(self) -> int:
        assessment = self.assessment
        is_faulty = assessment.errors > 0 or any(each.proof == "reproduced" for each in assessment.findings)
        failures = (self.evaluation, self.audit.error if self.audit else None)
        return max([int(is_faulty), *(each.exit_status for each in failures if each)])


@dataclass(frozen=True)
class PullChanges:
    """The skills at HEAD and at the base, and those that differ."""

    found: Sequence[SkillFolder]
    earlier: Sequence[SkillFolder]
    changed: Sequence[SkillFolder]
    reports: Sequence[SkillReport]
    """What `check` says of each changed one."""

    @classmethod
    def since(cls, repository: Repository, base: str, config: Config, baseline: Baseline) -> Self:
        found, earlier = (discover(CommitSnapshot(repository, each)) for each in (repository.head(), base))
        # The config can go by a skill's name, which the change may have set to one that is left out.
        names = {each.path: each.name for each in included(earlier, config)}
        ours = [each for each in found if each.path in names or is_included(each.name, each.path, config)]
        changed, before, reports = (
            _changed_since(repository, base, ours),
            CommitSnapshot(repository, base),
            [],
        )
        for folder, report in zip(changed, check_skills(changed, ours), strict=True):
            report = replace(report, name=names.get(folder.path, report.name))
            report = without_ignored(report, folder.snapshot, config.check)
            report = baseline.applied_to(report, folder.snapshot)
            reports.append(_with_changed_comments(report, folder, before, config.check))
        return cls(found, earlier, changed, reports)


def _with_changed_comments(
    report: SkillReport, folder: SkillFolder, before: Snapshot, config: CheckConfig
) -> SkillReport:
    """A change may silence a false finding, but warnings show that it does, and what it hides."""
    warnings, ignored = list[Problem](), list(report.ignored)
    prefix = prefix_of(folder.path)
    for file in own_files(folder.path, folder.paths_below, text_at(folder.snapshot, prefix + SKILL_FILE)):
        if "skillkeeper-" not in (text := text_at(folder.snapshot, path := prefix + file)):
            continue
        if line := line_of_changed_comment(text_at(before, path), text, file):
            warnings.append(Problem("ignore-comment", "warning", SWITCHES_OFF, line, file))
            for each in report.ignored:
                if each.file == file and not config.ignores(each.rule, path, report.name):
                    ignored.remove(each)
                    message = f"A comment hides this {each.severity}: {each.message}"
                    warnings.append(replace(each, severity="warning", message=message))
    return replace(report, found=(*report.found, *warnings), ignored=tuple(ignored))


def review_changes(
    project: Project, workshop: Workshop, changes: PullChanges, keyless: bool
) -> list[Reviewed]:
    if keyless:
        return [Reviewed(report, None, None) for report in changes.reports]
    changed, audits = changes.changed, {}
    if project.config.stages.audit:
        audits = _faults_brought_in(project, workshop, changed, changes.earlier)
    evaluator = Evaluator(project, workshop, changes.found, changes.earlier, cases_from_earlier=True)
    return [
        Reviewed(report, evaluation, audits.get(evaluation.path))
        for evaluation, report in zip(evaluator.evaluate_all(changed), changes.reports, strict=True)
    ]


def record_assessment(state: State, pull: int, head: str | None, reviewed: Sequence[Reviewed]) -> None:
    """For `publish` to comment with."""
    assessment = Assessment(pull=pull, head=head or "0", skills=tuple(each.assessment for each in reviewed))
    state.add(f"Record an assessment of pull request {pull}", assessment)


@contextmanager
def checkout_of(repository: Repository, commit: str) -> Iterator[Path]:
    """Through an index of its own, so that the user's is not touched."""
    with tempfile.TemporaryDirectory(prefix="skillkeeper-base-") as folder:
        root, index = Path(folder, "files"), {"GIT_INDEX_FILE": f"{folder}/index"}
        root.mkdir()
        repository.git("read-tree", commit, env=index)
        repository.git("checkout-index", "--all", f"--prefix={root}/", env=index)
        yield root


def _changed_since(repository: Repository, base: str, folders: Sequence[SkillFolder]) -> list[SkillFolder]:
    listing = os.fsdecode(
        repository.git("diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", base, "HEAD")
    )
    changed = listing.split("\0")[:-1]

    def is_touched(folder: SkillFolder) -> bool:
        outside = sources_outside(folder.snapshot).get(folder.path, ())
        homes = (prefix_of(folder.path), *(prefix_of(source.path) for source in outside))
        return any(f"{path}/".startswith(homes) for path in changed)

    return list(filter(is_touched, folders))


def _faults_brought_in(
    project: Project, workshop: Workshop, changed: Sequence[SkillFolder], earlier: Sequence[SkillFolder]
) -> dict[str, AuditResult]:
    """By folder. Only changed text is read, and a fault that the base has too is not this change's."""
    paths, models = {each.path for each in changed}, project.config.models
    auditees, _ = auditees_among(project, changed)  # `check` reports one that cannot be read
    bases, _ = auditees_among(project, [each for each in earlier if each.path in paths])
    keyless = not (models.teacher or (models.writer and models.reviewer))
    if auditees and not keyless:
        require_keys(models, *ROLES)
    checked = audit_for_free(project.state, workshop, bases, is_recorded=False)
    before = {each.target.skill.path: each for each in checked}
    seen = {path: each.target.skill for path, each in before.items()}
    results = audit_unrecorded(project, workshop, auditees, keyless, seen)

    brought = {}
    for result in results:
        base = before.get(path := result.target.skill.path)
        new = tuple(each for each in result.audit.findings if each.finder != "check" and _is_new(each, base))
        brought[path] = replace(result, audit=result.audit.model_copy(update={"findings": new}))
    return brought


def _is_new(finding: Finding, base: AuditResult | None) -> bool:
    if base is None:
        return True
    if finding.finder == "packages":
        return finding.id not in {each.id for each in base.audit.findings}
    skill, probe = base.target.skill, finding.probe
    quoted = filter(None, (finding.passage, finding.other))
    if not all(located(skill, each) for each in quoted):
        return True
    return bool(probe and run_probe(base.target.environment, skill, probe, probe.code_text).status == 0)
