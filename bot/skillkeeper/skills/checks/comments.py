"""Comments that switch rules off for some lines, as in `<!-- skillkeeper-disable-next-line dead-link -->`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

from skillkeeper.config.rules import ALL, names_cover, why_unknown
from skillkeeper.skills.checks.mentions import Page
from skillkeeper.skills.checks.problems import Problem
from skillkeeper.skills.document import without_lone_cr
from skillkeeper.skills.snippets import fenced_blocks

MOST_COMMENTS = 500
"""In a file."""
_COMMENT = re.compile(
    r"(?:<!--|#|//|/\*)[ \t]{0,8}skillkeeper-((?:disable|enable)[a-z-]{0,30}?)(?=[\s*]|-->|\Z)"
    r"([^\n]{0,500}?)(?:-->|\*/|$)",
    re.MULTILINE,
)
_FOR_A_LINE = ("disable-line", "disable-next-line")
_KINDS = (*_FOR_A_LINE, "disable-file", "disable", "enable")


@dataclass(frozen=True)
class _Comment:
    kind: str
    rules: tuple[str, ...]
    line: int


@dataclass(frozen=True)
class Disabled:
    """A rule, or `all`, and the lines for which it is off."""

    rule: str
    first: int
    last: int

    def covers(self, rule: str, line: int | None) -> bool:
        """A problem with no line is the whole file's."""
        return names_cover((self.rule,), rule) and self.first <= (line or 0) <= self.last


def disabled_in(text: str, file: str) -> list[Disabled]:
    if not (comments := list(_comments(text := without_lone_cr(text), file))):
        return []
    end, blocks = text.count("\n") + 1, fenced_blocks(text) if _is_markdown(file) else ()
    block_ends = {each.opening.line: each.closing.line for each in blocks if each.closing}
    disabled, since = list[Disabled](), dict[str, int]()
    for comment in comments:
        line = comment.line
        if comment.kind == "disable":
            since = dict.fromkeys(comment.rules, line) | since
        elif comment.kind == "enable":
            ended = [rule for rule in since if rule in comment.rules or ALL in comment.rules]
            disabled += (Disabled(rule, since.pop(rule), line) for rule in ended)
        elif comment.kind == "disable-file":
            disabled += (Disabled(rule, 0, end) for rule in comment.rules)
        elif comment.kind in _FOR_A_LINE:
            # No comment can stand inside a block of JSON, so one above a code block is for all of it.
            first = line + (comment.kind == "disable-next-line")
            last = block_ends.get(first, first) if first > line else line
            disabled += (Disabled(rule, first, last) for rule in comment.rules)
    return [*disabled, *(Disabled(rule, first, end) for rule, first in since.items())]


def is_disabled(disabled: Sequence[Disabled], rule: str, line: int | None) -> bool:
    return any(each.covers(rule, line) for each in disabled)


def changes_what_is_disabled(old: str, new: str, file: str) -> bool:
    """Whether an edit adds, alters or removes a comment, or brings a line that was there under one."""
    old, new = without_lone_cr(old), without_lone_cr(new)
    if _COMMENT.findall(old) != _COMMENT.findall(new):
        return True

    def lines_of(text: str) -> tuple[Counter[str], Counter[tuple[str, str]]]:
        """All of them, and those under a comment with its rule."""
        lines = [line.strip() for line in _COMMENT.sub("", text).split("\n")]
        spans = ((each.rule, lines[max(each.first - 1, 0) : each.last]) for each in disabled_in(text, file))
        return Counter(lines), Counter((rule, line) for rule, span in spans for line in span if line)

    (had, covered), (has, covers) = lines_of(old), lines_of(new)
    return any(has[line] <= had[line] for _, line in covers - covered)


def line_of_changed_comment(old: str, new: str, file: str) -> int | None:
    """The first new comment, or else the first of all. None unless the edit may have switched a rule off."""
    if not (disabled_in(new, file) and changes_what_is_disabled(old, new, file)):
        return None
    had, lines = set(old.split("\n")), new.split("\n")
    return min((lines[each.line - 1] in had, each.line) for each in _comments(new, file))[1]


def comment_problems(text: str, file: str) -> Iterator[Problem]:
    for comment in _comments(text, file):
        complaints = [why_unknown(rule) for rule in comment.rules]
        if comment.kind not in _KINDS:
            [near] = get_close_matches(comment.kind, _KINDS, 1, 0)
            complaints = [f"`skillkeeper-{comment.kind}` does nothing. Did you mean `skillkeeper-{near}`?"]
        for complaint in filter(None, complaints):
            yield Problem("ignore-comment", "warning", complaint, comment.line, file)


def _comments(text: str, file: str) -> Iterator[_Comment]:
    if "skillkeeper-" not in text:
        return
    page, line, counted = Page(text, ""), 1, 0
    for found in islice(_COMMENT.finditer(text), MOST_COMMENTS):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        # A page may only be showing the comment. In a code block it can still be meant for a line there.
        is_shown = _is_markdown(file) and page.is_code(found.start())
        if not is_shown or (found[1] in _FOR_A_LINE and page.fence_at(found.start()) is not None):
            rules = re.findall(r"[^\s,]+", found[2].partition(" --")[0])  # a reason may follow
            yield _Comment(found[1], tuple(dict.fromkeys(rules)) or (ALL,), line)


def _is_markdown(file: str) -> bool:
    return file.endswith((".md", ".mdx"))
