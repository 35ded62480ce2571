"""A repository together with its remote and its forge."""

from dataclasses import dataclass
from typing import Self

from skillkeeper.config import CONFIG_FILE, ForgeConfig
from skillkeeper.errors import UsageError
from skillkeeper.forge.credentials import login_for
from skillkeeper.forge.github import Forge
from skillkeeper.git.commits import contains
from skillkeeper.git.remote import Remote, require_address
from skillkeeper.git.repository import Repository

OUR_BRANCHES = "skillkeeper/*"


@dataclass(frozen=True)
class Site:
    repository: Repository
    remote: Remote
    forge: Forge
    base: str
    mount: str
    """Its folder in the outermost repository."""

    @classmethod
    def connect(cls, repository: Repository, config: ForgeConfig, base: str | None, mount: str = ".") -> Self:
        address = require_address(repository, config.remote)
        login = login_for(address.site)
        forge = Forge(login, address.slug)
        site = cls(
            repository,
            Remote(repository, config.remote, address, login.token, forge if config.signed_commits else None),
            forge,
            base or forge.default_branch,
            mount,
        )
        site.remote.deepen()
        site.refresh()
        return site

    def refresh(self) -> None:
        self.remote.fetch(self.base, OUR_BRANCHES)

    @property
    def base_tip(self) -> str:
        return self.remote.tip(self.base) or self.repository.head()

    def require_head_on_base(self) -> None:
        if not contains(self.repository, self.base_tip, self.repository.head()):
            raise UsageError(
                f"HEAD has commits that are not on {self.remote.name}/{self.base}, the base.",
                f"Push them first, switch branch, or set `base` under [forge] in {CONFIG_FILE}.",
            )
