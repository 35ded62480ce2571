"""What is taken out of a transcript before any of it is kept, shown or sent."""

import getpass
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import regex

from skillkeeper.redaction import redacted

# Nobody can approve what they cannot see, and these could also split a secret in two.
_UNSEEN = regex.compile(r"\x1b\[[\d;?]*[A-Za-z]|[^\P{Cc}\n\t]|[\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}]")
_SECRET_WORD = r"(?:key|token|secret|passw(?:or)?d|passphrase|pwd|pass|credentials?|auth|dsn|signature|sig)"
_VALUE = r"""(?:\\?"[^"\n]*"?|'[^'\n]*'?|[^\s"'&]+)"""
_HOME = re.compile(r"(?:(?:\b[A-Za-z]:|/mnt/[a-z])?[/\\]+Users|(?<![\w.])/(?:var/)?home)[/\\]+([\w.-]*\w)")
_RULES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"""\b((?:authorization|cookie)\\?["']?[ \t]*[:=][ \t]*\\?["']?)[^\n"']+""", r"\1<secret>"),
        (r"\b(bearer\s+)(?=[a-z]*[\d._~+/=-]\w|\w{20})[\w.~+/=-]{6,}", r"\1<secret>"),
        (
            rf"""({_SECRET_WORD}(?:[_-]\w{{1,20}})?\\?["']?[ \t]*(?::=|=>|=(?!=))[ \t]*){_VALUE}""",
            r"\1<secret>",
        ),
        # After a colon, "key" and "pass" alone are more often prose or a test's result.
        (
            rf"""((?:[_-]{_SECRET_WORD}|(?:api|access|private|secret) ?key|token|secret|passw(?:or)?d)"""
            rf"""\\?["']?[ \t]*:[ \t]*){_VALUE}""",
            r"\1<secret>",
        ),
        (rf"((?<![\w-])--(?:\w+-){{0,3}}{_SECRET_WORD}[ \t]+)(?!-){_VALUE}", r"\1<secret>"),
        (r"\b((?:password|passphrase|token|secret|api key) is:? )(?=\S*[\d_!@#$%])\S+", r"\1<secret>"),
        (r"(\s(?:-u|--user)[ \t]+)[\"']?[\w.@-]+:\S+", r"\1<secret>"),
        (r"(?<![\w.+%-])(?!git@)[\w.+%-]+@(?:[\w-]+\.)+[a-z]{2,}\b", "<email>"),
        # Mixed case and digits at this length are a key of a kind that no detector knows.
        (
            r"(?-i:(?<![A-Za-z\d+])(?=[A-Za-z+]*\d)(?=[A-Z\d+]*[a-z])(?=[a-z\d+]*[A-Z])[A-Za-z\d+]{32,})",
            "<secret>",
        ),
        (r"(?<![\w.])/root\b", "~"),
    )
]
# Accounts that name nobody, and would take ordinary words with them.
_GENERIC = {
    "root",
    "user",
    "admin",
    "runner",
    "ubuntu",
    "test",
    "dev",
    "node",
    "app",
    "shared",
    "agent",
    "home",
}


class Redactor:
    def __init__(self, texts: Iterable[str], names: Iterable[str] = ()) -> None:
        """User names are learnt from the home folders in `texts`, and from this machine's account."""
        found = {*names, *(name for text in texts for name in _HOME.findall(text))}
        with suppress(OSError, KeyError):
            found.add(getpass.getuser())
        wanted = sorted((name for name in found if len(name) > 2 and name.lower() not in _GENERIC), key=len)
        alternatives = "|".join(map(re.escape, reversed(wanted))) or "(?!)"
        self._names = re.compile(rf"(?<![^\W_])(?:{alternatives})(?![^\W_])", re.IGNORECASE)
        self._own_home = re.compile(re.escape(str(Path.home())) + r"(?<=\w)(?![\w.-])")

    def __call__(self, text: str) -> str:
        text = redacted(_UNSEEN.sub("", text))
        for pattern, replacement in _RULES:
            text = pattern.sub(replacement, text)
        return self._names.sub("<user>", _HOME.sub("~", self._own_home.sub("~", text)))
