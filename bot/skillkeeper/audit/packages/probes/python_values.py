"""Following `Client().messages.create` through annotations, without making a client."""

from __future__ import annotations

import abc
import ast
import collections.abc
import importlib
import inspect
import re
import sys
import types
import typing
from dataclasses import dataclass
from typing import Any

from .python_sources import tree_of

_UNIONS = (typing.Union, getattr(types, "UnionType", None))
_SEQUENCES = (list, collections.abc.Sequence, collections.abc.Iterator, collections.abc.Iterable)


@dataclass(frozen=True)
class Known:
    """An object that is at hand, and how a command gets hold of it."""

    value: Any
    module: str
    expression: str
    of: Instance | None = None
    """For a method, what it is called on."""


@dataclass(frozen=True)
class Instance:
    cls: Known
    is_exact: bool
    """An annotation also allows for subclasses."""


@dataclass(frozen=True)
class Holder:
    """A coroutine or a sequence, which gives `inner` for the step `opened_by`."""

    opened_by: str
    inner: Instance | Holder | None


def result_of(called: Known) -> Instance | Holder | None:
    if inspect.isclass(called.value):
        # Cython's functions are neither built in nor Python's own.
        has_own_new = not inspect.isbuiltin(called.value.__new__)
        if has_own_new and isinstance(called.value, abc.ABCMeta):
            return None  # a factory, such as lxml's `Element`, whose objects need not inherit from it
        is_plain = type(called.value).__call__ is type.__call__ and not has_own_new
        return Instance(called, is_exact=is_plain)
    function = inspect.unwrap(called.value)
    if not inspect.isfunction(getattr(function, "__func__", function)):
        return None
    hint = function.__annotations__.get("return")
    if called.of and (re.search(r"\bSelf\b", str(hint)) or (hint is None and _returns_self(function))):
        result: Instance | Holder | None = called.of
    elif inspect.isgeneratorfunction(function) and function is not called.value:
        return None  # a decorator has made a context manager of it
    else:
        result = described_by(hint, function.__module__)
    return Holder("await", result) if inspect.iscoroutinefunction(function) else result


def member_of(instance: Instance, name: str) -> Known | Instance | Holder | None:
    cls = instance.cls
    if not instance.is_exact and any(name in vars(each) for each in subclasses(cls.value)):
        return None
    member = inspect.getattr_static(cls.value, name, None)
    expression = f"{cls.expression}.{name}"
    if isinstance(member, (staticmethod, classmethod)):
        return Known(getattr(cls.value, name), cls.module, expression)
    if inspect.isfunction(member):
        return Known(member, cls.module, expression, of=instance)
    if inspect.isfunction(getter := getattr(member, "fget", None) or getattr(member, "func", None)):
        return result_of(Known(getter, cls.module, expression, of=instance))
    owners = (each for each in cls.value.__mro__ if name in vars(each).get("__annotations__", ()))
    return next((described_by(each.__annotations__[name], each.__module__) for each in owners), None)


def described_by(hint: Any, module: str) -> Instance | Holder | None:
    if isinstance(hint := getattr(hint, "__forward_arg__", hint), str):
        try:
            hint = eval(hint.strip("'\""), {}, _Names(sys.modules[module]))
        except Exception:  # noqa: BLE001  # an annotation is any expression
            return None
    origin = typing.get_origin(hint)
    arguments = [each for each in typing.get_args(hint) if each is not type(None)]
    if origin and origin in (*_UNIONS, *_SEQUENCES):
        inner = described_by(arguments[0], module) if len(arguments) == 1 else None
        return inner if origin in _UNIONS else Holder("item", inner)
    cls = origin or hint
    if not inspect.isclass(cls) or cls.__module__ in ("builtins", "typing", "collections.abc"):
        return None
    if inspect.isabstract(cls) or getattr(cls, "_is_protocol", False):
        return None
    parts = cls.__module__.split(".")
    homes = (".".join(parts[:count]) for count in range(1, len(parts) + 1))
    home = next(
        (each for each in homes if each in sys.modules and vars(sys.modules[each]).get(cls.__name__) is cls),
        "",
    )
    return Instance(Known(cls, home, f"{home}.{cls.__name__}"), is_exact=False) if home else None


def subclasses(cls: type) -> list[type]:
    children: list[type] = type.__subclasses__(cls)
    return [each for child in children for each in (child, *subclasses(child))]


def _returns_self(function: Any) -> bool:
    try:
        return set(re.findall(r"(?m)^\s*return\b *(.*)", inspect.getsource(function))) == {"self"}
    except OSError:
        return False


class _Names(dict[str, Any]):
    """A module's names, with those that it imports only for type checkers."""

    def __init__(self, module: types.ModuleType) -> None:
        super().__init__(vars(module))
        self.module = module

    def __missing__(self, name: str) -> Any:
        for node in ast.walk(tree_of(self.module)):
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                if (alias.asname or alias.name) == name and isinstance(node, ast.ImportFrom):
                    source = "." * node.level + (node.module or "")
                    return getattr(importlib.import_module(source, self.module.__package__), alias.name)
        raise KeyError(name)
