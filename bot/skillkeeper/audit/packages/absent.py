"""Saying which code went unchecked because nothing installs what it imports."""

import re
from collections.abc import Collection

from skillkeeper.audit.packages.node_uses import imported_packages
from skillkeeper.audit.packages.sources import sources_of
from skillkeeper.environments.environment import Environment
from skillkeeper.environments.imports import WELL_KNOWN
from skillkeeper.environments.symptoms import lack_named
from skillkeeper.environments.wording import listed
from skillkeeper.skills.skill import Skill

REMEDY = (
    "To have such code checked, name its package in a `requirements.txt` or `package.json` in the skill's "
    "folder, or in a `pip install` or `npm install` line in its text."
)
_OF_THE_USERS_PROJECT = re.compile(
    r"(?i)(my|your)([\W_].*|app|module|package|project|lib)|apps?|src|lib|utils?|models?|config|main|tests?"
)


def absent_imports(modules: Collection[str], skill: Skill, environment: Environment) -> list[str]:
    """`modules` are those that Python could not find. A package that could not be had needs no remedy."""
    own = {
        part.removesuffix(".py") for file in skill.files if file.endswith(".py") for part in file.split("/")
    }
    from_npm = {each.name for each in environment.packages if each.registry == "node"}
    absent = {*(set(modules) - own), *(imported_packages(sources_of(skill)) - from_npm)}
    names = sorted(each for each in absent if not _OF_THE_USERS_PROJECT.fullmatch(each))
    lacked = [each for each in names if lack_named(WELL_KNOWN.get(each, each), environment.lacking)]
    unnamed = [each for each in names if each not in lacked]
    return [
        f"Code that needs {listed([f'`{each}`' for each in some])} was not checked.{remedy}"
        for some, remedy in ((lacked, ""), (unnamed, f" {REMEDY}"))
        if some
    ]
