"""What is wrong with a skill, found without a model and without running any of it."""

from skillkeeper.skills.checks.problems import Problem, SkillReport
from skillkeeper.skills.checks.run import check_skill, check_skills, document_problems, without_ignored
from skillkeeper.skills.checks.spec import MAX_DESCRIPTION

__all__ = [
    "MAX_DESCRIPTION",
    "Problem",
    "SkillReport",
    "check_skill",
    "check_skills",
    "document_problems",
    "without_ignored",
]
