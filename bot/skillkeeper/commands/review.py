"""Assessing a person's pull request. What judges it comes from the base, so it cannot mark its own work."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from skillkeeper.audit.auditees import Audited, audit_for_free, auditees_among
from skillkeeper.audit.auditing import audit_unrecorded
from skillkeeper.audit.passages import located
from skillkeeper.audit.probes import run_probe
from skillkeeper.commands.eval import Evaluation
from skillkeeper.git.repository import Repository
from skillkeeper.project.project import Project
from skillkeeper.skills.checks import SkillReport
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.outside import sources_outside
from skillkeeper.skills.layout import prefix_of
from skillkeeper.state.assessment import SkillAssessment
from skillkeeper.state.findings import Finding
from skillkeeper.workshop import Workshop


@contextmanager
def checkout_of(repository: Repository, commit: str) -> Iterator[Path]:
    """Through an index of its own, so that the user's is not touched."""
    with tempfile.TemporaryDirectory(prefix="skillkeeper-base-") as folder:
        root, index = Path(folder, "files"), {"GIT_INDEX_FILE": f"{folder}/index"}
        root.mkdir()
        repository.git("read-tree", commit, env=index)
        repository.git("checkout-index", "--all", f"--prefix={root}/", env=index)
        yield root


def changed_since(repository: Repository, base: str, folders: Sequence[SkillFolder]) -> list[SkillFolder]:
    listing = os.fsdecode(
        repository.git("diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", base, "HEAD")
    )
    changed = listing.split("\0")[:-1]

    def is_touched(folder: SkillFolder) -> bool:
        outside = sources_outside(folder.snapshot).get(folder.path, ())
        homes = (prefix_of(folder.path), *(prefix_of(source.path) for source in outside))
        return any(f"{path}/".startswith(homes) for path in changed)

    return list(filter(is_touched, folders))


def faults_brought_in(
    project: Project, workshop: Workshop, changed: Sequence[SkillFolder], earlier: Sequence[SkillFolder]
) -> dict[str, Audited]:
    """By folder. Only changed text is read, and a fault that the base has too is not this change's."""
    paths = {each.path for each in changed}
    auditees, _ = auditees_among(project, changed)  # `check` reports one that cannot be read
    bases = audit_for_free(
        project,
        workshop,
        auditees_among(project, [each for each in earlier if each.path in paths])[0],
        is_recorded=False,
    )
    before = {each.target.skill.path: each for each in bases}
    has_models = bool(
        project.config.models.teacher or (project.config.models.writer and project.config.models.reviewer)
    )
    results = audit_unrecorded(
        project,
        workshop,
        auditees,
        not has_models,
        {path: each.target.skill for path, each in before.items()},
    )

    brought = {}
    for result in results:
        base = before.get(path := result.target.skill.path)
        new = tuple(each for each in result.audit.findings if each.finder != "check" and _is_new(each, base))
        brought[path] = replace(result, audit=result.audit.model_copy(update={"findings": new}))
    return brought


def _is_new(finding: Finding, base: Audited | None) -> bool:
    if base is None:
        return True
    if finding.finder == "packages":
        return finding.id not in {each.id for each in base.audit.findings}
    skill, probe = base.target.skill, finding.probe
    quoted = filter(None, (finding.passage, finding.other))
    if not all(located(skill, each) for each in quoted):
        return True
    return bool(probe and run_probe(base.target.environment, skill, probe, probe.code_text).status == 0)


def assessment_of(report: SkillReport, result: Evaluation | None, audited: Audited | None) -> SkillAssessment:
    errors = sum(problem.severity == "error" for problem in report.problems)
    found = (
        {"verdict": result.verdict, "note": result.note, "measurement": result.measurement} if result else {}
    )
    counts = {"path": report.path, "errors": errors, "warnings": len(report.problems) - errors}
    return SkillAssessment.model_validate(
        counts | found | {"findings": audited.audit.findings if audited else ()}
    )
