"""Where each skill stands: for `status`, the dashboard and the report."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, get_args

from skillkeeper.audit.leads import as_finding
from skillkeeper.errors import SkillError
from skillkeeper.models.budget import Usage, total_of
from skillkeeper.progress import counted
from skillkeeper.publish.branch_names import branch_of
from skillkeeper.publish.cautions import cautions
from skillkeeper.publish.searches import summary_of
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.skill import no_skill
from skillkeeper.state.audits import Audit, leads_of
from skillkeeper.state.drafts import Draft
from skillkeeper.state.findings import Finding
from skillkeeper.state.fixes import DECLINED, Fixed, has_fix
from skillkeeper.state.ledger import Ledger, chain_of, not_in
from skillkeeper.state.rounds import Round
from skillkeeper.state.store import State
from skillkeeper.state.visits import Visit, last_visits

Need = Literal["review", "answer", "fix", "unblock", "look", "recheck", ""]
NEEDS: tuple[Need, ...] = get_args(Need)
"""What a skill can need of a person, most pressing first."""
_HELD_UP = (
    *("error", "outage", "budget", "over_budget", "pr_limit", "held"),
    *("too_few_cases", "worn_cases", "no_recovery", "created"),
)


@dataclass(frozen=True)
class Standing:
    name: str
    path: str
    id: str
    score: float | None
    """At its last round, before any edit: held-out if that was measured, else on the training cases run."""
    ending: str
    reason: str
    remedy: str
    attention: float
    usd: float
    tokens: int
    fixed: Fixed
    """What the latest audit found that is still so, and the doubts that await the next."""
    is_stale: bool
    """The skill has changed since `evolve` last audited it or ran its cases."""
    at: datetime | None = None
    """When `evolve` got this result. A later run that learns nothing new leaves no record."""
    scored_on: str = ""
    search: str = ""
    """What its last round's search did."""
    cautions: tuple[str, ...] = ()
    """Of the edits that await a maintainer: the cases that they break, and what was not checked."""
    branches: tuple[str, ...] = ()
    """Those with a proposal that awaits a maintainer."""

    @property
    def is_held_up(self) -> bool:
        """Running it again would not get further."""
        return self.ending in _HELD_UP

    @property
    def dated(self) -> str:
        """Where the result is from, and whether it still holds. The day is UTC's, as in `log`."""
        if not self.at:
            return ""
        since = ", and the skill has changed since" * self.is_stale
        return f"The last result of `evolve` is from {self.at:%Y-%m-%d}{since}."

    @property
    def needs(self) -> Need:
        if self.ending == "ignored":
            return ""
        unfixed = {_need_of(each) for each in self.fixed.unfixed}
        held: dict[Need, bool] = {
            "review": bool(self.branches),
            "unblock": self.is_held_up,
            "recheck": self.is_stale,
        }
        return next(need for need in NEEDS if need in unfixed or held.get(need) or not need)

    @property
    def findings(self) -> list[Finding]:
        """Those with a proposed fix, and then the others by what they need."""
        return [*self.fixed.findings, *sorted(self.fixed.unfixed, key=lambda it: NEEDS.index(_need_of(it)))]


def _need_of(unfixed: Finding) -> Need:
    if unfixed.withheld == DECLINED:
        return ""
    return "look" if unfixed.proof == "suspected" else "answer" if unfixed.proof == "quoted" else "fix"


def standings(state: State, skills: Mapping[str, SkillFolder]) -> list[Standing]:
    return [row for row, _ in standings_with_ledgers(state, skills)]


def standings_with_ledgers(state: State, skills: Mapping[str, SkillFolder]) -> list[tuple[Standing, Ledger]]:
    """By what they need of a person, and then those with the most findings first."""
    visits, ledgers = last_visits(state), {skill_id: Ledger.of(skill_id, state) for skill_id in skills}
    rows = [
        _standing(state, each, folder, ledgers[each], visits.get(each)) for each, folder in skills.items()
    ]
    rows.sort(key=lambda row: (NEEDS.index(row.needs), -len(row.findings), row.score is None, row.path))
    return [(row, ledgers[row.id]) for row in rows]


def _standing(
    state: State, skill_id: str, folder: SkillFolder, ledger: Ledger, visit: Visit | None
) -> Standing:
    spent, fixed, is_stale = _spent_on(state, skill_id, ledger), Fixed(no_skill(folder.name)), False
    followed = {name for audit in ledger.audits for name in audit.leads}
    leads = [each for each in leads_of(state, skill_id) if each.id not in followed]
    records: list[Audit | Round] = [*ledger.audits, *ledger.rounds]
    last = max(records, key=lambda each: each.at, default=None)
    if last or leads:
        is_stale = bool(last) and not (visit and visit.ending == "error")  # if it can no longer be read
        with suppress(SkillError):
            fixed = ledger.fixes.last_known(skill := folder.load())
            # A round starts from the skill with its fixes, and so has a digest of its own.
            known = [each.skill_digest for each in (*ledger.audits[-1:], last) if each]
            is_stale = bool(last) and skill.digest not in known
            listed = {each.id for each in fixed.unfixed}
            doubts = filter(None, (as_finding(each, skill) for each in leads))
            fixed = replace(
                fixed, unfixed=(*fixed.unfixed, *(each for each in doubts if each.id not in listed))
            )
    outcome = _outcome(folder, ledger, visit, fixed)
    if outcome[0] == "audited" and ledger.audits:  # what the run said may since have been declined or fixed
        found = counted(len(each), "fault") if (each := ledger.audits[-1].findings) else "no fault"
        outcome = "audited", f"The audit found {found}." if is_stale else fixed.summary, ""
    score, scored_on = _score(ledger)
    waiting = (
        [*ledger.pending(False), *ledger.pending(True)] if outcome[0] not in ("merged", "ignored") else []
    )
    return Standing(
        folder.name,
        folder.path,
        skill_id,
        score,
        *outcome,
        ledger.weight,
        spent.usd,
        spent.tokens,
        fixed,
        is_stale,
        max((each.at for each in (last, visit) if each), default=None),
        scored_on,
        summary_of(ledger.rounds[-1]) if ledger.rounds else "",
        tuple(map(str, cautions(waiting))),
        _branches(skill_id, outcome[0], fixed, waiting),
    )


def _spent_on(state: State, skill_id: str, ledger: Ledger) -> Usage:
    """An attempt that was stopped has no round, so its cost is on its visit."""
    drafts = state.read(f"drafts/{skill_id}", Draft)
    records: list[Audit | Draft | Round] = [*drafts, *ledger.rounds, *ledger.audits]
    stopped = filter(None, (each.unfinished for each in state.read(f"visits/{skill_id}", Visit)))
    return total_of([*(each.usage for each in records), *stopped])


def _branches(skill_id: str, ending: str, fixed: Fixed, waiting: Sequence[Round]) -> tuple[str, ...]:
    """Fixes are proposed however the rest of a skill's turn ended."""
    has_fixes = bool(fixed.findings) and ending != "ignored"
    shortening = {each.setup.shortening for each in waiting} if ending == "proposed" else set()
    if has_fixes or (ending == "proposed" and not shortening):
        shortening.add(False)
    return tuple(branch_of(skill_id, each) for each in sorted(shortening))


def _outcome(folder: SkillFolder, ledger: Ledger, visit: Visit | None, fixed: Fixed) -> tuple[str, str, str]:
    """The ending, its reason and its remedy."""
    if ledger.is_ignored:
        return "ignored", "A maintainer asked for that.", "Comment `/skillkeeper retest` on its pull request."
    if visit:
        told = visit.ending, visit.reason, visit.remedy
    elif ledger.rounds:  # a run that is stopped records its rounds and audits, but no visit
        told = ledger.rounds[-1].ending, ledger.rounds[-1].reason, ""
    else:
        told = "proposed" if ledger.fixes.ever_proposed else "audited" if ledger.audits else "not_run", "", ""
    if told[0] != "proposed" or any(name not in ledger.fixes.fates for name in fixed.ids):
        return told
    return _fate_of_proposal(folder, ledger) or told


def _fate_of_proposal(folder: SkillFolder, ledger: Ledger) -> tuple[str, str, str] | None:
    """For a skill none of whose fixes awaits a maintainer."""
    fixes, last = ledger.fixes, ledger.accepted[-1] if ledger.accepted else None
    newer = [
        name for name, each in fixes.ever_proposed.items() if not last or fixes.origin_of(each).at > last.at
    ]
    fates = [fixes.fates[name] for name in newer if name in fixes.fates]
    if (
        fate := max(fates, key=lambda event: event.at, default=None)
        if newer or not last
        else ledger.fates.get(last.id)
    ):
        return fate.kind, f"A maintainer {fate.kind} the proposal.", ""
    if last and not newer and ledger.rests_on_declined_cases(last):
        return "closed", "A maintainer declined the cases that it was measured on.", ""
    with suppress(SkillError):
        skill = folder.load()
        if any((fix := fixes.ever_proposed[name].fix) and has_fix(skill, fix) for name in newer):
            return "merged", "The skill has the fix.", ""
        if last and not newer and not not_in(skill, chain_of(ledger.on(last.setup.inputs))):
            return "merged", "The skill has the edit.", ""
    return None


def _score(ledger: Ledger) -> tuple[float | None, str]:
    for each in reversed(ledger.rounds):
        if each.measurement and each.measurement.before is not None:
            return each.measurement.before, f"{each.measurement.cases} held-out cases"
        if each.training_cases:
            return 1 - each.training_failures / each.training_cases, f"{each.training_cases} training cases"
    return None, ""
