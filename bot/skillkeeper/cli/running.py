"""What the commands that call models share: progress, spend, and stopping cleanly."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click

from skillkeeper.cli.invocation import tell
from skillkeeper.cli.signals import Signals
from skillkeeper.config import Config
from skillkeeper.errors import SkillkeeperError
from skillkeeper.git.repository import Repository
from skillkeeper.models.budget import Budget
from skillkeeper.models.shares import Shares
from skillkeeper.processes.child import allow_children, interrupt_children
from skillkeeper.progress import counted, doing
from skillkeeper.progress.tasks import current_task
from skillkeeper.project.project import Project
from skillkeeper.state.journal import Journal
from skillkeeper.state.runs import announced
from skillkeeper.state.store import State
from skillkeeper.workshop import Workshop


@contextmanager
def running(
    repository: Repository,
    config: Config,
    results: Path | None = None,
    *,
    shards: int = 1,
    most_rollouts: int | None = None,
    agent_root: Path | None = None,
) -> Iterator[tuple[Project, Workshop]]:
    """`results` gets a copy of each new record, for a job that cannot push them."""
    state = State(repository, config.forge.remote, results)
    budget = Budget(config.budget, journal := Journal(repository, state, results), shards)
    workshop = Workshop.open(config, Shares(budget, most_rollouts), agent_root or repository.root)

    def stop() -> None:
        budget.stop.set()
        interrupt_children()

    with ExitStack() as stack:
        stack.callback(allow_children)
        signals = stack.enter_context(Signals(stop))
        try:
            with _watched(repository, budget):
                yield Project(repository, config, state), workshop
        except BaseException:
            signals.hold()
            stop()
            _record_despite_failure(journal, state, budget)
            raise
        else:
            signals.hold()
            journal.close()
        finally:
            with suppress(OSError):  # the terminal may be gone
                _tell_spend(budget)


@contextmanager
def _watched(repository: Repository, budget: Budget) -> Iterator[None]:
    """Its spend is shown with its progress, and `status` can see both."""
    context = click.get_current_context(silent=True)
    with announced(repository, str(context and context.info_name), budget) as update:
        display = current_task().display
        display.spend, display.on_tick = budget.against_cap, update
        try:
            with doing(""):
                yield
        finally:
            display.on_tick = None


def _record_despite_failure(journal: Journal, state: State, budget: Budget) -> None:
    """The failure that ended the run is the one to report."""
    try:
        journal.close()
        if state.pushes_to and budget.at_most.calls:
            state.push(state.pushes_to)
    except (SkillkeeperError, OSError) as error:
        with suppress(OSError):
            tell(f"This run's records stay in the git directory for the next run to pass on: {error}")


def _tell_spend(budget: Budget) -> None:
    for role, usage in budget.by_role.items():
        tell(f"The {role} model: {counted(usage.calls, 'call')}, {usage}.")
    if len(budget.by_role) > 1:
        tell(f"In all: {budget.total.model_copy(update={'replays': 0})}.")
    if replays := budget.total.replays:
        tell(f"Reused {counted(replays, 'result')} from the cache, at no cost.")
    if (unanswered := budget.at_most.plus(budget.total, times=-1)).calls:
        calls = counted(unanswered.calls, "call")
        tell(f"{calls} got no answer, and may still be billed. They count at their most: {unanswered}.")


def spend_of(workshop: Workshop) -> dict[str, object]:
    return {role: usage.model_dump() for role, usage in workshop.shares.whole.by_role.items()}
