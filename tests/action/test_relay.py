"""Gitea cannot start GitHub's workflows, so a small server stands in for the two calls."""

import json
import runpy
from contextlib import closing
from pathlib import Path

import pytest

from support.server import LoopbackServer

main = runpy.run_path(Path(__file__).parents[2] / "action/relay.py")["main"]
STARTED = [("/repos/acme/skills/actions/workflows/commands.yml/dispatches", {"ref": "trunk"})]


@pytest.fixture
def relay(tmp_path, monkeypatch):
    def relay(part, login, answer=204):
        posts = []

        class Api(LoopbackServer):
            def respond(self, path, body):
                if body:
                    posts.append((path, json.loads(body)))
                    return answer, {}, b""
                permission = path.split("/")[-2]
                return (
                    404 if permission == "stranger" else 200,
                    {},
                    json.dumps({"permission": permission}).encode(),
                )

        event = {part: {"user": {"login": login}}, "repository": {"default_branch": "trunk"}}
        (tmp_path / "event").write_text(json.dumps(event))
        with closing(Api()) as server:
            for name, value in {
                "API_URL": server.site,
                "REPOSITORY": "acme/skills",
                "WORKFLOW_REF": "acme/skills/.github/workflows/commands.yml@refs/pull/7/merge",
                "EVENT_PATH": str(tmp_path / "event"),
                "TOKEN": "token",
            }.items():
                monkeypatch.setenv(f"GITHUB_{name}", value)
            return main(), posts

    return relay


@pytest.mark.parametrize("part", ["comment", "review"])
@pytest.mark.parametrize(("login", "posts"), [("write", STARTED), ("read", []), ("stranger", [])])
def test_only_write_access_starts_the_workflow(relay, part, login, posts):
    assert relay(part, login) == (0, posts)


def test_a_refusal_names_the_permission(relay, capsys):
    assert relay("review", "admin", answer=403) == (3, STARTED)
    assert "actions: write" in capsys.readouterr().out
