"""A skill's drafted cases, which stay on the state branch until a maintainer puts them in its eval files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from skillkeeper.cases.needs import is_quoted_from
from skillkeeper.cases.writing import Additions, additions, with_additions
from skillkeeper.errors import SkillError
from skillkeeper.skills.cases import Case, plain_prompt
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.evals.loading import load_cases, load_queries, query_file
from skillkeeper.skills.skill import Skill
from skillkeeper.state.drafts import Draft, DraftedCase, DraftedQuery, DraftProgress
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.rounds import Round
from skillkeeper.state.store import State

MIN_QUERIES = 4
"""On each side."""


@dataclass(frozen=True)
class SkillDrafts:
    folder: SkillFolder
    skill: Skill
    all: Sequence[Draft]
    """All that were ever made for it."""
    decided: frozenset[str] = frozenset()
    """The ids of those that a maintainer has merged or declined."""
    shortening: bool = False
    """Whether the cases that were drafted to measure a shorter skill count."""
    accepted: Sequence[Round] = ()

    @classmethod
    def of(
        cls, skill_id: str, folder: SkillFolder, skill: Skill, state: State, shortening: bool = False
    ) -> Self:
        drafts = state.read(f"drafts/{skill_id}", Draft)
        ledger = Ledger.of(skill_id, state) if drafts else Ledger(())
        return cls(folder, skill, drafts, ledger.decided_drafts, shortening, ledger.accepted)

    def only(self, ids: Sequence[str]) -> "SkillDrafts":
        return replace(self, all=[each for each in self.all if each.id in ids], shortening=True)

    @cached_property
    def pending(self) -> list[Draft]:
        """Once any of a draft is in the eval files, the rest were left out on purpose."""
        usable = (each for each in self.all if self.shortening or not each.shortening)
        if not (undecided := [each for each in usable if each.id not in self.decided]):
            return []
        own, has_queries = _names(load_cases(self.folder)), not lacks_queries(self.folder)
        pending: list[Draft] = []
        for draft in undecided:
            # A case lapses with the passage that it rests on, or it would defend what was changed on purpose.
            versions = list(self._versions_for(draft))
            cases = tuple(c for c in draft.cases if any(is_quoted_from(c.basis, each) for each in versions))
            left = draft.model_copy(update={"cases": cases, "queries": () if has_queries else draft.queries})
            if (
                (cases or left.queries)
                and not _names(draft.cases) & own
                and self._would_load([*pending, left])
            ):
                pending.append(left)
                has_queries |= bool(left.queries)
        return pending

    def _versions_for(self, draft: Draft) -> Iterator[Skill]:
        """The skill, and the skill before each edit that was proved on these cases: they guard that edit."""
        yield (skill := self.skill)
        for each in reversed(self.accepted):
            if draft.id in each.setup.drafts and each.stands_in(skill):
                yield (skill := _without(each.edits, skill))

    def _would_load(self, drafts: Sequence[Draft]) -> bool:
        """One that clashes with the eval files, as they now are, must not take them down."""
        cases, queries = (
            [one for each in drafts for one in getattr(each, kind)] for kind in ("cases", "queries")
        )
        try:
            merged = with_additions(self.folder, additions(self.folder, cases, queries))
            load_cases(merged), load_queries(merged)
        except SkillError:
            return False
        return True

    @property
    def cases(self) -> list[DraftedCase]:
        return [case for draft in self.pending for case in draft.cases]

    @property
    def queries(self) -> list[DraftedQuery]:
        return [query for draft in self.pending for query in draft.queries]

    @cached_property
    def additions(self) -> Additions:
        return additions(self.folder, self.cases, self.queries) if self.pending else {}

    @cached_property
    def merged(self) -> SkillFolder:
        """The folder as it would be with the pending drafts in it."""
        return with_additions(self.folder, self.additions)

    @property
    def not_needed(self) -> str:
        """Both scores, if the latest draft for this text found that the student does as well without it."""
        own = [each for each in self.all if each.skill_digest == self.skill.digest and not each.shortening]
        latest = [each for each in own if each.cases or each.dropped][-1:]
        return "".join(str(each.not_needed or "") for each in latest) * (not self.shortening)

    @property
    def easy(self) -> list[DraftedCase]:
        return self._unused(case for each in self.all if each.id not in self.decided for case in each.easy)

    @property
    def untried(self) -> list[DraftedCase]:
        """Each draft takes over those of the one before."""
        last = [each for each in self.all if each.shortening == self.shortening][-1:]
        return self._unused(case for each in last if each.id not in self.decided for case in each.untried)

    def progress(self, harder: bool) -> DraftProgress | None:
        """Of the last draft of this kind, if it was cut short."""
        kind = [each for each in self.all if (each.shortening, each.harder) == (self.shortening, harder)]
        return kind[-1].progress if kind and kind[-1].id not in self.decided else None

    def _unused(self, cases: Iterable[DraftedCase]) -> list[DraftedCase]:
        used = {case.id for each in self.all if each.id in self.decided for case in each.cases}
        return [each for each in cases if each.id not in used and is_quoted_from(each.basis, self.skill)]

    def was_tried(self, settings: str) -> bool:
        """The same models would do no better on the same skill."""
        return any((each.skill_digest, each.settings) == (self.skill.digest, settings) for each in self.all)

    @property
    def has_harder(self) -> bool:
        return any(
            each.skill_digest == self.skill.digest
            or any(is_quoted_from(case.basis, self.skill) for case in each.cases)
            for each in self.all
            if each.harder and each.settings
        )


def lacks_queries(folder: SkillFolder) -> bool:
    """A few that came from another format's graders cannot measure a description."""
    return not query_file(folder) and len(load_queries(folder)) < 2 * MIN_QUERIES


def _without(edits: Sequence[Edit], skill: Skill) -> Skill:
    """True to the words, and not to the spacing. What an edit deleted stays deleted."""
    texts = dict(skill.texts)
    for edit in reversed(edits):
        if edit.file in texts and (new := edit.text.strip()):
            texts[edit.file] = texts[edit.file].replace(new, edit.anchor * (edit.operation == "replace"), 1)
    return replace(skill, files={**skill.files, **{file: text.encode() for file, text in texts.items()}})


def _names(cases: Sequence[Case | DraftedCase]) -> set[str]:
    return {name for case in cases for name in (case.id, plain_prompt(case.prompt))}
