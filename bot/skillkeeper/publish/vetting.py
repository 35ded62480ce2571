"""From the ledger to a plan that is safe to push. What can be checked again is."""

from collections.abc import Sequence
from functools import cached_property

from skillkeeper.cases.stock import Stock
from skillkeeper.config import Config
from skillkeeper.errors import SkillError
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.static import Limits, static_faults
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.history.updates import History, read_history
from skillkeeper.publish.plan import Plan, plan_for
from skillkeeper.publish.site import Site
from skillkeeper.skills.discovery import SkillFolder, discover, included
from skillkeeper.skills.evals.loading import load_cases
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
        found = discover(CommitSnapshot(self._site.repository, self.commit))
        ours = included(found, self._config, self._site.mount)
        return {self.history.ids[each.path]: each for each in ours if each.path in self.history.ids}

    def vetted_plan(self, stock: Stock, accepted: Sequence[Round]) -> Plan:
        folder, skill = stock.folder, stock.skill
        cases, current = load_cases(stock.only(accepted[0].setup.drafts).stocked), skill
        for number, each in enumerate(accepted):
            assert each.proposal is not None
            candidate = Candidate(current, each.proposal)
            limits = Limits(cases, (), accepted[:number], may_edit_scripts=self._config.may_edit_scripts)
            if faults := static_faults(candidate, limits):
                said = " ".join(faults)
                raise SkillError(
                    f"Round {each.id} of {skill.name} was not published. {said}", "Ask for another round."
                )
            current = candidate.skill
        namesakes = (each for each in self.skills.values() if each.name == skill.name and each is not folder)
        copies = [each.path for each in namesakes if skill.is_copied_by(each.load())]
        return plan_for(
            self._site.repository, self.commit, stock, copies, accepted, self._site.remote.address.url
        )
