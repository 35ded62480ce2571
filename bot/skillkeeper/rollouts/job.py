"""One rollout to be made."""

from dataclasses import dataclass

from skillkeeper.records import digest
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill


@dataclass(frozen=True)
class Job:
    skill: Skill
    case: Case
    repeat: str = ""
    take: str = ""
    """Set when the job must start afresh, and be replayed none of the replies that it has had."""
    pass_or_fail: bool = False
    """Only a pass is of use, so grading may stop at a failure. A failure's score is then an upper bound."""

    @property
    def label(self) -> str:
        return f"{self.repeat} {self.take}" if self.take else self.repeat

    @property
    def sample(self) -> str:
        """Labels the agent's calls. Two rollouts that send the same text must not share a reply."""
        return digest(self.skill.digest, self.case.digest, self.label)
