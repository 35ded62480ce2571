"""Code blocks with a slip in them.

Most blocks that do not parse are fragments, sketches or several files in one, and nobody minds. So each
reader here reports only what an author does by accident, such as a quote left open or a comma left out.
"""

import re
import textwrap
from collections.abc import Iterator

from skillkeeper.skills.checks.markup import is_sound
from skillkeeper.skills.checks.problems import Problem
from skillkeeper.skills.checks.slips import READERS
from skillkeeper.skills.snippets import Snippet, fenced_blocks, snippet_of

_MOST_CHARACTERS = 20_000
_MOST_BLOCKS = 500
_GAP = re.compile(r"\.\.\.(?![\w(\[])|…|\{\{|\{%|^[+-](?:[^\s-]|  )", re.MULTILINE)
_DELIBERATE = re.compile(
    r"\b(?:bad|wrong|incorrect|invalid|broken|don't|avoid|syntax ?error|malformed|pseudo\w*)\b"
    r"|\b(?:mistake|problem)s?\b|\bbefore\W*$|[❌✗]|错误",
    re.IGNORECASE | re.MULTILINE,
)


def snippet_problems(text: str, file: str) -> Iterator[Problem]:
    for block in fenced_blocks(text)[:_MOST_BLOCKS]:
        if not is_sound(block):
            return  # what the later fences hold is not known
        if block.opening.language not in READERS:
            continue
        snippet, (language, read) = snippet_of(block, text), READERS[block.opening.language]
        code = textwrap.dedent(snippet.text) if snippet.text[:1].isspace() else snippet.text
        slip = read(code) if len(code) <= _MOST_CHARACTERS else None
        if slip and not _is_deliberate(snippet, text) and not (slip.may_be_a_gap and _GAP.search(code)):
            line = snippet.line + min(slip.line, code.count("\n")) - 1
            message = f"This example is not valid {language}: {slip.complaint}."
            yield Problem("snippet-syntax", "error" if slip.is_certain else "warning", message, line, file)


def _is_deliberate(snippet: Snippet, page: str) -> bool:
    """Whether the lines above it, or its comments, call it a bad example."""
    introduction = page[max(snippet.start - 300, 0) : snippet.start].split("\n")[-5:]
    comments = re.findall(r"(?:#|//).*", snippet.text)
    return _DELIBERATE.search("\n".join((*introduction, *comments))) is not None
