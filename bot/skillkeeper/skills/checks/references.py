"""Links, paths and commands that lead to no file."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from skillkeeper.skills.checks import samples
from skillkeeper.skills.checks.mentions import OWN_FOLDERS, Mention, Page
from skillkeeper.skills.checks.problems import AutoFix, Problem, Severity, TextReplacement
from skillkeeper.skills.document import line_at
from skillkeeper.skills.layout import ROOT, SKILL_FILE, component_of, prefix_of

_RUNNER = re.compile(
    r"\b(?:python[\d.]*|bash|sh|node|bun|run|execute|tsx|pwsh|ruby|source) [\"'`]?(?:\./)?$", re.I
)
_ELSEWHERE = re.compile(r"^\.\./[^/]+/|(?:^|/)skills/")
_COMMON_NAME = re.compile(r"(?:^|/)(?:skill|readme|index|main|__init__|package)\.\w+$", re.IGNORECASE)
_SKILL_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)+")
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
    description: str = ""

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
        yield Problem(
            rule, severity, message, line_at(text, mention.start), file, cure, _subject(mention, file, around)
        )


def _dead_mentions(text: str, file: str, around: Surroundings) -> Iterator[tuple[Mention, str, Severity]]:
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


def _judge_link(mention: Mention, page: Page, around: Surroundings) -> tuple[str, Severity] | None:
    if page.is_code(mention.start):
        return None
    folder = posixpath.normpath(mention.path).partition("/")[0]
    opening = mention.start - len(page.before(mention.start).rpartition("[")[2]) - 1
    if folder in OWN_FOLDERS or folder in around.folders:
        # A real file can have such a name, or be given as an example, so it is still worth a look.
        may_be_sample = samples.is_stand_in(mention.path) or samples.is_given_as_example(page, opening)
        is_misplaced = posixpath.basename(mention.path).lower() in around.by_name
        return "dead-link", "warning" if may_be_sample and not is_misplaced else "error"
    if "." not in posixpath.basename(mention.path) or samples.is_stand_in(mention.path):
        return None
    # No example leads through `../` to a folder that is really there.
    there = posixpath.normpath(f"{around.path}/{posixpath.dirname(mention.path)}")
    is_near = (
        mention.path.startswith("../")
        and not mention.path.rpartition("/")[0].endswith("..")
        and not around.lacks(there)
    )
    if not is_near and samples.is_illustration(page, opening):
        return None
    # `docs/design.md` or `diagram.png` may be a sample of what to write in the user's project.
    is_ours = mention.path.startswith("../") or folder.endswith(".md")
    # A skill at the root does not own the repository's folders, but its links lead into them.
    is_ours |= around.path == ROOT and not around.lacks(folder)
    return "dead-link", "error" if is_ours else "warning"


def _judge_path(mention: Mention, page: Page, around: Surroundings) -> tuple[str, Severity] | None:
    """A bare `assets/logo.png` may be in the user's project, so it counts only if the folder is here."""
    before, folder = page.before(mention.start), mention.path.partition("/")[0]
    fence = page.fence_at(mention.start)
    if fence not in (None, *_SHELLS) or _is_sample(mention, page, around):
        return None
    is_script = component_of(mention.path) == "scripts"
    rule = "missing-script" if is_script else "dead-path"
    is_run = is_script and (_RUNNER.search(before) or (fence and not before.strip(" $./")))
    if mention.kind != "bare":
        return rule, "error"
    if is_run:
        is_doubtful = folder not in around.folders and samples.follows_a_clone(page, mention.start)
        return rule, "warning" if is_doubtful else "error"
    return (rule, "warning") if folder in around.folders or folder.startswith("reference") else None


def _is_sample(mention: Mention, page: Page, around: Surroundings) -> bool:
    start, path = mention.start, mention.path
    if samples.is_stand_in(path) or samples.is_illustration(page, start):
        return True
    if samples.may_be_absent(page, start + len(path)):
        return True
    if mention.kind != "bare":
        return mention.kind == "plugin" and samples.teaches_plugins(around.description)
    return (
        samples.is_listed_to_be_made(page, start)
        or (path.partition("/")[0] not in around.folders and samples.is_run_elsewhere(page, start))
        or _is_a_siblings(mention, page, around)
        or _is_a_copys(path, around)
    )


def _is_a_copys(path: str, around: Surroundings) -> bool:
    """`scripts/a.py` is where the user's project will have `templates/scripts/a.py`."""
    namesakes = around.by_name.get(posixpath.basename(path).lower(), [])
    homes = (each.removesuffix(path) for each in namesakes if each.endswith(f"/{path}"))
    return any(samples.is_material(home) or home.startswith("assets/") for home in homes)


def _is_a_siblings(mention: Mention, page: Page, around: Surroundings) -> bool:
    """Whether a skill that is named close by has the file."""
    near = page.text[max(mention.start - 80, 0) : mention.start + len(mention.path) + 40]
    paths = (f"{around.path}/../{name}/{mention.path}" for name in _SKILL_NAME.findall(near))
    return around.path != ROOT and not all(around.lacks(posixpath.normpath(each)) for each in paths)


def _subject(mention: Mention, file: str, around: Surroundings) -> str:
    """The file that is missing. Outside the skill, the highest folder that is, after `../`."""
    path = posixpath.normpath(mention.path)
    if not path.startswith("../"):
        return path
    whole = posixpath.normpath(posixpath.join(around.path, posixpath.dirname(file), path))
    missing = [each for each in upwards(whole) if around.lacks(each)]
    return f"../{missing[-1]}" if missing else path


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
