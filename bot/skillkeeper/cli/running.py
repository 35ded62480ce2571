"""What the commands that call models share: progress, spend, and stopping cleanly."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.text import Text

from skillkeeper.cli.invocation import printable, tell
from skillkeeper.cli.signals import Signals
from skillkeeper.config import Config
from skillkeeper.errors import SkillkeeperError
from skillkeeper.git.repository import Repository
from skillkeeper.models.budget import Budget, Usage
from skillkeeper.models.shares import Shares
from skillkeeper.processes.child import allow_children, interrupt_children
from skillkeeper.project.project import Project
from skillkeeper.state.journal import Journal
from skillkeeper.state.store import State
from skillkeeper.workshop import Workshop


class ConsoleProgress:
    """A line for each stage, and on a terminal a live count beneath."""

    def __init__(self) -> None:
        self.console = Console(stderr=True, soft_wrap=True, highlight=False)
        self.status = self.console.status("")
        self._started = time.monotonic()
        self._rollouts = 0

    def stage(self, text: str, spent: Usage) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        so_far = f"  [{spent}]" if spent.calls else ""
        self.console.print(
            Text.assemble((f"{minutes}:{seconds:02} ", "dim"), printable(text), (so_far, "dim"))
        )

    @contextmanager
    def live(self) -> Iterator[None]:
        self.status.start()
        try:
            yield
        finally:
            with suppress(OSError):  # the terminal may be gone
                self.status.stop()

    def rollout(self, spent: Usage) -> None:
        self._rollouts += 1
        self.status.update(f"{self._rollouts} rollouts; {spent}")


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
    progress, state = ConsoleProgress(), State(repository, config.forge.remote, results)
    budget = Budget(config.budget, journal := Journal(repository, state, results), shards)
    workshop = Workshop.open(
        config,
        Shares(budget, most_rollouts),
        agent_root or repository.root,
        say=lambda text: progress.stage(text, budget.total),
        on_rollout=lambda: progress.rollout(budget.total),
    )

    def stop() -> None:
        budget.stop.set()
        interrupt_children()

    with ExitStack() as stack:
        stack.callback(allow_children)
        signals = stack.enter_context(Signals(stop))
        try:
            with progress.live():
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
        tell(f"{role}: {usage.calls} calls, {usage}")
    if (unanswered := budget.at_most.plus(budget.total, times=-1)).calls:
        tell(f"unanswered, and counted at their worst case: {unanswered.calls} calls, {unanswered}")


def spend_of(workshop: Workshop) -> dict[str, object]:
    return {role: usage.model_dump() for role, usage in workshop.shares.whole.by_role.items()}
