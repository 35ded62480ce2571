"""What the eval readers refuse or leave out, and eval files that none of them looks at."""

import posixpath
from collections.abc import Callable, Iterator, Sized

from skillkeeper.errors import SkillError
from skillkeeper.skills.checks.problems import MOST_IN_A_FILE, Problem
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.loading import Evals
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.skills.layout import component_of, prefix_of


def check_evals(folder: SkillFolder) -> tuple[int, int, list[Problem]]:
    """How many cases and trigger queries there are, and their problems."""
    evals, problems = Evals(folder, with_sides=False), []

    def count(load: Callable[[], Sized]) -> int:
        try:
            return len(load())
        except SkillError as error:
            where = getattr(error, "line", None), getattr(error, "file", EVAL_FILE)
            problems.append(Problem("evals", "error", str(error), *where))
            return 0

    cases, queries = count(lambda: evals.cases), count(lambda: evals.queries)
    for note in evals.notes[:MOST_IN_A_FILE]:
        message = note.message.removeprefix(f"{note.file}: ")
        problems.append(
            Problem("evals-skipped", "warning", message[:1].upper() + message[1:], None, note.file)
        )
    if (more := len(evals.notes) - MOST_IN_A_FILE) > 0:
        problems.append(Problem("evals-skipped", "warning", f"And {more} more.", None, evals.notes[-1].file))
    return cases, queries, [*problems, *(() if cases else _misplaced(folder, evals))]


def _misplaced(folder: SkillFolder, evals: Evals) -> Iterator[Problem]:
    known = {source.path for source in evals.sources}
    for file in folder.files:
        is_named_so = posixpath.basename(file).lower() == posixpath.basename(EVAL_FILE)
        if is_named_so and prefix_of(folder.path) + file not in known and component_of(file) != "templates":
            message = f"No case is read from here. Move it to {EVAL_FILE}."
            yield Problem("evals-misplaced", "warning", message, 1, file)
