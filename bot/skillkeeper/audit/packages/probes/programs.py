"""Whether a program has a command's subcommands and flags. Its help gives leads; only a refusal counts."""

from __future__ import annotations

import importlib
import os
import re
import runpy
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from .answers import Flaw, Unchecked, named_replacement, near_name
from .children import in_a_fork, output_of
from .python_sources import owner_of

_FLAG = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")
_SUBCOMMAND = re.compile(r"[a-z][a-z\d:_-]*")
_LISTS_COMMANDS = re.compile(r"(?im)^\W*(?:\w+ ){0,2}(?:sub)?commands\W*$|\{[\w-]+(?:,[\w-]+)*\}\s+\.\.\.")
_REFUSAL = r"(?:unknown|unrecogni[sz]ed|no such|invalid|unexpected|nonexistent|bad)"
_DEPRECATED = re.compile(r"(?i)[\[(]deprecated\b|(?:^|\s\s|\. )deprecated\b[:.,;! ]|\bthis \w+ is deprecated")


def program_flaws(start: list[str], words: list[str]) -> Iterator[Flaw]:
    path, rest = tuple(start), list(words)
    if not re.search(r"(?i)usage|options|flags|commands", page := _run(*path, "--help")):
        raise Unchecked(f"`{start[-1]}` shows no help here, so its options were not checked.")
    while rest and _SUBCOMMAND.fullmatch(rest[0]) and _LISTS_COMMANDS.search(page):
        word = rest.pop(0)
        if word not in _subcommands(page):
            if flaw := _refused(path, word, "unknown-subcommand", _subcommands(page), [[word]]):
                yield flaw
            return
        yield from _deprecated(path, word, page)
        path += (word,)
        if not any(word.startswith("-") for word in rest) and not (rest and _SUBCOMMAND.fullmatch(rest[0])):
            return
        page = _run(*path, "--help")
    flags = [word.partition("=")[0] for word in rest[: rest.index("--") if "--" in rest else None]]
    has_hidden_subcommand = _LISTS_COMMANDS.search(page) and _subcommands(page) & set(rest)
    for flag in filter(_FLAG.fullmatch, flags):
        if flag in _FLAG.findall(page):
            yield from _deprecated(path, flag, page)
        elif flag != "--help":
            # The whole command must be refused too: the word may be a value, or for another program.
            lines = [rest] if has_hidden_subcommand else [rest, [flag]]
            if flaw := _refused(path, flag, "unknown-option", set(_FLAG.findall(page)), lines):
                yield flaw


def _refused(
    path: tuple[str, ...], word: str, rule: str, names: set[str], lines: list[list[str]]
) -> Flaw | None:
    """Shown by the last of `lines` that is refused, if the first is."""
    kinds = "option|flag|arguments?|switch" if rule == "unknown-option" else "(?:sub)?command|choice"
    refusal = re.compile(
        rf"(?i)({_REFUSAL} (?:{kinds})\b)[^\n]{{0,80}}?(?<![\w-])-*{re.escape(word.lstrip('-'))}(?![\w-])"
    )
    flaw = None
    for line in lines:
        if not (said := refusal.search(_run(*path, *line))):
            break
        what = "option" if rule == "unknown-option" else "subcommand"
        fault = f"`{' '.join(path)}` has no {what} `{word}`."
        flaw = Flaw(rule, fault, word, shlex.join([*path, *line]), said[1], _package_of(path[0]))
    if flaw and (near := near_name(word, names)):
        flaw.instead, flaw.fixed_command = near, _showing_help(path, near)
    return flaw


def _deprecated(path: tuple[str, ...], word: str, page: str) -> Iterator[Flaw]:
    entry = re.search(
        rf"(?m)^[\s│*]*?(?:-\w,? +)?{re.escape(word)}(?![\w-])(.*(?:\n[ │]{{8,}}[^\s│-].*)?)", page
    )
    if entry and (said := _DEPRECATED.search(entry[1])):
        fault = f"`{word}` of `{' '.join(path)}` is deprecated."
        flaw = Flaw(
            "deprecated", fault, word, _showing_help(path, word), said[0].strip(), _package_of(path[0])
        )
        instead = named_replacement(" ".join(entry[1].replace("│", "").split()))
        if instead in (_FLAG.findall(page) if word.startswith("-") else _subcommands(page)) and re.search(
            "(?i)alias|renamed|same as", entry[1]
        ):
            flaw.instead, flaw.fixed_command = instead, _showing_help(path, instead, 0)
        yield flaw


def _showing_help(path: tuple[str, ...], word: str, further_lines: int = 1) -> str:
    pattern = shlex.quote(rf"^\W*(\w\W+)?{word}\b")
    return f"{shlex.join(path)} --help 2>&1 | grep -m1 -A{further_lines} -E {pattern}"


def _subcommands(page: str) -> set[str]:
    listed = page[found.start() :] if (found := _LISTS_COMMANDS.search(page)) else ""
    entries = re.findall(r"(?m)^[ │]+([a-z][\w:|, -]*?)(?::? {2}|:?$| [<\[])|\{([\w,-]+)\}", listed)
    return {name for entry in entries for name in re.findall(r"[a-z][\w:-]*", " ".join(entry))}


@cache
def _run(program: str, *words: str) -> str:
    """A Python program is imported once and forked for each run, since importing is most of its time."""
    if not (file := _python_launcher(program)):
        return output_of([program, *words])

    def run() -> None:
        sys.argv = [file, *words]
        runpy.run_path(file, run_name="__main__")

    return in_a_fork(run)[1]


@cache
def _python_launcher(program: str) -> str:
    if not (file := shutil.which(program)) or not _package_of(program) or "node_modules" in file:
        return ""
    with Path(file).open("rb") as opened:
        entry = re.search(rb"(?m)^from ([\w.]+) import [\w.]+\nif __name__", opened.read(2000))
    with suppress(BaseException):
        if entry and importlib.import_module(entry[1].decode()):
            return file
    return ""


@cache
def _package_of(program: str) -> str:
    file = os.path.realpath(shutil.which(program) or "") if "/" not in program else ""
    node = re.findall(r"node_modules/((?:@[^/]+/)?[^/]+)", file)
    return str(node[-1]) if node else owner_of(f"../../../bin/{program}")
