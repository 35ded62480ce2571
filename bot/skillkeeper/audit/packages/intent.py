"""Telling the code that a skill recommends from the code that it warns against."""

import re
from bisect import bisect_right

from skillkeeper.skills.snippets import Snippet, prose_ranges

_BAD = (
    r"bad|wrong|incorrect|invalid|broken|anti-?patterns?|mistakes?|deprecated|legacy|old|obsolete|outdated"
    r"|removed|no longer|previously|pseudo-?code|hypothetical|(?:does|will) ?(?:not|n't) work"
)
# "Avoid" or "never" makes a label of a short line, but is mere advice within a sentence.
_LABEL = re.compile(
    rf"(?i)^\W*(?:\w+\W+){{0,3}}(?:{_BAD})\b|\b(?:{_BAD})\b[^.]{{0,60}}:\W*$|[❌✗✘🚫]|错误(?:示例|写法)|已弃用"
    r"|^\W*(?:before|don'?t|do not|never|avoid|instead of|not)\b(?: do)?(?: this)?\W*(?:$|[(:—-])"
)
_RECOMMENDS = re.compile(r"(?i)^\W*(?:good|correct|right|after|new|fixed|better|do\W*$)\b|[✅✓✔]|正确")
_DISOWNS = re.compile(rf"(?i)\b(?:{_BAD}|not|no|never|avoid|renamed|older|instead of|\w+n't)\b|[❌✗→]|不")
_ON_VERSIONS = re.compile(r"(?i)migrat|upgrad|changelog|breaking.changes|release.notes")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*)(.*)")
_HEADING = re.compile(r"(?m)^#{1,6} .*")
_SPAN = re.compile(r"`[^`]*`")
_REACH = 500
_NEAR_LINES = 7


class Intent:
    """Of one page."""

    def __init__(self, file: str, page: str) -> None:
        self._file, self._page = file, page
        self._prose = list(prose_ranges(page))
        self._headings = [each for start, end in self._prose for each in _HEADING.finditer(page, start, end)]

    def warned_against(self, snippet: Snippet) -> set[int]:
        """A comment decides for its own line and those below it, and the page for the lines above any."""
        if not snippet.is_fenced:
            before = self._page[max(snippet.start - _REACH, 0) : snippet.start].rpartition("\n")[2]
            after = self._page[snippet.end : snippet.end + _REACH].partition("\n")[0]
            is_disowned = _DISOWNS.search(_SPAN.sub("", f"{before}{after}"))
            return {snippet.line} if is_disowned or self._is_under_a_warning(snippet) else set()
        lines, is_bad = set(), self._is_introduced_as_bad(snippet)
        for number, line in enumerate(snippet.text.split("\n"), snippet.line):
            comment = found[1] if (found := _COMMENT.search(line)) else ""
            verdict = not _RECOMMENDS.search(comment) and (is_bad or bool(_LABEL.search(comment)))
            if found and not line[: found.start()].strip():
                is_bad = verdict
            if verdict:
                lines.add(number)
        return lines

    def _is_introduced_as_bad(self, snippet: Snippet) -> bool:
        start, end = self._prose[bisect_right(self._prose, (snippet.start, 0)) - 1]
        for line in reversed(self._page[max(start, end - _REACH) : end].strip().split("\n")[-3:]):
            if _RECOMMENDS.search(line) or _LABEL.search(line):
                return not _RECOMMENDS.search(line)
        return self._is_under_a_warning(snippet)

    def _is_under_a_warning(self, snippet: Snippet) -> bool:
        at = bisect_right(self._headings, snippet.start, key=lambda each: each.start())
        heading = self._headings[at - 1][0] if at else ""
        return bool(_LABEL.search(heading) or _ON_VERSIONS.search(f"{self._file}\n{heading}"))


def is_disowned(word: str, page: str, line: int) -> bool:
    """Whether a sentence or a comment near that line speaks against this very name."""
    named = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
    for near in page.split("\n")[max(line - _NEAR_LINES - 1, 0) : line + _NEAR_LINES] if word else ():
        comment = "".join(_COMMENT.findall(near))
        spans, prose = " ".join(_SPAN.findall(near)), _SPAN.sub("", near)
        if any(
            named.search(code) and _DISOWNS.search(named.sub("", said))
            for code, said in ((spans, prose), (comment, comment))
        ):
            return True
    return False
