"""What reading a history yields. Plain dataclasses, because importing pydantic would slow `log`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from skillkeeper.errors import SkillError
from skillkeeper.git.trees import TreeChange
from skillkeeper.skills.layout import Component

UpdateKind = Literal[
    "created",
    "moved",
    "deleted",
    "substantive",
    "formatting",
    "version",
    "generated",
    "sweep",
    "duplicate",
    "other",
]
Unread = Literal["missing", "binary", "too large"]


@dataclass(frozen=True, slots=True)
class Update:
    """One step between adjacent versions of a skill."""

    skill_id: str
    skill: str  # the latest folder name
    path: str  # the folder at this commit
    commit: str
    kind: UpdateKind
    components: tuple[Component, ...] = ()
    time: int = 0
    subject: str = ""
    moved_from: str | None = None
    by_bot: bool = False
    reverted: bool = False
    submodule: str | None = None  # where `commit` lives, if not in the repository itself
    unread: tuple[Unread, ...] = ()  # one reason for each file that could not be compared
    files: tuple[TreeChange, ...] = ()  # of a substantive update: the files worth reading, skill-relative
    swept: tuple[str, ...] = ()  # of a substantive update: the edits in it that were part of a sweep


@dataclass(frozen=True)
class History:
    updates: tuple[Update, ...]  # oldest first
    ids: Mapping[str, str]  # of the skills at HEAD, by folder
    names: Mapping[str, str]  # the latest that each skill declared, by id
    warnings: tuple[str, ...] = ()

    def id_of(self, folder: str) -> str:
        if folder not in self.ids:
            raise SkillError(f"No skill is committed at {folder}.", "Commit its SKILL.md first.")
        return self.ids[folder]
