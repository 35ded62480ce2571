"""What a whole repository's skills need, found out within seconds."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from skillkeeper.config import Config
from skillkeeper.environments.needs import Needs, needs_of
from skillkeeper.environments.packages import Lack
from skillkeeper.environments.provider import Environments
from skillkeeper.environments.wording import lacks_in_words, listed
from skillkeeper.parallel import in_parallel
from skillkeeper.skills.discovery import SkillFolder

PATIENCE_S = 5
_WORKERS = 4


@dataclass(frozen=True)
class Survey:
    skills: int
    """How many need packages."""
    packages: tuple[str, ...]
    """Those that will be installed, the most wanted first."""
    lacking: tuple[Lack, ...]
    not_looked_up: int
    """Skills that the registries were not asked about, for want of time."""

    def __str__(self) -> str:
        need = "1 skill needs" if self.skills == 1 else f"{self.skills} skills need"
        sentences = [
            self.packages
            and f"{need} packages, which will be installed on first use: {listed(self.packages)}.",
            self.lacking and lacks_in_words(self.lacking),
            self.not_looked_up
            and f"The packages of {self.not_looked_up} were not looked up; `evolve --dry-run` does that.",
        ]
        return " ".join(each for each in sentences if isinstance(each, str))


def survey(config: Config, folders: Sequence[SkillFolder]) -> Survey:
    wanted = [needs_of(folder, config) for folder in folders]
    environments, deadline = Environments(config, lambda _: None), time.monotonic() + PATIENCE_S

    def look_up(needs: Needs) -> tuple[Lack, ...] | None:
        if needs.packages and time.monotonic() > deadline:
            return None
        lacking = environments.plan_for(needs, deadline).lacking
        return None if needs.packages and time.monotonic() > deadline else lacking

    answers = in_parallel(look_up, wanted, _WORKERS)
    lacking, names = dict[str, Lack](), Counter[str]()
    for needs, answer in zip(wanted, answers, strict=True):
        lacks = {each.name: each for each in (needs.lacking if answer is None else answer)}
        names.update(list(dict.fromkeys(need.name for need in needs.packages if need.name not in lacks)))
        lacking = lacks | lacking
    return Survey(
        skills=sum(bool(needs.packages) for needs in wanted),
        packages=tuple(name for name, _ in names.most_common()),
        lacking=tuple(sorted(lacking.values(), key=lambda each: each.name)),
        not_looked_up=answers.count(None),
    )
