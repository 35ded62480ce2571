"""What the `probe` job does before a workflow spends."""

from skillkeeper.errors import UsageError
from skillkeeper.publish.connection import Connection
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.reservations import Reservation, own_run, reserved_runs
from skillkeeper.state.spend import usd_this_month
from skillkeeper.state.visits import last_visits


def has_news(connection: Connection) -> bool:
    """Work that a dry run cannot foresee: maintainers' answers, and what the last run could not pay for."""
    state = connection.state
    known = state.read("feedback", Feedback)
    try:
        connection.listen()
    except UsageError:  # the job's token may not read pull requests
        return True
    was_cut_short = any(visit.ending == "budget" for visit in last_visits(state).values())
    return was_cut_short or state.read("feedback", Feedback) != known


def reserve(connection: Connection) -> None:
    """Only in the local branch. Pushing it is the check that records can be pushed."""
    state, caps = connection.state, connection.config.budget
    if (run := own_run()) and run not in reserved_runs(state):
        usd = min(caps.usd, max(caps.monthly_usd - usd_this_month(state), 0))
        state.add("Set money aside for a run", Reservation(run=run, usd=usd))
