"""Untrusted text on the page: it stays text, and none of it is invisible."""

import re

from markupsafe import Markup, escape

from skillkeeper.redaction import redacted
from skillkeeper.skills.hidden import hidden_characters

_CODE_SPAN = re.compile(r"`([^`\n]+)`")
# Harmless in a skill, but on a page they reorder or break a line, or cannot be encoded.
_MISLEADING = re.compile(r"[\x0c\r\xad\u061c\u200e\u200f\u2028\u2029\ud800-\udfff]")


def prose(text: str) -> Markup:
    """Models and our own messages put code in backticks. No other Markdown is read."""
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", str(escape(redacted(text)))))


def web_address(address: str | None) -> str | None:
    return address if address and address.startswith(("https://", "http://")) else None


def visible(html: str) -> str:
    """Applied to the finished page, so that no field can be missed."""
    html = html.replace("\r\n", "\n")
    places = {*dict(hidden_characters(html)), *(each.start() for each in _MISLEADING.finditer(html))}
    pieces, start = [], 0
    for at in sorted(places):
        pieces += [html[start:at], f"[U+{ord(html[at]):04X}]"]
        start = at + 1
    return "".join([*pieces, html[start:]])
