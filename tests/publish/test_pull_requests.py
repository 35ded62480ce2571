import shutil

import pytest

from support.world import HARM, PLACEBO, add_history


def test_a_good_edit_opens_one_pull_request_and_reruns_change_nothing(hosted, cli, server, tmp_path):
    commits = add_history(hosted.repo)
    hosted.push("main")

    result = cli("evolve", "parcels", "--pr")

    [pull] = hosted.pulls()
    assert result.status == 0
    assert f"pull request opened: {pull['html_url']}" in result.out
    assert pull["title"] == "skillkeeper(parcels): Convert grams"
    assert [file["filename"] for file in hosted.api("GET", "/pulls/1/files")] == ["skills/parcels/SKILL.md"]
    assert "(SELF-1) and a lesson from past changes (EXP-1), for the cases [`train-" in pull["body"]
    assert any(f"/{hosted.name}/commit/{commit})" in pull["body"] for commit in commits)
    assert "(`λ_exp`) 0.500 → 0.500" in pull["body"]
    assert "spend/" in hosted.repo.git("ls-tree", "-r", "origin/skillkeeper/state")
    assert hosted.gitea.token not in result.out + result.err + hosted.repo.git("log", "--all", "-p")

    before = (hosted.refs(), pull["updated_at"], len(server.requests))
    shutil.rmtree(tmp_path / "cache")
    hosted.repo.git("clone", "-q", "--single-branch", hosted.url, str(tmp_path / "runner"))
    for checkout in (hosted.repo.path, tmp_path / "runner"):
        again = cli("evolve", "parcels", "--pr", "--json", at=checkout).skill
        [pull] = hosted.pulls()
        assert again["pull_request"]["status"] == "open"
        assert again["commit"] == pull["head"]["sha"]
        assert (hosted.refs(), pull["updated_at"], len(server.requests)) == before


@pytest.mark.few_cases
@pytest.mark.parametrize("text", [HARM, PLACEBO])
def test_a_harmful_or_useless_edit_opens_none(hosted, cli, world, text):
    world.edits = [text]

    assert cli("evolve", "--pr", "--json").skill["ending"] == "no_gain"
    assert hosted.pulls() == []
    assert "skillkeeper/skill" not in hosted.refs()
    assert "skillkeeper/state" in hosted.refs()


@pytest.mark.few_cases
def test_a_local_run_pushes_nothing_and_is_published_later_for_free(hosted, cli, server):
    refs = hosted.refs()
    cli("evolve")
    assert hosted.refs() == refs

    calls = len(server.requests)
    cli("evolve", "--pr")
    assert (len(hosted.pulls()), len(server.requests)) == (1, calls)


@pytest.mark.few_cases
def test_a_rejected_push_is_an_error_and_the_result_is_kept(hosted, cli):
    hosted.api("POST", "/branch_protections", rule_name="skillkeeper/skill/*", enable_push=False)
    result = cli("evolve", "--pr", "--json")

    assert result.status == 2
    assert "Exempt the branches" in result.json["problems"][0]
    assert hosted.repo.git("rev-parse", result.skill["branch"]) == result.skill["commit"]
    assert hosted.pulls() == []


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda hosted, env: env.delenv("GITHUB_TOKEN"), "Set GITHUB_TOKEN"),
        (lambda hosted, env: env.setenv("GITHUB_TOKEN", "0" * 40), "401"),
        (lambda hosted, env: env.delenv("GITHUB_API_URL"), "Set GITHUB_API_URL"),
        (lambda hosted, env: hosted.repo.commit({"private.txt": "Not pushed."}), "Push them first"),
        (lambda hosted, env: hosted.repo.git("remote", "remove", "origin"), "no remote `origin`"),
    ],
)
def test_what_would_stop_publishing_is_found_before_any_spend(
    hosted, cli, server, monkeypatch, spoil, message
):
    spoil(hosted, monkeypatch)
    result = cli("evolve", "--pr")

    assert (result.status, server.requests) == (2, [])
    assert message in result.err
