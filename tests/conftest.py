import gc
import json
import os
import re
import shutil
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from support.gitea import running_gitea
from support.repos import GIT_ENV, Repo
from support.server import ModelServer
from support.shortcut import take_shortcut
from support.world import World, config_for, parcel_files

# Each core has a worker of its own, so a second thread of torch's would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# The model libraries make a million lasting objects, which the collector would search again and again.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _clean_environment(tmp_path, monkeypatch):
    """No test can reach a real provider or registry, or the developer's cache or git settings."""
    for name in list(os.environ):
        if re.search(r"API_KEY|API_BASE|BASE_URL|^(ANTHROPIC|OPENAI|GITHUB|GH)_", name):
            monkeypatch.delenv(name)
    offline = {"UV_OFFLINE": "1", "UV_PYTHON_DOWNLOADS": "never", "npm_config_offline": "true"}
    for name, value in {**GIT_ENV, **offline, "SKILLKEEPER_CACHE": str(tmp_path / "cache")}.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def world(request):
    """Where a test is about what follows a rollout, held-out ones need not go through the sandbox."""
    return World(quick=request.path.parent.name in ("audit", "publish", "evolve", "evolvers", "experience"))


@pytest.fixture
def server(world, monkeypatch, request):
    running = ModelServer(world)
    if request.path.parent.name != "models":
        take_shortcut(monkeypatch, running)
    yield running
    running.close()


@pytest.fixture
def shared_embeddings(tmp_path, tmp_path_factory):
    """The cache starts with the vectors that earlier tests computed."""
    (shared := tmp_path_factory.getbasetemp() / "embeddings").mkdir(exist_ok=True)
    (tmp_path / "cache").mkdir(exist_ok=True)
    (tmp_path / "cache/embeddings").symlink_to(shared)


@pytest.fixture
def parcels(repo, server, shared_embeddings, request):
    is_lean = request.node.get_closest_marker("few_cases")
    counts = {"training": 2, "held_out": 8} if is_lean else {}
    has_audit = not is_lean or request.path.parent.name == "audit"
    repo.commit({**parcel_files(**counts), "skillkeeper.toml": config_for(server, audit=has_audit)})
    return repo


@pytest.fixture(scope="session")
def gitea():
    if not (program := shutil.which("gitea")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Gitea is not installed; see the Makefile.")
    with running_gitea(program) as running:
        yield running


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def skill(self):
        [only] = self.json["skills"]
        return only


@pytest.fixture
def cli(repo, monkeypatch, capsys):
    """The real entry point, in this process, so that the model libraries are imported once."""
    from skillkeeper.cli.app import main

    def run(*arguments, at=None):
        monkeypatch.setattr(sys, "argv", ["skillkeeper", "-C", str(at or repo.path), *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code or 0, *capsys.readouterr())

    return run
