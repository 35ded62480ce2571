"""What has been found out about one failure, and when that needs no teacher."""

from dataclasses import dataclass

from skillkeeper.evolvers.kinds import Run
from skillkeeper.evolvers.pivot.teacher import Recovery
from skillkeeper.state.proposal import Lesson

_STATE_A_RULE = ("judged", "tool_used", "tool_order", "file_exists")


@dataclass(frozen=True)
class Study:
    recovery: Recovery | None = None
    lesson: Lesson | None = None
    """With no `recovery`, it is an earlier step's."""
    cure: str = ""
    """What the failure itself shows should have been done."""
    is_beyond_teacher: bool = False

    @property
    def teaches(self) -> bool:
        return bool(self.lesson or self.cure)


def cure_in_checks(failure: Run) -> str:
    """For a run that only answered: a check that states a rule says more than a second answer would.

    One that holds an expected value says nothing of how to reach it.
    """
    case, rollout = failure
    values = {str(each) for each in case.assertions if each.kind not in _STATE_A_RULE and not each.negated}
    is_plain = rollout.trajectory.ending == "answered" and not rollout.trajectory.tool_steps
    return "Do what the failed checks ask." if is_plain and values.isdisjoint(rollout.grade.unmet) else ""
