"""The record of one audit, and the leads that are left for the next. An untrusted job can write these."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from skillkeeper.models.budget import Usage
from skillkeeper.records import Record, digest
from skillkeeper.state.attention import Attention
from skillkeeper.state.findings import Finding, Passage
from skillkeeper.state.rounds import ShortLabel
from skillkeeper.state.store import Hex, SkillId, State, Stored


class Answer(Record):
    """What an audit did about a maintainer's command."""

    key: str
    text: str
    is_final: bool
    """The pull request holds no measured edit, so no round need answer the command too."""


class Audit(Stored):
    """All that is known to be wrong with one version of a skill. A later audit replaces it."""

    skill_id: SkillId
    skill_digest: str
    commit: Hex
    findings: tuple[Finding, ...] = ()
    """The most important first."""
    guards: tuple[Finding, ...] = ()
    """Faults whose fixes the skill has taken in. Their probes are still run, to notice a relapse."""
    packages: dict[str, str] = Field(default_factory=dict)
    """The version of each that was installed."""
    unchecked: tuple[str, ...] = ()
    """A sentence for each package or program that could not be had."""
    ignored: tuple[Passage, ...] = ()
    """The file and line of each finding that the config or a comment ignores."""
    read: tuple[Hex, ...] = ()
    """Names the content of each part of a file that a model has read, in this audit or an earlier one."""
    unread: tuple[str, ...] = ()
    """The files that no model has read to their end."""
    leads: tuple[Hex, ...] = ()
    """The leads that have been followed."""
    given_up: str = ""
    """Names the version and the models, if their replies could not be used."""
    unusable_runs: int = 0
    """In how many runs in a row that has happened to them."""
    withdrawn: tuple[Hex, ...] = ()
    """The fixes that a maintainer asked to have left out."""
    answers: tuple[Answer, ...] = ()
    models: dict[ShortLabel, str] = Field(default_factory=dict)
    entries_selected: int = 0
    fused: tuple[Hex, ...] = ()
    """The fixes that were written in this audit with bank entries at hand, and so moved the weights."""
    attention: Attention = Attention()
    usage: Usage = Usage()

    @property
    def folder(self) -> str:
        return f"audits/{self.skill_id}"


class Lead(Stored):
    """A doubt that came up while cases were drafted or run."""

    skill_id: SkillId
    finder: Literal["drafter", "rollout"]
    quotation: str
    doubt: str

    @property
    def id(self) -> str:
        return digest(self.finder, self.quotation.split())[:12]

    @property
    def folder(self) -> str:
        return f"leads/{self.skill_id}"


def leads_of(state: State, skill_id: str) -> list[Lead]:
    return list({each.id: each for each in state.read(f"leads/{skill_id}", Lead)}.values())


def record_leads(state: State, skill_id: str, leads: Iterable[Lead]) -> None:
    """One for each passage, however often it is doubted."""
    known = {each.id for each in leads_of(state, skill_id)}
    new = {each.id: each for each in leads if each.id not in known}
    state.add(f"Record leads for {skill_id}", *new.values())
