"""The Action, the template's workflows and this project's own, against linters and our rules."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
ACTION = ROOT / "action.yml"
TEMPLATE = sorted((ROOT / "skills_repo_template/.github/workflows").iterdir())
WORKFLOWS = [*TEMPLATE, *(ROOT / ".github/workflows").iterdir()]


def lint(program, *arguments):
    if not (found := shutil.which(program, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"No {program}; `make test` installs it.")
    done = subprocess.run([found, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_actionlint_passes():
    lint("actionlint", *WORKFLOWS)


def test_actionlint_finds_the_template_giving_inputs_that_the_action_has(repo):
    """actionlint reads an action.yml only through a workflow that uses it by its path."""
    local = {
        f".github/workflows/{file.name}": re.sub(r"REPLACE_ME/\S+", "./", file.read_text())
        for file in TEMPLATE
    }
    repo.write({**local, "action.yml": ACTION.read_text()})
    lint("actionlint", *(repo.path / name for name in local))


def test_zizmor_passes_with_one_exception():
    files = [ACTION, *WORKFLOWS]
    lint("zizmor", "--offline", "--no-config", "--strict-collection", *files)
    excepted = [line.strip() for file in files for line in file.read_text().splitlines() if "zizmor" in line]
    assert excepted == ["issue_comment: # zizmor: ignore[dangerous-triggers]"]


@pytest.mark.parametrize("file", TEMPLATE, ids=lambda file: file.name)
def test_no_job_has_both_the_key_and_a_write_token(file):
    workflow = yaml.safe_load(file.read_text())
    jobs = workflow.pop("jobs")
    assert "secrets." not in str(workflow)
    assert [name for name, job in jobs.items() if "secrets." in str(job)] == ["key", "evolve"]
    assert (jobs["key"]["permissions"], [step.get("uses") for step in jobs["key"]["steps"]]) == ({}, [None])
    assert [name for name, job in jobs.items() if "write" in job["permissions"].values()] in (
        ["probe", "publish"],
        ["relay", "probe", "publish"],
    )
    assert jobs["evolve"]["needs"] == ["key", "probe"]
    assert "if" not in jobs["evolve"]
    probing, evolving = (jobs[name]["steps"][-1]["with"] for name in ("probe", "evolve"))
    assert evolving["keyless"] == "${{ needs.key.outputs.keyless }}"
    assert probing == {key: value for key, value in evolving.items() if key != "shard"} | {"mode": "probe"}
    for name in ("probe", "publish"):
        checkout, step = jobs[name]["steps"]
        assert checkout["with"]["ref"] == "${{ github.event.repository.default_branch }}"
        assert step["with"]["mode"] == name
    assert jobs["publish"]["if"].startswith("always()")


@pytest.mark.parametrize("file", TEMPLATE, ids=lambda file: file.name)
def test_every_run_that_can_spend_takes_its_turn(file):
    workflow = yaml.safe_load(file.read_text())
    group, spends = workflow["concurrency"].pop("group"), workflow["jobs"]["key"]["if"]
    spends = spends.removeprefix("${{ !github.event.repository.fork && ").removesuffix(" }}")
    assert group.startswith(f"${{{{ {spends} && 'skillkeeper' ||")
    assert workflow["concurrency"] == {}


def test_a_comment_or_review_runs_only_a_job_with_no_checkout_and_no_secret():
    workflow = yaml.safe_load(TEMPLATE[0].read_text())
    triggers = ["issue_comment", "pull_request_review", "pull_request_review_comment", "workflow_dispatch"]
    assert list(workflow[True]) == triggers  # YAML 1.1 reads `on` so
    assert workflow["jobs"]["key"]["if"] == "github.event_name == 'workflow_dispatch'"
    assert [step["with"] for step in workflow["jobs"]["relay"]["steps"]] == [{"mode": "relay"}]


def test_what_was_paid_for_is_handed_over_however_the_job_ends():
    steps = yaml.safe_load(ACTION.read_text())["runs"]["steps"]
    later = steps[[step.get("id") for step in steps].index("run") + 1 :]
    assert [step["name"] for step in later if not step["if"].startswith("always()")] == [
        "Name the skills' packages",
        "Save the skills' packages",
    ]


def test_no_script_is_built_from_an_expression():
    scripts = [step["run"] for step in yaml.safe_load(ACTION.read_text())["runs"]["steps"] if "run" in step]
    assert scripts
    assert [script for script in scripts if "${{" in script] == []
