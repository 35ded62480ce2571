"""Bringing a skill up to the cases that a measurement needs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from skillkeeper.cases.batches import FEWEST_HELD_OUT, FEWEST_ROLLOUTS, rollouts_for_drafting
from skillkeeper.cases.context import DraftingContext
from skillkeeper.cases.draft_cases import cases_of
from skillkeeper.cases.drafter import Drafter
from skillkeeper.cases.fixes import PastFix, past_fixes
from skillkeeper.cases.sides import with_sides
from skillkeeper.cases.skill_drafts import SkillDrafts, lacks_queries
from skillkeeper.cases.triggers import draft_queries
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.progress import stage
from skillkeeper.project.project import Project
from skillkeeper.records import digest
from skillkeeper.rollouts.local_reports import save_locally
from skillkeeper.skills.cases import Assertion, Case, Side, on_side
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.loading import load_cases
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.state.audits import Lead, record_leads
from skillkeeper.state.drafts import Draft, DraftedQuery
from skillkeeper.workshop import Workshop

MOST_REMEMBERED = 30
CASES_FOR_PARITY = 45
"""An agent that repeats itself needs this many to show that a shorter skill is no worse."""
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
    leaves_a_round: bool = True
    """Whether a search and its confirmation follow, under the same cap on rollouts."""

    @cached_property
    def cases(self) -> tuple[Case, ...]:
        return load_cases(self.drafts.merged)

    @cached_property
    def lacking(self) -> Mapping[Side, int]:
        """A draft that was cut short is unfinished whatever its count, since it may have needed more."""
        begun = self._begun
        return {side: max(n - len(on_side(begun, side)), min(n, 1)) for side, n in self._goal.items()}

    @cached_property
    def _begun(self) -> list[Case]:
        """The cases that were kept before the drafting was cut short."""
        progress = self.drafts.progress(self.harder)
        ids = {each.id for each in self.drafts.cases if progress and each.id in progress.cases}
        return [each for each in self.cases if each.id in ids]

    @cached_property
    def _goal(self) -> Mapping[Side, int]:
        """What was lacking when the drafting began."""
        wanted, cases = self.project.config.draft.cases, [c for c in self.cases if c not in self._begun]
        if self.drafts.shortening:
            wanted = max(wanted, CASES_FOR_PARITY * self.workshop.runner.is_deterministic([_ANY_CASE]))
            held_out = wanted - len(on_side(cases, "held-out"))
            return {"train": 0, "held-out": held_out} if held_out > 0 and not self.harder else {}
        if self.harder:
            return dict.fromkeys(SIDES, wanted // 2)
        is_settled = self.drafts.not_needed and self.drafts.was_tried(self._settings)
        return {} if is_settled else lacking_from(cases, wanted)

    @property
    def is_due(self) -> bool:
        """What `evolve` drafts unasked, it drafts once."""
        if not self.project.config.draft.enabled or not self.lacking:
            return False
        if self._rollouts < FEWEST_ROLLOUTS and len(on_side(self.cases, "held-out")) >= FEWEST_HELD_OUT:
            return False
        return not (self.drafts.has_harder if self.harder else self.drafts.was_tried(self._settings))

    def fill(self, neighbours: Sequence[SkillFolder] | None = None) -> SkillDrafts:
        """Given the repository's skills, it drafts trigger queries too."""
        workshop, drafts, start = self.workshop, self.drafts, self.workshop.budget.total
        wants_queries = neighbours is not None and lacks_queries(drafts.merged)
        if not self.lacking and not wants_queries:
            return drafts
        drafter = self._drafter()
        drafter.run()
        screening = drafter.screening
        if self.is_kept:
            leads = (
                Lead(skill_id=self.skill_id, finder="drafter", quotation=need.basis, doubt=need.doubt)
                for need in drafter.writer.doubted
            )
            record_leads(self.project.state, self.skill_id, leads)
        has_news = workshop.budget.since(start).calls or any(not each.earlier for each in screening.settled)
        if drafter.cut_short_by and not drafter.writer.written and not has_news:
            raise drafter.cut_short_by
        queries: tuple[DraftedQuery, ...] = ()
        try:
            if wants_queries and not drafter.cut_short_by:
                siblings = dict(filter(None, map(self._described, neighbours or ())))
                stage("writing requests that should and should not load the skill")
                queries = draft_queries(workshop.models, drafts.skill, siblings)
        except (BudgetError, OutsideError) as error:
            drafter.writer.fault = error.cause
        draft = Draft(
            skill_id=self.skill_id,
            skill_digest=drafts.skill.digest,
            writer=self.project.config.models.of("writer").name,
            settings="" if drafter.cut_short_by else self._settings,
            harder=self.harder,
            shortening=drafts.shortening,
            cases=tuple(with_sides(screening.kept, self._goal, drafter.writer.most_failed[0])),
            queries=queries,
            dropped=screening.dropped,
            mended=sum(each.was_mended for each in screening.kept),
            easy=tuple(each.drafted for each in screening.easy[-MOST_REMEMBERED:] if not each.earlier),
            untried=tuple(each.drafted for each in screening.waiting),
            progress=drafter.progress,
            objections=tuple(screening.objections[-MOST_REMEMBERED:]),
            not_needed=drafter.not_needed,
            fault=drafter.writer.fault or drafter.stopped_by,
            usage=workshop.budget.since(start),
        )
        reports = cases_of(draft, screening)
        if self.is_kept:
            self.project.state.add(f"Record a draft for {self.skill_id}", draft, reports)
        elif reports.cases:
            save_locally("draft", self.project.repository.root, drafts.folder.path, reports.cases)
        if draft.written or not drafter.cut_short_by:
            workshop.say(draft.summary)
        if drafter.cut_short_by:
            raise drafter.cut_short_by
        return replace(drafts, all=[*drafts.all, draft])

    def _drafter(self) -> Drafter:
        """Raises if anything that it needs is missing, before a call is paid for."""
        workshop, drafts = self.workshop, self.drafts
        if self.lacking and self._rollouts < FEWEST_ROLLOUTS:
            raise workshop.budget.cap_on_rollouts.refusal("Drafting" + " and a round" * self.leaves_a_round)
        stage(f"planning {'harder ' * self.harder}cases")
        workshop.runner.probe([_ANY_CASE], "writer", "reviewer")
        workshop.models.embedder.probe()
        context = DraftingContext(
            drafts.skill,
            workshop.environments.of(drafts.folder),
            self._unused_fixes(),
            self.harder,
            covered=[case.prompt for case in on_side(self.cases, "train")],
            too_easy=[case.prompt for case in drafts.easy],
            objections=[said for each in drafts.all for said in each.objections],
        )
        return Drafter(workshop, drafts, context, self._goal, self._rollouts)

    @property
    def _rollouts(self) -> float:
        left = self.workshop.budget.rollouts_left
        return rollouts_for_drafting(left) if self.leaves_a_round else left

    def _unused_fixes(self) -> list[PastFix]:
        """Cases from one fix share a side, which an earlier draft has chosen."""
        if self.harder or self.drafts.shortening:
            return []
        folder = self.drafts.merged
        written = folder.read(EVAL_FILE) if EVAL_FILE in folder.files else b""
        fixes = past_fixes(self.project.repository, self.project.history, self.skill_id)
        return [fix for fix in fixes if fix.origin.encode() not in written]

    @property
    def _settings(self) -> str:
        models = self.project.config.models
        specs = [spec for spec in (models.student, models.of("writer")) if spec]
        chosen = [
            spec.model_dump(exclude_defaults=True, exclude={"timeout_s", "api_key_env"}) for spec in specs
        ]
        further = filter(None, (self.project.config.budget.rollouts, self.drafts.shortening))
        return digest(chosen, self.project.config.draft.cases, *further)

    def _described(self, other: SkillFolder) -> tuple[str, str] | None:
        with suppress(SkillError):
            return (other.name, other.document.description) if other.name != self.drafts.skill.name else None
        return None
