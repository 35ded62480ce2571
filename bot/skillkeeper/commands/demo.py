"""A copy of the template as a new repository with a short history, configured for a local model."""

import shutil
import tempfile
import tomllib
from pathlib import Path

import skillkeeper
from skillkeeper.config import CONFIG_FILE
from skillkeeper.git.commits import commit_folder, start_repository
from skillkeeper.records import Record

DEMO_CONFIG = "skillkeeper.demo.toml"
HISTORY = Path(__file__).with_name("demo_history.toml")


class PastCommit(Record):
    message: str
    file: str
    before: str
    after: str


def template_folder() -> Path:
    """Inside the package when installed from a wheel, and beside the source in a checkout."""
    package = Path(skillkeeper.__file__).parent
    return (
        package / "template"
        if (package / "template").is_dir()
        else package.parents[1] / "skills_repo_template"
    )


def copy_template() -> Path:
    """The history's commits are undone and then made in order, so the last one has the template's files."""
    folder = Path(tempfile.mkdtemp(prefix="skillkeeper-demo-"))
    shutil.copytree(
        template_folder(), folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
    )
    (folder / DEMO_CONFIG).replace(folder / CONFIG_FILE)
    commits = [PastCommit(**each) for each in tomllib.loads(HISTORY.read_text(encoding="utf-8"))["commits"]]
    for commit in reversed(commits):
        _replace(folder / commit.file, commit.after, commit.before)
    start_repository(folder, "Add three skills")
    for commit in commits:
        _replace(folder / commit.file, commit.before, commit.after)
        commit_folder(folder, commit.message)
    return folder


def _replace(file: Path, old: str, new: str) -> None:
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
