"""Hidden notes in what we post. Every write looks for its marker first, so none is made twice."""

import re

_MARKER = re.compile(r"<!-- skillkeeper-([a-z]+): ([\w :.-]*) -->")


def marker(kind: str, value: str = "") -> str:
    return f"<!-- skillkeeper-{kind}: {value} -->"


def marked(body: str, kind: str) -> str | None:
    """People and other bots add to a body, so it may be anywhere. Untrusted text cannot hold one."""
    return dict(_MARKER.findall(body)).get(kind)


def closing_marker(body: str, kind: str) -> str | None:
    """Only one that is the whole last line, as we write it."""
    found = _MARKER.fullmatch(body.rstrip().rpartition("\n")[2])
    return found[2] if found and found[1] == kind else None


def is_marked(body: str) -> bool:
    return _MARKER.search(body) is not None


def without_markers(text: str) -> str:
    """For a code block, in which nothing can be escaped."""
    return text.replace("<!-- skillkeeper-", "<!--  skillkeeper-")
