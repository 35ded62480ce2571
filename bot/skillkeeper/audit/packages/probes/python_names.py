"""Whether the modules and attributes that Python code names are there."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Generator, Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from .answers import Flaw, Unchecked, named_replacement, near_name
from .python_calls import call_flaws
from .python_sources import is_standard, may_define, may_set, new_home, source_of
from .python_subjects import Subject, deprecation, recorded_warnings, sign_in
from .python_values import Holder, Instance, Known, member_of, result_of, subclasses


def presence_flaws(module: str) -> Iterator[Flaw]:
    """There are none: it only says whether a top-level module is installed, without importing it."""
    if module not in sys.modules and not is_standard(module) and not importlib.util.find_spec(module):
        raise Unchecked(module=module)
    return iter(())


def python_flaws(module: str, steps: list[dict[str, Any]], folder: str, is_script: bool) -> Iterator[Flaw]:
    """`folder` is where the module is, if it is the skill's own."""
    if folder and str(Path(folder).absolute()) not in sys.path:
        sys.path.insert(0, str(Path(folder).absolute()))
    root = module.partition(".")[0]
    if root not in sys.modules and not importlib.util.find_spec(root):
        return
    if not isinstance(_imported(root)[0], ModuleType):
        module = root  # each of its submodules would fail again, as slowly
    imported, warned = _imported(module)
    if not isinstance(imported, ModuleType):
        yield from _missing_module(module, imported, steps, folder)
        return
    value: Known | Instance | Holder | None = Known(imported, module, module)
    if warned:
        yield _deprecated_module(Subject(module, module, folder), warned)
    for step, following in zip(steps, [*steps[1:], {}]):  # noqa: B905
        kind = step["kind"]
        if isinstance(value, Holder):
            value = value.inner if kind == value.opened_by else None
        elif isinstance(value, Known) and kind in ("attribute", "import"):
            value = yield from _attribute(value, step["name"], kind, folder)
        elif isinstance(value, Known) and kind == "call":
            yield from call_flaws(value, step, folder, is_script)
            value = result_of(value)
        elif isinstance(value, Instance) and kind == "attribute":
            value = yield from _member(value, step["name"], following.get("kind") == "call", folder)
        elif isinstance(value, Instance) and kind in ("__enter__", "__aenter__"):
            value = result_of(method) if isinstance(method := member_of(value, kind), Known) else None
            value = value.inner if isinstance(value, Holder) and kind == "__aenter__" else value
        else:
            return


@cache
def _imported(module: str) -> tuple[ModuleType | BaseException, str]:
    """The module or why there is none, and its deprecation, which it announces only once."""
    with recorded_warnings(module) as warned:
        try:
            imported = importlib.import_module(module)
        except BaseException as error:  # noqa: BLE001  # a script may exit when it is imported
            return error, ""
    return imported, "".join(warned[:1])


def _deprecated_module(subject: Subject, message: str) -> Flaw:
    flaw = deprecation(subject, subject.module, f"import {subject.module}", message)
    successor = named_replacement(message.replace("import ", ""))
    if successor and "." not in subject.module and isinstance(_imported(successor)[0], ModuleType):
        flaw.moved_to, flaw.fixed_command = successor, subject.command(f"import {successor}", "-Wd")
    return flaw


def _missing_module(
    module: str, error: BaseException, steps: list[dict[str, Any]], folder: str
) -> Iterator[Flaw]:
    missing = error.name or "" if isinstance(error, ModuleNotFoundError) else ""
    parent, _, word = missing.rpartition(".")
    if (
        not parent
        or not f"{module}.".startswith(f"{missing}.")
        or (_is_open(sys.modules[parent]) and not folder)
    ):
        if is_standard(module):
            return
        if missing:
            raise Unchecked(module=missing)
        raise Unchecked(f"`{module}` cannot be imported here ({type(error).__name__}).")
    name = steps[0]["name"] if steps and steps[0]["kind"] == "import" else ""
    subject, statement = Subject(parent, parent, folder), f"from {{}} import {name}" if name else "import {}"
    fault = f"There is no module `{missing}`."
    flaw = subject.flaw("missing-module", fault, word, statement.format(module), sign_in(str(error)))
    siblings = (each.name for each in pkgutil.iter_modules(getattr(sys.modules[parent], "__path__", [])))
    if near := near_name(word, siblings):
        flaw.instead = near
        flaw.fixed_command = subject.command(statement.format(module.replace(missing, f"{parent}.{near}", 1)))
    elif name and (home := new_home(module, name)):
        flaw.moved_to, flaw.fixed_command = home, subject.command(statement.format(home))
    yield flaw


def _is_open(package: ModuleType) -> bool:
    """Whether other distributions may add modules to it, as they do to `google` and `azure`."""
    is_a_bare_root = "." not in package.__name__ and not source_of(package).strip()
    is_shared = not getattr(package, "__file__", None) or "extend_path" in source_of(package)
    return hasattr(package, "__path__") and (is_shared or is_a_bare_root)


def _attribute(owner: Known, name: str, kind: str, folder: str) -> Generator[Flaw, None, Known | None]:
    subject, is_module = Subject(owner.module, owner.expression, folder), inspect.ismodule(owner.value)
    statement = f"from {owner.module} import {{}}" if kind == "import" else subject.code(".{}")
    expression = f"{owner.expression}.{name}"
    try:
        with recorded_warnings() as warned:
            value = getattr(owner.value, name)
    except AttributeError as error:
        sign = f"cannot import name '{name}'" if kind == "import" else sign_in(str(error))
        advised = named_replacement(str(error)).rpartition(".")[2]
    except RuntimeError:  # a proxy, such as Flask's `request`, that stands for nothing yet
        return None
    else:
        if warned:
            yield deprecation(subject, expression, statement.format(name), warned[0], owner.value, statement)
        # A submodule may be there only because something else has imported it.
        is_submodule = inspect.ismodule(value) and value.__name__ == expression
        return Known(value, expression if is_submodule else owner.module, expression)
    if is_module and hasattr(owner.value, "__path__"):
        submodule = f"{owner.value.__name__}.{name}"
        if importlib.util.find_spec(submodule):
            imported, _ = _imported(submodule)
            return Known(imported, submodule, submodule) if isinstance(imported, ModuleType) else None
        if _is_open(owner.value) and not folder:
            return None
    if is_module and may_define(owner.value, name):
        return None
    if is_module or (inspect.isclass(owner.value) and not may_set(owner.value, name)):
        flaw = _missing(subject, name, dir(owner.value), statement, sign, advised)
        if kind == "import" and not flaw.instead and (home := new_home(owner.module, name)):
            flaw.moved_to, flaw.fixed_command = home, subject.command(f"from {home} import {name}")
        yield flaw
    return None


def _member(
    instance: Instance, name: str, is_called: bool, folder: str
) -> Generator[Flaw, None, Known | Instance | Holder | None]:
    cls = instance.cls
    if not any(
        name in dir(each) for each in (cls.value, *([] if instance.is_exact else subclasses(cls.value)))
    ):
        subject = Subject(cls.module, cls.expression, folder)
        if not may_set(cls.value, name):
            yield _missing(subject, name, dir(cls.value), subject.code(".{}"), f"attribute '{name}'")
        elif is_called and instance.is_exact and _is_a_table(cls.value):
            yield _missing(subject, name, dir(cls.value), subject.code("().{}"), f"attribute '{name}'")
    return member_of(instance, name)


def _is_a_table(cls: type) -> bool:
    """A data frame's further attributes are its columns, which nobody calls."""
    return hasattr(cls, "__array__") and hasattr(cls, "__getattr__")


def _missing(
    subject: Subject, name: str, names: list[str], statement: str, sign: str, advised: str = ""
) -> Flaw:
    flaw = subject.flaw(
        "missing-name", f"`{subject.expression}` has no `{name}`.", name, statement.format(name), sign
    )
    if near := advised if advised in names else near_name(name, names):
        flaw.instead, flaw.fixed_command = near, subject.command(statement.format(near))
    return flaw
