import pytest

from support.world import config_for, parcel_files

EVALS = "skills/parcels/evals/evals.json"


@pytest.fixture
def unevaluated(hosted, server, world):
    world.words_vary = True
    config = f"draft.cases = 4\nstages.experience = false\n{config_for(server, drafting=True)}"
    evals = [path for path in parcel_files() if "/evals/" in path]
    hosted.repo.commit({**dict.fromkeys(evals), "skillkeeper.toml": config})
    hosted.push("main")
    return hosted


def files_of(hosted, number):
    return [file["filename"] for file in hosted.api("GET", f"/pulls/{number}/files")]


def test_drafted_cases_reach_the_pull_request_from_another_job(unevaluated, cli, world, tmp_path):
    world.need = {"plan_only": True}
    unevaluated.repo.git("clone", "-q", unevaluated.url, str(tmp_path / "writer"))
    cli("evolve", "--results", str(tmp_path / "results"))

    assert cli("publish", str(tmp_path / "results"), at=tmp_path / "writer").status == 0

    [pull] = unevaluated.pulls()
    assert {EVALS, "skills/parcels/SKILL.md"} < set(files_of(unevaluated, pull["number"]))
    assert "6 of these cases test **what it would do**" in pull["body"]


def test_cases_offered_alone_are_not_used_once_declined(unevaluated, cli, server):
    assert cli("draft", "--pr").status == 0
    calls = len(server.requests)
    assert cli("draft", "--pr").status == 0

    [pull] = unevaluated.pulls()
    assert pull["title"] == "skillkeeper(parcels): Add model-written eval cases"
    assert all("/evals/" in file for file in files_of(unevaluated, 1))
    assert unevaluated.repo.git("status", "--porcelain") == ""

    unevaluated.api("PATCH", "/pulls/1", state="closed")
    assert cli("evolve", "--pr", "--json").skill["ending"] == "too_few_cases"
    assert ([pull["state"] for pull in unevaluated.pulls()], len(server.requests)) == (["closed"], calls)
