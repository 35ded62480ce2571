"""Whether a Python script of the skill starts, and whether its parser takes a documented command line."""

from __future__ import annotations

import argparse
import os
import re
import runpy
import shlex
import sys
import traceback
from collections.abc import Iterator
from typing import Any, NoReturn

from .answers import Flaw, Unchecked, near_name
from .children import in_a_fork

# Not what a missing file, variable, key, package or argument causes.
_OWN_ERRORS = (NameError, re.error, argparse.ArgumentError)
_PLACEHOLDER = re.compile(r"[<>{}$|*…\[\]]|\.\.\.|^[A-Z][A-Z_\d]*$|[^\x00-\x7f]")


class _Parsed(BaseException):
    """Stops the script before it does its work."""

    def __init__(self, complaint: str = "", parser: argparse.ArgumentParser | None = None) -> None:
        self.complaint, self.parser = complaint, parser


def script_flaws(
    file: str, module: str, words: list[str], is_documented: bool, is_whole: bool
) -> Iterator[Flaw]:
    """`module` is its name if it is run with `-m`."""
    start = ["python", "-m", module] if module else ["python", file]

    def run() -> list[Flaw] | str:
        sys.argv = [file, *words]
        sys.path.insert(0, os.path.abspath("." if module else os.path.dirname(file)))
        _stop_at_the_parser()
        # Without a parser to stop at, only what is outside `if __name__ == "__main__"` is run.
        name = "__main__" if words else "start_up"
        try:
            runpy.run_module(module, run_name=name) if module else exec(_compiled(file), _globals(file, name))
        except _Parsed as parsed:
            return list(_rejection(parsed, start, words, is_whole))
        except Exception as error:  # noqa: BLE001
            return _crash(error, file, shlex.join([*start, *words]), is_documented)
        except SystemExit:
            return (
                []
                if words == ["--help"] or not words
                else f"`{file}` stops here before it reads its options."
            )
        return []

    found = in_a_fork(run)[0]
    if not isinstance(found, list):
        raise Unchecked(found or f"`{file}` did not finish starting here.")
    yield from found


def _compiled(file: str) -> Any:
    with open(file, "rb") as source:
        return compile(source.read(), os.path.abspath(file), "exec", dont_inherit=True)


def _globals(file: str, name: str) -> dict[str, Any]:
    sys.modules[name] = module = type(sys)(name)
    module.__file__ = os.path.abspath(file)
    return vars(module)


def _stop_at_the_parser() -> None:
    parser: Any = argparse.ArgumentParser
    parse, check = parser.parse_args, parser._check_value

    def parse_args(self: Any, *arguments: Any, **options: Any) -> NoReturn:
        parse(self, *arguments, **options)
        raise _Parsed

    def error(self: Any, message: str) -> NoReturn:
        raise _Parsed(message, self)

    def get_value(self: Any, action: Any, text: str) -> Any:
        """The files and numbers of an example are not real."""
        try:
            return text if action.choices is None or action.type is None else action.type(text)
        except Exception:  # noqa: BLE001
            return text

    def check_value(self: Any, action: Any, value: Any) -> None:
        if not _PLACEHOLDER.search(str(value)):
            check(self, action, value)

    parser.parse_args, parser.error, parser._get_value, parser._check_value = (
        parse_args,
        error,
        get_value,
        check_value,
    )


def _rejection(parsed: _Parsed, start: list[str], words: list[str], is_whole: bool) -> Iterator[Flaw]:
    if not parsed.parser:
        return
    script, command = start[-1], shlex.join([*start, *words])
    parsers = _parsers_on_the_way(parsed.parser, words)

    def renaming(flaw: Flaw, names: Any) -> Flaw:
        if near := near_name(flaw.word, names):
            fixed = [re.sub(rf"^{re.escape(flaw.word)}(?==|$)", near, word) for word in words]
            flaw.instead, flaw.fixed_command = near, shlex.join([*start, *fixed])
        return flaw

    if extra := re.match(r"unrecognized arguments: (.*)", parsed.complaint):
        given = [word.partition("=")[0] for word in words]
        flags = (
            each for each in re.findall(r"(?<!\S)--?[A-Za-z][\w-]*(?![^\s=])", extra[1]) if each in given
        )
        for flag in flags:
            if any(flag in each._option_string_actions for each in parsers):
                fault = f"`{script}` takes `{flag}` only before its subcommand."
            else:
                fault = f"`{script}` has no option `{flag}`" + (
                    " for this subcommand." if parsers[1:] else "."
                )
            flaw = Flaw("unknown-option", fault, flag, command, "unrecognized arguments")
            yield renaming(flaw, parsers[-1]._option_string_actions)
    elif choice := re.match(
        r"argument (\S+): invalid choice: '?([^' ]+)'? \(choose from (.*)\)", parsed.complaint
    ):
        fault = (
            f"`{script}` does not accept `{choice[2]}` as `{choice[1]}`."
            if "{" not in choice[1]
            else f"`{script}` has no subcommand `{choice[2]}`."
        )
        if is_whole or words[0] == choice[2] or choice[1].startswith("-"):
            yield renaming(
                Flaw("unknown-choice", fault, choice[2], command, "invalid choice"),
                re.findall(r"[^', ]+", choice[3]),
            )
    elif is_whole and (needed := re.match(r"the following arguments are required: (.*)", parsed.complaint)):
        fault = f"A documented command leaves out `{needed[1]}`, which `{script}` requires."
        yield Flaw("missing-option", fault, "", command, "arguments are required")
    elif is_whole and (
        clash := re.match(r"argument (\S+): not allowed with argument (\S+)", parsed.complaint)
    ):
        fault = f"`{script}` does not take `{clash[1]}` together with `{clash[2]}`."
        yield Flaw("clashing-options", fault, "", command, "not allowed with")


def _parsers_on_the_way(parser: argparse.ArgumentParser, words: list[str]) -> list[argparse.ArgumentParser]:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for at, word in enumerate(words):
                if word in action.choices:
                    return [parser, *_parsers_on_the_way(action.choices[word], words[at + 1 :])]
    return [parser]


def _crash(error: Exception, file: str, command: str, is_documented: bool) -> list[Flaw] | str:
    frames, here = traceback.extract_tb(error.__traceback__), os.getcwd() + "/"
    own = [each for each in frames if os.path.realpath(each.filename).startswith(here)]
    in_parser = frames[-1].filename == argparse.__file__ and isinstance(error, (ValueError, TypeError))
    is_raised_by_skill = bool(own) and (own[-1] is frames[-1] or "site-packages" not in frames[-1].filename)
    if not is_raised_by_skill or not (
        isinstance(error, _OWN_ERRORS) or in_parser or _is_own_import(error, is_documented)
    ):
        missing = (
            f"the module `{error.name}` is missing"
            if isinstance(error, ModuleNotFoundError)
            else type(error).__name__
        )
        return f"`{file}` does not start here ({missing})."
    kind = type(error).__name__
    said = re.split(r" \(/| at (?:index|position) \d|\n", str(error))[0]
    where = os.path.relpath(os.path.realpath(own[-1].filename))
    fault = f"`{where}` crashes at start-up with {kind}: {said.rstrip('.')}."
    return [Flaw("start-up-crash", fault, "", command, said, file=where, line=own[-1].lineno)]


def _is_own_import(error: Exception, is_documented: bool) -> bool:
    """Whether it fails to import the skill's own code. That may depend on how it is started."""
    if not isinstance(error, ImportError):
        return False
    if "partially initialized" in str(error):
        return is_documented
    root = (error.name or "").partition(".")[0]
    is_in_skill = isinstance(error, ModuleNotFoundError) and root == error.name and _holds_python(root)
    return is_documented and (is_in_skill or "relative import" in str(error))


def _holds_python(folder: str) -> bool:
    return os.path.isdir(folder) and any(name.endswith(".py") for name in os.listdir(folder))
