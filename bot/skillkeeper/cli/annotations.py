"""Problems as GitHub's workflow commands, and other output kept from being taken for one."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skillkeeper.skills.checks import Problem

# The runner obeys a line that starts with `::` after any space, and `##[` anywhere in a line.
_COMMAND = re.compile(r"^(\s*:)(?=:)|(##)(?=\[)")


def annotation(problem: "Problem", folder: str) -> str:
    return annotation_at(
        problem.path_in(folder), problem.line, problem.severity, problem.rule, problem.message
    )


def annotation_at(path: str, line: int | None, severity: str, title: str, message: str) -> str:
    file, said = _escaped(path, "%\r\n:,"), _escaped(message, "%\r\n")
    return f"::{severity} file={file},line={line or 1},title={title}::{said}"


def plain_line(text: str) -> str:
    return _COMMAND.sub(r"\1\2 ", text.replace("\r", "\\r").replace("\n", "\\n"))


def plain_json(text: str) -> str:
    """The same value, since `##[` can only stand inside a string."""
    return text.replace("##[", "##\\u005b")


def _escaped(text: str, reserved: str) -> str:
    return "".join(f"%{ord(character):02X}" if character in reserved else character for character in text)
