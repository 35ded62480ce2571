"""Problems as GitHub's workflow commands, and other output kept from being taken for one."""

import re

from skillkeeper.skills.checks import Problem

# The runner obeys a line that starts with `::` after any space, and `##[` anywhere in a line.
_COMMAND = re.compile(r"^(\s*:)(?=:)|(##)(?=\[)")


def annotation(problem: Problem, folder: str) -> str:
    file = _escaped(problem.path_in(folder), "%\r\n:,")
    message = _escaped(problem.message, "%\r\n")
    return f"::{problem.severity} file={file},line={problem.line or 1},title={problem.rule}::{message}"


def plain_line(text: str) -> str:
    return _COMMAND.sub(r"\1\2 ", text.replace("\r", "\\r").replace("\n", "\\n"))


def plain_json(text: str) -> str:
    """The same value, since `##[` can only stand inside a string."""
    return text.replace("##[", "##\\u005b")


def _escaped(text: str, reserved: str) -> str:
    return "".join(f"%{ord(character):02X}" if character in reserved else character for character in text)
