"""Every rule, over some skills."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from skillkeeper.errors import SkillError
from skillkeeper.skills.checks.collisions import collisions
from skillkeeper.skills.checks.contents import ContentChecker
from skillkeeper.skills.checks.copies import drifted_copies
from skillkeeper.skills.checks.evals import check_evals
from skillkeeper.skills.checks.problems import Problem, SkillReport, gathered
from skillkeeper.skills.checks.references import Surroundings, reference_problems
from skillkeeper.skills.checks.secrets import masked
from skillkeeper.skills.checks.spec import spec_problems
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.document import Document
from skillkeeper.skills.layout import ROOT, SKILL_FILE

MAX_MESSAGE = 500


def check_skills(chosen: Sequence[SkillFolder], others: Sequence[SkillFolder] = ()) -> list[SkillReport]:
    """`others` are only compared with."""
    contents = ContentChecker()
    reports = [_alone(folder, contents) for folder in chosen]
    later = {folder.path: contents.problems_of(folder) for folder in chosen}
    everyone = {each.path: each for each in (*others, *chosen)}
    readable = [each for _, each in sorted(everyone.items()) if not _fault_of(each)]
    for folder, problem in chain(collisions(readable), drifted_copies(readable)):
        later.get(folder.path, []).append(problem)
    return [_finished(report, later[report.path]) for report in reports]


def check_skill(folder: SkillFolder) -> SkillReport:
    return check_skills([folder])[0]


def document_problems(document: Document, path: str, files: Sequence[str]) -> Iterator[Problem]:
    """What SKILL.md and the names of the skill's files can show."""
    present = {ROOT, *files, *(file[:at] for file in files for at, each in enumerate(file) if each == "/")}
    around = Surroundings(ROOT, files, lambda file: file not in present and not file.startswith(".."))
    yield from spec_problems(document, path)
    yield from gathered(reference_problems(document.text, SKILL_FILE, around))


def _alone(folder: SkillFolder, contents: ContentChecker) -> SkillReport:
    if fault := _fault_of(folder):
        return SkillReport(folder.name, folder.path, "", 0, (Problem("unreadable", "error", fault, 1),))
    problems, cases, queries = list(spec_problems(folder.document, folder.path)), 0, 0
    try:
        problems += contents.read(folder)
        cases, queries, in_evals = check_evals(folder)
        problems += in_evals
    except SkillError as error:
        problems.append(Problem("limit", "error", str(error), 1))
    return SkillReport(folder.name, folder.path, folder.document.description, cases, tuple(problems), queries)


def _fault_of(folder: SkillFolder) -> str | None:
    try:
        folder.document  # noqa: B018
    except SkillError as error:
        return str(error)
    return None


def _finished(report: SkillReport, later: Sequence[Problem]) -> SkillReport:
    """Ranked, and with no key in anything that quotes the skill."""
    ranked = sorted((*report.problems, *later), key=lambda each: (each.rank, each.file, each.line or 0))
    problems = tuple(replace(each, message=_shortened(masked(each.message))) for each in ranked)
    return replace(
        report, name=masked(report.name), description=masked(report.description), problems=problems
    )


def _shortened(message: str) -> str:
    half = MAX_MESSAGE // 2
    return message if len(message) <= MAX_MESSAGE else f"{message[:half]}…{message[-half:]}"
