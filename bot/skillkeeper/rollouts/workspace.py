"""A rollout's own folders: the case's input files, and a copy of the skill."""

import hashlib
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillkeeper.environments.environment import BARE, Environment
from skillkeeper.environments.reach import ancestors
from skillkeeper.errors import ReplyError
from skillkeeper.processes.sandbox import REPOSITORY, SKILL_DIR, WORKSPACE, Sandbox
from skillkeeper.processes.sandbox.terms import TMP
from skillkeeper.redaction import redacted
from skillkeeper.rollouts.files import MAX_GRADED_BYTES, File, Listing
from skillkeeper.skills.cases import Case
from skillkeeper.skills.layout import prefix_of
from skillkeeper.skills.skill import Skill, write_files

# What clients replace with the skill's folder when they load SKILL.md.
_FOLDER_PLACEHOLDERS = ("${CLAUDE_SKILL_DIR}", "{baseDir}")
_PLUGIN_PLACEHOLDER = "${CLAUDE_PLUGIN_ROOT}"


@dataclass(frozen=True)
class Workspace(Sandbox):
    """A sandbox that remembers what was in it before the agent started."""

    at_start: Mapping[Path, object] = field(default_factory=dict)
    environment: Environment = BARE
    copied_from: Path | None = None
    """In a copy, the folder that the agent worked in, and whose name it may have written into its files."""

    def files(self, glob: str = "**/*") -> list[File]:
        return self._listing().files(glob)

    def created(self, glob: str = "**/*") -> list[File]:
        return [file for file in self._outside_git(glob) if self.workspace / file.name not in self.at_start]

    def written(self, glob: str = "**/*") -> list[File]:
        """New or changed."""
        return [file for file in self._outside_git(glob) if not self.is_untouched(file)]

    def is_untouched(self, file: File) -> bool:
        before = self.at_start.get(self.workspace / file.name)
        return before is not None and before == _fingerprint(file)

    def unreadable_names(self) -> set[str]:
        return {entry.name for entry in self._listing().entries if entry.missing_modes}

    def make_links_relative(self) -> None:
        """For an agent outside the sandbox, whose absolute links would lead nowhere inside it."""
        listing = self._listing()
        for link in listing.entries:
            if (seen := listing.as_seen(link.target)) != link.target:
                path = Path(*(each.name for each in link.lineage))
                with suppress(OSError):  # in a folder that cannot be written to
                    path.unlink()
                    path.symlink_to(posixpath.relpath(seen, listing.as_seen(str(path.parent))))

    def _listing(self) -> Listing:
        listing = Listing({WORKSPACE: self.workspace} | ({TMP: self.tmp} if self.tmp else {}))
        if self.copied_from:
            listing.aliases |= dict.fromkeys((self.copied_from.resolve(), self.copied_from), WORKSPACE)
        return listing

    def _outside_git(self, glob: str) -> list[File]:
        return [file for file in self.files(glob) if ".git" not in file.name.split("/")]


@contextmanager
def fresh_workspace(skill: Skill, case: Case, environment: Environment = BARE) -> Iterator[Workspace]:
    with environment.sandbox(skill) as empty:
        sandbox = Workspace(**vars(empty), environment=environment)
        write_files(sandbox.workspace, case.files)
        for number, command in enumerate(case.setup, start=1):
            _set_up(sandbox, command, f"Set-up command {number} of case {case.id}")
        given = {sandbox.workspace / file.name: _fingerprint(file) for file in sandbox.files()}
        yield replace(sandbox, at_start=given)


def _set_up(sandbox: Sandbox, command: str, label: str) -> None:
    done = sandbox.shell(command)
    if done.status != 0:
        ending = "ran out of time" if done.status is None else f"exited with status {done.status}"
        last = redacted(done.output + done.errors).strip().rpartition("\n")[2][:300] or "it printed nothing"
        raise ReplyError(f"{label} {ending}: {last}.", "It must work in a sandbox with no network.", "setup")


def _fingerprint(file: File) -> object:
    if file.size > MAX_GRADED_BYTES:
        return file.size, file.entry.stat.st_mtime_ns  # it may be a terabyte of holes
    with file.open() as opened:
        return hashlib.sha256(opened.read()).digest()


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
