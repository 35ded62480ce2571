"""How each skill's turn last ended, also when it ended without a round."""

from skillkeeper.models.budget import Usage, without_shortfall
from skillkeeper.state.store import SkillId, State, Stored


class Visit(Stored):
    skill_id: SkillId
    ending: str
    reason: str
    remedy: str
    worked: bool = False
    """The skill had its share of the run, so it goes to the back of the queue."""
    unfinished: Usage | None = None
    """What was spent on a round that was stopped, and so has no record of its own."""

    @property
    def folder(self) -> str:
        return f"visits/{self.skill_id}"

    def repeats(self, earlier: "Visit | None") -> bool:
        if earlier is None or earlier.ending != self.ending or self.worked:
            return False
        return without_shortfall(earlier.reason) == without_shortfall(self.reason)


def last_visits(state: State) -> dict[str, Visit]:
    return {visit.skill_id: visit for visit in state.read("visits", Visit)}
