"""The tables that shape a round."""

from pydantic import Field, PositiveInt

from skillkeeper.config.section import Section


class DraftConfig(Section):
    enabled: bool = True
    """Let `evolve` draft the cases that a skill lacks."""
    cases: int = Field(default=12, ge=4, le=50)
    """How many training cases a skill should have, and as many held-out ones, which test an edit."""


class TeacherConfig(Section):
    references: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """By skill name: committed files, from the repository root, that only the teacher gets to read."""
    sees_failed_run: bool = True
    """Show the teacher the failed steps as what to avoid. Very small models copy them."""
    trough_first: bool = False
    """Place the first wrong step where the steps' scores drop and stay low, as the SkillPivot paper does."""
    failures: PositiveInt = 4
    """The most kinds of failure to study for one edit. Failures that look alike count as one."""
    attempts: PositiveInt = 3
    """How many times the teacher may try to finish each failed case."""
    max_steps: PositiveInt = 10
    """The most steps in each of those tries."""


class StagesConfig(Section):
    audit: bool = True
    """Have `evolve` find, prove and fix faults before it runs any case."""
    locator: bool = True
    """Ask a model for a failed case's first wrong step. When off, its first failed tool call is taken."""
    reflector: bool = True
    """Give the teacher a hint after a step that failed, or that repeats the student's mistake."""
    contrast: bool = True
    """Compare the student's failed steps with the teacher's passing ones before writing an edit."""
    experience: bool = True
    """Blend advice from the experience bank into each edit, where the bank has any that fits."""
    rehearsal: bool = True
    """Try each edit on training cases, and look for better. When off, the first edit is the one measured."""
    review: bool = True
    """Have a second model review an edit before it is measured."""

    @property
    def off(self) -> tuple[str, ...]:
        return tuple(stage for stage, on in self if not on)


class ExperienceConfig(Section):
    starter: bool | None = None
    """Use the advice that comes with Skillkeeper. When unset, `bank` lists it but searches leave it out."""
    audit: bool = False
    """Give the audit advice from the bank too. When measured, it found no more with it."""
    attention: float | None = Field(default=None, ge=0, le=1)
    """From 0 to 1: the weight of the bank's advice against the skill's own failures. When unset, learnt."""
    updates_per_run: int = Field(default=0, ge=0)
    """How many of this repository's past changes `evolve` may turn into advice, as `mine` does."""

    @property
    def has_starter(self) -> bool:
        """For whoever has asked for the bank. A search has not: it gained nothing from these entries."""
        return self.starter is not False
