"""Runs the real Action and the workflows that `init` writes under `act`, with only loopback.

    python benchmarks/act_run.py [--stage FOLDER]

Gitea stands in for GitHub and the model is scripted. Needs act, gitea and bwrap on PATH, and Python 3.11.
"""

import argparse
import base64
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from act_runner import ACTION, MERGE_REF, SLUG, Dispatches, Runner, link_tools
from act_stage import stage
from skillkeeper.cache import cache_folder
from support.gitea import HOOKED_REFS, running_gitea
from support.repos import Repo, skill_md
from support.server import ModelServer, Refusal
from support.world import BODY, HARM, RULE, World, add_history, config_for, parcel_files

ECHO = "The provider echoes"
CALLS_BEFORE_FAILURE = 40
WEEKLY = {"Key": True, "Probe": True, "Evolve-1": True, "Evolve-2": True, "Publish": True}
SKILL = "skills/parcels/SKILL.md"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stage", type=Path, default=cache_folder() / "act", help="for downloads and logs")
    parser.add_argument("--cut-off", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if missing := [name for name in ("act", "gitea", "bwrap") if not shutil.which(name)]:
        sys.exit(f"Put {' and '.join(missing)} on PATH; conda-forge has them.")
    folder = arguments.stage.resolve()
    if arguments.cut_off:
        return play(folder)
    folder.mkdir(parents=True, exist_ok=True)
    stage(folder)
    print(f"Logs go to {folder}.", flush=True)
    again = [sys.executable, __file__, "--stage", str(folder), "--cut-off"]
    namespace = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    return subprocess.call([*namespace, *again], env={"PATH": os.environ["PATH"]})


def play(folder):
    HOOKED_REFS["pre-receive"] = "grep ' refs/heads/skillkeeper/'"  # so the state branch can be protected too
    world, key = World(), secrets.token_hex(20)
    world.problem += f" {ECHO} {key}."
    with (
        tempfile.TemporaryDirectory(prefix="act-") as scratch,
        running_gitea(shutil.which("gitea")) as gitea,
        closing(ModelServer(world)) as server,
    ):
        link_tools(Path(scratch, "bin"))
        runner = Runner(gitea, Repo(Path(scratch, "repo")), folder, Path(scratch), key)
        install(runner, server)
        for scene in (
            *(blocked_state, weekly_run, midweek, commands),
            *(pull_request, fork_pull_request, no_key, nothing_leaked),
        ):
            scene(runner, server)
    print("Every check passed.")


def install(runner, server):
    repo = runner.repo
    repo.commit({**parcel_files(), "skillkeeper.toml": config_for(server)})
    add_history(repo)
    init = [sys.executable, "-m", "skillkeeper", "-C", repo.path, "init", "--action", ACTION]
    subprocess.run(
        init, check=True, stdout=subprocess.DEVNULL, env={**os.environ, "HOME": str(runner.scratch)}
    )
    for workflow in (repo.path / ".github/workflows").iterdir():
        text = workflow.read_text().replace("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
        workflow.write_text(text.replace("[1/1]", "[1/2, 2/2]"))
    repo.commit(message="Install Skillkeeper")
    runner.gitea.api("POST", "/user/repos", name=SLUG.split("/")[1], default_branch="main", private=True)
    runner.git("push", "main")


def blocked_state(runner, server):
    runner.api("POST", "/branch_protections", rule_name="skillkeeper/state")
    assert runner.trigger("skillkeeper", "schedule") == {"Key": True, "Probe": False}
    assert not server.requests
    runner.api("DELETE", "/branch_protections/skillkeeper%2Fstate")


def weekly_run(runner, server):
    """The provider turns the key away part of the way through. The next run goes on from there."""
    world, answered = server.script, []

    def for_a_while(request):
        if len(answered) >= CALLS_BEFORE_FAILURE:
            return Refusal(401)
        answered.append(request)
        return world(request)

    server.script = for_a_while
    jobs = runner.trigger("skillkeeper", "schedule")
    assert (jobs["Publish"], all(jobs.values())) == (True, False)
    runner.git("fetch", "skillkeeper/state")
    assert "spend" in runner.repo.git("ls-tree", "FETCH_HEAD")
    server.script, calls = world, len(server.requests)
    assert runner.trigger("skillkeeper", "schedule") == WEEKLY
    # An agent's requests are left out, since a case that is run twice sends the same ones.
    paid_for = [request for request in answered if not request.get("tools")]
    assert paid_for
    assert not [request for request in server.requests[calls:] if request in paid_for]
    print(f"Calls: {len(answered)} before the failure, {len(server.requests) - calls} after it.", flush=True)
    [pull] = runner.api("GET", "/pulls")
    assert [file["filename"] for file in runner.api("GET", f"/pulls/{pull['number']}/files")] == [SKILL]
    runner.git("fetch", pull["head"]["ref"])
    assert RULE in runner.repo.git("show", f"FETCH_HEAD:{SKILL}")
    [dashboard] = runner.api("GET", "/issues?type=issues")
    assert f"dashboard={dashboard['html_url']}" in runner.logs[-1]


def midweek(runner, server):
    assert runner.trigger("skillkeeper", "schedule", schedule="23 4 * * 4") == {
        "Keep-1": True,
        "Keep-2": True,
    }


def commands(runner, server):
    [pull], calls = runner.api("GET", "/pulls"), len(server.requests)
    issue, command = {"pull_request": {"url": pull["url"]}}, "/skillkeeper retest"
    assert runner.trigger("skillkeeper-commands", "issue_comment", issue=issue, comment={"body": "Ta"}) == {}
    review = runner.api("POST", f"/pulls/{pull['number']}/reviews", event="COMMENT", body=command)
    events = {
        "issue_comment": {"issue": issue, "comment": review},
        "pull_request_review": {"pull_request": pull, "review": review},
        "pull_request_review_comment": {"pull_request": pull, "comment": review},
    }
    with closing(Dispatches()) as api:
        for event, payload in events.items():
            assert runner.trigger("skillkeeper-commands", event, api.site, **payload) == {"Relay": True}
    assert api.started == [("skillkeeper-commands.yml", "main")] * len(events)
    jobs = runner.trigger("skillkeeper-commands", "workflow_dispatch")
    assert jobs == {"Key": True, "Probe": True, "Evolve": True, "Publish": True}
    assert len(server.requests) > calls
    assert len(runner.api("GET", f"/issues/{pull['number']}/comments")) == 1, "one answer"


def pull_request(runner, server):
    """A harmful edit fails its job, and is published all the same."""
    pull = propose(runner, "harm", skill_md("parcels", f"{BODY}{HARM}\n", "Totals the weights of a parcel."))
    jobs = runner.trigger("skillkeeper-review", "pull_request", pull_request=pull)
    assert jobs == {"Key": True, "Probe": True, "Compare": False, "Publish": True}
    calls = len(server.requests)
    assert runner.trigger("skillkeeper-review", "pull_request", pull_request=pull) == jobs
    print(f"Calls when it is run again: {len(server.requests) - calls}.", flush=True)
    assert not [request for request in server.requests[calls:] if request.get("tools")]
    [comment] = runner.api("GET", f"/issues/{pull['number']}/comments")
    assert "worse" in comment["body"]


def fork_pull_request(runner, server):
    pull, calls = propose(runner, "broken", skill_md("Not A Name")), len(server.requests)
    pull["head"]["repo"]["full_name"] = "outsider/skills"
    assert runner.trigger("skillkeeper-review", "pull_request", pull_request=pull) == {"Check": False}
    assert f"::error file={SKILL}" in runner.logs[-1]
    assert len(server.requests) == calls


def no_key(runner, server):
    """With the secret empty, the weekly run still proposes the fixes that need no model."""
    calls, body = len(server.requests), "Read [the notes](references/Notes.md).\n"
    runner.repo.git("switch", "-q", "main")
    runner.repo.commit(
        {"skills/notes/SKILL.md": skill_md("notes", body), "skills/notes/references/notes.md": "Notes.\n"}
    )
    runner.git("push", "main")
    jobs = replace(runner, model_key="").trigger("skillkeeper", "schedule")
    assert jobs == WEEKLY
    assert any("skillkeeper(notes)" in pull["title"] for pull in runner.api("GET", "/pulls"))
    assert len(server.requests) == calls


def propose(runner, branch, text):
    repo = runner.repo
    repo.git("switch", "-qc", branch, "main")
    repo.commit({SKILL: text})
    repo.git("switch", "-q", "--detach", "main")
    repo.git("merge", "--no-ff", "-m", "Merge", branch)
    runner.git("push", branch, f"+HEAD:{MERGE_REF}")
    return runner.api("POST", "/pulls", head=branch, base="main", title=branch)


def nothing_leaked(runner, server):
    runner.git("fetch", "refs/heads/skillkeeper/*:refs/remotes/hosted/*")
    places = {
        "logs": "".join(runner.logs),
        "artifacts": "".join(file.read_text() for file in runner.scratch.glob("run-*/artifacts/**/*.json")),
        "caches": "".join(each.read_text("latin-1") for each in runner.scratch.glob("caches/*-paid-*")),
        "posts": json.dumps([runner.api("GET", path) for path in ("/issues?state=all", "/issues/comments")]),
        "branches": runner.repo.git("log", "-p", "hosted/state", "--remotes=hosted"),
        "prompts": json.dumps(server.requests),
    }
    login = base64.b64encode(f"x-access-token:{runner.gitea.token}".encode()).decode()
    hidden = {"key": runner.model_key, "token": runner.gitea.token, "login": login}
    print("Searched:", ", ".join(f"{place} ({len(text):,} characters)" for place, text in places.items()))
    assert all(places.values())
    assert all(ECHO in places[place] for place in ("artifacts", "posts", "branches")), "the key had a way in"
    assert ECHO not in places["caches"]
    leaks = [(name, place) for name in hidden for place in places if hidden[name] in places[place]]
    assert not leaks, leaks


if __name__ == "__main__":
    sys.exit(main())
