import pytest

from support.world import asked, config_for, parcel_files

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
    assert files_of(unevaluated, pull["number"]) == ["skills/parcels/SKILL.md"]
    assert "the agent only said what it would do" in pull["body"]
    assert "| held out | Weigh the " in pull["body"]

    cli("draft")
    unevaluated.repo.git("fetch", "-q", "origin")
    unevaluated.repo.git("switch", "-q", "-c", "adopted", pull["head"]["sha"])
    unevaluated.repo.commit()
    unevaluated.push(f"adopted:{pull['head']['ref']}")
    unevaluated.repo.git("switch", "-q", "main")
    remarks = [(EVALS, "It should be 4242 kg."), ("skills/parcels/SKILL.md", "Keep it terse.")]
    comments = [{"path": path, "body": body, "new_position": 8} for path, body in remarks]
    unevaluated.api("POST", "/pulls/1/reviews", event="COMMENT", body="", comments=comments)
    cli("publish")
    heard = unevaluated.repo.git("log", "-p", "skillkeeper/state")
    assert ("4242 kg" in heard, "terse" in heard) == (False, True)


def test_cases_offered_alone_are_not_used_once_declined(unevaluated, cli, server):
    assert cli("draft", "--pr").status == 0
    calls, rollouts = len(server.requests), asked(server, "agent")
    assert (cli("draft", "--pr").status, len(server.requests)) == (0, calls)

    [pull] = unevaluated.pulls()
    assert pull["title"] == "skillkeeper(parcels): Add model-written eval cases"
    assert all("/evals/" in file for file in files_of(unevaluated, 1))
    assert unevaluated.repo.git("status", "--porcelain") == ""

    unevaluated.api("PATCH", "/pulls/1", state="closed")
    assert cli("evolve", "--pr", "--json").skill["ending"] == "too_few_cases"
    assert ([pull["state"] for pull in unevaluated.pulls()], asked(server, "agent")) == (["closed"], rollouts)


def test_an_edit_falls_with_its_cases_and_comments_on_them_reach_no_proposer(unevaluated, cli, server):
    cli("draft", "--pr")
    unevaluated.say("The held-out answer should be 4242 kg.")
    cli("evolve", "--pr")
    assert [pull["state"] for pull in unevaluated.pulls()] == ["open", "open"]
    assert "4242" not in str(server.requests)

    unevaluated.api("PATCH", "/pulls/1", state="closed")
    state = unevaluated.repo.git("rev-parse", "skillkeeper/state")
    cli("evolve", "--pr", "--dry-run")
    assert unevaluated.repo.git("rev-parse", "skillkeeper/state") == state

    assert cli("evolve", "--pr", "--json").skill["branch"] is None
    assert [pull["state"] for pull in unevaluated.pulls()] == ["closed", "closed"]
