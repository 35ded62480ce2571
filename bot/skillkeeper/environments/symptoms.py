"""Telling from a command's output that it failed for want of something."""

import re
from collections.abc import Iterator, Sequence

from skillkeeper.environments.packages import MissingDependency, Package

OFFLINE = "is not available in the offline sandbox"

# stand_in.sh prints these two.
_NO_SUCH_TOOL = re.compile(r"\[skillkeeper\] `([^`\n]{1,100})` is not available")
_NOTHING_INSTALLED = "[skillkeeper] Nothing is installed offline"
_NO_COMMAND = re.compile(
    r"(?m)([\w.+-]{1,80})['\u2019]?: (?:command not found|not found$|No such file or directory$)"
)
_NO_MODULE = {
    "python": re.compile(r"(?:No module named|No matching distribution found for) '?([\w.-]{1,200})"),
    "node": re.compile(r"Cannot find (?:module|package) ['\"]((?:@[\w.-]{1,100}/)?\w[\w.-]{0,100})"),
}
# From a script that catches the error: "pypdf is not installed. Run: pip install pypdf".
_ADVICE = re.compile(r"(?i)\b(?:(?:pip3?|npm) install|not installed|is required)\b")


def lack_behind(
    output: str, lacking: Sequence[MissingDependency], packages: Sequence[Package]
) -> MissingDependency | None:
    return next(filter(None, _suspects(output, lacking, {each.name.lower() for each in packages})), None)


def _suspects(
    output: str, lacking: Sequence[MissingDependency], installed: set[str]
) -> Iterator[MissingDependency | None]:
    for registry, pattern in _NO_MODULE.items():
        of_registry = [each for each in lacking if each.registry == registry]
        for module in pattern.findall(output):
            yield lack_named(module, of_registry)
            # Python names the first part that is missing, so with a dot the package itself is there.
            if "." not in module and module.lower() not in installed:
                # A module's name need not be its package's.
                yield next(iter(of_registry), None)
                yield MissingDependency(module, OFFLINE) if _NOTHING_INSTALLED in output else None
    for tool in _NO_SUCH_TOOL.findall(output):
        yield lack_named(tool, lacking) or MissingDependency(tool, OFFLINE)
    if not lacking:
        return
    yield from (lack_named(command, lacking) for command in _NO_COMMAND.findall(output))
    for line in filter(_ADVICE.search, output.splitlines()):
        words = set(re.findall(r"[@\w/-]+", line.lower().replace("_", "-")))
        yield from (each for each in lacking if each.name.lower() in words)
    if "SyntaxError" in output:
        yield from (each for each in lacking if re.match(r"python[<>=~!]", each.name))


def lack_named(name: str, lacking: Sequence[MissingDependency]) -> MissingDependency | None:
    """`google.cloud` may be from `google-cloud-storage`, and `docx` from `python-docx`."""
    plain = re.sub(r"[_.]", "-", name.lower())
    exact = (each for each in lacking if each.name.lower() == plain)
    partial = (each for each in lacking if f"-{plain}-" in re.sub(r"[@/.]", "-", f"-{each.name.lower()}-"))
    return next(exact, None) or next(partial, None)
