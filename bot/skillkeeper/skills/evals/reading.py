"""What the reader of each format is given, and what it makes."""

import posixpath
from collections.abc import Set
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.documents import blamed_on
from skillkeeper.skills.evals.fields import Fields
from skillkeeper.skills.evals.inputs import Inputs, as_workspace
from skillkeeper.skills.evals.limits import MAX_ASSERTIONS
from skillkeeper.skills.evals.sources import EVAL_FILE, Source
from skillkeeper.skills.layout import prefix_of
from skillkeeper.skills.tool_names import purpose_of


@dataclass(frozen=True)
class Note:
    """Something in an eval file that is left out, or is not tested as its own runner would."""

    file: str
    """From the skill's folder."""
    message: str


@dataclass(frozen=True)
class Entry:
    """A case with no side yet. With no assertions, it is only a trigger query."""

    case: Case
    should_trigger: bool | None = None
    origin: Any = None
    split: Any = None

    def __post_init__(self) -> None:
        if len(self.case.assertions) > MAX_ASSERTIONS:
            raise ValueError(f"has more than {MAX_ASSERTIONS} assertions")
        as_workspace(self.case.files)


@dataclass
class Reading:
    folder: SkillFolder
    source: Source
    inputs: Inputs
    entries: list[Entry] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def is_main_file(self) -> bool:
        return self.source.path == prefix_of(self.folder.path) + EVAL_FILE

    def named(self, path: str = "") -> str:
        """A path from the repository's root, by default the source's, as seen from the skill's folder."""
        return posixpath.relpath(f"/{path or self.source.path}", f"/{self.folder.path}")

    def blaming(self, subject: str = "", path: str = "") -> AbstractContextManager[None]:
        return blamed_on(self.named(path), subject)

    def note(self, message: str, path: str = "") -> None:
        self.notes.append(Note(self.named(path), f"{self.named(path)}: {message}."))

    def note_unknown_keys(self, fields: Fields, known: Set[str], subject: str, path: str = "") -> None:
        for key in sorted(fields.keys() - known):
            self.note(f"{subject} has `{key}`, which has no effect here", path)

    def note_missing_tool(self, assertion: Assertion, subject: str, path: str = "") -> None:
        if not assertion.negated and (assertion.times or (1,))[0] and not purpose_of(assertion.value):
            self.note(f"{subject} needs the tool `{assertion.value}`, which the built-in agent lacks", path)
