"""Bringing the forge into line with the ledger: look, decide, write, and look again until nothing is left."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from skillkeeper.config import Config
from skillkeeper.errors import OutsideError, SkillError, SkillkeeperError, UsageError
from skillkeeper.forge import transport
from skillkeeper.git.remote import RefusedError
from skillkeeper.progress import doing
from skillkeeper.publish.assessments import assessment_comments
from skillkeeper.publish.dashboard import dashboard_text, doubles_of, find_dashboard
from skillkeeper.publish.lifecycle import Lifecycle, NoRoomError
from skillkeeper.publish.listening import heard_on_forge, record_feedback, seen_in_history
from skillkeeper.publish.lock import Lock, lock_on
from skillkeeper.publish.sightings import Sighting, Submission, look
from skillkeeper.publish.site import Site
from skillkeeper.publish.standings import standings
from skillkeeper.publish.vetting import Base
from skillkeeper.publish.writes import Pin, Propose, Published, Unpin, Write
from skillkeeper.skills.discovery import SkillFolder, rank_of
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import State

ATTEMPTS = 4
MAX_PASSES = 30


@dataclass
class Report:
    pull_requests: dict[str, Published] = field(default_factory=dict)
    dashboard: str | None = None
    problems: dict[str, SkillkeeperError] = field(default_factory=dict)


def listen(site: Site, base: Base, state: State, skill_ids: list[str]) -> list[Sighting]:
    """Reads the forge, and records what maintainers have done since the last look."""
    sightings, events = list(look(site, state, skill_ids)), list[Feedback]()
    for sighting in sightings:
        ledger, folder = Ledger.of(sighting.skill_id, state), base.skills.get(sighting.skill_id)
        events += heard_on_forge(site, sighting, ledger, folder)
        events += seen_in_history(site.repository, base.history, sighting.skill_id, ledger, folder)
    record_feedback(state, events)
    return sightings


@dataclass
class Publisher:
    sites: Mapping[Site, list[str]]
    """The ids of the skills that each holds. The first has the state branch and the dashboard."""
    state: State
    config: Config
    skills: Callable[[], Mapping[str, SkillFolder]]
    """By id, for the dashboard and for `priority`."""
    opens_dashboard: bool
    report: Report = field(default_factory=Report)
    _made: set[str] = field(default_factory=set)
    _failures: Counter[str] = field(default_factory=Counter)
    _given_up: dict[str, OutsideError] = field(default_factory=dict)

    def publish(self) -> Report:
        with doing("updating the pull requests"), lock_on(self._home.remote) as lock:
            for _ in range(MAX_PASSES):
                try:
                    if self._one_pass(lock):
                        return self.report
                    del self._failures["look"]
                except (transport.LastingError, RefusedError) as error:
                    self.report.problems["stopped"] = error
                    return self.report
                except OutsideError as error:
                    if not self._waited("look", error):
                        raise
        raise OutsideError("The pull requests kept changing while they were updated.", "Run again.")

    @property
    def _home(self) -> Site:
        return next(iter(self.sites))

    def _one_pass(self, lock: Lock) -> bool:
        """Whether nothing was left to do."""
        self.state.push(self._home.remote)  # what was paid for is safe even if the API then fails
        writes = [(site, write) for site, write in self._decide() if write.key not in self._made]
        # Before any write, so that no pull request exists that the ledger cannot account for.
        self.state.push(self._home.remote)
        for site, write in writes:
            if not (lock.hold() and self._settled(site, write)):
                return False
            self._made.add(write.key)
        return not writes

    def _settled(self, site: Site, write: Write) -> bool:
        """False after a failure that may pass: the write may have landed, so we must look again."""
        if write.key in self._given_up:  # and a fresh look shows that it is still wanted
            self.report.problems[write.key] = self._given_up[write.key]
            return True
        try:
            if published := write.apply(site):
                self.report.pull_requests[published.branch] = published
        except transport.LastingError:
            raise
        except OutsideError as error:
            if not self._waited(write.key, error):
                self._given_up[write.key] = error
            return False
        except UsageError as error:
            self.report.problems[write.key] = error
        return True

    def _waited(self, key: str, error: OutsideError) -> bool:
        """Whether to try again. It waits either way, since a rate limit holds for the next request too."""
        self._failures[key] += 1
        transport.pause(getattr(error, "wait_s", transport.PAUSE_S))
        return self._failures[key] < ATTEMPTS

    def _decide(self) -> list[tuple[Site, Write]]:
        writes: list[tuple[Site, Write]] = []
        links: dict[str, str] = {}
        for site, skill_ids in self.sites.items():
            site.refresh()
            base = Base(site, self.config)
            sightings = listen(site, base, self.state, skill_ids)
            links |= {each.skill_id: each.open.pull.url for each in sightings if each.open}
            writes += (
                (site, write)
                for write in self._for_skills(Lifecycle(site, base, self.config.forge, self.state), sightings)
            )
        writes += ((self._home, say) for say in assessment_comments(self._home, self.state))
        if all(write.key in self._made for _, write in writes):
            writes += ((self._home, pin) for pin in self._for_dashboard(links))
        return writes

    def _rank(self, sighting: Sighting) -> int:
        """The config's `priority` gets the first pull requests."""
        folder = self._folders.get(sighting.skill_id) if self.config.priority else None
        return rank_of(folder.name, folder.path, self.config) if folder else len(self.config.priority)

    @cached_property
    def _folders(self) -> Mapping[str, SkillFolder]:
        return self.skills()

    def _for_skills(self, lifecycle: Lifecycle, sightings: Sequence[Sighting]) -> list[Write]:
        room, writes = self.config.forge.max_open - sum(bool(each.open) for each in sightings), []
        ledgers = {each.skill_id: Ledger.of(each.skill_id, self.state) for each in sightings}
        by_harm = sorted(sightings, key=lambda s: lifecycle.harm(s, ledgers[s.skill_id]), reverse=True)
        for sighting in sorted(by_harm, key=self._rank):
            if thread := sighting.open:
                status: Literal["left alone", "open"] = "left alone" if sighting.is_held else "open"
                self._note(Published(sighting.branch, status, thread.pull.url))
            try:
                wanted = lifecycle.writes_for(sighting, ledgers[sighting.skill_id], has_room=room > 0)
            except NoRoomError:
                self._note(Published(sighting.branch, "waiting", None))
                continue
            except SkillError as error:
                self.report.problems[sighting.branch] = error
                continue
            if any(isinstance(write, Propose) and not write.pull for write in wanted):
                room -= 1
                self._submit(sighting.skill_id, ledgers[sighting.skill_id])
            writes += wanted
        return writes

    def _submit(self, skill_id: str, ledger: Ledger) -> None:
        if ledger.fixes.ever_proposed and skill_id not in self.state.folders("submissions"):
            self.state.add(f"Submit the fixes of {skill_id}", Submission(skill_id=skill_id))

    def _note(self, seen: Published) -> None:
        """What this run did to a pull request says more than that it is open."""
        earlier = self.report.pull_requests.get(seen.branch)
        if not earlier or earlier.status == "waiting":
            self.report.pull_requests[seen.branch] = seen

    def _for_dashboard(self, links: Mapping[str, str]) -> list[Write]:
        if not (self.config.forge.dashboard and self._home.forge.has_issues):
            return []
        issue = find_dashboard(self._home, self.state)
        self.report.dashboard = issue.url if issue else None
        problems = [str(error) for key, error in self.report.problems.items() if not key.startswith("pin")]
        text = dashboard_text(standings(self.state, self.skills()), self.state, links, problems)
        is_wanted = issue.is_open and issue.body != text if issue else self.opens_dashboard
        doubles = (
            (Unpin(each, issue) for each in doubles_of(self._home, issue)) if issue and issue.is_open else ()
        )
        return [*doubles, *[Pin(text, issue, self.state)] * is_wanted]
