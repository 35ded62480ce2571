"""What a skill's maintainers have chosen not to hear of, in the config or in comments.

The rules themselves ignore nothing, so whatever vets an edit of the bot's sees every problem.
"""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from skillkeeper.config.check import CheckConfig
from skillkeeper.skills.checks.comments import Disabled, disabled_in, is_disabled
from skillkeeper.skills.checks.problems import SkillReport


@dataclass(frozen=True)
class Ignores:
    config: CheckConfig
    skill_name: str
    folder: str
    """The skill's, from where the config is."""
    text_of: Callable[[str], str]
    """Of a file of the skill."""
    _disabled: dict[str, list[Disabled]] = field(default_factory=dict, init=False)

    def covers(self, rule: str, file: str, line: int | None) -> bool:
        if self.config.ignores(rule, posixpath.normpath(f"{self.folder}/{file}"), self.skill_name):
            return True
        if file not in self._disabled:
            self._disabled[file] = disabled_in(self.text_of(file), file)
        return is_disabled(self._disabled[file], rule, line)

    def applied_to(self, report: SkillReport) -> SkillReport:
        covered = [(each, self.covers(each.rule, each.file, each.line)) for each in report.found]
        return replace(
            report,
            found=tuple(each for each, is_covered in covered if not is_covered),
            ignored=tuple(each for each, is_covered in covered if is_covered),
        )
