"""A proposed change, and the evidence that each of its edits rests on."""

from typing import Annotated, Literal

from pydantic import Field

from skillkeeper.records import Record
from skillkeeper.skills.edits import Edit

SourceId = Annotated[str, Field(pattern=r"^(SELF|EXP|REVIEW)-\d{1,3}$")]
Action = Literal["improve_skill", "optimize_description", "shorten", "skip"]


class Deviation(Record):
    step: int
    """The first wrong step, counted from 0: the length of the prefix that is kept."""
    found_by: Literal["trough", "model", "first error", "start"]
    scores: tuple[float, ...] = ()
    """SkillPivot's score for each tool step."""


class Contrast(Record):
    mistake: str
    correction: str
    missing_guidance: str
    direction: str
    kind_of_gap: str
    """The gap with its subject left out, which is how the bank describes gaps."""


class Lesson(Record):
    """One training case that the student failed and the teacher put right. Steps are short excerpts."""

    case: str
    deviation: Deviation
    student: tuple[str, ...]
    teacher: tuple[str, ...]
    contrast: Contrast | None
    task: str = ""
    prefix: tuple[str, ...] = ()
    """The last of the steps that both runs share."""
    student_omitted: int = 0
    teacher_omitted: int = 0
    """How many steps followed those that are kept."""

    @property
    def is_users_correction(self) -> bool:
        """Both suffixes are an imported transcript's, and no grader has passed the second."""
        return bool(self.teacher) and self.teacher[0].startswith("user: ")


class SourcedEdit(Record):
    edit: Edit
    why: str
    sources: tuple[SourceId, ...]
    """Ids such as SELF-1 and EXP-2. REVIEW-1 is a maintainer's request."""
    cases: tuple[str, ...] = ()


class Proposal(Record):
    action: Action
    title: str
    problem: str
    change: str
    edits: tuple[SourcedEdit, ...]

    @property
    def sources(self) -> set[str]:
        return {source for sourced in self.edits for source in sourced.sources}
