"""How far an edit got through the gate."""

from dataclasses import dataclass
from typing import Literal, Self

from skillkeeper.publish.cautions import got_no_review
from skillkeeper.state.rounds import Round

StageResult = Literal["passed", "failed", "undecided", "not run"]


@dataclass(frozen=True)
class Stages:
    static: StageResult
    review: StageResult
    measurement: StageResult

    @classmethod
    def of(cls, record: Round) -> Self | None:
        """None if the round ended before the gate."""
        if record.steps and record.ending == "no_gain" and not record.measurement:
            return None  # the search kept nothing
        reviewed: StageResult = (
            "passed" if record.review else "undecided" if got_no_review(record) else "not run"
        )
        match record.ending:
            case "failed_checks" | "refused_before":
                return cls("failed", "not run", "not run")
            case "failed_review":
                return cls("passed", "failed", "not run")
            case "too_few_cases":
                return cls("passed", reviewed, "undecided")
            case "no_gain" | "breaks":
                return cls("passed", reviewed, "failed")
            case "accepted":
                return cls("passed", reviewed, "passed")
        return None
