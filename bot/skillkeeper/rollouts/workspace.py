"""A rollout's own folders: the case's input files, and a copy of the skill."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillkeeper.environments.environment import BARE, Environment
from skillkeeper.environments.reach import ancestors
from skillkeeper.errors import ReplyError
from skillkeeper.processes.sandbox import REPOSITORY, SKILL_DIR, Sandbox
from skillkeeper.skills.cases import Case
from skillkeeper.skills.layout import prefix_of
from skillkeeper.skills.skill import Skill, write_files

MAX_GRADED_BYTES = 16 << 20

# What clients replace with the skill's folder when they load SKILL.md.
_FOLDER_PLACEHOLDERS = ("${CLAUDE_SKILL_DIR}", "{baseDir}")
_PLUGIN_PLACEHOLDER = "${CLAUDE_PLUGIN_ROOT}"
_STARS_INSIDE_A_NAME = re.compile(r"(?<=[^/])\*{2,}|\*{2,}(?=[^/]|$)|\*{3,}")


@dataclass(frozen=True)
class Workspace(Sandbox):
    """A sandbox that remembers what was in it before the agent started."""

    at_start: Mapping[Path, bytes] = field(default_factory=dict)
    environment: Environment = BARE

    def files(self, glob: str = "**/*") -> list[Path]:
        """The agent may have left a link to a file of ours; such a file is not in the workspace."""
        matches = {self.workspace / glob, *self.workspace.glob(_STARS_INSIDE_A_NAME.sub("*", glob))}
        inside = self.workspace.resolve()
        return sorted(file for file in matches if file.is_file() and file.resolve().is_relative_to(inside))

    def created(self, glob: str = "**/*") -> list[Path]:
        return [file for file in self.files(glob) if file not in self.at_start and not self._is_gits(file)]

    def files_written(self, first: Sequence[str] = ()) -> Iterator[tuple[str, str]]:
        """Names and texts. The judge is shown only so many, so those that match `first` lead."""
        for file in dict.fromkeys(file for glob in (*first, "**/*") for file in self.files(glob)):
            if not self._is_gits(file) and self.at_start.get(file) != _fingerprint(file):
                yield file.relative_to(self.workspace).as_posix(), _as_text(content_of(file))

    def _is_gits(self, file: Path) -> bool:
        return ".git" in file.relative_to(self.workspace).parts


@contextmanager
def fresh_workspace(skill: Skill, case: Case, environment: Environment = BARE) -> Iterator[Workspace]:
    with environment.sandbox(skill) as empty:
        sandbox = Workspace(empty.workspace, empty.skill, empty.mounts, environment=environment)
        write_files(sandbox.workspace, case.files)
        for number, command in enumerate(case.setup, start=1):
            _set_up(sandbox, command, f"Set-up command {number} of case {case.id}")
        yield replace(sandbox, at_start={file: _fingerprint(file) for file in sandbox.files()})


def _set_up(sandbox: Sandbox, command: str, label: str) -> None:
    done = sandbox.shell(command)
    if done.status != 0:
        ending = "ran out of time" if done.status is None else f"exited with status {done.status}"
        last = (done.output + done.errors).strip().rpartition("\n")[2][:300] or "it printed nothing"
        raise ReplyError(f"{label} {ending}: {last}.", "It must work in a sandbox with no network.", "setup")


def content_of(file: Path) -> bytes:
    with suppress(PermissionError), file.open("rb") as opened:
        return opened.read(MAX_GRADED_BYTES)
    return b""


def _fingerprint(file: Path) -> bytes:
    return hashlib.sha256(content_of(file)).digest()


def _as_text(content: bytes) -> str:
    return f"[{len(content)} bytes, not text]" if b"\0" in content else content.decode(errors="replace")


def as_loaded(skill: Skill, sandbox: Sandbox | None = None) -> str:
    text = skill.document.text
    if sandbox and (plugin := sandbox.mounts.path_variables.get("CLAUDE_PLUGIN_ROOT")):
        text = text.replace(_PLUGIN_PLACEHOLDER, plugin)
    for placeholder in _FOLDER_PLACEHOLDERS:
        text = text.replace(placeholder, SKILL_DIR)
    return text


def as_the_skill_says(text: str, skill: Skill) -> str:
    """Our mount point means nothing to the skill's users, so it must not find its way into an edit."""
    folder = next((f"{each}/" for each in _FOLDER_PLACEHOLDERS if each in skill.document.text), "")
    for top in set(re.findall(rf"{re.escape(_PLUGIN_PLACEHOLDER)}/([\w.-]+)", skill.document.text)):
        for above in (skill.path, *ancestors(skill.path)):
            text = text.replace(f"{REPOSITORY}/{prefix_of(above)}{top}", f"{_PLUGIN_PLACEHOLDER}/{top}")
    for top in {"../", *(file.partition("/")[0] for file in skill.files)}:
        for mounted in (f"{SKILL_DIR}/", f"{REPOSITORY}/{prefix_of(skill.path)}"):
            text = text.replace(f"{mounted}{top}", f"{folder}{top}")
    return text
