"""Putting a flaw of Python code into words, and into a command that shows it."""

from __future__ import annotations

import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .answers import Flaw, named_replacement
from .python_sources import distribution_of, is_standard

_SIGN_LENGTH = 80


@dataclass(frozen=True)
class Subject:
    module: str
    expression: str
    folder: str

    def code(self, rest: str) -> str:
        return f"import {self.module}; {self.expression}{rest}"

    def command(self, code: str, *options: str) -> str:
        path = [f"PYTHONPATH={self.folder}"] if self.folder not in ("", ".") else []
        quoted = shlex.quote(code) if re.search(r'["$`\\!]', code) else f'"{code}"'
        return " ".join([*map(shlex.quote, path), "python", *options, "-c", quoted])

    def flaw(self, rule: str, fault: str, word: str, code: str, sign: str, *options: str) -> Flaw:
        flaw = Flaw(rule, fault, word, self.command(code, *options), sign)
        if not self.folder and is_standard(self.module):
            flaw.standard_module = self.module
        elif not self.folder:
            flaw.package = distribution_of(self.module)
        return flaw


def sign_in(message: str) -> str:
    """Enough of it to tell it from another error."""
    return " ".join(message.strip().partition("\n")[0].split())[:_SIGN_LENGTH].partition(" (/")[0]


@contextmanager
def recorded_warnings(module: str = "") -> Iterator[list[str]]:
    """Deprecations that are meant for the caller or come from `module`, not those between libraries."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield messages
    own_file = getattr(sys.modules.get(module), "__file__", None)
    for each in caught:
        message = str(each.message).strip()
        is_for_us = Path(each.filename).parent == Path(__file__).parent or each.filename.endswith(
            "importlib/__init__.py"
        )
        is_about_module = (
            each.filename == own_file and module in message and re.search("(?i)deprecated|no longer", message)
        )
        is_deprecation = re.search("Deprecat|Future", str(each.category.__mro__)) or "deprecated" in message
        if message and is_deprecation and (is_for_us or is_about_module):
            messages.append(message)


def deprecation(
    subject: Subject, name: str, code: str, message: str, owner: object = None, statement: str = ""
) -> Flaw:
    """`statement` is `code` with a gap for the name that `owner` may have in its place."""
    sign, word = sign_in(message), name.rpartition(".")[2]
    flaw = subject.flaw("deprecated", f"`{name}` is deprecated.", word, code, sign, "-Wd")
    within, _, instead = named_replacement(message).rpartition(".")
    is_same_owner = not within or within.rpartition(".")[2] == subject.expression.rpartition(".")[2]
    if owner is not None and instead != word and is_same_owner and instead in dir(owner):
        flaw.instead, flaw.fixed_command = instead, subject.command(statement.format(instead), "-Wd")
    return flaw
