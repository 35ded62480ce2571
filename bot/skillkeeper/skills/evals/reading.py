"""What the reader of each format is given, and what it makes."""

import posixpath
from collections.abc import Iterator, Set
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any

from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.documents import blamed_on
from skillkeeper.skills.evals.fields import Fields
from skillkeeper.skills.evals.inputs import EvalInputs, as_workspace
from skillkeeper.skills.evals.keys import LeftOutError, vetted
from skillkeeper.skills.evals.limits import MAX_ASSERTIONS
from skillkeeper.skills.evals.sources import EVAL_FILE, EvalSource
from skillkeeper.skills.layout import prefix_of
from skillkeeper.skills.tool_names import purpose_of


@dataclass(frozen=True)
class Note:
    """Something in an eval file that is left out, or is not tested as its own runner would."""

    file: str
    """From the skill's folder."""
    message: str


@dataclass(frozen=True)
class EvalEntry:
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
class EvalCollector:
    folder: SkillFolder
    source: EvalSource
    inputs: EvalInputs
    entries: list[EvalEntry] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    _subject: tuple[str, str] = ("the file", "")
    _warned: set[tuple[str, str]] = field(default_factory=set)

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

    @contextmanager
    def one(self, subject: str, path: str = "") -> Iterator[None]:
        """Around the reading of one case. If it cannot be run as written, a note takes its place."""
        outer, self._subject = self._subject, (subject, path)
        try:
            with self.blaming(subject, path):
                yield
        except LeftOutError as error:
            self.note(f"{subject} is left out, since it {error}", path)
        finally:
            self._subject = outer

    def vet(self, fields: Fields, read: Set[str], part: str = "") -> None:
        """`fields` are of the case in hand, or of a `part` of it. A file is warned once of each key."""
        (subject, path), within = self._subject, f"has {part} that " * bool(part)
        try:
            warnings = vetted(fields, frozenset(read))
        except (ValueError, LeftOutError) as error:
            raise type(error)(f"{within}{error}") from error
        for warning in (each for each in warnings if (path, each) not in self._warned):
            self._warned.add((path, warning))
            self.note(f"{subject} {within}{warning}", path)

    def note_missing_tool(self, assertion: Assertion, subject: str, path: str = "") -> None:
        if not assertion.negated and (assertion.times or (1,))[0] and not purpose_of(assertion.value):
            self.note(f"{subject} needs the tool `{assertion.value}`, which the built-in agent lacks", path)
