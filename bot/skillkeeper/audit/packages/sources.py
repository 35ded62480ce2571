"""The code of a skill: its scripts, the blocks of its pages, and the Python within their commands."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from skillkeeper.audit.packages.intent import Intent
from skillkeeper.skills.checks.syntax import MAX_SCRIPT_BYTES, script_of
from skillkeeper.skills.shell import SHELLS
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.snippets import code_blocks, code_spans

CodeLanguage = Literal["python", "javascript", "typescript", "shell", "text"]

_LANGUAGES: dict[str, CodeLanguage] = {
    **dict.fromkeys(("python", "python3", "py", "pycon"), "python"),
    **dict.fromkeys(("javascript", "js", "jsx", "mjs", "cjs"), "javascript"),
    **dict.fromkeys(("typescript", "ts", "tsx", "mts"), "typescript"),
    **dict.fromkeys(SHELLS, "shell"),
    "": "text",
}
# Tests patch what they use, and fixtures are often wrong on purpose.
_NOT_FOR_USE = re.compile(
    r"(^|/)(node_modules|vendor|tests?|fixtures?|__tests__)/|(^|/)(test_|conftest)|[._](test|spec|min)\."
)
_INLINE_PYTHON = re.compile(
    r"""\bpython3? (?:-c (?:"(?P<double>[^"\\`]*+)"|'(?P<single>[^']*+)')(?!["'\w$])"""
    r"""|(?:- [^\n<]*+)?<< ?['"]?(\w+)['"]?[^\n]*+\n(?P<heredoc>(?s:.){0,20000}?)\n\3$)""",
    re.MULTILINE,
)


@dataclass(frozen=True)
class CodeSource:
    file: str
    language: CodeLanguage
    """`text` may hold commands: it is inline code, or a block that names no language."""
    text: str
    line: int = 1
    kind: Literal["script", "block", "span"] = "script"
    warned_against: frozenset[int] = frozenset()


def is_a_template(file: str) -> bool:
    """It is to be copied into the user's project, where its neighbours are."""
    return re.search(r"(^|/)(assets|templates?|examples?)/", file) is not None


def sources_of(skill: Skill) -> Iterator[CodeSource]:
    for source in _whole_sources(skill):
        yield source
        for found in _INLINE_PYTHON.finditer(source.text) if source.language == "shell" else ():
            part = next(name for name, text in found.groupdict().items() if text is not None)
            line = source.line + source.text.count("\n", 0, found.start(part))
            yield replace(source, language="python", text=found[part], line=line, kind="block")


def _whole_sources(skill: Skill) -> Iterator[CodeSource]:
    for file, text in skill.texts.items():
        suffix = posixpath.splitext(file)[1][1:]
        if _NOT_FOR_USE.search(file) or len(text) > MAX_SCRIPT_BYTES:
            continue
        if suffix in ("md", "mdx"):
            yield from _snippets(file, text)
        elif script := script_of(file, skill.files[file]):
            yield CodeSource(file, _LANGUAGES[script.language], text)
        elif suffix == "jsx":
            yield CodeSource(file, "javascript", text)


def _snippets(file: str, page: str) -> Iterator[CodeSource]:
    intent = Intent(file, page)
    for each in (*code_blocks(page), *code_spans(page)):
        if each.language in _LANGUAGES and (each.is_fenced or " " in each.text):
            kind: Literal["block", "span"] = "block" if each.is_fenced else "span"
            warned = frozenset(intent.warned_against(each))
            yield CodeSource(file, _LANGUAGES[each.language], each.text, each.line, kind, warned)
