"""`draft`: cases for the working tree, or for a pull request of their own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from skillkeeper.cases.drafting import Drafting
from skillkeeper.cases.skill_drafts import SkillDrafts, lacks_queries
from skillkeeper.cases.writing import write_additions
from skillkeeper.commands.import_ import Importer
from skillkeeper.config import Config
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.evolve.forecast import Forecast
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.models.budget import Usage
from skillkeeper.models.shares import Share
from skillkeeper.progress import counted, in_turn, say
from skillkeeper.project.places import SkillLocation, without_copies
from skillkeeper.project.priority import unmatched_priorities
from skillkeeper.project.project import Project
from skillkeeper.publish.connection import Connection
from skillkeeper.publish.limit import PullLimit
from skillkeeper.publish.plan import cases_branch_of
from skillkeeper.skills.discovery import SkillFolder, choose, discover, included, rank_of
from skillkeeper.state.drafts import Offer
from skillkeeper.state.ledger import Ledger
from skillkeeper.workshop import Workshop

IMPORTED_FAILURES = 20
ENOUGH = "It has enough cases; `--harder` adds more."
NOT_NEEDED = "Try a shorter skill with `skillkeeper evolve --shorten`, or draft again with `--harder`."


@dataclass(frozen=True)
class Drafted:
    name: str
    path: str
    note: str = ""
    cases: int = 0
    queries: int = 0
    files: tuple[str, ...] = ()
    exit_status: int = 0
    over_budget: bool = False
    """It was not started, since what was left of the budget would not cover it."""
    forecast: Usage | None = None
    """In a dry run, what drafting for it would cost."""

    @property
    def would_run(self) -> bool:
        return bool(self.forecast) and not self.over_budget


@dataclass(frozen=True)
class DraftOptions:
    names: Sequence[str] = ()
    harder: bool = False
    dry_run: bool = False


def suggest_from_imports(project: Project, workshop: Workshop, names: Sequence[str]) -> None:
    """These cases come from transcripts, so they wait on this machine until the user approves them."""
    chosen = choose(discover(WorkingSnapshot(project.repository)), names, project.config)
    (importer := Importer(project, workshop)).suggest_from_failures(
        IMPORTED_FAILURES, {each.name for each in chosen}
    )
    for note in importer.notes:
        workshop.say(note)


def draft_into_working_tree(project: Project, workshop: Workshop, options: DraftOptions) -> Iterator[Drafted]:
    found = discover(WorkingSnapshot(project.repository))
    for folder in _in_order(found, project.config, options):
        drafts, told = _drafted(project, workshop, folder, folder.path, found, options)
        try:
            write_additions(project.repository, folder, drafts.additions if drafts else {})
        except SkillError as error:
            told = Drafted(told.name, told.path, str(error), exit_status=error.exit_status)
        yield told


def draft_for_pull_requests(
    project: Project, workshop: Workshop, options: DraftOptions, connection: Connection
) -> Iterator[Drafted]:
    places = {place.listed.path: place for place in project.places}
    found, pulls = (
        [each.listed for each in places.values()],
        PullLimit(
            project.config.forge.max_open, connection.look() if options.dry_run else connection.listen()
        ),
    )
    for folder in _in_order(found, project.config, options):
        yield _offered(project, workshop, places[folder.path], found, options, pulls)


def _in_order(found: Sequence[SkillFolder], config: Config, options: DraftOptions) -> Iterable[SkillFolder]:
    chosen = without_copies(choose(found, options.names, config))
    chosen.sort(key=lambda each: rank_of(each.name, each.path, config))
    for warning in unmatched_priorities(found, config):
        say(warning)
    return in_turn(
        "planning" if options.dry_run else "drafting cases", chosen, "skill", lambda each: each.name
    )


def _offered(
    project: Project,
    workshop: Workshop,
    place: SkillLocation,
    found: Sequence[SkillFolder],
    options: DraftOptions,
    pulls: PullLimit,
) -> Drafted:
    untouched, skill_id = Drafted(place.listed.name, place.listed.path), project.skill_id(place)
    if place.committed is None:
        return replace(untouched, note="It is not in HEAD. Commit it.")
    if Ledger.of(skill_id, project.state).is_ignored or not included([place.listed], project.config):
        return replace(untouched, note="It is ignored or excluded, so it can have no pull request.")
    if obstacle := pulls.obstacle_to(branch := cases_branch_of(skill_id)):
        return replace(untouched, note=obstacle.reason)
    drafts, told = _drafted(project, workshop, place.committed, place.listed.path, found, options)
    if drafts and drafts.pending:
        offer = Offer(
            skill_id=skill_id, drafts=tuple(each.id for each in drafts.pending), at=drafts.pending[-1].at
        )
        project.state.add(f"Offer the drafts of {skill_id}", offer)
    if told.would_run or (drafts and drafts.pending):
        pulls.proposed.add(branch)
    return told


def _drafted(
    project: Project,
    workshop: Workshop,
    folder: SkillFolder,
    path: str,
    found: Sequence[SkillFolder],
    options: DraftOptions,
) -> tuple[SkillDrafts | None, Drafted]:
    """Whatever goes wrong with one skill becomes its note."""
    told, skill_id = Drafted(folder.name, path), project.history.ids.get(path)
    workshop = workshop.for_skill(folder, path)
    try:
        before = SkillDrafts.of(skill_id or "uncommitted", folder, folder.load(), project.state)
        drafting = Drafting(
            project,
            workshop,
            skill_id or "uncommitted",
            before,
            options.harder,
            is_kept=bool(skill_id),
            leaves_a_round=False,
        )
        forecast = Forecast(project.config, before.skill, drafting.cases, drafting.lacking)
        if options.dry_run:
            return None, _foreseen(told, before, forecast, workshop.budget)
        told = replace(told, over_budget=not workshop.budget.covers(cost := forecast.drafting))
        workshop.budget.require(cost, f"Drafting (about {cost})")
        drafts = drafting.fill(found)
        files = tuple(drafts.additions)
    except (SkillError, OutsideError, BudgetError) as error:
        return None, replace(told, note=str(error), exit_status=error.exit_status)
    notes = [each.summary for each in drafts.all[len(before.all) :]] or [
        "They were drafted earlier." if files else ENOUGH
    ]
    if drafts.not_needed:
        is_new = drafts.not_needed in notes[0]
        notes = [f"{notes[0] if is_new else drafts.not_needed} {NOT_NEEDED}"]
    status = 3 if not drafts.cases and drafts is not before and drafts.all[-1].fault else 0
    return drafts, Drafted(folder.name, path, notes[0], len(drafts.cases), len(drafts.queries), files, status)


def _foreseen(told: Drafted, drafts: SkillDrafts, forecast: Forecast, budget: Share) -> Drafted:
    """What it would cost is claimed, so that the skills after it see only what would be left."""
    cases, wants_queries = sum(forecast.lacking.values()), lacks_queries(drafts.merged)
    if not cases and not wants_queries:
        waiting = "The cases that were drafted earlier would be used, at no cost."
        return replace(told, note=waiting if drafts.pending else drafts.not_needed or ENOUGH)
    cost = forecast.drafting.plus(forecast.queries, times=wants_queries)
    if not budget.covers(forecast.drafting):
        return replace(told, note="The budget would not cover it.", over_budget=True, forecast=cost)
    budget.claim(cost)
    wanted = [counted(cases, "case")] * bool(cases) + ["trigger queries"] * wants_queries
    return replace(told, note=f"It would draft {' and '.join(wanted)}: about {cost}.", forecast=cost)
