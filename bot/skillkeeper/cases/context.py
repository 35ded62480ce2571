"""What the drafter's prompts show."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillkeeper.cases.fixes import PastFix
from skillkeeper.environments.environment import BARE, Environment
from skillkeeper.skills.layout import SKILL_FILE, component_of
from skillkeeper.skills.skill import Skill

MAX_CHARACTERS_SHOWN = 48_000


@dataclass(frozen=True)
class DraftingContext:
    skill: Skill
    environment: Environment = BARE
    fixes: Sequence[PastFix] = ()
    harder: bool = False
    covered: Sequence[str] = ()
    """The prompts of training cases. A held-out one would come back as a training case."""
    too_easy: Sequence[str] = ()
    """The prompts of cases that the student passed without the skill."""
    objections: Sequence[str] = ()
    """What was wrong with earlier cases."""

    @property
    def shown(self) -> list[str]:
        """SKILL.md, then scripts, which hold the faults that an agent cannot see, as far as there is room."""
        texts, shown = self.skill.texts, [SKILL_FILE]
        room = MAX_CHARACTERS_SHOWN - len(texts[SKILL_FILE])
        others = [file for file in texts if file != SKILL_FILE and not file.upper().startswith("LICEN")]
        for file in sorted(others, key=lambda file: (component_of(file) != "scripts", len(texts[file]))):
            if (room := room - len(texts[file])) >= 0:
                shown.append(file)
        return shown

    @property
    def installed(self) -> list[str]:
        declared = (each.name for each in self.environment.packages if each.is_declared)
        return sorted({*declared, *self.environment.programs})
