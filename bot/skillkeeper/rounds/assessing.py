"""Assessing a person's pull request. What judges it comes from the base, so it cannot mark its own work."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from skillkeeper.git.repository import Repository
from skillkeeper.rounds.evaluation import Evaluation
from skillkeeper.skills.checks import SkillReport
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.outside import sources_outside
from skillkeeper.skills.layout import prefix_of
from skillkeeper.state.assessment import SkillAssessment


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


def assessment_of(report: SkillReport, result: Evaluation | None) -> SkillAssessment:
    errors = sum(problem.severity == "error" for problem in report.problems)
    found = (
        {"verdict": result.verdict, "note": result.note, "measurement": result.measurement} if result else {}
    )
    counts = {"path": report.path, "errors": errors, "warnings": len(report.problems) - errors}
    return SkillAssessment.model_validate(counts | found)
