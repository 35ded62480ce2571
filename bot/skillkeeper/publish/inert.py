"""Making untrusted text safe to post: it notifies nobody, closes nothing and loads nothing."""

import html
import re

from skillkeeper.publish.markers import without_markers
from skillkeeper.redaction import redacted
from skillkeeper.templates import fenced, shortened

_CODE_SPAN = re.compile(r"(`[^`]+`)")
_MARKUP = re.compile(r"[\\`*_\[\]|~$]")
_LIVE = re.compile(r"(@(?=\w)|(?<!&)#(?=\w)|:(?=//)|www(?=\.)|GH-(?=\d))", re.IGNORECASE)
_ACTS_IN_A_COMMIT = re.compile(
    r"(@(?=\w)|[#!](?=\d)|GH-(?=\d)|/(?:issues|pulls?)/(?=\d)|\[(?=(?:skip|no|ci|actions) \w+\]))",
    re.IGNORECASE,
)
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ZERO_WIDTH_SPACE = "&#8203;"


def one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in redacted(text)).split())


def inert(text: str) -> str:
    """For one line of Markdown, a table cell included. Code spans stay code, in which nothing is live."""
    parts = _CODE_SPAN.split(one_line(text))
    return "".join(code(part[1:-1]) if index % 2 else _plain(part) for index, part in enumerate(parts))


def code(text: str) -> str:
    """A `|` would end a table cell, a backtick the span, and `<!--` could pass for a marker."""
    line = one_line(text)
    if re.search(r"[`|]|<!--", line):
        return f"<code>{_plain(line)}</code>"
    return line and f"`{line}`"


def preformatted(text: str) -> str:
    """For an HTML table cell, which a blank line would end."""
    lines = (html.escape(line) for line in _visible(text).splitlines())
    return f"<pre>{'<br>'.join(lines)}</pre>"


def verbatim(text: str, language: str = "", limit: int | None = None) -> str:
    """A code block, for the top level of a page."""
    shown = _visible(text)
    return fenced(without_markers(shortened(shown, limit) if limit else shown), language)


def indented(text: str) -> str:
    """For a commit message. No line can pass for a trailer, and a space breaks what a forge would act on."""
    lines = _ACTS_IN_A_COMMIT.sub(r"\1 ", _visible(text)).strip("\n").split("\n")
    return "\n".join(f"    {line}".rstrip() for line in lines)


def plain(text: str) -> str:
    """For titles and commit messages, where nothing can be escaped."""
    return _LIVE.sub(r"\1 ", one_line(text).replace("&#", "& #")).replace("[", "(").replace("]", ")")


def _visible(text: str) -> str:
    """Characters that cannot be seen are spelt out: one of them may be the fault."""
    text = redacted(_TERMINAL_COLOUR.sub("", text)).replace("\r\n", "\n")
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def _plain(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", html.escape(text, quote=False))
    return _LIVE.sub(rf"\1{_ZERO_WIDTH_SPACE}", escaped)
