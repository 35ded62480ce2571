"""The pushing check, on a real server."""

import pytest
import requests

from skillkeeper.state.store import STATE_BRANCH


@pytest.mark.few_cases
def test_a_token_that_cannot_write_stops_a_run_before_it_spends(hosted, cli, server, monkeypatch):
    refs, login = hosted.refs(), hosted.gitea.add_user(f"reader{hosted.name[:8]}")
    wanted = {"name": "reading", "scopes": ["read:repository", "read:issue"]}
    token = requests.post(
        f"{hosted.gitea.url}/api/v1/users/{login[0]}/tokens", json=wanted, auth=login, timeout=30
    )
    with monkeypatch.context() as reader:
        reader.setenv("GITHUB_TOKEN", token.json()["sha1"])
        assert cli("evolve", "--pr", "--dry-run").status == 0
        result = cli("evolve", "--pr")
    assert (result.status, "contents: write" in result.err, server.requests) == (2, True, [])
    assert hosted.refs() == refs

    assert cli("publish", "--check").status == 0
    assert (STATE_BRANCH in hosted.refs(), hosted.api("GET", "/issues")) == (True, [])
