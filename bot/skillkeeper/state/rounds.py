"""The record of one round. An untrusted job can write it, so what is posted unescaped has a fixed shape."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from skillkeeper.models.budget import Usage
from skillkeeper.records import Record
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.skill import Skill
from skillkeeper.state.attention import Attention, Sign
from skillkeeper.state.bank import Entry
from skillkeeper.state.measurement import Measurement
from skillkeeper.state.proposal import Lesson, Proposal, SourceId
from skillkeeper.state.steps import SearchStep
from skillkeeper.state.store import Hex, SkillId, Stored

Ending = Literal[
    "accepted",
    "created",
    "all_pass",
    "no_recovery",
    "skipped",
    "unusable_reply",
    "failed_checks",
    "refused_before",
    "failed_review",
    "no_gain",
    "breaks",
    "too_few_cases",
]
REJECTIONS = ("failed_checks", "refused_before", "failed_review", "no_gain", "breaks")

ShortLabel = Annotated[str, Field(pattern=r"^[a-z ]{1,40}$")]


class Review(Record):
    reason: str
    no_regression: float
    generality: float


class Rehearsal(Record):
    """How an edit did on a few of the training cases that it was written from."""

    failed: int
    """How many of them had failed."""
    improved: int
    worsened: int
    gain: float


class Transfer(Record):
    """How an edit did with a further student."""

    model: str
    measurement: Measurement


class Setup(Record):
    """What a round was run on."""

    skill_id: SkillId
    skill: str
    path: str
    commit: Hex
    inputs: str
    """Names everything that decides the result. While it is unchanged, so is the result."""
    models: dict[ShortLabel, str]
    copies: tuple[str, ...] = ()
    shortening: bool = False
    query_file: str | None = None
    refusals: tuple[str, ...] = ()
    requests: tuple[str, ...] = ()
    """The keys of the maintainers' commands that it answers."""
    stages_off: tuple[ShortLabel, ...] = ()
    teacher_references: tuple[str, ...] = ()
    teacher_saw_failure: bool = True
    evolver: str = "pivot"
    drafts: tuple[Hex, ...] = ()
    """The drafts whose cases it used, which were not in the eval files."""
    case_files: dict[str, str] = Field(default_factory=dict)
    """Where the training cases are written, by id, if not in the usual file."""
    trained: tuple[str, ...] | None = None
    """The `question` of each training case. None in a round from before sides were carried forward."""


class Written(Record):
    """What a round's search, or a revision, came to."""

    training_cases: int = 0
    training_failures: int = 0
    steps: tuple[SearchStep, ...] = ()
    lessons: tuple[Lesson, ...] = ()
    experience: dict[SourceId, Entry] = Field(default_factory=dict)
    proposal: Proposal | None = None
    """The kept steps as one change, with their sources numbered across them."""
    attention: Attention = Attention()
    """The last move of the weights. Each step has its own."""

    def after(self, ending: Ending, has_the_last_word: bool) -> Self:
        """The confirmation judges the kept steps, unless it was cut short or has judged them before."""
        f_v = 1 if ending == "accepted" else -1 if ending in REJECTIONS else 0
        steps = tuple(
            step.judged(f_v) if step.kept and f_v and has_the_last_word else step for step in self.steps
        )
        moves = [step.attention for step in steps if step.attention.f_v] or [
            e.attention for e in steps if e.diff
        ]
        # Edits that failed the static checks may hold a secret, and the ledger is pushed.
        proposal = None if ending == "failed_checks" else self.proposal
        return self.model_copy(
            update={"steps": steps, "attention": moves[-1] if moves else self.attention, "proposal": proposal}
        )


class Round(Stored, Written):
    id: Hex
    setup: Setup
    number: int
    skill_digest: str
    candidate_digest: str = ""
    ending: Ending = "skipped"
    reason: str = ""
    replaces: tuple[str, ...] = ()
    """The rounds whose edit this one measures again or revises."""
    is_revision: bool = False
    attributions: tuple[Sign, ...] = ()
    diff: str = ""
    tokens_added: int = 0
    rehearsal: Rehearsal | None = None
    """Only in a round that has no `steps`."""
    review: Review | None = None
    measurement: Measurement | None = None
    transfers: tuple[Transfer, ...] = ()
    held_out: tuple[str, ...] = ()
    """Marks of the cases that the measurement used, to tell when they are worn."""
    usage: Usage = Usage()

    @model_validator(mode="after")
    def _accepted_means_measured(self) -> Self:
        shown = self.measurement
        is_measured = (
            shown
            and shown.finding in ("gain", "no_worse")
            and None not in (shown.before, shown.after, shown.interval)
        )
        if self.ending == "accepted" and not (is_measured and 0 < len(self.edits) == len(self.attributions)):
            raise ValueError("an accepted round needs edits and a measurement")
        return self

    @property
    def folder(self) -> str:
        return f"ledger/{self.setup.skill_id}"

    @property
    def edits(self) -> list[Edit]:
        return [sourced.edit for sourced in self.proposal.edits] if self.proposal else []

    def stands_in(self, skill: Skill) -> bool:
        """Whether text that it added is in the skill."""
        added = (
            (edit.file, edit.text.strip()) for edit in self.edits if edit.text.strip() not in edit.anchor
        )
        return any(text in skill.texts.get(file, "") for file, text in added)

    @property
    def written(self) -> Written:
        return Written(**{name: getattr(self, name) for name in Written.model_fields})

    @property
    def moves(self) -> list[tuple[Attention, bool]]:
        """Each move of the attention weights, and whether its edit is in the proposal."""
        moves = [(step.attention, step.kept) for step in self.steps] or [(self.attention, True)]
        return [(attention, is_kept) for attention, is_kept in moves if attention.f_v]
