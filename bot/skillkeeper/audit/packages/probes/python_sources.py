"""What a package's source files tell, where its objects do not."""

from __future__ import annotations

import ast
import importlib
import inspect
import re
import sys
import sysconfig
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType

_NOT_FOR_USERS = re.compile(r"(^|\.)(tests?|testing|examples?|_?vendor(ed)?|_?compat|v\d+|legacy)(\.|$)")


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in getattr(sys, "stdlib_module_names", ())


def distribution_of(module: str) -> str:
    """The name under which the module was installed."""
    while module and not getattr(sys.modules.get(module), "__file__", None):
        module = module.rpartition(".")[0]
    return owner_of(str(sys.modules[module].__file__)) if module else ""


def owner_of(file: str) -> str:
    site = Path(sysconfig.get_path("purelib"))
    entry = re.compile(rf"^{re.escape(file.removeprefix(f'{site}/'))},", re.MULTILINE)
    owners = (record for record in sorted(site.glob("*.dist-info/RECORD")) if entry.search(_read(record)))
    return next((record.parent.name.partition("-")[0] for record in owners), "")


def source_of(module: ModuleType | None) -> str:
    file = getattr(module, "__file__", None) or ""
    return _read(Path(file)) if file.endswith(".py") else ""


@cache
def tree_of(module: ModuleType) -> ast.Module:
    return ast.parse(source_of(module))


def may_define(module: ModuleType, name: str) -> bool:
    """On another system, say, or with an optional dependency."""
    for node in ast.walk(tree_of(module)):
        if isinstance(node, (ast.If, ast.Try)):
            inside = list(ast.walk(node))
            aliases = {each.asname or each.name for each in inside if isinstance(each, ast.alias)}
            stored = {
                each.id for each in inside if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
            }
            defined = {each.name for each in inside if isinstance(each, (ast.FunctionDef, ast.ClassDef))}
            if name in aliases | stored | defined or "*" in aliases:
                return True
        elif isinstance(node, ast.Global) and name in node.names:
            return True
    return False


def may_set(cls: type, name: str) -> bool:
    """Whether some code may give its instances that attribute."""
    own = [each for each in cls.__mro__ if each.__module__ not in ("builtins", "typing", "abc")]
    if any({"__getattr__", "__getattribute__"} & vars(each).keys() for each in own):
        return True
    if any(name in vars(each).get("__annotations__", ()) for each in own):
        return True
    for each in own:
        with suppress(OSError, TypeError):
            if re.search(rf"setattr\(|__dict__|vars\(self|[\"']{name}[\"']", inspect.getsource(each)):
                return True
    stored = re.compile(rf"\.{name}\b(?:(?:, [\w.]+)*\)? *=(?!=)|: )")
    roots = {each.__module__.partition(".")[0] for each in own}
    return any(stored.search(text) for root in roots for text in _modules_of(root).values())


def new_home(sought_in: str, name: str) -> str:
    """The public module nearest the top that offers the name, if the package defines it just once."""
    if re.search(r"aio|async", sought_in):  # a namesake elsewhere would block
        return ""
    defining = re.compile(rf"^(?:class|def|async def) {name}\b", re.MULTILINE)
    homes = [
        module
        for module, text in _modules_of(sought_in.partition(".")[0]).items()
        if name in text and defining.search(text) and not _NOT_FOR_USERS.search(module)
    ]
    parts = homes[0].split(".") if len(homes) == 1 else []
    for count in range(1, len(parts) + 1):
        module = ".".join(parts[:count])
        with suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if "._" not in module and hasattr(importlib.import_module(module), name):
                return module
    return ""


@cache
def _modules_of(root: str) -> dict[str, str]:
    if not (folders := getattr(sys.modules.get(root), "__path__", None)):
        return {root: source_of(sys.modules.get(root))}
    return {
        ".".join((root, *file.relative_to(folder).with_suffix("").parts)).removesuffix(".__init__"): _read(
            file
        )
        for folder in folders
        for file in sorted(Path(folder).rglob("*.py"))
    }


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")
