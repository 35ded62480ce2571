"""A fault of a skill, its proof and its fix. An untrusted job can write these."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from skillkeeper.records import Record, digest
from skillkeeper.skills.edits import Edit, EditError, apply_edits
from skillkeeper.skills.skill import Skill
from skillkeeper.state.bank import Entry
from skillkeeper.state.proposal import SourceId

Proof = Literal["reproduced", "quoted", "suspected"]
Harm = Literal["breaks", "misleads", "minor"]
Finder = Literal["check", "packages", "investigator", "drafter", "rollout"]
_SHORTEST_TELLING_LINE = 8


class Passage(Record):
    file: str
    """From the skill's folder."""
    line: int | None = None
    text: str = ""


class Probe(Record):
    """A shell script that exits with 0 when the skill behaves as it should."""

    script: str
    code: Passage | None = None
    """Code from the skill's Markdown, which the script gets as a file."""
    fixed_code: str = ""
    """The same code with the fix in it."""
    suffix: Annotated[str, Field(pattern=r"^[a-z0-9]{1,10}$")] = "sh"
    """Of that file."""

    @property
    def code_text(self) -> str:
        return self.code.text if self.code else ""


class Trial(Record):
    """What a reader needs in order to see the fault for themselves."""

    command: str
    before: str
    after: str = ""
    """The output with the fix."""


class Fix(Record):
    title: str
    edits: tuple[Edit, ...] = ()
    executables: tuple[str, ...] = ()
    """Files that it makes executable."""
    sources: tuple[SourceId, ...] = ("SELF-1",)
    experience: dict[SourceId, Entry] = Field(default_factory=dict)
    """The bank entries among its sources."""
    by_model: bool = False

    @property
    def id(self) -> str:
        return digest(self.edits, self.executables)[:12]

    @property
    def files(self) -> list[str]:
        return sorted({*(edit.file for edit in self.edits), *self.executables})

    def applied_to(self, skill: Skill) -> Skill:
        if strangers := set(self.executables) - (skill.files.keys() - skill.links):
            raise EditError(f"the skill has no file {min(strangers)}")
        return replace(apply_edits(skill, self.edits), executables=skill.executables | {*self.executables})

    def overlaps(self, other: "Fix") -> bool:
        """Whether the two rewrite the same line, or the same words of a file, whatever they put there."""
        return self.id == other.id or bool(self._changed & other._changed)

    @property
    def _changed(self) -> set[tuple[str, object]]:
        changed: set[tuple[str, object]] = {(file, "mode") for file in self.executables}
        for edit in self.edits:
            old, new = ({line.strip() for line in text.splitlines()} for text in (edit.anchor, edit.text))
            changed |= {
                (edit.file, line) for line in old - new or new - old if len(line) >= _SHORTEST_TELLING_LINE
            }
            if words := set(edit.anchor.split()) - set(edit.text.split()):
                changed.add((edit.file, frozenset(words)))
        return changed


class Finding(Record):
    finder: Finder
    rule: Annotated[str, Field(pattern=r"^[a-z-]{0,40}$")] = ""
    """For what is found without a model."""
    cause: str = ""
    """For one of `check`'s: a digest that is the same for findings that are one thing to put right."""
    passage: Passage
    fault: str
    proof: Proof
    harm: Harm = "misleads"
    priority: int | None = Field(default=None, ge=1, le=10)
    """How soon the reviewer expects that a maintainer would want it fixed. Higher is sooner."""
    other: Passage | None = None
    """The passage that a `quoted` one conflicts with."""
    probe: Probe | None = None
    trial: Trial | None = None
    package: str = ""
    """The package that it was held against, if one."""
    broken_by: str = ""
    """The releases since the passage last worked, as in `pandas 2.2.3 → 3.0.0`."""
    settled_by: str = ""
    """For a `quoted` one: what shows which passage is right."""
    fix: Fix | None = None
    withheld: str = ""
    """Why no fix is proposed. With none given, the lack of a fix is the reason."""

    @model_validator(mode="after")
    def _has_its_proof(self) -> Self:
        if (self.proof == "reproduced" and not self.trial) or (self.proof == "quoted" and not self.other):
            raise ValueError("a finding needs the evidence that its proof names")
        return self

    @property
    def id(self) -> str:
        """It outlasts changes elsewhere in the file."""
        about = self.fault if self.finder in ("check", "packages") else ""
        return digest(self.finder, self.rule, self.passage.file, self.passage.text.split(), about)[:12]

    @property
    def evidence(self) -> str:
        if self.trial:
            return f"$ {self.trial.command}\n{self.trial.before}"
        passages = filter(None, (self.passage, self.other))
        return "\n".join(f"{each.file}:{each.line or 1}: {each.text}" for each in passages)

    @property
    def why_unfixed(self) -> str:
        usual = {
            "reproduced": "Skillkeeper has no certain fix for this fault, so it is left for you.",
            "quoted": "Which passage is right? Nothing in the skill or its history settles it.",
            "suspected": "It could not be proved.",
        }
        if self.finder == "check":
            usual["suspected"] = "It is one of `check`'s warnings, and no fix is certain."
        waiting = "Its fix changes the same lines as another, and will follow when that one is merged."
        return self.withheld or (waiting if self.fix else usual[self.proof])

    @property
    def needs_fix(self) -> bool:
        """It has none, and there is a test that one would have to pass."""
        is_testable = self.finder in ("check", "packages") or self.proof == "reproduced"
        return is_testable and not self.fix and not self.withheld and self.rule != "secret"

    def withholding(self, reason: str) -> Self:
        return self.model_copy(update={"withheld": reason})


def with_fixes(skill: Skill, findings: Iterable[Finding]) -> tuple[Skill, list[Finding]]:
    """The skill with each proposed fix that still applies after those before it, and their findings."""
    kept = []
    for finding in findings:
        if finding.fix and not finding.withheld:
            with suppress(EditError):
                skill = finding.fix.applied_to(skill)
                kept.append(finding)
    return skill, kept
