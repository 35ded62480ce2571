"""Connecting a checkout, and the repositories inside it, to their forges."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from skillkeeper.config import Config
from skillkeeper.errors import OutsideError, SkillkeeperError, UsageError
from skillkeeper.git.repository import Repository
from skillkeeper.project.places import SkillLocation, places_by_id
from skillkeeper.publish.changes import has_had_a_proposal
from skillkeeper.publish.publisher import Publisher, Report, listen
from skillkeeper.publish.sightings import Sighting, look
from skillkeeper.publish.site import Site
from skillkeeper.publish.vetting import Base
from skillkeeper.skills.discovery import SkillFolder, included
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import State


@dataclass
class Connection:
    repository: Repository
    config: Config
    state: State
    pushes: bool = False
    """Whether this run will publish. One that only reads hands its records to another."""
    unreachable: dict[str, SkillkeeperError] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.home = Site.connect(self.repository, self.config.forge, self.config.forge.base)
        self.state.bound_for(self.home.remote, self.pushes)
        self._sites = {self.repository.root: self.home}

    def site_of(self, repository: Repository) -> Site:
        if repository.root not in self._sites:
            mount = repository.root.relative_to(self.repository.root).as_posix()
            self._sites[repository.root] = Site.connect(repository, self.config.forge, None, mount)
        return self._sites[repository.root]

    def listen(self) -> list[Sighting]:
        sites = self._skills_by_site().items()
        return [
            sighting
            for site, ids in sites
            for sighting in listen(site, Base(site, self.config), self.state, ids)
        ]

    def look(self) -> list[Sighting]:
        """As `listen`, but nothing is recorded."""
        return [each for site, ids in self._skills_by_site().items() for each in look(site, self.state, ids)]

    def publish(self, opens_dashboard: bool) -> Report:
        sites, report = self._skills_by_site(), Report(problems=self.unreachable)
        return Publisher(sites, self.state, self.config, self._folders, opens_dashboard, report).publish()

    @cached_property
    def _places(self) -> dict[str, SkillLocation]:
        """Excluded ones too: they may have pull requests open."""
        return places_by_id(self.repository, Config())

    def _folders(self) -> Mapping[str, SkillFolder]:
        return {
            skill_id: place.listed
            for skill_id, place in self._places.items()
            if included([place.listed], self.config)
        }

    def _skills_by_site(self) -> dict[Site, list[str]]:
        """The skills that have had a proposal. One that is gone may have left a pull request here."""
        by_site: dict[Site, list[str]] = {self.home: []}
        known = {*self.state.folders("ledger"), *self.state.folders("audits")}
        proposed = {each for each in known if has_had_a_proposal(Ledger.of(each, self.state))}
        for skill_id in sorted(proposed.union(self.state.folders("offers"))):
            try:
                place = self._places.get(skill_id)
                by_site.setdefault(self.site_of(place.repository) if place else self.home, []).append(
                    skill_id
                )
            except (UsageError, OutsideError) as error:
                self.unreachable[skill_id] = error
        return by_site
