import json
from importlib.metadata import PathDistribution

import pytest
import yaml

from skillkeeper.commands import init as scaffold
from skillkeeper.config import Config
from support.repos import skill_md

COMMIT = "ab" * 20
REVIEW = ".github/workflows/skillkeeper-review.yml"


@pytest.fixture(autouse=True)
def installed_from(tmp_path, monkeypatch):
    monkeypatch.setattr(scaffold, "distribution", lambda _: PathDistribution(tmp_path))
    return lambda **origin: (tmp_path / "direct_url.json").write_text(json.dumps(origin))


def addresses(repo):
    workflows = [yaml.safe_load(file.read_text()) for file in (repo.path / ".github/workflows").iterdir()]
    jobs = (job for workflow in workflows for name, job in workflow["jobs"].items() if name != "key")
    return {job["steps"][-1]["uses"] for job in jobs}


def test_it_writes_a_working_configuration_and_workflows_at_the_root(repo, cli):
    repo.commit({"docs/a.md": ""})
    result = cli("init", "--action", f"acme/tools/keeper@{COMMIT}", "--json", at=repo.path / "docs")
    assert (result.status, len(result.json["written"]), result.json["kept"]) == (0, 5, [])
    assert addresses(repo) == {f"acme/tools/keeper@{COMMIT}"}
    config = Config.load(repo.path)
    assert config.models.student
    assert config.teacher.references == {}
    assert "REPLACE_ME" not in result.out
    directive, schema = (repo.path / "skillkeeper.toml").read_text().split()[:2]
    assert (directive, json.loads((repo.path / schema).read_text())) == ("#:schema", cli("schema").json)


def test_it_overwrites_nothing_and_writes_through_no_link(repo, cli, tmp_path):
    repo.write({REVIEW: b"mine \xff"})
    (repo.path / "skillkeeper.toml").symlink_to(tmp_path / "elsewhere")
    assert cli("init", "--json").json["kept"] == ["skillkeeper.toml", REVIEW]
    assert (repo.path / REVIEW).read_bytes() == b"mine \xff"
    assert not (tmp_path / "elsewhere").exists()


def test_it_says_what_to_replace_until_that_is_done(repo, cli):
    assert f"1. Replace `{scaffold.PLACEHOLDER}`" in cli("init").out
    assert f"{scaffold.PLACEHOLDER}` with acme/keeper@v1" in cli("init", "--action", "acme/keeper@v1").out
    assert addresses(repo) == {scaffold.PLACEHOLDER}


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("https://github.com/acme/keeper", f"acme/keeper@{COMMIT}"),
        ("ssh://git@github.com/acme/keeper.git", f"acme/keeper@{COMMIT}"),
        ("https://git.example.invalid/acme/keeper.git", scaffold.PLACEHOLDER),
        ("file:///acme/keeper", scaffold.PLACEHOLDER),
    ],
)
def test_the_address_defaults_to_where_it_was_installed_from(repo, cli, installed_from, url, address):
    installed_from(url=url, vcs_info={"vcs": "git", "commit_id": COMMIT})
    cli("init")
    assert addresses(repo) == {address}


@pytest.mark.parametrize("address", ["", "acme/keeper", "keeper@v1", "a/b@v1\nrun: x", "a/b@v1 # x"])
def test_a_bad_address_writes_nothing(repo, cli, address):
    result = cli("init", "--action", address)
    assert (result.status, repo.git("status", "--short")) == (2, "")
    assert "OWNER/REPO@REF" in result.err


@pytest.mark.parametrize(
    ("folder", "paths"),
    [
        (".claude/skills/a", [*scaffold.USUAL_PATHS]),
        ("tools/a", [*scaffold.USUAL_PATHS, "tools/**"]),
        ('c++ "[x]"', [*scaffold.USUAL_PATHS, "c* *x*/**"]),
        (".", ["**"]),
    ],
)
def test_pull_requests_are_reviewed_wherever_the_skills_are(repo, cli, folder, paths):
    repo.commit({f"{folder}/SKILL.md": skill_md("a")})
    cli("init")
    triggers = yaml.safe_load((repo.path / REVIEW).read_text())[True]  # YAML 1.1 reads `on` so
    assert triggers["pull_request"]["paths"] == paths
