"""The template's configuration and workflows, fitted to an existing repository."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from skillkeeper.commands.coverage import Coverage, coverage_of
from skillkeeper.commands.demo import template_folder
from skillkeeper.config import CONFIG_FILE, Config
from skillkeeper.config.schema import SCHEMA_FILE, schema_text
from skillkeeper.environments.survey import Survey, survey
from skillkeeper.errors import UsageError
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.skills.discovery import discover, included
from skillkeeper.skills.evals.outside import outside_eval_globs

WORKFLOWS = ".github/workflows"
# No commit has this id, so a forgotten placeholder cannot run a stranger's code.
PLACEHOLDER = f"REPLACE_ME/skillkeeper@{'0' * 40}"
USUAL_PATHS = ("**/SKILL.md", "**/skills/**")

_ACTION = re.compile(r"\w[\w-]*(/[\w.-]+)+@\w[\w./+-]*", re.ASCII)
_GITHUB_REPOSITORY = re.compile(r"\w+://(?:[^/@]+@)?github\.com/([\w-]+/[\w.-]+?)(?:\.git)?/?", re.ASCII)


@dataclass(frozen=True)
class Scaffold:
    written: tuple[str, ...]
    kept: tuple[str, ...]
    action: str | None
    next_steps: tuple[str, ...]
    coverage: Coverage | None
    environments: Survey | None


def scaffold(repository: Repository, action: str | None) -> Scaffold:
    action = _installed_from() if action is None else _checked(action)
    found = discover(snapshot := WorkingSnapshot(repository))
    paths = watched_paths([*(skill.path for skill in found), *outside_eval_globs(snapshot)])
    files = {CONFIG_FILE: _config(), SCHEMA_FILE: schema_text(), **_workflows(action or PLACEHOLDER, paths)}
    written = tuple(path for path, text in files.items() if _create(repository.root / path, text))
    kept = tuple(path for path in files if path not in written)
    unfilled = [path for path in files if _holds_placeholder(repository.root / path)]
    try:
        config = Config.load(repository.root)
        coverage, environments = coverage_of(config, found), survey(config, included(found, config))
    except UsageError:  # a config that was there already; the next command names its fault
        coverage = environments = None
    steps = tuple(_next_steps(unfilled, action, SCHEMA_FILE in written and CONFIG_FILE in kept))
    return Scaffold(written, kept, action, steps, coverage, environments)


def watched_paths(skill_folders: Iterable[str]) -> list[str]:
    """Filters for the pull requests that can change a skill. `*` stands in for a filter's own syntax."""
    tops = {folder.split("/")[0] for folder in skill_folders if "skills" not in folder.split("/")}
    if tops & {"", "."}:
        return ["**"]
    return [*USUAL_PATHS, *sorted({re.sub(r"[^\w .-]+", "*", top) + "/**" for top in tops})]


def _checked(action: str) -> str:
    if not _ACTION.fullmatch(action):
        raise UsageError(
            f"`{action}` is not the address of an Action.",
            "Give `--action OWNER/REPO@REF`, with a full commit id as REF if you can.",
        )
    return action


def _installed_from() -> str | None:
    """An installer records the repository and commit when it installs from a git URL (PEP 610)."""
    origin = json.loads(distribution("skillkeeper").read_text("direct_url.json") or "{}")
    found = _GITHUB_REPOSITORY.fullmatch(origin.get("url", ""))
    return f"{found[1]}@{origin['vcs_info']['commit_id']}" if found and "vcs_info" in origin else None


def _config() -> str:
    """Without the references, which belong to the template's own skills."""
    sections = (template_folder() / CONFIG_FILE).read_text(encoding="utf-8").strip().split("\n\n")
    return "\n\n".join(each for each in sections if "[teacher.references]" not in each) + "\n"


def _workflows(action: str, paths: list[str]) -> dict[str, str]:
    return {
        f"{WORKFLOWS}/{file.name}": file.read_text(encoding="utf-8")
        .replace(PLACEHOLDER, action)
        .replace(json.dumps(USUAL_PATHS), json.dumps(paths, ensure_ascii=False))
        for file in sorted((template_folder() / WORKFLOWS).glob("*.yml"))
    }


def _create(path: Path, text: str) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True


def _holds_placeholder(path: Path) -> bool:
    return path.is_file() and PLACEHOLDER.encode() in path.read_bytes()


def _next_steps(unfilled: list[str], action: str | None, is_schema_unused: bool) -> Iterator[str]:
    if unfilled:
        yield (
            f"Replace `{PLACEHOLDER}` with {action or 'the OWNER/REPO@COMMIT that you got Skillkeeper from'} "
            f"in {', '.join(unfilled)}. Or delete those files and run `init --action OWNER/REPO@COMMIT`."
        )
    if is_schema_unused:
        yield f"For your editor to check {CONFIG_FILE}, make `#:schema ./{SCHEMA_FILE}` its first line."
    yield f"Check the models and the budget in {CONFIG_FILE}; `evolve --dry-run` says what a run would cost."
    yield "Add the repository secret ANTHROPIC_API_KEY, or name your provider's key in the workflows."
    yield 'In Settings > Actions > General, tick "Allow GitHub Actions to create and approve pull requests".'
    yield "Commit and push, then start the Skillkeeper workflow from the Actions tab."
