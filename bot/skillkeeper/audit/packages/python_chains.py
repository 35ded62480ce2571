"""What an expression stands for, as steps from a module: `pypdf`, then `.PdfReader`, a call, `.pages`."""

import ast
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

_MOST_STEPS = 16
_LONGEST_LITERAL = 60
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


@dataclass(frozen=True)
class Chain:
    module: str
    """With leading dots if the import is relative."""
    steps: tuple[dict[str, Any], ...] = ()

    def then(self, kind: str, **details: Any) -> "Chain":
        return Chain(self.module, (*self.steps, {"kind": kind, **details}))

    @property
    def outline(self) -> tuple[str, ...]:
        """The same for two calls of one function."""
        return (self.module, *(step.get("name", step["kind"]) for step in self.steps))


@dataclass(frozen=True)
class Binding:
    """A name's value: an import, or an expression and a further step. With neither, it is not known."""

    imported: Chain | None = None
    value: ast.expr | None = None
    step: str = ""


@dataclass
class Scope:
    """A name is followed only if all that is bound to it agrees, so the order of lines does not matter."""

    bindings: ChainMap[str, list[Binding]] = field(default_factory=ChainMap)
    _followed: dict[str, Chain | None] = field(default_factory=dict)

    def inside(self, nodes: Iterable[ast.AST]) -> "Scope":
        found = defaultdict(list)
        for node in nodes:
            for name, binding in bindings_in(node):
                found[name].append(binding)
        return Scope(self.bindings.new_child(dict(found)))

    def chain_of(self, node: ast.AST | None) -> Chain | None:
        if isinstance(node, ast.Name):
            return self._named(node.id)
        inner = self.chain_of(inner_of(node)) if node else None
        if not inner or len(inner.steps) > _MOST_STEPS:
            return None
        if isinstance(node, ast.Attribute):
            return inner.then("attribute", name=node.attr)
        if isinstance(node, ast.Call):
            return inner.then("call", **_arguments(node))
        if isinstance(node, ast.Subscript):
            return inner.then("item") if isinstance(node.slice, ast.Constant) else None
        return inner.then("await")

    def is_from_one_module(self, name: str) -> bool:
        """As a `client` is that a page makes in several ways."""
        chains = [self._bound(each) for each in self.bindings[name]]
        return all(chains) and len({each and each.module for each in chains}) == 1

    def _named(self, name: str) -> Chain | None:
        if name not in self._followed:
            self._followed[name] = None  # for `x = x.next()`
            at = next((at for at, each in enumerate(self.bindings.maps) if name in each), None)
            if at:
                self._followed[name] = Scope(ChainMap(*self.bindings.maps[at:]))._named(name)
            elif at == 0:
                chains = [self._bound(each) for each in self.bindings[name]]
                self._followed[name] = (
                    chains[0] if len({each and each.outline for each in chains}) == 1 else None
                )
        return self._followed[name]

    def _bound(self, binding: Binding) -> Chain | None:
        chain = binding.imported or self.chain_of(binding.value)
        return chain.then(binding.step) if chain and binding.step else chain


def inner_of(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Call):
        return node.func
    return node.value if isinstance(node, ast.Attribute | ast.Subscript | ast.Await) else None


def imports_in(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[ast.alias, Chain]]:
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield alias, Chain(alias.name)
        else:
            module = Chain("." * node.level + (node.module or ""))
            yield alias, module if alias.name == "*" else module.then("import", name=alias.name)


def bindings_in(top: ast.AST) -> Iterator[tuple[str, Binding]]:
    """Those of one scope, and what a function within it declares global."""
    waiting, known = list(ast.iter_child_nodes(top)), dict[ast.AST, Binding | None]()
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias, chain in imports_in(node):
                root = alias.name.partition(".")[0]
                is_whole = alias.asname or isinstance(node, ast.ImportFrom)
                yield alias.asname or root, Binding(chain if is_whole else Chain(root))
            continue
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            is_empty = node.value is None or getattr(node.value, "value", ...) is None
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            known |= dict.fromkeys(targets, None if is_empty else Binding(value=node.value))
        elif isinstance(node, ast.With | ast.AsyncWith):
            step = "__enter__" if isinstance(node, ast.With) else "__aenter__"
            known |= {
                each.optional_vars or each: Binding(value=each.context_expr, step=step) for each in node.items
            }
        elif isinstance(node, ast.For | ast.comprehension):
            known[node.target] = Binding(value=node.iter, step="item")
        elif isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load) and (binding := known.get(node, Binding())):
                yield node.id, binding
        elif isinstance(name := getattr(node, "arg" if isinstance(node, ast.arg) else "name", None), str):
            yield name, Binding()
        if not isinstance(node, SCOPES):
            waiting += ast.iter_child_nodes(node)
        elif isinstance(top, ast.Module):
            shared = (each for each in ast.walk(node) if isinstance(each, ast.Global))
            yield from ((name, Binding()) for each in shared for name in each.names)


def _arguments(call: ast.Call) -> dict[str, Any]:
    has_gap = any(isinstance(each, ast.Starred) or getattr(each, "value", None) is ... for each in call.args)
    return {
        "positional": [] if has_gap else [_literal(each) for each in call.args],
        "keywords": {each.arg: _literal(each.value) for each in call.keywords if each.arg},
        "is_whole": not has_gap and all(each.arg for each in call.keywords),
    }


def _literal(node: ast.expr) -> str:
    text = repr(node.value) if isinstance(node, ast.Constant) else "None"
    return text if len(text) <= _LONGEST_LITERAL else "None"
