"""Fixtures for tests on the emulated GitHub."""

import time
from contextlib import closing

import pytest

from skillkeeper.forge import transport
from skillkeeper.git import remote
from support.github_dialect import APP_ACCOUNT
from support.github_project import Project


@pytest.fixture(scope="session")
def gitea_with_app(gitea):
    gitea.add_user(APP_ACCOUNT)
    return gitea


@pytest.fixture
def new_project(gitea_with_app, tmp_path):
    return lambda config="": Project(gitea_with_app, tmp_path, config)


class _Clock:
    time = staticmethod(time.time)

    def __init__(self):
        self.waits = []

    def sleep(self, seconds):
        self.waits.append(seconds)


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each wait that was chosen. None is spent."""
    clock = _Clock()
    monkeypatch.setattr(transport, "time", clock)
    monkeypatch.setattr(transport, "WRITE_SPACING_S", 0)
    monkeypatch.setattr(remote, "PAUSE_S", 0)
    return clock.waits


@pytest.fixture
def publish(cli, monkeypatch, waits):
    """Runs `publish` from a fresh clone. The result also has the `clone` and its `requests`."""

    def run(project, *records, faults=(), cloning=(), prepare=lambda clone: None, **options):
        with closing(project.proxy(**options)) as proxy:
            clone, env = project.runner(proxy, *cloning)
            for name, value in env.items():
                monkeypatch.setenv(name, value)
            prepare(clone)
            proxy.faults += faults
            result = cli("publish", str(project.results(*records)), at=clone.path)
        result.clone, result.requests, result.writes = clone, proxy.requests, proxy.writes
        return result

    return run
