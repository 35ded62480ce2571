"""Whether TypeScript parses, by tree-sitter's grammar."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# Sound TypeScript that the grammar does not know.
_BEYOND_THE_GRAMMAR = re.compile(
    rb"\bimport\(|export type \*|[<,] ?(?:in|out) \w|\b(?:with|assert) ?\{"
    rb"|\b(?:using|accessor|defer|abstract|declare)\b"
    rb"|< ?(?:unique|keyof|readonly|infer)\b|\0|^\s*<\w|>`"
)


def first_error(source: bytes, with_jsx: bool) -> tuple[str, int] | None:
    """What is wrong, and on which line."""
    from tree_sitter import Parser

    node = Parser(_grammar(with_jsx)).parse(source).root_node
    if not node.has_error:
        return None
    while inner := next((each for each in node.children if each.has_error), None):
        node = inner
    first, last = node.start_point[0], node.end_point[0]
    if any(map(_BEYOND_THE_GRAMMAR.search, source.split(b"\n")[max(first - 1, 0) : last + 2])):
        return None
    return _complaint(node), first + 1


def _complaint(node: "Node") -> str:
    if node.is_missing:
        return f"`{node.type}` is missing"
    start = (node.text or b"").decode(errors="replace").strip().partition("\n")[0][:40]
    return f"there is a mistake at or after `{start}`"


@cache
def _grammar(with_jsx: bool) -> "Language":
    import tree_sitter_typescript as grammars
    from tree_sitter import Language

    return Language(grammars.language_tsx() if with_jsx else grammars.language_typescript())
