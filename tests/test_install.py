"""Skillkeeper as its users get it: built, and installed outside the checkout, which it cannot import."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from support.repos import GIT_ENV, Repo
from support.world import RULE, config_for, parcel_files

ROOT = Path(__file__).parents[1]
PACKAGED = {"bot/skillkeeper": "skillkeeper", "skills_repo_template": "skillkeeper/template"}
# The build backend and the dependencies are those of the running tests, so that nothing is fetched.
OFFLINE = ("--offline", "--no-index", "--no-build-isolation", "--no-cache", "--no-config")

pytestmark = pytest.mark.usefixtures("shared_embeddings")


def run(*command, cwd, **env):
    given = {name: value for name, value in os.environ.items() if name == "HOME" or name.startswith("HF_")}
    env = {"PATH": os.environ["PATH"], **given, **GIT_ENV, **env}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*arguments, cwd):
    run(sys.executable, "-m", "uv", *arguments, *OFFLINE, cwd=cwd)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The project as it stands, uncommitted changes too, as a repository."""
    copy = Repo(tmp_path_factory.mktemp("source"))
    for folder in PACKAGED:
        shutil.copytree(ROOT / folder, copy.path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    copy.commit({name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "README.md", ".gitignore")})
    return copy.path


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, source, cwd=folder)
    [built] = folder.glob("*.whl")
    return built


def install(requirement, folder):
    """Returns the command. A .pth file lends a folder's packages, but not the editable install in it."""
    venv.create(folder, symlinks=True)
    python, [packages] = folder / "bin/python", folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    where = "import importlib.util as u; print((found := u.find_spec('skillkeeper')) and found.origin)"
    assert run(python, "-c", where, cwd=folder) == "None\n"

    uv("pip", "install", "--python", python, "--no-deps", requirement, cwd=folder)

    assert run(python, "-c", where, cwd=folder) == f"{packages}/skillkeeper/__init__.py\n"
    return folder / "bin/skillkeeper"


def assert_it_works(command, repo, server, evolves=True):
    def skillkeeper(name):
        cache = os.environ["SKILLKEEPER_CACHE"]
        return json.loads(run(command, name, "--json", cwd=repo.path, SKILLKEEPER_CACHE=cache))

    repo.commit(parcel_files(training=2, held_out=8))
    workflows = [
        f".github/workflows/{file.name}" for file in ROOT.glob("skills_repo_template/.github/workflows/*")
    ]
    assert set(skillkeeper("init")["written"]) == {"skillkeeper.toml", *workflows}

    [checked] = skillkeeper("check")["skills"]
    assert (checked["name"], checked["cases"]) == ("parcels", 10)

    if not evolves:
        return
    repo.commit({"skillkeeper.toml": config_for(server)})
    [evolved] = skillkeeper("evolve")["skills"]
    assert evolved["ending"] == "proposed"
    assert f"+{RULE}" in repo.git("diff", "main", evolved["branch"])


def test_the_wheel_holds_every_file_of_the_package_and_the_template_and_no_other(wheel):
    wanted = {
        f"{inside}/{file.relative_to(ROOT / folder)}"
        for folder, inside in PACKAGED.items()
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted


def test_it_works_when_installed_from_a_wheel(wheel, repo, server, tmp_path):
    assert_it_works(install(wheel, tmp_path / "venv"), repo, server)


def test_it_works_when_installed_from_a_git_url(source, repo, server, tmp_path):
    command = install(f"git+{source.as_uri()}", tmp_path / "venv")
    assert_it_works(command, repo, server, evolves=False)  # it is built into the same wheel
