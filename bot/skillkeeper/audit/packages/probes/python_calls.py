"""Whether a function takes the arguments that it is given, and is still meant to be called."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, reduce
from typing import Any

from .answers import Flaw, named_replacement, near_name
from .children import in_a_fork
from .python_subjects import Subject, deprecation, recorded_warnings
from .python_values import Known

_KIND = r"(function|method|class)?\W*"
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def call_flaws(called: Known, call: dict[str, Any], folder: str, is_script: bool) -> Iterator[Flaw]:
    """`call` has each argument's text if it is a literal, and `None` in its place otherwise."""
    subject = Subject(called.module, called.expression, folder)
    positional = ["None"] * bool(called.of) + call["positional"]
    if called.of:  # a method may look at its object before it warns
        positional[0] = f"object.__new__({called.of.cls.expression})"
    keywords = call["keywords"]
    if flaws := list(_misfits(called, subject, len(positional), keywords, call["is_whole"], is_script)):
        yield from flaws
    elif _may_warn(called, keywords):
        arguments = ", ".join([*positional, *(f"{name}={text}" for name, text in keywords.items())])
        yield from _deprecations(called, subject, arguments, keywords)


def _misfits(
    called: Known, subject: Subject, count: int, keywords: dict[str, str], is_whole: bool, is_script: bool
) -> Iterator[Flaw]:
    try:
        signature = inspect.signature(called.value)
    except (TypeError, ValueError):
        return
    parameters = signature.parameters.values()
    names = [each.name for each in parameters if each.kind in _BY_NAME]
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters)
    unknown = [] if takes_any else [name for name in keywords if name not in names]
    known = [name for name in keywords if name not in unknown]

    def calling(*more: str) -> str:
        return subject.code(f"({', '.join(['None'] * count + [f'{name}=None' for name in (*more, *known)])})")

    for name in unknown:
        fault = f"`{called.expression}` takes no argument `{name}`."
        flaw = subject.flaw("unknown-argument", fault, name, calling(name), f"argument '{name}'")
        free = set(names) - set(keywords)
        advised = "" if keywords[name] in ("True", "False") else named_replacement(_error_of(calling(name)))
        yield _renaming(flaw, subject, advised if advised in free else near_name(name, free))
    if unknown or not is_whole:
        return
    try:
        # Snippets leave out arguments that are beside their point.
        (signature.bind if is_script else signature.bind_partial)(*[None] * count, **dict.fromkeys(keywords))
    except TypeError as error:
        for said, sign in (
            ("too many", "positional argument"),
            ("missing", "missing"),
            ("multiple", "multiple values"),
        ):
            if str(error).startswith(said):
                fault = f"A call of `{called.expression}` does not fit its parameters: {error}."
                word = called.expression.rpartition(".")[2]
                yield subject.flaw("wrong-arguments", fault, word, calling(), sign)


def _error_of(code: str) -> str:
    def run() -> str:
        try:
            exec(code, {})
        except Exception as error:  # noqa: BLE001  # some libraries have their own kinds
            return str(error)
        return ""

    return in_a_fork(run)[0] or ""


def _renaming(flaw: Flaw, subject: Subject, instead: str) -> Flaw:
    flaw.is_keyword = True
    if instead:
        binding = f"inspect.signature({subject.expression}).bind_partial({instead}=None)"
        flaw.instead, flaw.fixed_command = (
            instead,
            subject.command(f"import inspect, {subject.module}; print({binding})"),
        )
    return flaw


def _may_warn(called: Known, keywords: dict[str, str]) -> bool:
    """Calling everything would take too long."""
    if inspect.isbuiltin(called.value):  # as `datetime.utcnow`, which has no source to look at
        return inspect.isclass(called.value.__self__) and not keywords
    if isinstance(getattr(called.value, "__deprecated__", None), str):
        return True
    function = called.value.__init__ if inspect.isclass(called.value) else called.value
    lines = (
        _lines_on_deprecation(getattr(function, "__func__", function)) if inspect.isroutine(function) else ""
    )
    name = called.expression.rpartition(".")[2]
    return bool(lines) and bool(
        re.search(rf"(?i)@\S*deprecat|\b({'|'.join([name, 'this', *keywords])})\b", lines)
    )


@cache
def _lines_on_deprecation(function: Any) -> str:
    with suppress(OSError, TypeError, SyntaxError):
        source = re.sub(r'(?s)""".*?"""', "", inspect.getsource(function), count=1)
        return "\n".join(re.findall(r"(?im)^.*\n?.*(?:deprecat|FutureWarning).*\n?.*", source))
    return ""


def _deprecations(
    called: Known, subject: Subject, arguments: str, keywords: dict[str, str]
) -> Iterator[Flaw]:
    root, _, _ = called.expression.partition(".")
    *path, name = called.expression.split(".")

    def call() -> list[str]:
        with recorded_warnings() as warned, suppress(Exception):
            eval(compile(f"{called.expression}({arguments})", __file__, "eval"), {root: sys.modules[root]})
        return warned

    code = subject.code(f"({arguments})")
    for message in in_a_fork(call)[0] or ():
        # The stand-in arguments may themselves be what is deprecated, so the message has to name its subject.
        opening = re.split(r"(?i)\b(?:is|are|has been|was|will be)\b", message)[0]
        if word := next((each for each in keywords if re.search(rf"\b{each}\b", opening)), ""):
            flaw = deprecation(subject, word, code, message)
            flaw.fault = f"The argument `{word}` of `{called.expression}` is deprecated."
            # A switch is often replaced by a parameter that takes other values.
            instead = named_replacement(message) if keywords[word] not in ("True", "False") else ""
            if keywords[word] != "None" or "None" not in message:
                yield _renaming(
                    flaw, subject, instead if instead in inspect.signature(called.value).parameters else ""
                )
        elif re.match(
            rf"(?i)\W*(the |this |call to deprecated )?{_KIND}([\w.]*\b{name}\W*{_KIND})?($|\()",
            opening,
        ):
            owner = reduce(getattr, path[1:], sys.modules[root])
            within = Subject(subject.module, ".".join(path), subject.folder)
            yield deprecation(within, called.expression, code, message, owner, within.code(".{}"))
