"""`/skill`, `/workspace` and the like where nothing can be mounted: replaced in a command's text."""

import re
from collections.abc import Mapping
from pathlib import Path

from skillkeeper.processes.sandbox.terms import REPOSITORY, SKILL_DIR, TMP, WORKSPACE

# At the start of a path only: not in `docs/skill`, `$HOME/workspace`, `/skills` or `</skill>`.
_ALIAS = re.compile(
    rf"(?:(?<![\w./~*}})])|(?<=file://))({SKILL_DIR}|{WORKSPACE}|{REPOSITORY}|{TMP})(?![\w.>-])"
)
_CUT_WORDS = re.compile(r"\S{0,200}(\n\[\.\.\. \d+ bytes left out \.\.\.\]\n)\S{0,200}")


def with_real_paths(text: str, workspace: Path, skill: Path, tmp: Path | None = None) -> str:
    real = {SKILL_DIR: skill, WORKSPACE: workspace, TMP: tmp or TMP}
    if skill.is_relative_to(repository := Path(f"{workspace.parent}{REPOSITORY}")):
        real[REPOSITORY] = repository
    return _ALIAS.sub(lambda found: str(real.get(found[0], found[0])), text)


def with_aliases(output: str, aliases: Mapping[Path, str]) -> str:
    """Scratch folders have random names, which would make identical runs look different."""
    for path in sorted(aliases, key=lambda each: -len(str(each))):
        output = output.replace(str(path), aliases[path])
    # Where long output was cut, half a path may be left.
    return _CUT_WORDS.sub(r"\1", output) if " bytes left out " in output else output
