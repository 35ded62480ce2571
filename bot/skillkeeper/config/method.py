"""The tables that shape a round."""

from pydantic import Field, PositiveInt

from skillkeeper.config.section import Section


class DraftConfig(Section):
    enabled: bool = True
    """Let `evolve` draft the cases that a skill lacks."""
    cases: int = Field(default=12, ge=4, le=50)
    """The training cases, and the held-out ones, that a skill should have."""


class TeacherConfig(Section):
    references: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """By skill name: committed files, from the repository root, that the student does not get."""
    sees_failed_run: bool = True
    """Show the teacher the failed steps as what to avoid. Very small models copy them."""
    trough_first: bool = False
    """Take a lasting trough in the step scores as the deviation, as SkillPivot does."""
    failures: PositiveInt = 4
    """The most kinds of failure to study in a step. Of failures that look alike, one lesson is drawn."""
    attempts: PositiveInt = 3
    """Continuations to try for each."""
    max_steps: PositiveInt = 10
    """Steps in a continuation."""


class StagesConfig(Section):
    audit: bool = True
    """Have `evolve` [find, prove and fix faults](audit.md) before it runs any case."""
    locator: bool = True
    """Ask a model for the first wrong step. When off, the first failed call is taken."""
    reflector: bool = True
    """Hint to the teacher after a step that failed, or that repeats the student's mistake."""
    contrast: bool = True
    """Analyse each pair of suffixes before proposing."""
    experience: bool = True
    """Select from the bank, and fuse."""
    rehearsal: bool = True
    """Try each edit on training cases, and search on. When off, the first edit goes to the confirmation."""
    review: bool = True
    """Have a model review the candidate."""

    @property
    def off(self) -> tuple[str, ...]:
        return tuple(stage for stage, on in self if not on)


class ExperienceConfig(Section):
    starter: bool = True
    """Also draw on the bank that comes with Skillkeeper."""
    audit: bool = False
    """Show the audit's investigator entries too. When measured, it found no more with them."""
    attention: float | None = Field(default=None, ge=0, le=1)
    """A fixed weight on experience. When unset, each skill learns its own."""
    updates_per_run: int = Field(default=12, ge=0)
    """Updates of this repository that `evolve` may distil before it selects."""
