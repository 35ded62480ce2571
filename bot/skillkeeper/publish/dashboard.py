"""Where each skill stands: for `status`, and as one issue."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

from skillkeeper.errors import SkillError
from skillkeeper.forge.github import Post
from skillkeeper.models.budget import Usage
from skillkeeper.publish.markdown import MAX_BODY, markdown
from skillkeeper.publish.markers import marked, marker
from skillkeeper.publish.site import Site
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.state.drafts import Draft
from skillkeeper.state.ledger import Ledger, chain_of, not_in
from skillkeeper.state.spend import Spend
from skillkeeper.state.store import State, Stored
from skillkeeper.state.visits import Visit, last_visits

TITLE = "Skillkeeper dashboard"


class DashboardIssue(Stored):
    """Where the dashboard is, since searching a large tracker for it would be slow."""

    number: int

    @property
    def folder(self) -> str:
        return "dashboard"


@dataclass(frozen=True)
class Standing:
    name: str
    path: str
    id: str
    score: float | None
    """At its last round, before any edit: held-out if that was measured, else the training cases passed."""
    ending: str
    reason: str
    remedy: str
    attention: float
    usd: float
    tokens: int


def standings(state: State, skills: Mapping[str, SkillFolder]) -> list[Standing]:
    return [row for row, _ in standings_with_ledgers(state, skills)]


def standings_with_ledgers(state: State, skills: Mapping[str, SkillFolder]) -> list[tuple[Standing, Ledger]]:
    """Proposals first, then skills that have a score."""
    visits, ledgers = last_visits(state), {skill_id: Ledger.of(skill_id, state) for skill_id in skills}
    rows = [
        _standing(state, each, folder, ledgers[each], visits.get(each)) for each, folder in skills.items()
    ]
    rows.sort(key=lambda row: (row.ending != "proposed", row.score is None, row.path))
    return [(row, ledgers[row.id]) for row in rows]


def usage_by_month(state: State) -> dict[str, Usage]:
    months: dict[str, Usage] = {}
    for spend in state.read("spend", Spend):
        months[f"{spend.at:%Y-%m}"] = months.get(f"{spend.at:%Y-%m}", Usage()).plus(spend.usage)
    return months


def monthly_spend(state: State) -> dict[str, float]:
    return {month: usage.usd for month, usage in list(usage_by_month(state).items())[-3:]}


def dashboard_text(rows: list[Standing], state: State, links: Mapping[str, str], problems: list[str]) -> str:
    """It holds no time of day, so a run that changes nothing leaves it as it is."""
    shown, values = len(rows), {"links": links, "problems": problems, "months": monthly_spend(state)}
    while len(text := markdown("dashboard", rows=rows[:shown], more=len(rows) - shown, **values)) > MAX_BODY:
        shown = shown * 3 // 4
    return f"{text}\n\n{marker('dashboard')}"


def find_dashboard(site: Site, state: State) -> Post | None:
    recorded = state.read("dashboard", DashboardIssue)
    if recorded and (issue := site.forge.issue(recorded[-1].number)):
        return issue
    ours = (each for each in site.forge.recent_issues() if marked(each.body, "dashboard") is not None)
    if issue := next((each for each in ours if site.forge.could_be_ours(each.author)), None):
        state.add("Record the dashboard", DashboardIssue(number=issue.number))
    return issue


def _standing(
    state: State, skill_id: str, folder: SkillFolder, ledger: Ledger, visit: Visit | None
) -> Standing:
    drafting = (each.usage for each in state.read(f"drafts/{skill_id}", Draft))
    spent = reduce(Usage.plus, (*drafting, *(each.usage for each in ledger.rounds)), Usage())
    outcome = _outcome(folder, ledger, visit)
    return Standing(
        folder.name, folder.path, skill_id, _score(ledger), *outcome, ledger.weight, spent.usd, spent.tokens
    )


def _outcome(folder: SkillFolder, ledger: Ledger, visit: Visit | None) -> tuple[str, str, str]:
    """The ending, its reason and its remedy."""
    if ledger.is_ignored:
        return "ignored", "A maintainer asked for that.", "Comment `/skillkeeper retest` on its pull request."
    if visit is None:  # a run that is stopped records its rounds, but no visit
        last = ledger.rounds[-1] if ledger.rounds else None
        return (last.ending, last.reason, "") if last else ("not_run", "", "")
    fate = ledger.fates.get(ledger.accepted[-1].id) if ledger.accepted else None
    if fate and visit.ending == "proposed":
        return fate.kind, f"A maintainer {fate.kind} the proposal.", ""
    if visit.ending == "proposed" and ledger.accepted:
        if ledger.rests_on_declined_cases(last := ledger.accepted[-1]):
            return "closed", "A maintainer declined the cases that it was measured on.", ""
        with suppress(SkillError):
            if not not_in(folder.load(), chain_of(ledger.on(last.setup.inputs))):
                return "merged", "The skill has the edit.", ""
    return visit.ending, visit.reason, visit.remedy


def _score(ledger: Ledger) -> float | None:
    for each in reversed(ledger.rounds):
        if each.measurement and each.measurement.before is not None:
            return each.measurement.before
        if each.training_cases:
            return 1 - each.training_failures / each.training_cases
    return None
