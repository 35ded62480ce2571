import pytest

from skillkeeper.config import Config
from skillkeeper.environments.provider import Environments
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.skills.discovery import discover
from support.registry import running_registry
from support.repos import skill_md


@pytest.fixture
def registry(monkeypatch):
    with running_registry(monkeypatch) as running:
        yield running


class Project:
    """A repository whose skill `main` is the one under test. Each call is as a new run would make it."""

    def __init__(self, repo):
        self.repo, self.said = repo, []

    def write(self, body, files=None, config=""):
        own = {f"skills/main/{path}": text for path, text in (files or {}).items()}
        self.repo.write({"skills/main/SKILL.md": skill_md("main", body), "skillkeeper.toml": config, **own})
        return self

    @property
    def config(self):
        return Config.load(self.repo.path)

    @property
    def folder(self):
        [found] = (
            each for each in discover(WorkingSnapshot(Repository(self.repo.path))) if each.name == "main"
        )
        return found

    def environments(self):
        return Environments(self.config, self.said.append)

    def environment(self):
        return self.environments().of(self.folder)


@pytest.fixture
def project(repo):
    return Project(repo)
