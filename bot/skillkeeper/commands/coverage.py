"""How many of a repository's skills one run's budget covers, the first time, and what all of them take."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from skillkeeper.audit.cost import expected_cost
from skillkeeper.audit.reading import parts_of, sittings_by_run
from skillkeeper.cases.drafting import lacking_from
from skillkeeper.config import Config
from skillkeeper.errors import SkillError
from skillkeeper.evolve.forecast import Forecast
from skillkeeper.evolve.workload import Workload, workload_of
from skillkeeper.models.budget import Budget, Usage
from skillkeeper.project.places import without_copies
from skillkeeper.skills.discovery import SkillFolder, included
from skillkeeper.skills.evals.loading import load_cases


@dataclass(frozen=True)
class Coverage:
    skills: int
    per_run: int
    usd_for_all: float
    """For a first turn of every skill, at list prices."""
    audits_per_run: int | None
    """If the budget went to audits alone, which come first. None when they are turned off."""
    workload: Workload


def coverage_of(config: Config, found: Sequence[SkillFolder]) -> Coverage | None:
    """None without models to price or skills to run."""
    if not config.models.teacher or not (config.models.student or config.agent.command):
        return None
    audits, searches = list[list[Usage]](), list[Usage]()
    for folder in without_copies(included(found, config)):
        with suppress(SkillError):
            skill = folder.load()
            if config.stages.audit:
                audits.append([expected_cost(config, each) for each in sittings_by_run(parts_of(skill), ())])
            cases = load_cases(folder)
            lacking = lacking_from(cases, config.draft.cases) if config.draft.enabled else {}
            searches.append(Forecast(config, skill, cases, lacking).total)
    if not searches:
        return None
    workload = workload_of(config.budget, audits, searches)
    return Coverage(
        skills=len(searches),
        per_run=_covered(config, searches),
        usd_for_all=round(workload.total.usd, 2),
        audits_per_run=_covered(config, [cost for each in audits for cost in each[:1]]) if audits else None,
        workload=workload,
    )


def _covered(config: Config, costs: Sequence[Usage]) -> int:
    budget, spent, started = Budget(config.budget), Usage(), 0
    for cost in costs:
        if budget.covers(spent.plus(cost)):
            spent, started = spent.plus(cost), started + 1
    return started
