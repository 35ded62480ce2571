"""The imports, attributes and calls of a skill's Python."""

import ast
import re
import sys
import textwrap
import threading
import warnings
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from skillkeeper.audit.packages.own_modules import OwnModules
from skillkeeper.audit.packages.python_chains import SCOPES, Binding, Chain, Scope, imports_in, inner_of
from skillkeeper.audit.packages.sources import CodeSource
from skillkeeper.audit.packages.uses import Use
from skillkeeper.skills.skill import Skill

_DEPENDS_ON_THE_SETTING = re.compile(
    r"(?i)version|platform|hasattr|os\.name|TYPE_CHECKING|windows|darwin|\b_?(has|have)_|_available"
)
_EXPECTED = re.compile(r"ImportError|ModuleNotFoundError|AttributeError|TypeError")
_PARSING = threading.Lock()  # the filter of warnings is shared by all threads


def python_uses(skill: Skill, sources: Sequence[CodeSource]) -> Iterator[Use]:
    trees = [(each, tree) for each in sources if each.language == "python" and (tree := _parsed(each))]
    modules, patched = OwnModules(skill), {name for _, tree in trees for name in _attributes_set(tree)}
    for source, tree, scope in _with_scopes(trees):
        with suppress(RecursionError):
            yield from _uses(source, _chains(tree, scope), patched, modules)
        yield from _libraries(source, tree, modules)


def _libraries(source: CodeSource, tree: ast.Module, modules: OwnModules) -> Iterator[Use]:
    """Optional ones too, so that the audit can name all that it had to do without."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            line = source.line + node.lineno - 1
            for _, chain in imports_in(node) if line not in source.warned_against else ():
                root, place = chain.module.partition(".")[0], modules.place_of(chain.module, source)
                if place and not place["folder"] and root not in sys.stdlib_module_names:
                    yield Use({"probe": "presence", "module": root}, source.file, line)


def _with_scopes(
    trees: Sequence[tuple[CodeSource, ast.Module]],
) -> Iterator[tuple[CodeSource, ast.Module, Scope]]:
    """A snippet may go on from another of its page, and take its imports from another page."""
    pages = defaultdict(list)
    for source, tree in trees:
        if source.kind == "script":
            yield source, tree, Scope().inside([tree])
        else:
            pages[source.file].append((source, tree))
    everywhere = Scope().inside(tree for page in pages.values() for _, tree in page).bindings
    imports = {name: each for name, each in everywhere.items() if all(one.imported for one in each)}
    for page in pages.values():
        of_page = Scope(ChainMap(imports)).inside(tree for _, tree in page)
        latest: dict[str, list[Binding]] = {}
        for source, tree in page:
            scope = Scope(of_page.bindings.new_child(dict(latest))).inside([tree])
            yield source, tree, scope
            if not source.warned_against:
                own = scope.bindings.maps[0]
                latest |= {name: own[name] for name in own if of_page.is_from_one_module(name)}


def _uses(
    source: CodeSource, chains: Iterable[tuple[Chain, dict[str, int]]], patched: set[str], modules: OwnModules
) -> Iterator[Use]:
    for chain, spots in chains:
        lines = {word: source.line + line - 1 for word, line in spots.items()}
        is_meant = patched.isdisjoint(chain.outline[1:]) and source.warned_against.isdisjoint(lines.values())
        if is_meant and (place := modules.place_of(chain.module, source)):
            question = {
                "probe": "python",
                **place,
                "steps": chain.steps,
                "is_script": source.kind == "script",
            }
            yield Use(question, source.file, min(lines.values()), lines)


def _parsed(source: CodeSource) -> ast.Module | None:
    """Of a fragment that does not parse, its imports are still worth reading."""
    text = textwrap.dedent(source.text)
    if re.search(r"(?m)^>>> ", text):
        text = "\n".join(line[4:] if line.startswith((">>> ", "... ")) else "" for line in text.split("\n"))
    imports = (
        line if re.fullmatch(r"(from [\w.]+ )?import [\w., ]*\w *(#.*)?", line) else ""
        for line in text.split("\n")
    )
    for code in (text, "\n".join(imports)):
        with (
            _PARSING,
            warnings.catch_warnings(action="ignore"),
            suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        ):
            return ast.parse(code)
    return None


def _attributes_set(tree: ast.Module) -> Iterator[str]:
    """Attributes that the skill itself provides, or looks for before it uses them."""
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and getattr(node.value, "id", "") != "self"
        ):
            yield node.attr
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("hasattr", "setattr", "getattr"):
            yield from (
                each.value
                for each in node.args[1:2]
                if isinstance(each, ast.Constant) and isinstance(each.value, str)
            )


def _chains(node: ast.AST, scope: Scope) -> Iterator[tuple[Chain, dict[str, int]]]:
    """Each longest chain, with the line of every name in it."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        for alias, chain in imports_in(node):
            yield chain, dict.fromkeys(chain.module.split("."), node.lineno) | {alias.name: alias.lineno}
    elif isinstance(node, ast.expr) and (found := scope.chain_of(node)):
        links = list(_links(node))
        yield found, {word: line for link in links for word, line in _words(link)}
        for argument in (
            each for link in links if isinstance(link, ast.Call) for each in (*link.args, *link.keywords)
        ):
            yield from _chains(argument, scope)
    else:
        inner = scope.inside([node]) if isinstance(node, SCOPES) else scope
        for child in _sure_to_be_meant(node):
            yield from _chains(child, inner)


def _links(node: ast.AST | None) -> Iterator[ast.AST]:
    while node:
        yield node
        node = inner_of(node)


def _words(node: ast.AST) -> Iterator[tuple[str, int]]:
    if isinstance(node, ast.Name):
        yield node.id, node.lineno
    elif isinstance(node, ast.Attribute):
        yield node.attr, node.end_lineno or node.lineno
    elif isinstance(node, ast.Call):
        yield from ((each.arg, each.lineno) for each in node.keywords if each.arg)


def _sure_to_be_meant(node: ast.AST) -> list[ast.AST]:
    """The children, without annotations and without what is there for some versions or systems only."""
    if isinstance(node, ast.If | ast.IfExp) and _DEPENDS_ON_THE_SETTING.search(ast.unparse(node.test)):
        return []
    if isinstance(node, ast.Try) and any(_is_a_fallback(each, node) for each in node.handlers):
        return [*node.orelse, *node.finalbody]
    if isinstance(node, ast.With) and re.search(r"suppress|raises", ast.unparse(node.items[0])):
        return []
    annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
    return [each for each in ast.iter_child_nodes(node) if each is not annotation]


def _is_a_fallback(handler: ast.ExceptHandler, attempt: ast.Try) -> bool:
    """One that says "install it" and stops is not."""
    caught = ast.unparse(handler.type) if handler.type else "Exception"
    only_imports = isinstance(attempt.body[0], ast.Import | ast.ImportFrom) and "Exception" in caught
    stops = re.match(r"raise\b|(sys\.)?exit\(", ast.unparse(handler.body[-1]))
    return bool(_EXPECTED.search(caught) or only_imports) and not stops
