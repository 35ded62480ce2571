"""A copy of the template as a new repository, configured for a local model."""

import shutil
import tempfile
from pathlib import Path

import skillkeeper
from skillkeeper.config import CONFIG_FILE
from skillkeeper.git.commits import start_repository

DEMO_CONFIG = "skillkeeper.demo.toml"


def template_folder() -> Path:
    """Inside the package when installed from a wheel, and beside the source in a checkout."""
    package = Path(skillkeeper.__file__).parent
    return (
        package / "template"
        if (package / "template").is_dir()
        else package.parents[1] / "skills_repo_template"
    )


def copy_template() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="skillkeeper-demo-"))
    shutil.copytree(
        template_folder(), folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
    )
    (folder / DEMO_CONFIG).replace(folder / CONFIG_FILE)
    start_repository(folder, "Copy the template")
    return folder
