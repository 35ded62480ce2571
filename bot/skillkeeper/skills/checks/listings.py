"""Skills and files that a page names in passing or in a list, and that the repository does not have."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

from skillkeeper.skills.checks.mentions import OWN_FOLDERS, Page
from skillkeeper.skills.checks.problems import Problem
from skillkeeper.skills.checks.references import Surroundings, upwards
from skillkeeper.skills.checks.samples import is_illustration, is_stand_in
from skillkeeper.skills.document import line_at
from skillkeeper.skills.layout import is_skill_file, parent_of

_NAME = r"[a-z][a-z0-9]{0,30}+(?:-[a-z0-9]{1,30}+){1,8}+"
_SKILL_PATH = re.compile(
    rf"skills/(?<![^\s`(@]skills/)(?:[a-z-]{{1,30}}+/)?({_NAME})(?:/SKILL\.md)?(?![\w/*<{{-]|\.\w)"
)
_CALLED_A_SKILL = re.compile(r" skill\b(?<=[`*] skill)")
_NAME_BEFORE = re.compile(
    rf"\b(?i:use|invoke|load|see|run|call|to|with|via)(?: the)? "
    rf"[`*]{{1,3}}/?(?:[\w-]+:)?({_NAME})[`*]{{1,3}}$"
)
_QUALIFIED = re.compile(rf":(?<=\w:)({_NAME})(?![\w:/.=-]\w)")
_SLASH_COMMAND = re.compile(rf"`/({_NAME})[` ]")
_IS_INVOKED = re.compile(r"\b(?:run|invoke|use|suggest)s? $", re.IGNORECASE)
_ENTRY = re.compile(r"\n(?:[ \t]*+(?:[-*|]|\d\d?\.) [`*]{1,3}+|[│ ]*+[├└]─++ )([\w./-]{1,100}+)(?=[`*\s])")
_FILE = re.compile(r"\w\.(?:md|py|sh|[cm]?[jt]s|json|ya?ml|txt|html|csv|ps1)$")
_EXTERNAL = re.compile(r"external|available|installed|\bnot use|optional|built-in|plugin|https?://", re.I)
_CLIENTS_COMMAND = re.compile(
    r"add-dir|(?:code|security)-review|reload-\w+|output-style|pr-comments|allow-all"
)
_LEAST_SOUND = 2
"""A list is of the skill's files, or of skills, if most of its entries are, and at least this many."""


@dataclass(frozen=True)
class Names:
    """What things in the repository are called."""

    declared: frozenset[str]
    """In front matter."""
    paths: Collection[str]

    @cached_property
    def skills(self) -> set[str]:
        return {
            *self.declared,
            *(posixpath.basename(parent_of(path)) for path in filter(is_skill_file, self.paths)),
        }

    @cached_property
    def files(self) -> set[str]:
        return {path.rpartition("/")[2].lower() for path in self.paths}

    @cached_property
    def anything(self) -> set[str]:
        """Commands and agents are files, and are invoked as skills are."""
        folders = {
            part for folder in {path.rpartition("/")[0] for path in self.paths} for part in folder.split("/")
        }
        return {*self.skills, *folders, *(file.partition(".")[0] for file in self.files)}


def listing_problems(text: str, file: str, around: Surroundings, names: Names) -> Iterator[Problem]:
    page = Page(text, around.name)
    lists = list(_lists(text))
    for entries in lists:
        files = [each for each in entries if _FILE.search(each[1])]
        own = {name for name, _ in map(_last_part, files) if name.lower() in around.by_name}
        # Paths into the usual folders are references, and have their own rule.
        others = [each for each in files if each[1].partition("/")[0] not in OWN_FOLDERS]
        for name, start in map(_last_part, others if _are_most(own, files) else ()):
            if name.lower() not in names.files and not is_stand_in(name) and not _is_sample(page, start):
                message = f"It lists {name} among the skill's files, and there is no such file."
                yield Problem("dead-path", "warning", message, line_at(text, start), file, subject=name)
    for name, start in _skills_named(page, lists, around, names):
        line = page.before(start) + page.after(start)
        if name in names.anything or is_stand_in(f"{name}/") or _EXTERNAL.search(line):
            continue
        if page.fence_at(start) is None and not is_illustration(page, start):
            near = get_close_matches(name, names.skills, 1, 0.85)
            hint = f"Did you mean `{near[0]}`?" if near else "Remove it, or say where to get it."
            message = f"It sends the agent to the skill `{name}`, which is not in the repository. {hint}"
            yield Problem("missing-skill", "warning", message, line_at(text, start), file, subject=name)


def _skills_named(
    page: Page, lists: list[list[re.Match[str]]], around: Surroundings, names: Names
) -> Iterator[tuple[str, int]]:
    text = page.text
    if "skills/" in f"{around.path}/":
        yield from ((each[1], each.start()) for each in _SKILL_PATH.finditer(text))
    for found in _CALLED_A_SKILL.finditer(text):
        if named := _NAME_BEFORE.search(page.before(found.start())):
            yield named[1], found.start()
    for found in _SLASH_COMMAND.finditer(text):
        if _IS_INVOKED.search(page.before(found.start())) and not _CLIENTS_COMMAND.fullmatch(found[1]):
            yield found[1], found.start()
    qualified = [
        (re.split(r"[^\w-]", page.before(each.start()))[-1], each) for each in _QUALIFIED.finditer(text)
    ]
    plugins = {plugin for plugin, each in qualified if each[1] in names.skills}
    plugins |= {posixpath.basename(each) for each in upwards(posixpath.dirname(around.path))} - {"skills"}
    yield from ((each[1], each.start()) for plugin, each in qualified if plugin in plugins)
    for entries in lists:
        if _are_most({each[1] for each in entries if each[1] in names.skills}, entries) and _is_about_skills(
            text, entries[0].start()
        ):
            yield from (
                (each[1], each.start(1)) for each in entries if re.fullmatch(r"[a-z][a-z0-9-]+", each[1])
            )


def _lists(text: str) -> Iterator[list[re.Match[str]]]:
    """Runs of entries with no blank line between them."""
    run: list[re.Match[str]] = []
    for entry in _ENTRY.finditer(text):
        if run and text.find("\n\n", run[-1].end(), entry.start() + 1) >= 0:
            yield run
            run = []
        run.append(entry)
    yield run


def _is_about_skills(text: str, start: int) -> bool:
    """Whether the heading or the table's head just above says so."""
    return "skill" in "".join(text[max(start - 300, 0) : start].split("\n")[-4:]).lower()


def _are_most(sound: set[str], entries: list[re.Match[str]]) -> bool:
    return len(sound) >= _LEAST_SOUND and 2 * len(sound) > len({each[1] for each in entries})


def _last_part(entry: re.Match[str]) -> tuple[str, int]:
    return entry[1].rpartition("/")[2], entry.start(1)


def _is_sample(page: Page, start: int) -> bool:
    return page.is_comment(start) or page.fence_at(start) in ("markdown", "md")
