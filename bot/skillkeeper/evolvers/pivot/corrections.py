"""In an imported transcript, the user's correction stands in for the teacher."""

from pydantic import ConfigDict, Field, ValidationError

from skillkeeper.errors import SkillError
from skillkeeper.evolvers.pivot.teacher import Recovery
from skillkeeper.records import Record, describe_invalid
from skillkeeper.rollouts.trajectory import Rollout, Step, Trajectory
from skillkeeper.skills.cases import Case
from skillkeeper.state.proposal import Deviation


class Correction(Record):
    """A real run that went wrong, and how its user put it right."""

    model_config = ConfigDict(extra="forbid")

    prefix: tuple[Step, ...] = ()
    wrong: tuple[Step, ...] = Field(min_length=1)
    said: str = Field(min_length=1)
    after: tuple[Step, ...] = ()


def as_the_user_corrected(case: Case, failed: Rollout) -> Recovery | None:
    """Both suffixes are the transcript's, since the student's own run does not share their prefix."""
    if case.correction is None:
        return None
    try:
        told = Correction.model_validate(case.correction)
    except ValidationError as error:
        raise SkillError(
            f"The `correction` of case {case.id} cannot be used: {describe_invalid(error)}.",
            "Correct it (docs/formats.md gives its shape), or delete it.",
        ) from error
    wrong = Trajectory(steps=(*told.prefix, *told.wrong), ending="step_limit")
    return Recovery(
        case,
        Rollout(trajectory=wrong, grade=failed.grade),
        Deviation(step=len(told.prefix), found_by="model" if told.prefix else "start"),
        (Step(tool="user", arguments={"text": told.said}), *told.after),
    )
