"""Cases that a model wrote, kept so that they are paid for once. An untrusted job can write these."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from skillkeeper.models.budget import Usage
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.progress import counted
from skillkeeper.records import Record, digest
from skillkeeper.redaction import secrets_in
from skillkeeper.skills.cases import Side
from skillkeeper.skills.hidden import hidden_characters
from skillkeeper.skills.skill import stays_inside
from skillkeeper.state.rounds import ShortLabel
from skillkeeper.state.store import Hex, SkillId, Stored


def _inside(path: str) -> str:
    # A .gitignore or .gitattributes would act on the repository that the case is committed to.
    if not stays_inside(path) or len(path) > 200 or any(part.startswith(".git") for part in path.split("/")):
        raise ValueError("a file's path must be relative and plain; make git's own files in `setup`")
    return path


class DraftedCase(Record):
    id: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,60}$")]
    prompt: str
    expected_output: str = ""
    assertions: tuple[str | dict[str, str], ...]
    files: dict[Annotated[str, AfterValidator(_inside)], str] = Field(default_factory=dict)
    setup: tuple[str, ...] = ()
    split: Side = "train"
    basis: str = ""
    """The passage of the skill that promises what the case tests."""
    origin: str | None = None
    plan_only: bool = False
    """The work needs a network or an account, so the case tests what the agent would do."""

    @model_validator(mode="after")
    def _can_be_committed(self) -> Self:
        if any(other.startswith(f"{path}/") for path in self.files for other in self.files):
            raise ValueError("one path is both a file and a folder")
        return self


class DraftedQuery(Record):
    query: str
    should_trigger: bool
    split: Side


def is_publishable(value: Any) -> bool:
    if isinstance(value, str):
        return not (secrets_in(value) or hidden_characters(value) or "\0" in value)
    if isinstance(value, Record | dict):
        return all(map(is_publishable, dict(value).values()))
    return all(map(is_publishable, value)) if isinstance(value, tuple) else True


class BaselineScores(Record):
    """How many of the same cases the student passed with the skill and without it."""

    cases: int = Field(ge=1)
    with_skill: int = Field(ge=0)
    without_skill: int = Field(ge=0)

    def __str__(self) -> str:
        how = "as well" if self.without_skill >= self.with_skill else "nearly as well"
        return (
            f"The model does {how} without the skill: of {self.cases} drafted cases, "
            f"it passed {self.without_skill} without it and {self.with_skill} with it."
        )


# Why a case was dropped. Records hold these words.
TOO_EASY = "that passed without the skill"
MALFORMED = "as malformed"
DUPLICATE = "as near duplicates"
UNFAIR = "as unfair"
FIX_NOT_SHOWN = "that did not show their fix"
UNRUNNABLE = "that could not be run"
NOT_INSTALLED = "that need what is not installed"
_SENTENCES = {
    TOO_EASY: "The model passed {} without the skill.",
    MALFORMED: "{} had a format or a check that was not valid.",
    DUPLICATE: "{} nearly copied another case.",
    UNFAIR: "A reviewing model rejected {} as unfair.",
    FIX_NOT_SHOWN: "{} aimed at a past fix to the skill, but did not fail before it and pass after it.",
    UNRUNNABLE: "{} could not be run.",
    NOT_INSTALLED: "{} needed something that the sandbox lacks.",
}


def why_dropped(reason: str) -> str:
    """The same sentence, of one case."""
    return _SENTENCES[reason].format("it" if _SENTENCES[reason][0] != "{" else "It")


class UserNeed(Record):
    basis: Sentences
    need: Sentences
    doubt: Sentences
    past_fix: int
    plan_only: bool
    name: Phrase


class NeedSoFar(Record):
    need: UserNeed
    origin: str | None = None
    """Of the past fix that it comes from."""
    dropped: int = Field(default=0, ge=0)


class CaseSoFar(Record):
    need: str
    failed_with_skill: bool = False
    passed_without_skill: bool = False


class DraftProgress(Record):
    """What decides how drafting goes on. It covers the drafts that this one continued, too."""

    needs: tuple[NeedSoFar, ...] = ()
    cases: dict[str, CaseSoFar] = Field(default_factory=dict)
    """By id: those that were kept, were too easy or are untried."""


class Draft(Stored):
    skill_id: SkillId
    skill_digest: str
    writer: str
    settings: str = ""
    """Names the models and the count that were asked for. Empty if the drafting was cut short."""
    harder: bool = False
    shortening: bool = False
    """Its cases are for measuring a shorter skill, so they need not be hard."""
    cases: tuple[DraftedCase, ...] = ()
    queries: tuple[DraftedQuery, ...] = ()
    dropped: dict[ShortLabel, int] = Field(default_factory=dict)
    """How many were written and not kept, by the reason."""
    mended: int = 0
    """How many of `cases` had their checks corrected."""
    easy: tuple[DraftedCase, ...] = ()
    """Some that passed with the skill and without. Later drafts hear of them, and shortening uses them."""
    untried: tuple[DraftedCase, ...] = ()
    """Paid for, but a fault or a cap came before their trial ended. The next draft starts with them."""
    progress: DraftProgress | None = None
    """Set if the drafting was cut short. The next draft goes on from here."""
    objections: tuple[str, ...] = ()
    not_needed: BaselineScores | None = None
    """Set if drafting stopped because the student does as well without the skill."""
    fault: str = ""
    """Why the writer's work ended early, if it did."""
    usage: Usage = Usage()

    @property
    def id(self) -> str:
        return digest(self.skill_digest, self.at)[:12]

    @property
    def folder(self) -> str:
        return f"drafts/{self.skill_id}"

    @property
    def written(self) -> int:
        return len(self.cases) + len(self.untried) + sum(self.dropped.values())

    @property
    def summary(self) -> str:
        written = self.written
        dropped = sorted(self.dropped.items(), key=lambda pair: -pair[1])
        sentences = (
            str(self.not_needed or ""),
            f"Kept {len(self.cases)} of {counted(written, 'case')}." * bool(written or not self.queries),
            *(
                _SENTENCES.get(why, f"Dropped {{}} {why}.").format(count)
                for why, count in dropped
                if not (self.not_needed and why == TOO_EASY)
            ),
            f"A reviewing model corrected the checks of {self.mended}." * bool(self.mended),
            f"{len(self.untried)} could not be tried yet, and will be next time." * bool(self.untried),
            f"Wrote {len(self.queries)} trigger queries: requests that should or should not load the skill."
            * bool(self.queries),
            self.fault,
        )
        return " ".join(filter(None, sentences))


class Offer(Stored):
    """The owner asked for a pull request that holds these drafts alone."""

    skill_id: SkillId
    drafts: tuple[Hex, ...]

    @property
    def folder(self) -> str:
        return f"offers/{self.skill_id}"
