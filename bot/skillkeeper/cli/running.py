"""What the commands that call models share: progress, spend, and stopping cleanly."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from rich.console import Console
from rich.text import Text

from skillkeeper.cli.invocation import printable, tell
from skillkeeper.cli.signals import Signals
from skillkeeper.config import Config
from skillkeeper.errors import SkillkeeperError
from skillkeeper.git.repository import Repository
from skillkeeper.models.budget import Usage
from skillkeeper.processes.child import allow_children, interrupt_children
from skillkeeper.rounds.run import Run, Setting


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
def running(repository: Repository, config: Config, setting: Setting | None = None) -> Iterator[Run]:
    progress = ConsoleProgress()
    run = Run(repository, config, progress, setting or Setting())

    def stop() -> None:
        run.budget.stop.set()
        interrupt_children()

    with ExitStack() as stack:
        stack.callback(allow_children)
        signals = stack.enter_context(Signals(stop))
        try:
            with progress.live():
                yield run
        except BaseException:
            signals.hold()
            stop()
            _record_despite_failure(run)
            raise
        else:
            signals.hold()
            run.journal.close()
        finally:
            with suppress(OSError):  # the terminal may be gone
                _tell_spend(run)


def _record_despite_failure(run: Run) -> None:
    """The failure that ended the run is the one to report."""
    try:
        run.journal.close()
        if run.pushes_to and run.budget.at_most.calls:
            run.state.push(run.pushes_to)
    except (SkillkeeperError, OSError) as error:
        with suppress(OSError):
            tell(f"This run's records stay in the git directory for the next run to pass on: {error}")


def _tell_spend(run: Run) -> None:
    for role, usage in run.budget.by_role.items():
        tell(f"{role}: {usage.calls} calls, {usage}")
    if (unanswered := run.budget.at_most.plus(run.budget.total, times=-1)).calls:
        tell(f"unanswered, and counted at their worst case: {unanswered.calls} calls, {unanswered}")


def spend_of(run: Run) -> dict[str, object]:
    return {role: usage.model_dump() for role, usage in run.budget.by_role.items()}
