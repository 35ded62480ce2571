"""SkillPivot for a very small writer, which loses its way in anything beyond two calls side by side."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from skillkeeper.evolvers.evolver import Evidence, Findings
from skillkeeper.evolvers.kinds import OF_ONE_KIND, Run, kinds_of
from skillkeeper.evolvers.patches import Patch
from skillkeeper.evolvers.pivot.contrast import in_brief
from skillkeeper.evolvers.pivot.evolver import SkillPivot
from skillkeeper.evolvers.pivot.study import Study
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.rollouts.trajectory import Step
from skillkeeper.skills.cases import Case
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.writing import ask_for_edits, files_to_show
from skillkeeper.state.citations import own_edits
from skillkeeper.state.proposal import Proposal
from skillkeeper.templates import prompt


class WorkedEdit(Edit):
    """Small agents copy a worked call more reliably than they apply a rule, so it is asked for by itself."""

    example: Sentences
    why: Phrase
    failures: list[int]

    def joined(self) -> Patch:
        text, call = self.text, self.example.strip("` \n").removeprefix("shell: ")
        if (
            call
            and call not in text
            and self.operation in ("append", "prepend")
            and self.file.endswith(".md")
        ):
            text = f"{text.rstrip()} For example: `{call}`"
        return Patch.model_validate(self.model_dump() | {"text": text})


class ShortDraft(Record):
    difference: Sentences
    problem: Sentences
    action: Literal["improve_skill", "optimize_description", "skip"]
    edits: list[WorkedEdit] = Field(max_length=4)
    change: Sentences
    title: Phrase

    def patches(self) -> list[Patch]:
        if self.action != "skip" and not self.edits:
            raise ValueError("give an edit, or choose `skip`")
        return [] if self.action == "skip" else [edit.joined() for edit in self.edits]


class SmallPivot(SkillPivot):
    def _trusts_a_cure(self, evidence: Evidence, case: Case) -> bool:
        """It can tell a cure only from a call that passed."""
        return False

    def _to_study(
        self, evidence: Evidence, failures: Sequence[Run], known: Mapping[str, Study]
    ) -> list[Sequence[Run]]:
        """Examples of one kind: it needs two to see the rule, and it muddles two rules.

        Each has a spare, since a small teacher often fails.
        """
        kinds = kinds_of([run for run in failures if run[0].id not in known], evidence)
        alike = kinds[0][: 2 * OF_ONE_KIND] if kinds else []
        return [alike[first::OF_ONE_KIND] for first in range(min(OF_ONE_KIND, len(alike)))]

    def _write(self, evidence: Evidence, failures: Sequence[Run], studies: Mapping[str, Study]) -> Findings:
        skill, taught = evidence.skill, [study for study in studies.values() if study.lesson]
        taught = taught[-self.config.teacher.failures :]
        lessons = [study.lesson for study in taught if study.lesson]
        read = (step for lesson in lessons for step in lesson.teacher if step.startswith("read_file: "))
        asked = prompt(
            "evolvers/small/propose",
            skill=skill,
            shown=files_to_show(skill, mentions=read),
            evidence=evidence,
            pairs=[(*_two_calls(skill, each), each.lesson.contrast) for each in taught if each.lesson],
        )
        draft = ask_for_edits(
            self.models, skill, asked, ShortDraft, ShortDraft.patches, str(evidence.attempt)
        )
        edits = own_edits(
            draft.patches(), {number: each.case for number, each in enumerate(lessons, start=1)}
        )
        words = draft.model_dump(include={"action", "title", "problem", "change"})
        return Findings(proposal=Proposal(edits=edits, **words))


def _two_calls(skill: Skill, study: Study) -> tuple[str, str, str]:
    """The task, the call that failed and the one that passed."""
    assert study.lesson is not None

    def told(step: Step | None) -> str:
        """The result of a call that worked is the task's answer, which such a writer would copy."""
        if step and step.status == "ok":
            step = step.model_copy(update={"observation": ""})
        return in_brief(skill, step) if step else "(no reply)"

    if study.recovery:
        wrong, right = study.recovery.turning_point
        return study.lesson.task, told(wrong), told(right)
    calls = [
        steps[0].partition("\n-> ")[0] if steps else ""
        for steps in (study.lesson.student, study.lesson.teacher)
    ]
    return study.lesson.task, calls[0], calls[1]
