"""Cases that a model wrote, kept so that they are paid for once. An untrusted job can write these."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from skillkeeper.models.budget import Usage
from skillkeeper.records import Record, digest
from skillkeeper.redaction import secrets_in
from skillkeeper.skills.cases import Side
from skillkeeper.skills.hidden import hidden_characters
from skillkeeper.skills.skill import stays_inside
from skillkeeper.state.rounds import Word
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


class Draft(Stored):
    skill_id: SkillId
    skill_digest: str
    writer: str
    settings: str = ""
    """Names the models and the count that were asked for. Empty if the drafting was cut short."""
    harder: bool = False
    cases: tuple[DraftedCase, ...] = ()
    queries: tuple[DraftedQuery, ...] = ()
    dropped: dict[Word, int] = Field(default_factory=dict)
    """How many were written and not kept, by the reason."""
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
    def summary(self) -> str:
        kept = f"{len(self.cases)} cases" + f" and {len(self.queries)} trigger queries" * bool(self.queries)
        dropped = ", ".join(f"{count} {why}" for why, count in self.dropped.items())
        return f"Drafted {kept}{f'; dropped {dropped}' if dropped else ''}. {self.fault}".strip()


class Offer(Stored):
    """The owner asked for a pull request that holds these drafts alone."""

    skill_id: SkillId
    drafts: tuple[Hex, ...]

    @property
    def folder(self) -> str:
        return f"offers/{self.skill_id}"
