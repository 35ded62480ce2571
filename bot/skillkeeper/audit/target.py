"""A skill as the audit is given it."""

from dataclasses import dataclass, field

from skillkeeper.config.check import CheckConfig
from skillkeeper.environments.environment import Environment
from skillkeeper.gate.static import fix_faults
from skillkeeper.git.repository import Repository
from skillkeeper.redaction import secrets_in
from skillkeeper.skills.checks.ignores import Ignores
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import Finding
from skillkeeper.state.fixes import Fixes, is_mechanical


@dataclass(frozen=True)
class Target:
    skill_id: str
    folder: SkillFolder
    skill: Skill
    repository: Repository
    commit: str
    environment: Environment
    fixes: Fixes
    """What has been proposed for it before, and what maintainers said."""
    may_edit_scripts: bool = True
    unfixable: str = ""
    """Why no fix may be proposed for it, as for a skill that is built from other files."""
    no_sandbox: str = ""
    """Why nothing of it can be run on this machine."""
    afresh: bool = False
    """Every proof is to be run again, even if nothing has changed."""
    listed_path: str = ""
    """Its folder as the config sees it. For a skill in a submodule, `folder` starts at the submodule."""
    check: CheckConfig = field(default_factory=CheckConfig)

    def ignores_in(self, skill: Skill) -> Ignores:
        """`skill` is its own, or an edited version."""
        folder = self.listed_path or self.folder.path
        return Ignores(self.check, skill.name, folder, lambda file: skill.texts.get(file, ""))

    def objections_to(self, finding: Finding) -> str:
        """What the gate's static checks have against its fix."""
        if not finding.fix:
            return ""
        if any(secrets_in(edit.anchor) for edit in finding.fix.edits):
            return "It changes a line that holds what looks like a secret, which must not be stored."
        faults = fix_faults(
            self.skill, finding.fix, mechanical=is_mechanical(finding), may_edit_scripts=self.may_edit_scripts
        )
        return " ".join(faults)
