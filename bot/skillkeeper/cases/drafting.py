"""Bringing a skill up to the cases that a measurement needs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from skillkeeper.cases.drafter import Drafter
from skillkeeper.cases.fixes import PastFix, past_fixes
from skillkeeper.cases.needs import Brief
from skillkeeper.cases.sifting import Sieve
from skillkeeper.cases.skill_drafts import SkillDrafts, lacks_queries
from skillkeeper.cases.triggers import draft_queries
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.project.project import Project
from skillkeeper.records import digest
from skillkeeper.skills.cases import Assertion, Case, Side, on_side
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.loading import load_cases
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.state.audits import Lead, record_leads
from skillkeeper.state.drafts import Draft, DraftedQuery
from skillkeeper.workshop import Workshop

SIDES: tuple[Side, ...] = ("train", "held-out")
_ANY_CASE = Case("", "", (Assertion("judged"), Assertion("command")))


def lacking_from(cases: Sequence[Case], wanted: int) -> dict[Side, int]:
    """Empty when there are enough."""
    lacking = {side: max(0, wanted - len(on_side(cases, side))) for side in SIDES}
    return lacking if any(lacking.values()) else {}


@dataclass(frozen=True)
class Drafting:
    """What is to be drafted for one skill."""

    project: Project
    workshop: Workshop
    skill_id: str
    drafts: SkillDrafts
    harder: bool = False
    is_kept: bool = True
    """Whether the draft goes on the state branch."""

    @cached_property
    def cases(self) -> tuple[Case, ...]:
        return load_cases(self.drafts.merged)

    @cached_property
    def lacking(self) -> Mapping[Side, int]:
        wanted = self.project.config.draft.cases
        return dict.fromkeys(SIDES, wanted // 2) if self.harder else lacking_from(self.cases, wanted)

    @property
    def is_due(self) -> bool:
        """What `evolve` drafts unasked, it drafts once."""
        if not self.project.config.draft.enabled or not self.lacking:
            return False
        return not (self.drafts.has_harder if self.harder else self.drafts.was_tried(self._settings))

    def fill(self, neighbours: Sequence[SkillFolder] | None = None) -> SkillDrafts:
        """Given the repository's skills, it drafts trigger queries too."""
        project, workshop = self.project, self.workshop
        drafts, start = self.drafts, workshop.budget.total
        wants_queries = neighbours is not None and lacks_queries(drafts.merged)
        if not self.lacking and not wants_queries:
            return drafts
        workshop.say(f"drafting {'harder ' * self.harder}cases")
        workshop.runner.probe([_ANY_CASE], "writer", "reviewer")
        workshop.models.embedder.probe()
        drafter = Drafter(
            workshop.models, Sieve(workshop.models, workshop.runner), drafts.merged, workshop.say
        )
        cases = drafter.draft(Brief(drafts.skill, self._unused_fixes(), self.harder), self.lacking)
        if self.is_kept:
            leads = (
                Lead(skill_id=self.skill_id, finder="drafter", quotation=need.basis, doubt=need.doubt)
                for need in drafter.doubted
            )
            record_leads(project.state, self.skill_id, leads)
        if drafter.cut_short_by and not cases:
            raise drafter.cut_short_by
        queries: tuple[DraftedQuery, ...] = ()
        try:
            if wants_queries and not drafter.cut_short_by:
                siblings = dict(filter(None, map(self._described, neighbours or ())))
                queries = draft_queries(workshop.models, drafts.skill, siblings)
        except (BudgetError, OutsideError) as error:
            drafter.fault = error.cause
        draft = Draft(
            skill_id=self.skill_id,
            skill_digest=drafts.skill.digest,
            writer=project.config.models.of("writer").name,
            settings="" if drafter.cut_short_by else self._settings,
            harder=self.harder,
            cases=cases,
            queries=queries,
            dropped=drafter.sieve.dropped,
            fault=drafter.fault,
            usage=workshop.budget.since(start),
        )
        if self.is_kept:
            project.state.add(f"Record a draft for {self.skill_id}", draft)
        workshop.say(draft.summary)
        if drafter.cut_short_by:
            raise drafter.cut_short_by
        return replace(drafts, all=[*drafts.all, draft])

    def _unused_fixes(self) -> list[PastFix]:
        """Cases from one fix share a side, which an earlier draft has chosen."""
        folder = self.drafts.merged
        written = folder.read(EVAL_FILE) if EVAL_FILE in folder.files else b""
        fixes = (
            () if self.harder else past_fixes(self.project.repository, self.project.history, self.skill_id)
        )
        return [fix for fix in fixes if fix.origin.encode() not in written]

    @property
    def _settings(self) -> str:
        models = self.project.config.models
        specs = [spec for spec in (models.student, models.of("writer")) if spec]
        chosen = [
            spec.model_dump(exclude_defaults=True, exclude={"timeout_s", "api_key_env"}) for spec in specs
        ]
        return digest(chosen, self.project.config.draft.cases)

    def _described(self, other: SkillFolder) -> tuple[str, str] | None:
        with suppress(SkillError):
            return (other.name, other.document.description) if other.name != self.drafts.skill.name else None
        return None
