"""Telling from a command's output that it failed for want of something."""

import re
from collections.abc import Sequence

from skillkeeper.environments.packages import Lack

_STAND_IN = re.compile(r"\[skillkeeper\] `([^`\n]{1,100})` is not available")
_NO_COMMAND = re.compile(
    r"(?m)([\w.+-]{1,80})['\u2019]?: (?:command not found|not found$|No such file or directory$)"
)
_NO_MODULE = {
    "python": re.compile(r"No module named '?([\w.]+)|No matching distribution found for ([\w.-]+)"),
    "node": re.compile(r"Cannot find (?:module|package) ['\"]([@\w][^'\"\n]{0,200})"),
}


def lack_behind(output: str, lacking: Sequence[Lack]) -> Lack | None:
    """A module's name need not be its package's, so any missing module is put down to a lacking package."""
    for registry, pattern in _NO_MODULE.items():
        of_registry = [each for each in lacking if each.registry == registry]
        if of_registry and (found := pattern.search(output)):
            return _named(found[found.lastindex or 0], of_registry) or of_registry[0]
    if found := _STAND_IN.search(output):
        return _named(found[1], lacking) or Lack(found[1], "is not available in the offline sandbox")
    for command in _NO_COMMAND.findall(output) if lacking else ():
        if lack := _named(command, lacking):
            return lack
    # "pypdf is not installed. Run: pip install pypdf", from a script that catches the error.
    for line in (
        re.findall(r"(?im)^.{0,300}\b(?:(?:pip3?|npm) install|not installed|is required)\b.{0,300}", output)
        if lacking
        else ()
    ):
        words = set(re.findall(r"[@\w/-]+", line.lower().replace("_", "-")))
        if lack := next((each for each in lacking if each.name.lower() in words), None):
            return lack
    return None


def _named(name: str, lacking: Sequence[Lack]) -> Lack | None:
    plain = name.lower().replace("_", "-").partition(".")[0]
    exact = (each for each in lacking if each.name.lower() == plain)
    partial = (each for each in lacking if plain in re.split(r"[@/-]", each.name.lower()))
    return next(exact, None) or next(partial, None)
