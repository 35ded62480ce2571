"""`[check]`: the rules that a repository does not want to hear of."""

import posixpath
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import AfterValidator, Field

from skillkeeper.config.rules import ALL, RULES, names_cover, why_unknown
from skillkeeper.config.section import Section

BASELINE_FILE = "skillkeeper-baseline.json"


def _known(name: str) -> str:
    if complaint := why_unknown(name):
        raise ValueError(complaint)
    return name


RuleName = Annotated[str, AfterValidator(_known), Field(json_schema_extra={"enum": [*RULES, ALL]})]


class CheckConfig(Section):
    """Rules to ignore. `check`, `audit`, `evolve` and `review` neither report nor fix what they find."""

    ignore: tuple[RuleName, ...] = ()
    """Rules to switch off in the whole repository, as in `["length"]`."""
    per_file_ignores: dict[str, tuple[RuleName, ...]] = Field(default_factory=dict)
    """Rules to ignore in some places, as in `"skills/old" = ["dead-link"]`. A key is a glob for a file or
    folder from the repository's root, a file's name or a skill's name. `"all"` is every rule but `secret`."""

    def ignores(self, rule: str, path: str, skill_name: str) -> bool:
        """`path` is a file's, from the repository's root."""
        return names_cover(self.ignore, rule) or any(
            names_cover(rules, rule) and is_covered(glob, path, skill_name)
            for glob, rules in self.per_file_ignores.items()
        )


def is_covered(glob: str, path: str, skill_name: str) -> bool:
    glob = glob.removeprefix("./").strip("/")
    return (
        any(fnmatchcase(f"{path}/", f"{each}/*") for each in (glob, glob.replace("**/", "")))
        or fnmatchcase(posixpath.basename(path), glob)
        or fnmatchcase(skill_name, glob)
    )
