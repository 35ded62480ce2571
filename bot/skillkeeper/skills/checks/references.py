"""Links, paths and commands that lead to no file."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from skillkeeper.skills.checks.mentions import OWN_FOLDERS, Mention, Page
from skillkeeper.skills.checks.problems import AutoFix, Problem, Rule, Severity, TextReplacement
from skillkeeper.skills.document import line_at
from skillkeeper.skills.layout import SKILL_FILE, component_of, prefix_of

_RUNNER = re.compile(
    r"\b(?:python[\d.]*|bash|sh|node|bun|run|execute|tsx|pwsh|ruby|source) [\"'`]?(?:\./)?$", re.I
)
_ILLUSTRATION = re.compile(
    r"\b(?:e\.g|examples?|such as|like|creates?|generates?|writes?|saves?|add|outputs?|would|existing"
    r"|if (?:it exists|present)|your|never|bad|good|skill's|its)\b[^.;]{0,60}$"
    r"|[❌✅]|\bexamples\W{0,2}:|do not edit|\be\.g\.,? \S*$|\|\| |\[ -[efx] ",
    re.IGNORECASE,
)
_STAND_IN = re.compile(
    r"(?:^|[/_-])(?:foo|bar|\d?x{2,}|0x|my|your|(?:some)?thing|NN+|YYYY|(?:skill|script|file)[-_]name)[/_.-]"
    r"|(?:^|/)(?:x|name|file|filename|script|path|\d\d-\d\d)[/.]",
    re.IGNORECASE,
)
_ELSEWHERE = re.compile(r"^\.\./[^/]+/|(?:^|/)skills/")
_COMMON_NAME = re.compile(r"(?:^|/)(?:skill|readme|index|main|__init__|package)\.\w+$", re.IGNORECASE)
_MAY_BE_ABSENT = re.compile(r"`? (?:exists|\(?if (?:it exists|present))")
_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "powershell", "pwsh")


@dataclass(frozen=True)
class Surroundings:
    """What a skill's text can refer to."""

    path: str
    files: Sequence[str]
    lacks: Callable[[str], bool]
    """Of a path from the repository's root."""
    target: Callable[[str], str | None] = lambda path: path
    """Where a link leads."""

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @cached_property
    def folders(self) -> set[str]:
        return {file.partition("/")[0] for file in self.files if "/" in file}

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        """The files by the last part of their path, in lower case."""
        named: dict[str, list[str]] = {}
        for file in self.files:
            named.setdefault(file.rpartition("/")[2].lower(), []).append(file)
        return named

    def is_dead(self, mention: Mention, file: str) -> bool:
        """Authors count from the file, the skill, its plugin or the repository, and agents try them all."""
        start = posixpath.normpath(posixpath.join(self.path, posixpath.dirname(file)))
        starts = [self.path] if mention.kind == "skill" else upwards(start)
        if mention.path.startswith("../"):
            starts = [start, self.path]
        if (target := self.target(path := prefix_of(self.path) + file)) not in (None, path):
            starts = [*starts, *upwards(posixpath.dirname(target or ""))]  # it was written for that place
        return all(self.lacks(posixpath.normpath(f"{each}/{mention.path}")) for each in starts)


def reference_problems(text: str, file: str, around: Surroundings) -> Iterator[Problem]:
    for mention, rule, severity in _dead_mentions(text, file, around):
        verb = "links to" if mention.kind == "link" else "names"
        place = "repository" if mention.path.startswith("../") else "skill"
        message = f"It {verb} {posixpath.normpath(mention.path)}, which is not in the {place}."
        cure = None
        if meant := _meant(mention, file, around):
            message += f" Did you mean {meant}?"
            if (written := _as_written(meant, mention, file, around)) and " " not in written:
                replacement = TextReplacement.at(text, mention.start, mention.path, written)
                cure = AutoFix(_title(mention.path, meant), (replacement,))
        yield Problem(rule, severity, message, line_at(text, mention.start), file, cure)


def is_illustration(page: Page, offset: int) -> bool:
    """Whether the sentence offers what stands there as an example."""
    return _ILLUSTRATION.search(page.before(offset)) is not None


def is_stand_in(path: str) -> bool:
    return _STAND_IN.search(path) is not None


def _dead_mentions(text: str, file: str, around: Surroundings) -> Iterator[tuple[Mention, Rule, Severity]]:
    page = Page(text, around.name)
    dead: dict[tuple[str, str], bool] = {}
    for mention in page.mentions():
        if (key := (mention.path, mention.kind)) not in dead:
            dead[key] = around.is_dead(mention, file)
        if dead[key] and not page.is_comment(mention.start):
            judge = _judge_link if mention.kind == "link" else _judge_path
            verdict = judge(mention, page, around)
            if verdict and file == SKILL_FILE:
                yield mention, *verdict
            elif verdict and verdict[1] == "error":
                # Other pages are often excerpts of a manual, whose paths were never meant to work here.
                yield mention, verdict[0], "warning"


def _judge_link(mention: Mention, page: Page, around: Surroundings) -> tuple[Rule, Severity] | None:
    if page.is_code(mention.start):
        return None
    folder = posixpath.normpath(mention.path).partition("/")[0]
    if folder in OWN_FOLDERS or folder in around.folders:
        return "dead-link", "error"
    if "." not in posixpath.basename(mention.path) or _STAND_IN.search(mention.path):
        return None
    # No example leads through `../` to a folder that is really there.
    there = posixpath.normpath(f"{around.path}/{posixpath.dirname(mention.path)}")
    is_near = (
        mention.path.startswith("../")
        and not mention.path.rpartition("/")[0].endswith("..")
        and not around.lacks(there)
    )
    if not is_near and _ILLUSTRATION.search(page.before(mention.start).rpartition("[")[0]):
        return None
    # `docs/design.md` or `diagram.png` may be a sample of what to write in the user's project.
    is_ours = mention.path.startswith("../") or folder.endswith(".md")
    return "dead-link", "error" if is_ours else "warning"


def _judge_path(mention: Mention, page: Page, around: Surroundings) -> tuple[Rule, Severity] | None:
    """A bare `assets/logo.png` may be in the user's project, so it counts only if the folder is here."""
    before, folder = page.before(mention.start), mention.path.partition("/")[0]
    fence = page.fence_at(mention.start)
    if fence not in (None, *_SHELLS) or _STAND_IN.search(mention.path) or _ILLUSTRATION.search(before):
        return None
    if _MAY_BE_ABSENT.match(page.after(mention.start + len(mention.path))):
        return None
    is_script = component_of(mention.path) == "scripts"
    rule: Rule = "missing-script" if is_script else "dead-path"
    is_run = is_script and (_RUNNER.search(before) or (fence and not before.strip(" $./")))
    if mention.kind != "bare" or is_run:
        return rule, "error"
    return (rule, "warning") if folder in around.folders or folder.startswith("reference") else None


def _title(written: str, meant: str) -> str:
    """Paths that have only their folder wrong share a title, and so a repair."""
    folder, name = posixpath.split(meant)
    is_moved = folder and posixpath.basename(written) == name
    return f"Correct the paths into {folder}/" if is_moved else f"Correct the path to {meant}"


def _meant(mention: Mention, file: str, around: Surroundings) -> str | None:
    """The one file of that name. A path into another skill, or a name that any folder has, suggests none."""
    namesakes = around.by_name.get(posixpath.basename(mention.path).lower(), [])
    from_root = posixpath.normpath(posixpath.join(posixpath.dirname(file), mention.path))
    if miscased := [each for each in namesakes if each.lower() in (from_root.lower(), mention.path.lower())]:
        namesakes = miscased
    elif _ELSEWHERE.search(from_root) or _COMMON_NAME.search(mention.path):
        return None
    return namesakes[0] if len(namesakes) == 1 and namesakes[0] != file else None


def _as_written(meant: str, mention: Mention, file: str, around: Surroundings) -> str | None:
    """The path that takes the mention's place, counted from where that kind of mention starts."""
    if mention.kind == "plugin":
        in_plugin = re.search(r"(?:^|/)(skills/[^/]+)$", around.path)
        return f"{in_plugin[1]}/{meant}" if in_plugin else None
    if mention.kind != "link" or meant.lower() == mention.path.lower():
        return meant
    return "./" * mention.path.startswith("./") + posixpath.relpath(
        f"/{meant}", f"/{posixpath.dirname(file)}"
    )


def upwards(folder: str) -> Iterator[str]:
    while folder not in ("", "."):
        yield folder
        folder = posixpath.dirname(folder)
    yield "."
