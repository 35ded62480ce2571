"""The `probe` job sets money aside only if some would be spent, and `publish` settles it."""

import pytest

from skillkeeper.errors import BudgetError
from skillkeeper.git.repository import Repository
from skillkeeper.models.budget import Usage
from skillkeeper.publish.results import take_in
from skillkeeper.state.journal import Journal
from skillkeeper.state.reservations import RUN_VARIABLE, Reservation, Settlement
from skillkeeper.state.spend import Spend, usd_this_month
from skillkeeper.state.store import State
from skillkeeper.state.visits import Visit

pytest_plugins = ["support.github_fixtures"]


def state_of(repo):
    return State(Repository(repo.path), "origin")


def hand_over(folder, *records):
    folder.mkdir()
    for number, record in enumerate(records):
        (folder / f"{type(record).__name__}.{number}.json").write_text(record.model_dump_json())
    return folder


def test_a_lost_job_counts_at_its_whole_part_until_its_results_arrive(repo, cli, tmp_path, monkeypatch):
    repo.commit()
    (state := state_of(repo)).add("Reserve", Reservation(run="7-1", usd=9))
    with monkeypatch.context() as own_job:
        own_job.setenv(RUN_VARIABLE, "7-1")
        assert usd_this_month(state) == 0
    assert usd_this_month(state) == 9

    def job(shard):
        records = Settlement(run="7-1", shard=shard, shards=3), Spend(usage=Usage(usd=shard / 4))
        return hand_over(tmp_path / str(shard), *records)

    for folder in (first := job(1), first, job(2)):
        take_in(folder, state)
    assert usd_this_month(state) == pytest.approx(3.75)
    assert "$3.00 is set aside" in cli("status", "--markdown").out

    (damaged := (late := job(3)) / "Spend.x.json").write_text("{")
    assert (len(take_in(late, state)), usd_this_month(state)) == (1, pytest.approx(4.5))
    damaged.unlink()
    take_in(late, state)
    assert (usd_this_month(state), cli("status", "--json").json["usd_reserved"]) == (1.5, 0)


def test_a_job_spends_only_under_its_own_attempts_reservation(repo, monkeypatch):
    def start(run):
        monkeypatch.setenv(RUN_VARIABLE, run)
        Journal(Repository(repo.path), state_of(repo)).open()

    repo.commit()
    start("7-1")  # workflows that have no probe job
    state_of(repo).add("Reserve", Reservation(run="7-1", usd=9))
    start("7-1")
    start("")
    with pytest.raises(BudgetError, match="set no money aside"):
        start("7-2")


def test_an_idle_run_writes_nothing_and_one_with_news_reserves(new_project, publish, cli, monkeypatch):
    project = new_project("[budget]\nusd = 4\nmonthly_usd = 7\n[forge]\ndashboard = false\n")
    publish(project, project.accepted("One."))

    def probe(run, *options):
        monkeypatch.setenv(RUN_VARIABLE, run)
        proxy = project.proxy()
        clone, env = project.runner(proxy)
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        status = cli("publish", "--check", *options, at=clone.path).status
        proxy.close()
        assert status == 0
        return len(proxy.writes), [each.usd for each in state_of(clone).read("reservations", Reservation)]

    assert probe("1-1", "--idle") == (0, [])
    assert publish(project, Settlement(run="1-1", shard=1, shards=1)).writes == []
    project.say("/skillkeeper retest")
    assert probe("2-1", "--idle") == (1, [4])
    publish(project, Visit(skill_id=project.skill_id, ending="budget", reason="", remedy=""))
    assert probe("3-1", "--idle") == (1, [4, 3])
