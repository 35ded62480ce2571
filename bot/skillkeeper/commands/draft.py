"""`draft`: cases for the working tree, or for a pull request of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from skillkeeper.cases.stock import Stock
from skillkeeper.cases.writing import write_additions
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.publish.plan import cases_branch_of
from skillkeeper.cases.drafting import Order
from skillkeeper.commands.import_ import Importer
from skillkeeper.project.places import Place, places_in, without_copies
from skillkeeper.publish.connection import Connection
from skillkeeper.evolve.schedule import Queue
from skillkeeper.rounds.run import Run
from skillkeeper.skills.discovery import SkillFolder, choose, discover, included
from skillkeeper.state.drafts import Offer
from skillkeeper.state.ledger import Ledger

IMPORTED_FAILURES = 20


@dataclass(frozen=True)
class Drafted:
    name: str
    path: str
    note: str = ""
    cases: int = 0
    queries: int = 0
    files: tuple[str, ...] = ()
    exit_status: int = 0


def suggest_from_imports(run: Run, names: Sequence[str]) -> None:
    """These cases come from transcripts, so they wait on this machine until the user approves them."""
    chosen = choose(discover(WorkingSnapshot(run.repository)), names, run.config)
    (importer := Importer(run)).suggest_from_failures(IMPORTED_FAILURES, {each.name for each in chosen})
    for note in importer.notes:
        run.say(note)


def draft_into_working_tree(run: Run, names: Sequence[str], harder: bool) -> Iterator[Drafted]:
    found = discover(WorkingSnapshot(run.repository))
    for folder in without_copies(choose(found, names, run.config)):
        stock, told = _stocked(run, folder, folder.path, found, harder)
        try:
            write_additions(run.repository, folder, stock.additions if stock else {})
        except SkillError as error:
            told = Drafted(told.name, told.path, str(error), exit_status=error.exit_status)
        yield told


def draft_for_pull_requests(
    run: Run, names: Sequence[str], harder: bool, connection: Connection
) -> Iterator[Drafted]:
    places = {place.listed.path: place for place in places_in(run.head, run.repository)}
    found, queue = (
        [each.listed for each in places.values()],
        Queue(run.config.forge.max_open, connection.listen()),
    )
    for folder in without_copies(choose(found, names, run.config)):
        yield _offered(run, places[folder.path], found, harder, queue)


def _offered(run: Run, place: Place, found: Sequence[SkillFolder], harder: bool, queue: Queue) -> Drafted:
    untouched, skill_id = Drafted(place.listed.name, place.listed.path), run.skill_id(place)
    if place.committed is None:
        return replace(untouched, note="It is not in HEAD. Commit it.")
    if Ledger.of(skill_id, run.state).is_ignored or not included([place.listed], run.config):
        return replace(untouched, note="It is ignored or excluded, so it can have no pull request.")
    if obstacle := queue.obstacle_to(branch := cases_branch_of(skill_id)):
        return replace(untouched, note=obstacle.reason)
    stock, told = _stocked(run, place.committed, place.listed.path, found, harder)
    if stock and stock.pending:
        offer = Offer(
            skill_id=skill_id, drafts=tuple(each.id for each in stock.pending), at=stock.pending[-1].at
        )
        run.state.add(f"Offer the drafts of {skill_id}", offer)
        queue.reserve(branch)
    return told


def _stocked(
    run: Run, folder: SkillFolder, path: str, found: Sequence[SkillFolder], harder: bool
) -> tuple[Stock | None, Drafted]:
    """Whatever goes wrong with one skill becomes its note."""
    told, skill_id = Drafted(folder.name, path), run.history.ids.get(path)
    run.use_environment_of(folder)
    try:
        before = Stock.of(skill_id or "uncommitted", folder, folder.load(), run.state)
        order = Order(run, skill_id or "uncommitted", before, harder, is_kept=bool(skill_id))
        run.budget.require(order.forecast.drafting, f"Drafting (about {order.forecast.drafting})")
        stock = order.fill(found)
        files = tuple(stock.additions)
    except (SkillError, OutsideError, BudgetError) as error:
        return None, replace(told, note=str(error), exit_status=error.exit_status)
    notes = [each.summary for each in stock.drafts[len(before.drafts) :]] or [
        "They were drafted earlier." if files else "It has enough cases; `--harder` adds more."
    ]
    status = 3 if not stock.cases and stock is not before and stock.drafts[-1].fault else 0
    return stock, Drafted(folder.name, path, notes[0], len(stock.cases), len(stock.queries), files, status)
