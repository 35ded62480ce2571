"""Letting a script's own argparse parser judge a command line, without the script's work being done."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NoReturn

from .answers import Flaw, near_name

_PLACEHOLDER = re.compile(r"[\"'<>{}$|*…\[\]]|\.\.\.|^[A-Z][A-Z_\d]*$|[^\x00-\x7f]")


class Parsed(BaseException):
    """Not an Exception, which the script might catch."""

    def __init__(self, complaint: str = "", parser: argparse.ArgumentParser | None = None) -> None:
        self.complaint, self.parser = complaint, parser


@cache
def stop_at_the_parser() -> None:
    parser: Any = argparse.ArgumentParser
    parse, check = parser.parse_args, parser._check_value

    def parse_args(self: Any, *arguments: Any, **options: Any) -> NoReturn:
        parse(self, *arguments, **options)
        raise Parsed

    def error(self: Any, message: str) -> NoReturn:
        raise Parsed(message, self)

    def get_value(self: Any, action: Any, text: str) -> Any:
        """The files and numbers of an example are not real."""
        try:
            return text if action.choices is None or action.type is None else action.type(text)
        except Exception:  # noqa: BLE001  # a type is any function
            return text

    def check_value(self: Any, action: Any, value: Any) -> None:
        if not _PLACEHOLDER.search(str(value)):
            check(self, action, value)

    parser.parse_args, parser.error = parse_args, error
    parser._get_value, parser._check_value = get_value, check_value


def refusals(parsed: Parsed, start: list[str], words: list[str], is_whole: bool) -> Iterator[Flaw]:
    """A command that is not whole may lack arguments, or have a word of prose among them."""
    if not parsed.parser:
        return
    said, parsers = parsed.complaint, _parsers_on_the_way(parsed.parser, words)
    is_plain = is_whole and not re.search(r"[\[\]{}$*]", " ".join(words))

    def flaw(rule: str, fault: str, sign: str, word: str = "", names: Iterable[str] = ()) -> Flaw:
        made = Flaw(rule, f"`{start[-1]}` {fault}.", word, shlex.join([*start, *words]), sign)
        if near := near_name(word, names):
            fixed = [re.sub(rf"(^|=){re.escape(word)}(?==|$)", rf"\g<1>{near}", each) for each in words]
            made.instead, made.fixed_command = near, shlex.join([*start, *fixed])
        return made

    if found := re.match(r"(unrecognized arguments): (.*)", said):
        given = {word.partition("=")[0] for word in words}
        flags = [each for each in re.findall(r"(?<!\S)--?[A-Za-z][\w-]*", found[2]) if each in given]
        for flag in flags:
            if any(flag in each._option_string_actions for each in parsers):
                fault = f"takes `{flag}` only before its subcommand"
            else:
                fault = f"has no option `{flag}`{' for this subcommand' if parsers[1:] else ''}"
            yield flaw("unknown-option", fault, found[1], flag, parsers[-1]._option_string_actions)
        if is_plain and not flags:
            yield flaw("wrong-arguments", "is given more arguments than it takes", found[1])
    elif found := re.match(r"argument (\S+): (invalid choice): '?([^' ]+)'? \(choose from (.*)\)", said):
        if is_whole or words[0] == found[3] or found[1].startswith("-"):
            fault = f"does not accept `{found[3]}`" + (f" for `{found[1]}`" if found[1][0] == "-" else "")
            yield flaw("unknown-choice", fault, found[2], found[3], re.findall(r"[^', ]+", found[4]))
    elif is_whole and (found := re.match(r"the following (arguments are required): (.*)", said)):
        yield flaw("missing-option", f"requires `{found[2]}`, which this command leaves out", found[1])
    elif is_plain and (found := re.match(r"argument (\S+): (not allowed with) argument (\S+)", said)):
        yield flaw("clashing-options", f"does not take `{found[1]}` together with `{found[3]}`", found[2])


def _parsers_on_the_way(parser: argparse.ArgumentParser, words: list[str]) -> list[argparse.ArgumentParser]:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for at, word in enumerate(words):
                if word in action.choices:
                    return [parser, *_parsers_on_the_way(action.choices[word], words[at + 1 :])]
    return [parser]
