"""Skillkeeper as its users get it: built, and installed outside the checkout with no extra, so no torch."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile
from importlib.metadata import distribution
from itertools import product
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from support.repos import GIT_ENV, Repo
from support.world import RULE, config_for, parcel_files

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]
PACKAGED = {"bot/skillkeeper": "skillkeeper", "skills_repo_template": "skillkeeper/template"}
# The build backend and the dependencies are those of the running tests, so that nothing is fetched.
OFFLINE = ("--offline", "--no-index", "--no-build-isolation", "--no-cache", "--no-config")


def run(*command, cwd, status=0, **env):
    given = {name: value for name, value in os.environ.items() if name == "HOME" or name.startswith("HF_")}
    env = {"PATH": os.environ["PATH"], **given, **GIT_ENV, **env}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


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


def needed_by(requirements):
    """The installed distributions that pip would bring in for these."""
    found, seen, waiting = {}, set(), [(Requirement(each), "") for each in requirements]
    while waiting:
        wanted, extra = item = waiting.pop()
        if item not in seen and (not wanted.marker or wanted.marker.evaluate({"extra": extra})):
            seen.add(item)
            package = distribution(wanted.name)
            found[package.name] = package
            waiting += product(map(Requirement, package.requires or ()), ("", *wanted.extras))
    return found


@pytest.fixture(scope="module")
def dependencies():
    """The files and folders of the declared dependencies, and of the build backend."""
    packages = needed_by([*PROJECT["dependencies"], *PYPROJECT["build-system"]["requires"]])
    assert not {"torch", "transformers"} & packages.keys()
    return {
        package.locate_file(top)
        for package in packages.values()
        for top in set(re.findall(r"(?m)^[^/,]+", package.read_text("RECORD"))) - {"..", "__pycache__"}
    }


def install(requirement, dependencies, folder):
    """Returns the command."""
    venv.create(folder, symlinks=True)
    python, [packages] = folder / "bin/python", folder.glob("lib/*/site-packages")
    for each in dependencies:
        (packages / each.name).symlink_to(each)
    for program in ("ruff", "uv"):
        (folder / "bin" / program).symlink_to(Path(sys.executable).with_name(program))
    where = "import importlib.util as u; print((found := u.find_spec('skillkeeper')) and found.origin)"
    assert run(python, "-c", where, cwd=folder) == "None\n"

    uv("pip", "install", "--python", python, "--no-deps", requirement, cwd=folder)

    assert run(python, "-c", where, cwd=folder) == f"{packages}/skillkeeper/__init__.py\n"
    return folder / "bin/skillkeeper"


def assert_it_works(command, repo, server, evolves=True):
    def skillkeeper(*arguments, status=0):
        cache = os.environ["SKILLKEEPER_CACHE"]
        printed = run(command, *arguments, "--json", cwd=repo.path, status=status, SKILLKEEPER_CACHE=cache)
        return printed if status else json.loads(printed)

    repo.commit(parcel_files(training=2, held_out=8))
    workflows = [
        f".github/workflows/{file.name}" for file in ROOT.glob("skills_repo_template/.github/workflows/*")
    ]
    assert set(skillkeeper("init")["written"]) == {
        "skillkeeper.toml",
        ".github/skillkeeper.schema.json",
        *workflows,
    }

    [checked] = skillkeeper("check")["skills"]
    assert (checked["name"], checked["cases"]) == ("parcels", 10)

    if not evolves:
        return
    repo.commit({"skillkeeper.toml": config_for(server)})
    [evolved] = skillkeeper("evolve")["skills"]
    assert evolved["ending"] == "proposed"
    assert f"+{RULE}" in repo.git("diff", "main", evolved["branch"])

    repo.commit({"skillkeeper.toml": '[models]\nstudent = "local/a/b"\nembedder = "c/d"\n'})
    assert_it_says_how_to_add_the_extra(skillkeeper("eval", status=2), command)
    assert_it_says_how_to_add_the_extra(skillkeeper("bank", "dates", status=2), command)


def assert_it_says_how_to_add_the_extra(error, command):
    program, *arguments = shlex.split(error.partition("without CUDA: ")[2])
    options, packages = " ".join(arguments[:6]), arguments[6:]
    assert Path(program) == command.with_name("uv")
    assert options == f"pip install --python {command.with_name('python')} --torch-backend cpu"
    assert set(map(Requirement, packages)) == set(map(Requirement, PROJECT["optional-dependencies"]["local"]))


def test_the_wheel_holds_every_file_of_the_package_and_the_template_and_no_other(wheel):
    wanted = {
        f"{inside}/{file.relative_to(ROOT / folder)}"
        for folder, inside in PACKAGED.items()
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted


def test_it_works_when_installed_from_a_wheel(wheel, dependencies, repo, server, tmp_path):
    assert_it_works(install(wheel, dependencies, tmp_path / "venv"), repo, server)


def test_it_works_when_installed_from_a_git_url(source, dependencies, repo, server, tmp_path):
    command = install(f"git+{source.as_uri()}", dependencies, tmp_path / "venv")
    assert_it_works(command, repo, server, evolves=False)  # it is built into the same wheel
