import os
import pty
import re
import subprocess
import sys
import time
from datetime import timedelta

import pytest

from skillkeeper.cli import progress as display
from skillkeeper.git.repository import Repository
from skillkeeper.parallel import in_parallel
from skillkeeper.progress import counting, explain, stage, waiting
from skillkeeper.progress.pace import Pace
from skillkeeper.state.reservations import Reservation, Settlement
from skillkeeper.state.store import State, now
from skillkeeper.state.visits import Visit
from support.repos import skill_md

A_RUN = """
import sys, click
from pathlib import Path
from skillkeeper.cli.progress import showing_progress
from skillkeeper.cli.running import running
from skillkeeper.config import Config
from skillkeeper.git.repository import Repository
from skillkeeper.models.budget import Usage
from skillkeeper.progress import in_turn, stage

context = click.Context(click.Command("evolve"), info_name="evolve")
with context, showing_progress(), running(Repository(Path(sys.argv[1])), Config()) as (_, workshop):
    workshop.budget.spend("student", Usage(calls=1, usd=1.5))
    for name in in_turn("improving skills", ["a", "b", "c"], "skill", str):
        if name == "b":
            stage("reading \\x1b[2J")
            print(input(), flush=True)
"""


def read_until(terminal, wanted):
    drawn = b""
    while wanted not in drawn:
        drawn += os.read(terminal, 4096)
    return drawn


def test_time_left_comes_from_the_pace_and_is_absent_without_one():
    pace = Pace(started=0)
    for ended in (0.1, 0.2, 0.3, 10, 20):  # the first three were cached
        pace.note(ended)
    assert pace.seconds_left(remaining=6, under_way=[20], now=20) is None
    pace.note(30)
    assert [pace.seconds_left(6, [30], now) for now in (30, 45, 91)] == [60, 45, None]
    assert pace.seconds_left(6, under_way=[30] * 4, now=30) is None


def test_no_time_is_promised_while_one_item_holds_the_rest_up():
    pace = Pace(started=0)
    for ended in range(2, 102, 2):
        pace.note(ended)
    assert pace.seconds_left(3, under_way=[96, 98, 100], now=101) == 5
    assert pace.seconds_left(3, under_way=[4, 98, 100], now=101) is None
    assert pace.seconds_left(300, under_way=[4, 98, 100], now=101) == 599


def test_a_log_gets_plain_counts_and_reasons_but_no_flood(monkeypatch, capsys):
    for name in ("FIRST_LOG_S", "LONG_WAIT_S"):
        monkeypatch.setattr(display, name, 0)

    def work(number):
        stage("running\n::error::its cases \x1b[2J")
        explain("the provider is down")
        if number == 399:
            with waiting("waiting for a lock"):
                time.sleep(3 * display.TICK_S)

    with display.showing_progress(), counting("evaluating", 400, "skill") as count:
        in_parallel(count.each(work, lambda number: f"s{number}"), range(400), 4)

    said = capsys.readouterr().err
    assert "evaluating, 399 of 400 skills done" in said
    assert (said.count("the provider is down"), said.count("s399: waiting for a lock")) == (1, 1)
    assert len(said.splitlines()) < 40
    assert not re.search(r"(?m)\x1b|\r|^\s*::", said)


def test_status_sees_each_live_run_and_a_terminal_is_drawn_on(repo, cli, monkeypatch):
    repo.commit({"skills/a/SKILL.md": skill_md("a", "Do it.\n")})
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    terminals = [pty.openpty() for _ in range(2)]
    command, pipe = [sys.executable, "-c", A_RUN, repo.path], subprocess.PIPE
    killed, other = (subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=end) for _, end in terminals)
    with killed, other:
        for terminal, _ in terminals:
            drawn = read_until(terminal, b"1 of 3 skills done; spent $1.50 of $10.00")
            assert (b"\x1b[?25l" in drawn, b"\x1b[2J" in drawn) == (True, False)
        assert {each["pid"] for each in cli("status", "--json").json["runs"]} == {killed.pid, other.pid}
        killed.kill()
        killed.wait()
        shown = cli("status").out
        assert re.findall(r"Under way: `skillkeeper evolve`, process (\d+)", shown) == [str(other.pid)]
        assert "improving skills, 1 of 3 skills done; spent $1.50 of $10.00\n    b: reading" in shown
        assert other.communicate(b"a result\n")[0] == b"a result\n"  # and not on the terminal
    assert cli("status", "--json").json["runs"] == []
    for end in (end for pair in terminals for end in pair):
        os.close(end)


@pytest.mark.parametrize("options", [(), ("--markdown",)])
def test_status_leads_with_what_needs_a_person_and_counts_the_rest(repo, cli, options):
    repo.commit({f"skills/s{n}/SKILL.md": skill_md(f"s{n}", f"Do {n}.\n") for n in range(14)})
    ids = {each["name"]: each["id"] for each in cli("status", "--json").json["skills"]}
    State(Repository(repo.path), "origin").add(
        "Record",
        Visit(skill_id=ids["s1"], ending="too_few_cases", reason="It has none.", remedy="Draft some."),
        Visit(skill_id=ids["s9"], ending="proposed", reason="It does better.", remedy=""),
        *(Reservation(run=run, usd=4) for run in ("live", "reported")),
        Settlement(run="reported", shard=1, shards=1),
        Reservation(run="lost", usd=4, at=now() - timedelta(hours=7)),
    )

    shown = cli("status", *options).out

    order = ("Proposals waiting", "skills/s9", "Held up", "Draft some.", "12 skills (not run yet: 12)")
    assert sorted(order, key=shown.index) == list(order)
    assert "skills/s2" not in shown
    assert re.findall(r"workflow run (\w+)", shown) == ([] if options else ["live"])
    assert re.findall(r"skills/s\d+", cli("status", "s2", *options).out) == ["skills/s2"]
    assert "Did you mean `s2`?" in cli("status", "s2x", *options).err
