"""For each language, the accidents that stop a piece of it from parsing."""

import json
import re
import tomllib
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass

import yaml

from skillkeeper.skills.checks.syntax import python_fault, shell_fault
from skillkeeper.skills.checks.typescript import first_error
from skillkeeper.skills.document import line_at
from skillkeeper.skills.shell import PLACEHOLDER

_MOST_HEREDOCS = 20
"""Each that never ends costs a search of the whole block."""
_STAND_IN = re.compile(rf"{PLACEHOLDER}|\[[A-Za-z][\w -]+\]|\{{\w+\}}|\$\{{?\w|→")
_IMPORTS = re.compile(
    r"^(?:import [\w{*]|from [\w.]+ import |export |const .{1,80} = require\()", re.MULTILINE
)
_PYTHON_SLIP = re.compile(
    r"unterminated|never closed|unmatched|does not match|expected ':'|Missing parentheses|unexpected indent"
    r"|forgot a comma|argument follows|duplicate argument|f-string|tabs and spaces"
)
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|(?://|#).*|/\*(?s:.{0,2000}?)\*/')
_NOT_SHELL_SYNTAX = re.compile(
    r"""<<(?<!<<<)-? *\\?["']?(\w+)["']?(?s:.*?)\n\t*\1$"""
    r"""|\\(?s:.)|\#(?<![^\s;]\#).*|'[^']*+'|"(?:[^"\\]|\\(?s:.))*+\"""",
    re.MULTILINE,
)
_SHELL_KEYWORD = re.compile(r"[\n;] *+(if|fi|do|done|case|esac)\b")
_BROKEN_CONTINUATION = re.compile(r"\\(?<= \\)[ \t]++(?:#.*+)?\n[ \t]++--?[A-Za-z]")


@dataclass(frozen=True)
class Slip:
    complaint: str
    line: int
    is_certain: bool
    may_be_a_gap: bool = True
    """Whether an ellipsis or a template's braces elsewhere in the block could explain it."""


def _python(code: str) -> Slip | None:
    """A block with imports is offered as a program. Any other is held to less."""
    fault = python_fault(code.encode())
    if not fault or not fault.line or ">>>" in code or "expected an indented block" in fault.complaint:
        return None
    is_program, is_slip = bool(_IMPORTS.search(code)), bool(_PYTHON_SLIP.search(fault.complaint))
    line = _line_of(code, fault.line)
    if _STAND_IN.search(re.sub(r"\".*?\"|'.*?'", "", line)) or re.match(
        r"\s*(?:[!%$@]|pip |uv |python)", line
    ):
        return None
    if "forgot a comma" in fault.complaint and not line[:1].isspace():
        return None  # words in brackets: a sketch
    is_statement = re.match(r"\s*(?:(?:async )?def|class|import|from|for|with|return)\b|\s*[\w.]+ = ", line)
    if is_slip or (is_program and is_statement and fault.complaint == "invalid syntax"):
        return Slip(fault.complaint, fault.line, is_program and is_slip and "indent" not in fault.complaint)
    return None


def _json(code: str) -> Slip | None:
    """It may have comments, be several values in a row, or be members with no braces around them."""
    plain = code
    if "/" in code or "#" in code:
        plain = _STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), code)
    has_comments = plain != code
    if are_members := re.match(r'\s*"[^"\n]*" *:', plain):
        plain = "{" + plain.rstrip().rstrip(",") + "}"
    at = 0
    try:
        while start := re.compile(r"[\s,]*+(?=[\[{])").match(plain, at):
            _, at = json.JSONDecoder(strict=False).raw_decode(plain, start.end())
    except json.JSONDecodeError as error:
        are_choices = are_members and ("\n\n" in plain.rstrip() or has_comments)
        return None if are_choices else _json_slip(error, has_comments)
    except (ValueError, RecursionError):
        pass
    return None


def _json_slip(error: json.JSONDecodeError, has_comments: bool) -> Slip | None:
    """A bare word, such as `number` or `true/false`, makes it a sketch of a shape."""
    before, after = error.doc[: error.pos], error.doc[error.pos :]
    line = line_at(before, len(before.rstrip()))
    # Python 3.13 points at a trailing comma, and earlier ones at what follows it.
    if "trailing comma" in error.msg or (before.rstrip().endswith(",") and after.startswith(("}", "]"))):
        return None if has_comments else Slip("a comma stands before the closing bracket", line, True)
    if "','" in error.msg and after.startswith(('"', "{", "[")) and not before.rpartition("\n")[2].strip():
        return Slip("a comma is missing at the end of the line", line, not has_comments)
    if "','" in error.msg and after[:1] in ("", "}", "]"):
        return Slip("its brackets do not pair up", line, False)
    if "escape" in error.msg:
        return Slip("a backslash in a string must be doubled", error.lineno, True)
    if after.startswith(("'", "True", "False", "None")) or "':'" in error.msg:
        return Slip(error.msg[:1].lower() + error.msg[1:], error.lineno, False)
    return None


def _yaml(code: str) -> Slip | None:
    try:
        deque(yaml.parse(code, yaml.CBaseLoader), maxlen=0)
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line + 1 if error.problem_mark else 1
        line = _line_of(code, number)
        # Fragments at different depths are often set one under another.
        is_apart = number > 1 and not _line_of(code, number - 1).partition("#")[0].strip()
        if re.match(r"\s*(?:- )?[\w.-]+:(?: |$)", line) and not is_apart and not _STAND_IN.search(line):
            return Slip(error.problem or "it does not parse", number, False)
    except yaml.YAMLError:
        pass
    return None


def _toml(code: str) -> Slip | None:
    """A key or a table that comes twice shows two choices."""
    try:
        tomllib.loads(code)
    except (ValueError, RecursionError) as error:
        if said := re.fullmatch(r"((?!Cannot|Duplicate).*) \(at line (\d+), column \d+\)", str(error)):
            line = _line_of(code, int(said[2]))
            if re.match(r"\s*(?:[\w.-]+ ?[=:] |\[)", line) and not _STAND_IN.search(line.lstrip("[")):
                return Slip(said[1][:1].lower() + said[1][1:], int(said[2]), False)
    return None


def _shell(code: str) -> Slip | None:
    """Starting bash is slow, so it is asked only about blocks whose quotes or keywords do not pair up."""
    if (broken := _BROKEN_CONTINUATION.search(code)) and "#" not in code[: broken.start()].rpartition("\n")[
        2
    ]:
        complaint = "a space or a comment follows the backslash, so the command ends there"
        return Slip(complaint, line_at(code, broken.start()), True, may_be_a_gap=False)
    if code.count("<<") > _MOST_HEREDOCS:
        return None
    bare = _NOT_SHELL_SYNTAX.sub("", code)
    words = Counter(_SHELL_KEYWORD.findall(f"\n{bare}"))
    is_open = any(words[a] != words[b] for a, b in (("if", "fi"), ("do", "done"), ("case", "esac")))
    if not (is_open or '"' in bare or "'" in bare) or re.search(r"(?m)^\s*[$>] |\w'(?:s|t|re|ll) ", bare):
        return None
    fault = shell_fault(re.sub(PLACEHOLDER, "x", code).encode())
    if fault and re.search(r"unexpected (?:EOF|end of file|token `(?:fi|done|esac)')", fault.complaint):
        return Slip(fault.complaint.removeprefix("syntax error: "), fault.line or 1, False)
    return None


def _typescript(code: str) -> Slip | None:
    """Only a block with imports or exports, in which a bracket, a quote or the like is missing."""
    if not _IMPORTS.search(code) or not (error := first_error(code.encode(), with_jsx=True)):
        return None
    is_sketch = _STAND_IN.search(_line_of(code, error[1])) or re.search(
        r"(?m)^(?:<|model |op |namespace |@|(?:async )?[\w.]+(?:\(.*\))? \{)", code
    )
    return None if is_sketch or not first_error(code.encode(), with_jsx=False) else Slip(*error, False)


def _line_of(code: str, number: int) -> str:
    return "".join(code.split("\n")[max(number - 1, 0) : number])


READERS: dict[str, tuple[str, Callable[[str], Slip | None]]] = {
    **dict.fromkeys(("python", "py", "python3"), ("Python", _python)),
    **dict.fromkeys(("json", "jsonl"), ("JSON", _json)),
    **dict.fromkeys(("yaml", "yml"), ("YAML", _yaml)),
    "toml": ("TOML", _toml),
    **dict.fromkeys(("bash", "sh", "shell"), ("shell", _shell)),
    **dict.fromkeys(("javascript", "js", "jsx", "mjs"), ("JavaScript", _typescript)),
    **dict.fromkeys(("typescript", "ts", "tsx"), ("TypeScript", _typescript)),
}
"""By the word after the fence: the language's name, and its reader."""
