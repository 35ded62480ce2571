"""Every rule, over some skills."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from multiprocessing import get_context

from skillkeeper.config.check import CheckConfig
from skillkeeper.errors import SkillError
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.checks.collisions import collisions
from skillkeeper.skills.checks.contents import ContentChecker, secrets_of_unreadable, text_at
from skillkeeper.skills.checks.copies import drifted_copies
from skillkeeper.skills.checks.evals import check_evals
from skillkeeper.skills.checks.ignores import Ignores
from skillkeeper.skills.checks.listings import Names
from skillkeeper.skills.checks.markup import fence_problems
from skillkeeper.skills.checks.problems import MOST_PLACES, Problem, SkillReport, gathered
from skillkeeper.skills.checks.references import Surroundings, reference_problems
from skillkeeper.skills.checks.secrets import masked
from skillkeeper.skills.checks.spec import spec_problems
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.document import Document
from skillkeeper.skills.layout import ROOT, SKILL_FILE, prefix_of

MAX_MESSAGE = 500
_LEAST_FOR_A_PROCESS = 50

_inherited: list[list[SkillFolder]] = []
"""In a forked process, the skills of each."""


def check_skills(
    chosen: Sequence[SkillFolder], others: Sequence[SkillFolder] = (), processes: int = 1
) -> list[SkillReport]:
    """`others` are only compared with. More than one process forks, so it is for a caller with no threads."""
    if not chosen:
        return []
    everyone = {each.path: each for each in (*others, *chosen)}
    names = Names(frozenset(each.name for each in everyone.values()), chosen[0].snapshot.modes)
    with _reports(chosen, names, min(processes, len(chosen) // _LEAST_FOR_A_PROCESS)) as reports:
        readable = [each for _, each in sorted(everyone.items()) if not _fault_of(each)]
        compared = defaultdict(list)
        for folder, problem in chain(collisions(readable), drifted_copies(readable)):
            compared[folder.path].append(problem)
        by_path = {report.path: report for report in reports}
    return [_finished(by_path[each.path], compared[each.path]) for each in chosen]


def check_skill(folder: SkillFolder) -> SkillReport:
    return check_skills([folder])[0]


def without_ignored(report: SkillReport, snapshot: Snapshot, config: CheckConfig) -> SkillReport:
    prefix = prefix_of(report.path)
    ignores = Ignores(config, report.name, report.path, lambda file: text_at(snapshot, prefix + file))
    return ignores.applied_to(report)


def document_problems(document: Document, path: str, files: Sequence[str]) -> Iterator[Problem]:
    """What SKILL.md and the names of the skill's files can show."""
    present = {ROOT, *files, *(file[:at] for file in files for at, each in enumerate(file) if each == "/")}
    around = Surroundings(ROOT, files, lambda file: file not in present and not file.startswith(".."))
    yield from spec_problems(document, path)
    yield from fence_problems(document.text, SKILL_FILE)
    yield from gathered(islice(reference_problems(document.text, SKILL_FILE, around), MOST_PLACES))


@contextmanager
def _reports(chosen: Sequence[SkillFolder], names: Names, processes: int) -> Iterator[Iterable[SkillReport]]:
    if processes < 2:
        yield _each_alone(chosen, names)
        return
    # Copies of a skill go to one process, which judges their shared files once.
    places = {name: place % processes for place, name in enumerate(sorted(names.declared))}
    shares = [[each for each in chosen if places[each.name] == place] for place in range(processes)]
    # The folders hold an open repository, which a fork inherits and a pipe could not carry.
    with ProcessPoolExecutor(processes, get_context("fork"), _inherited.extend, (shares,)) as pool:
        yield chain.from_iterable(pool.map(partial(_check_share, names.declared), range(processes)))


def _check_share(declared: frozenset[str], place: int) -> list[SkillReport]:
    share = _inherited[place]
    return _each_alone(share, Names(declared, share[0].snapshot.modes)) if share else []


def _each_alone(chosen: Sequence[SkillFolder], names: Names) -> list[SkillReport]:
    contents = ContentChecker(names)
    reports = [_alone(folder, contents) for folder in chosen]
    return [
        replace(report, found=(*report.found, *contents.problems_of(folder)))
        for folder, report in zip(chosen, reports, strict=True)
    ]


def _alone(folder: SkillFolder, contents: ContentChecker) -> SkillReport:
    if fault := _fault_of(folder):
        found = Problem("unreadable", "error", fault, 1), *secrets_of_unreadable(folder)
        return SkillReport(folder.name, folder.path, "", 0, found)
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
    ranked = sorted((*report.found, *later), key=lambda each: (each.rank, each.file, each.line or 0))
    problems = tuple(replace(each, message=_shortened(masked(each.message))) for each in ranked)
    return replace(report, name=masked(report.name), description=masked(report.description), found=problems)


def _shortened(message: str) -> str:
    half = MAX_MESSAGE // 2
    return message if len(message) <= MAX_MESSAGE else f"{message[:half]}…{message[-half:]}"
