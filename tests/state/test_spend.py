"""Spend is recorded once, however a run ends."""

import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from skillkeeper.cli.running import running
from skillkeeper.config import BudgetConfig, Config
from skillkeeper.errors import BudgetError, OutsideError, UsageError
from skillkeeper.git.repository import Repository
from skillkeeper.models.budget import Budget, Usage
from skillkeeper.publish.results import take_in
from skillkeeper.state.journal import Journal
from skillkeeper.state.spend import usd_this_month
from skillkeeper.state.store import State
from support.repos import Repo

DOLLAR = Usage(calls=1, usd=1)
# Pays $1 and records it, pays $1 more, and hangs in a call of at most $4.
SPENDER = """
import sys, time
from pathlib import Path
from skillkeeper.config import BudgetConfig
from skillkeeper.git.repository import Repository
from skillkeeper.models.budget import Budget, Usage
from skillkeeper.state.journal import Journal
from skillkeeper.state.store import State

repository, results = Repository(Path(sys.argv[1])), Path(sys.argv[2])
journal = Journal(repository, State(repository, "origin", results), results)
budget = Budget(BudgetConfig(), journal)
for then in (journal.record, int):
    with budget.reserve(Usage(usd=4)):
        budget.spend("student", Usage(usd=1))
    then()
with budget.reserve(Usage(usd=4)):
    print(flush=True)
    time.sleep(600)
"""


@pytest.fixture(autouse=True)
def _first_commit(repo):
    repo.commit()


def recorded(repo):
    return usd_this_month(State(Repository(repo.path), "origin"))


def start(repo, **caps):
    repository = Repository(repo.path)
    journal = Journal(repository, State(repository, "origin"))
    return journal, Budget(BudgetConfig(**caps), journal)


def start_run(repo):
    return running(Repository(repo.path), Config())


def pay(budget):
    with budget.reserve(DOLLAR):
        budget.spend("student", DOLLAR)


def test_a_live_run_is_counted_and_a_killed_one_is_committed_once(repo, cli, tmp_path):
    def status():
        return sum(cli("status", "--json").json["usd_by_month"].values()), recorded(repo)

    command = [sys.executable, "-c", SPENDER, repo.path, tmp_path / "results"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        while_alive = status()
        child.kill()
    assert [while_alive, status(), status()] == [(6, 1), (6, 6), (6, 6)]

    for taker in (Repo(tmp_path / "publisher"), repo):
        assert take_in(tmp_path / "results", State(Repository(taker.path), "origin")) == []
        assert recorded(taker) == 6


def test_a_kill_between_committing_and_tidying_counts_nothing_twice(repo, monkeypatch):
    journal, budget = start(repo)
    pay(budget)
    with monkeypatch.context() as patched:
        add = State.add
        patched.setattr(State, "add", lambda *arguments: (add(*arguments), sys.exit()))
        with pytest.raises(SystemExit):
            journal.close()

    later, _ = start(repo)
    assert (later.usd_of_other_runs(), len(later.of_other_runs())) == (1, 1)
    later.record()
    assert (recorded(repo), later.of_other_runs()) == (1, frozenset())


def test_runs_side_by_side_share_the_month(repo):
    (one, first), (two, second) = (start(repo, monthly_usd=4.5) for _ in range(2))
    for budget in (first, second, first):
        pay(budget)
    one.close()
    pay(second)
    two.record()
    with pytest.raises(BudgetError, match="monthly"):
        pay(second)
    two.close()
    assert recorded(repo) == 4


def test_nothing_is_paid_for_that_could_not_be_recorded(repo):
    repo.git("branch", "skillkeeper")
    _, budget = start(repo)
    with pytest.raises(UsageError):
        pay(budget)
    assert budget.total.calls == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
@pytest.mark.parametrize("in_a_call", [True, False])
def test_a_signal_in_a_call_or_in_the_recording_loses_nothing(repo, monkeypatch, number, in_a_call):
    add, earlier = State.add, signal.signal(number, signal.SIG_DFL)
    monkeypatch.setattr(State, "add", lambda *arguments: (signal.raise_signal(number), add(*arguments)))
    with pytest.raises(KeyboardInterrupt), start_run(repo) as (_, workshop):  # noqa: PT012
        pay(workshop.shares.whole)
        if in_a_call:
            with workshop.shares.whole.reserve(DOLLAR):
                signal.raise_signal(number)

    assert signal.signal(number, earlier) == signal.SIG_DFL
    assert recorded(repo) == 1 + in_a_call


@pytest.mark.parametrize("failure", [BrokenPipeError(), ZeroDivisionError(), OutsideError("No.", "Wait.")])
def test_spend_is_recorded_and_pushed_after_any_failure_with_a_dead_terminal(repo, monkeypatch, failure):
    pushed = []
    monkeypatch.setattr(State, "push", lambda state, remote: pushed.append(usd_this_month(state)))
    with pytest.raises(type(failure)), start_run(repo) as (project, workshop):  # noqa: PT012
        project.state.pushes_to = "a remote"
        pay(workshop.shares.whole)
        monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=lambda _: os.write(-1, b""), flush=int))
        raise failure
    assert pushed == [1]
