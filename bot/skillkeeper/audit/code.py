"""The code from a skill's Markdown that a probe runs. The product picks it out, in each version."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from skillkeeper.audit.passages import span_of
from skillkeeper.skills.document import line_at
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.snippets import code_blocks, code_spans
from skillkeeper.state.findings import Passage, Probe

_SUFFIXES = {"python": "py", "python3": "py", "javascript": "mjs", "js": "mjs", "typescript": "ts"}
_SHELLS = ("", "bash", "shell", "zsh", "console")

_Change = tuple[int, int, int, int]
"""Where a stretch starts and ends in the old text, and in the new."""


def with_code(probe: Probe, skill: Skill, passage: Passage, lines: str = "") -> Probe | None:
    """With the code block or span that holds the passage, or just `lines` of it. None if it is in neither."""
    page = skill.texts[passage.file]
    start, end = span_of(lines or passage.text, page, passage.line) or (-1, -1)
    snippets = (*code_blocks(page), *code_spans(page))
    if not (holder := next((each for each in snippets if each.start < end and start < each.end), None)):
        return None
    if not lines:
        start, end = holder.start, holder.end
    elif not page[(margin := page.rfind("\n", 0, start) + 1) : start].strip():
        start = margin  # so that its lines lose their indentation together
    language = "sh" if holder.language in _SHELLS else holder.language
    suffix = _SUFFIXES.get(language, language if re.fullmatch(r"[a-z0-9]{1,10}", language) else "txt")
    code = Passage(file=passage.file, line=line_at(page, start), text=page[start:end])
    return probe.model_copy(update={"code": code, "suffix": suffix})


def code_after(probe: Probe, skill: Skill, edited: Skill) -> str:
    """What the probe's code has become. Text that is added at either end of it belongs to it."""
    if not (code := probe.code):
        return ""
    before, after = skill.texts[code.file], edited.texts[code.file]
    places = (found.span() for found in re.finditer(re.escape(code.text), before))
    start, end = min(
        places, key=lambda span: abs(line_at(before, span[0]) - (code.line or 0)), default=(0, 0)
    )
    first, last = start, end
    for old_start, old_end, new_start, new_end in _changes(before, after):
        if old_end <= start and old_start < start:
            first = start + new_end - old_end
        elif old_start < start:
            first = new_start
        if old_start < end or old_start == old_end == end:
            last = max(end, old_end) + new_end - old_end
    return after[first:last]


def _changes(before: str, after: str) -> Iterator[_Change]:
    """By lines, and within those that differ by words."""
    for start, end, first, last in _differences(before.splitlines(True), after.splitlines(True)):
        old, new = (re.findall(r"\w+|\W", text) for text in (before[start:end], after[first:last]))
        yield from ((start + a, start + b, first + c, first + d) for a, b, c, d in _differences(old, new))


def _differences(old: Sequence[str], new: Sequence[str]) -> Iterator[_Change]:
    at_old, at_new = ([0, *accumulate(map(len, each))] for each in (old, new))
    for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            yield at_old[a], at_old[b], at_new[c], at_new[d]
