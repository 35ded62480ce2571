"""Regular expressions from eval files: valid, and small enough to compile."""

import re

import regex

from skillkeeper.skills.evals.limits import MAX_PATTERN_EXPANDED, MAX_PATTERN_LENGTH

_SET = r"\[\^?\]?(?:\\.|\[:\^?\w++:\]|[^\]\\])*+\]?"
_TOKEN = re.compile(rf"\\.|{_SET}|\(\?#[^)]*+\)?|\{{(\d+)(?:,\d*)?\}}|.", re.DOTALL)
_FREE_SPACING = re.compile(r"\(\?[a-zA-Z0-9]*x")
_SPACE_OR_COMMENT = re.compile(rf"(\\.|{_SET})|\s+|(?<!\(\?)#[^\n]*", re.DOTALL)
_JAVASCRIPT = re.compile(r"\[\^\]|\\k(?=<)|\\.", re.DOTALL)
_IN_PYTHON = {"[^]": r"[\s\S]", r"\k": r"\g"}


def checked(pattern: str) -> str:
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise ValueError(f"has a regular expression of over {MAX_PATTERN_LENGTH:,} characters")
    unspaced = _SPACE_OR_COMMENT.sub(r"\1", pattern) if _FREE_SPACING.search(pattern) else ""
    if max(_expanded(pattern), _expanded(unspaced)) > MAX_PATTERN_EXPANDED:
        raise ValueError(f"has a regular expression that repeats to over {MAX_PATTERN_EXPANDED:,} parts")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError, KeyError) as error:
        raise ValueError(f"has a bad regular expression ({error})") from error
    return pattern


def from_javascript(pattern: str, flags: str = "") -> str:
    if unknown := set(flags) - set("imsgudv"):
        raise ValueError(f"has the unknown regular expression flag `{min(unknown)}`")
    inline = "".join(flag for flag in "ims" if flag in flags)
    translated = _JAVASCRIPT.sub(lambda found: _IN_PYTHON.get(found[0], found[0]), pattern)
    return checked(f"(?{inline}){translated}" if inline else translated)


def _expanded(pattern: str) -> int:
    """`regex` writes out each required repeat as it compiles, which no timeout covers."""
    groups, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token[1] or token[0] == "+":
            added = last * int((token[1] or "1")[:12])
            groups[-1], last = groups[-1] + added, last + added
        elif token[0] == "(":
            groups.append(0)
        elif not token[0].startswith("(?#"):
            last = groups.pop() + 1 if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
        if groups[-1] > MAX_PATTERN_EXPANDED:
            break
    return sum(groups)
