"""SkillPivot with one idea taken out. These join through the entry point, as another package's would."""

from skillkeeper.evolvers.evolver import Evidence, Findings, Workshop
from skillkeeper.evolvers.patches import Account, asking, numbered
from skillkeeper.evolvers.pivot.evolver import SkillPivot
from skillkeeper.evolvers.pivot.teacher import Recovery, Teacher
from skillkeeper.evolvers.skillopt.evolver import Suggested
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.edits import MAX_EDITS, apply_edits
from skillkeeper.state.proposal import Deviation


class FromScratch(SkillPivot):
    """The teacher keeps none of the student's steps."""

    def __init__(self, shop: Workshop) -> None:
        super().__init__(shop.config, shop.models, shop.runner)

    def _recover(self, evidence: Evidence, case: Case, failed: Rollout) -> Recovery | None:
        teacher = Teacher(self.config, self.models, self.runner)
        return teacher.recover(evidence, case, failed, Deviation(step=0, found_by="start"))


class WholeRuns:
    """No teacher and no contrast: one call reads the failed runs whole."""

    def __init__(self, shop: Workshop) -> None:
        self._models = shop.models

    def propose(self, evidence: Evidence) -> Findings:
        skill, runs = evidence.skill, numbered(evidence.failures)
        patches = self._models.ask(
            "writer",
            asking("evolvers/skillopt/prompts/suggest", skill, runs, evidence=evidence, most=MAX_EDITS),
            Suggested,
            check=lambda suggested: apply_edits(skill, suggested.patches[:MAX_EDITS]),
            repeat=str(evidence.round_number),
        ).patches[:MAX_EDITS]
        why = patches[0].why if patches else "The runs show no gap."
        account = Account(problem=why, kind_of_gap=why, change=why, title="Patch the skill")
        return Findings(proposal=account.proposing(patches, runs), gaps=tuple(each.why for each in patches))
