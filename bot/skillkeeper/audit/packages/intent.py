"""Telling the code that a skill recommends from the code that it warns against."""

import re
from bisect import bisect_right

from skillkeeper.skills.snippets import Snippet, prose_ranges

_AGAINST = (
    r"bad|wrong|incorrect(?:ly)?|invalid|broken|don'?t|do not|never|avoid|anti-?patterns?|mistakes?|deprecated"
    r"|legacy|old(?:er)?|obsolete|outdated|removed|renamed|no longer|previously|vulnerable|insecure|unsafe"
    r"|pseudo-?code|hypothetical|does(?: not|n't) (?:exist|work|have|support|accept)|there is no|has no|instead of"
)
_WARNS = re.compile(
    rf"(?i)\b(?:{_AGAINST})\b|^\W*before\b\W*(?:\(.*\)\W*)?$|^\W*before\W*[:(—-]|[❌✗✘🚫]|错误|不要|已弃用|旧"
)
_RECOMMENDS = re.compile(
    r"(?i)^\W*(?:good|correct|right|after|new|fixed|safe|secure|better|do\W*$)\b|[✅✓✔]|正确"
)
_ON_VERSIONS = re.compile(r"(?i)migrat|upgrad|changelog|breaking.changes|release.notes")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*)(.*)")
_HEADING = re.compile(r"(?m)^#{1,6} .*")
_LINES_OF_INTRODUCTION = 2


class Intent:
    """Of one page."""

    def __init__(self, file: str, page: str) -> None:
        self._file, self._page = file, page
        self._prose = list(prose_ranges(page))
        self._headings = [each for start, end in self._prose for each in _HEADING.finditer(page, start, end)]

    def warned_against(self, snippet: Snippet) -> set[int]:
        """A comment decides for its own line and those below it, and the page for the lines above any."""
        if not snippet.is_fenced:
            start = self._page.rfind("\n", 0, snippet.start) + 1
            line = self._page[start : snippet.end + 500].partition("\n")[0]
            is_bad = _WARNS.search(line) or re.search(r"→|->|\b(?:not|no|NOT)\W{1,3}`", line)
            return {snippet.line} if is_bad or self._is_under_a_warning(snippet) else set()
        lines, is_bad = set(), self._is_introduced_as_bad(snippet)
        for number, line in enumerate(snippet.text.split("\n"), snippet.line):
            comment = found[1] if (found := _COMMENT.search(line)) else ""
            verdict = False if _RECOMMENDS.search(comment) else True if _WARNS.search(comment) else is_bad
            if found and not line[: found.start()].strip():
                is_bad = verdict
            if verdict:
                lines.add(number)
        return lines

    def _is_introduced_as_bad(self, snippet: Snippet) -> bool:
        start, end = self._prose[bisect_right(self._prose, (snippet.start, 0)) - 1]
        above = [line for line in self._page[max(start, end - 1000) : end].split("\n") if line.strip()]
        for line in reversed(above[-_LINES_OF_INTRODUCTION:]):
            if _RECOMMENDS.search(line) or _WARNS.search(line):
                return not _RECOMMENDS.search(line)
        return self._is_under_a_warning(snippet)

    def _is_under_a_warning(self, snippet: Snippet) -> bool:
        at = bisect_right(self._headings, snippet.start, key=lambda each: each.start())
        heading = self._headings[at - 1][0] if at else ""
        return bool(_WARNS.search(heading) or _ON_VERSIONS.search(f"{self._file}\n{heading}"))
