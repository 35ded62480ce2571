"""How many of a repository's skills one run's budget covers, the first time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from skillkeeper.audit.cost import expected_cost
from skillkeeper.audit.reading import parts_of, sittings_for
from skillkeeper.cases.drafting import lacking_from
from skillkeeper.config import Config
from skillkeeper.errors import SkillError
from skillkeeper.evolve.forecast import Forecast
from skillkeeper.models.budget import Budget, Usage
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


def coverage_of(config: Config, found: Sequence[SkillFolder]) -> Coverage | None:
    """None without models to price or skills to run."""
    has_models = config.models.teacher and (config.models.student or config.agent.command)
    if not has_models or not (costs := list(_first_turns(config, included(found, config)))):
        return None
    audits = list(_first_audits(config, included(found, config))) if config.stages.audit else []
    return Coverage(
        skills=len(costs),
        per_run=_covered(config, costs),
        usd_for_all=round(sum(cost.usd for cost in costs), 2),
        audits_per_run=_covered(config, audits) if audits else None,
    )


def _covered(config: Config, costs: Sequence[Usage]) -> int:
    budget, spent, started = Budget(config.budget), Usage(), 0
    for cost in costs:
        if budget.covers(spent.plus(cost)):
            spent, started = spent.plus(cost), started + 1
    return started


def _first_audits(config: Config, folders: Sequence[SkillFolder]) -> Iterator[Usage]:
    for folder in folders:
        with suppress(SkillError):
            yield expected_cost(config, sittings_for(parts_of(folder.load()), ()))


def _first_turns(config: Config, folders: Sequence[SkillFolder]) -> Iterator[Usage]:
    for folder in folders:
        with suppress(SkillError):
            cases = load_cases(folder)
            lacking = lacking_from(cases, config.draft.cases) if config.draft.enabled else {}
            yield Forecast(config, folder.load(), cases, lacking).total
