"""The dashboard: one issue that says where each skill stands."""

from collections.abc import Mapping

from skillkeeper.forge.github import Post
from skillkeeper.publish.doubles import doubles_among
from skillkeeper.publish.markdown import MAX_BODY, markdown
from skillkeeper.publish.markers import marked, marker
from skillkeeper.publish.sections import sections, tally
from skillkeeper.publish.site import Site
from skillkeeper.publish.spending import monthly_spend, unreported_usd
from skillkeeper.publish.standings import Standing
from skillkeeper.state.endings import label_of
from skillkeeper.state.store import State, Stored

TITLE = "Skillkeeper dashboard"
FAULTS_SHOWN = 20
"""For each skill."""
ROWS_SHOWN = 25
"""Under each heading but the first, as every proposal needs its link."""


class DashboardIssue(Stored):
    """Where the dashboard is, since searching a large tracker for it would be slow."""

    number: int

    @property
    def folder(self) -> str:
        return "dashboard"


def dashboard_text(rows: list[Standing], state: State, links: Mapping[str, str], problems: list[str]) -> str:
    """It holds no time of day, so a run that changes nothing leaves it as it is."""
    values = {
        "links": links,
        "label_of": label_of,
        "most_rows": ROWS_SHOWN,
        "tally": tally,
        "sections": sections(rows),
        "problems": problems,
        "months": monthly_spend(state),
        "reserved": unreported_usd(state),
    }
    shown, detailed, faults = len(rows), len(rows), FAULTS_SHOWN
    while (
        len(text := markdown("dashboard", shown=shown, detailed=detailed, faults=faults, **values)) > MAX_BODY
    ):
        if faults > 2:
            faults //= 2
        elif detailed > shown // 4:
            detailed = detailed * 3 // 4
        else:
            shown = shown * 3 // 4
    return f"{text}\n\n{marker('dashboard')}"


def doubles_of(site: Site, dashboard: Post) -> list[Post]:
    """The other open dashboards."""
    others = (each for each in site.forge.recent_issues("open") if each.author == dashboard.author)
    return doubles_among([dashboard, *others], "dashboard")


def find_dashboard(site: Site, state: State) -> Post | None:
    recorded = state.read("dashboard", DashboardIssue)
    if recorded and (issue := site.forge.issue(recorded[-1].number)):
        return issue
    ours = (each for each in site.forge.recent_issues() if marked(each.body, "dashboard") is not None)
    if issue := next((each for each in ours if site.forge.could_be_ours(each.author)), None):
        state.add("Record the dashboard", DashboardIssue(number=issue.number))
    return issue
