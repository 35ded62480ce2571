"""What many skills need, found out within seconds. One skill's look-up can take a minute."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from skillkeeper.config import Config
from skillkeeper.environments.needs import Dependencies, needs_of
from skillkeeper.environments.packages import MissingDependency
from skillkeeper.environments.provider import Environments, InstallPlan
from skillkeeper.environments.wording import lacks_in_words, listed
from skillkeeper.parallel import in_parallel
from skillkeeper.skills.discovery import SkillFolder

PATIENCE_S = 5
_WORKERS = 4
MOST_SURVEYED = 8
"""Skills with packages. With more, the wait would answer for only a few of them, so none is looked up."""
_LATE = f"The package registries gave no full answer within {PATIENCE_S} seconds."


@dataclass(frozen=True)
class Survey:
    skills: int
    """How many need packages."""
    packages: tuple[str, ...]
    """Those that will be installed, the most wanted first."""
    lacking: tuple[MissingDependency, ...]
    not_looked_up: int
    """Skills that the registries were not asked about, for want of time."""

    def __str__(self) -> str:
        need = "1 skill needs" if self.skills == 1 else f"{self.skills} skills need"
        sentences = [
            self.packages
            and f"{need} packages, which will be installed on first use: {listed(self.packages)}.",
            self.lacking and lacks_in_words(self.lacking),
            self.not_looked_up and self.skills <= MOST_SURVEYED and _LATE,
            self.not_looked_up and "`evolve SKILL --dry-run` says whether a skill's packages can be had.",
        ]
        return " ".join(each for each in sentences if isinstance(each, str))


def survey(config: Config, folders: Sequence[SkillFolder]) -> Survey:
    wanted = [needs_of(folder, config) for folder in folders]
    needy = sum(bool(needs.packages) for needs in wanted)
    plans = _plans(config, wanted, PATIENCE_S if needy <= MOST_SURVEYED else -1)
    answers = [plan.lacking if plan else None for plan in plans]
    lacking, names = dict[str, MissingDependency](), Counter[str]()
    for needs, answer in zip(wanted, answers, strict=True):
        lacks = {each.name: each for each in (needs.lacking if answer is None else answer)}
        names.update(list(dict.fromkeys(need.name for need in needs.packages if need.name not in lacks)))
        lacking = lacks | lacking
    return Survey(
        skills=needy,
        packages=tuple(name for name, _ in names.most_common()),
        lacking=tuple(sorted(lacking.values(), key=lambda each: each.name)),
        not_looked_up=answers.count(None),
    )


def forecasts(config: Config, folders: Sequence[SkillFolder]) -> list[str]:
    """What would be installed for each, and what cannot be had. One skill alone has no time limit."""
    wanted = [needs_of(folder, config) for folder in folders]
    return list(map(_in_words, wanted, _plans(config, wanted, PATIENCE_S if wanted[1:] else math.inf)))


def _plans(config: Config, wanted: Sequence[Dependencies], patience_s: float) -> list[InstallPlan | None]:
    """None for those that there was no time for."""
    environments, deadline = Environments(config, lambda _: None), time.monotonic() + patience_s

    def look_up(needs: Dependencies) -> InstallPlan | None:
        if needs.packages and time.monotonic() > deadline:
            return None
        plan = environments.plan_for(needs, deadline)
        return None if needs.packages and time.monotonic() > deadline else plan

    return in_parallel(look_up, wanted, _WORKERS)


def _in_words(needs: Dependencies, plan: InstallPlan | None) -> str:
    if plan is None:
        names = listed(list(dict.fromkeys(each.name for each in needs.packages)))
        sentences = [f"Would try to install {names}.", _LATE, "A dry run of this skill alone waits longer."]
    else:
        declared = [f"{each.name} {each.version}" for each in plan.packages if each.is_declared]
        further = len(plan.packages) - len(declared)
        more = f", with {further} more that they depend on" if further else ""
        sentences = [f"Would install {listed(declared)}{more}."] if declared else []
    lacking = plan.lacking if plan else needs.lacking
    return " ".join([*sentences, *([lacks_in_words(lacking)] if lacking else [])])
