"""From the ledger to a plan that is safe to push. What can be checked again is."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from skillkeeper.config import Config
from skillkeeper.errors import SkillError
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.paired.breaks import FIXED_FOR_A_BREAK
from skillkeeper.gate.static import Limits, fix_faults, static_faults
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.history.updates import History, read_history
from skillkeeper.project.places import copies_of
from skillkeeper.publish.cautions import measurements_of
from skillkeeper.publish.changes import ChangeSet
from skillkeeper.publish.plan import Plan, plan_for
from skillkeeper.publish.site import Site
from skillkeeper.skills.cases import Case
from skillkeeper.skills.discovery import SkillFolder, discover, included
from skillkeeper.skills.evals.loading import load_cases
from skillkeeper.state.fixes import is_mechanical
from skillkeeper.state.rounds import Round


class Base:
    """The skills on the branch that pull requests are for."""

    def __init__(self, site: Site, config: Config) -> None:
        self._site, self._config = site, config
        self.commit = site.base_tip

    @cached_property
    def history(self) -> History:
        return read_history(self._site.repository, self.commit)

    @cached_property
    def skills(self) -> dict[str, SkillFolder]:
        """By id."""
        found = discover(CommitSnapshot(self._site.repository, self.commit, decrypt=False))
        ours = included([each for each in found if not each.mount], self._config, self._site.mount)
        return {self.history.ids[each.path]: each for each in ours if each.path in self.history.ids}

    def copies_of(self, changes: ChangeSet) -> list[str]:
        return [path for path in copies_of(changes.skill, self.skills.values()) if path != changes.skill.path]

    def vetted_plan(self, changes: ChangeSet) -> Plan:
        for what, faults, remedy in self._checked(changes):
            if faults:
                raise SkillError(
                    f"{what} of {changes.skill.name} was not published. {' '.join(faults)}", remedy
                )
        web = self._site.remote.address.url
        return plan_for(self._site.repository, self.commit, changes, self.copies_of(changes), web)

    def _checked(self, changes: ChangeSet) -> Iterator[tuple[str, list[str], str]]:
        scripts = self._config.may_edit_scripts
        for finding, fixing, _ in changes.fixes:
            faults = fix_faults(
                fixing.base, fixing.fix, mechanical=is_mechanical(finding), may_edit_scripts=scripts
            )
            faults += ["Its fault has no proof."] * (finding.proof == "suspected")
            yield f"Fix {fixing.fix.id}", faults, "Turn it down with `skillkeeper decline`."
        cases, current = load_cases(changes.drafts.merged) if changes.rounds else (), changes.fixed.skill
        for number, each in enumerate(changes.rounds):
            assert each.proposal is not None
            candidate = Candidate(current, each.proposal)
            limits = Limits(cases, (), changes.rounds[:number], may_edit_scripts=scripts)
            faults = [*static_faults(candidate, limits), *_harm_past_the_gate(each, cases)]
            yield f"Round {each.id}", faults, "Ask for another round."
            current = candidate.skill


def _harm_past_the_gate(accepted: Round, cases: Sequence[Case]) -> Iterator[str]:
    """The figures cannot be checked, but whether the gate accepts such figures can."""
    critical = {case.id for case in cases if case.critical}
    for measured in measurements_of(accepted):
        broken = set(measured.broken)
        fixed = min(len(set(measured.fixed) - broken), measured.cases - len(broken))
        if broken & critical:
            yield "It breaks a critical case."
        elif broken and FIXED_FOR_A_BREAK * len(broken) > fixed:
            yield f"It breaks more than one case for every {FIXED_FOR_A_BREAK} that it fixes."
        elif measured.finding in ("loss", "breaks"):
            yield "It harms another student."
