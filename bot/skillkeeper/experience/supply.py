"""The bank entries that a run draws on, with this repository's latest updates distilled into them."""

import threading

from skillkeeper.experience.library import Library
from skillkeeper.experience.likeness import texts_of
from skillkeeper.experience.mining import Miner
from skillkeeper.experience.sources.source import UpdateSource, newest_of_each_first
from skillkeeper.history.diffs import distillable
from skillkeeper.models.budget import Usage
from skillkeeper.project.project import Project
from skillkeeper.state.bank import Entry
from skillkeeper.workshop import Workshop


class ExperienceSupply:
    def __init__(self, project: Project) -> None:
        self._project, self._is_on = project, project.config.stages.experience
        self._room = project.config.experience.updates_per_run
        self._mined_for: set[str] = set()
        self._entries: list[Entry] | None = None
        self._mining, self._warming = threading.Lock(), threading.Lock()

    def warm_up(self, workshop: Workshop) -> None:
        """Loading the embedder takes seconds of processor time, which is free while calls wait."""
        if self._warming.acquire(blocking=False):
            workshop.models.embedder.warm_up(texts_of(self._read() if self._is_on else []))

    def entries(self, workshop: Workshop, skill_id: str) -> list[Entry]:
        """The skill's own updates are distilled first, then its siblings', newest first."""
        if not self._is_on:
            return []
        with self._mining:
            if self._room and skill_id not in self._mined_for:
                self._mined_for.add(skill_id)
                newest_first = newest_of_each_first(distillable(self._project.history))
                updates = sorted(newest_first, key=lambda update: update.skill_id != skill_id)
                miner = Miner(workshop.models, self._project.bank, workshop.say)
                plan = miner.plan([UpdateSource(self._project.repository, updates)], self._room, keep=Usage())
                self._room -= miner.mine(plan).updates
                # With nothing left to distil for this skill, there is nothing for the next.
                self._room *= bool(plan.changes)
                self._entries = None
            self._entries = self._entries or self._read()
            return self._entries

    def _read(self) -> list[Entry]:
        with_starter = bool(self._project.config.experience.starter)
        return list(Library(self._project.bank, with_starter).entries.values())
