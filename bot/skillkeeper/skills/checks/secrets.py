"""Keys that are almost surely real. Redaction takes anything like one; failing a check needs more."""

import re
from collections.abc import Iterator
from itertools import islice

from skillkeeper.records import digest
from skillkeeper.skills.checks.problems import MOST_PLACES, Problem, Severity

_SHAPES = {
    "an Anthropic key": r"sk-ant-[a-z]{3,5}\d\d-[\w-]{32,}",
    "an OpenAI key": r"sk-(?:proj|svcacct|admin)-[\w-]{32,}|sk-[A-Za-z0-9]{48}\b",
    "an OpenRouter key": r"sk-or-v1-[0-9a-f]{64}",
    "a GitHub token": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}",
    "a GitLab token": r"gl(?:pat|dt|rt|ptt)-[\w-]{20,}",
    "an AWS key": r"A[KS]IA[A-Z0-9]{16}\b",
    "a Google key": r"AIza[\w-]{35}|GOCSPX-[\w-]{28}",
    "a Hugging Face token": r"hf_[A-Za-z]{34}\b",
    "a Slack token": r"xox[abprs]-\d{8,}-[\w-]{20,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w{8,12}/B\w{8,12}/\w{24}",
    "a Stripe key": r"[rs]k_live_[A-Za-z0-9]{24,}",
    "a SendGrid key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "an npm token": r"npm_[A-Za-z0-9]{36}\b",
    "a PyPI token": r"pypi-AgE[\w-]{70,}",
    # But for the emulators' keys, which are public.
    "an Azure storage key": r"AccountKey=(?!Eby8vdM02x|C2y6yDjf5/R)[\w+/]{86}==",
    "a private key": r"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr]|[\"']){1,40}+[A-Za-z0-9+/]{60,}",
}
_KEY = re.compile(r"\b(?:" + "|".join(f"({shape})" for shape in _SHAPES.values()) + ")", re.ASCII)
_MADE_UP = re.compile(r"example|your|fake|dummy|sample|redacted|placeholder|(.)\1{5}", re.IGNORECASE)

# Every shape has one of these starts, and soon after it a long run of the characters that keys are made of.
_START = re.compile(
    rb"sk-|gh[pousr]_|github_pat|gl[a-z]{2,3}-|A[KS]IA|AIza|GOCSPX|hf_|xox|hooks\.|k_live|SG\.|npm_|pypi-"
    rb"|AccountKey|PRIVATE KEY"
)
_RUN = b"w" * 20
_AS_RUNS = bytes(ord("w" if re.fullmatch(rb"[\w+/-]", bytes([byte])) else " ") for byte in range(256))
_MARGIN = 64


def secret_problems(content: bytes, file: str, severity: Severity) -> Iterator[Problem]:
    line, counted = 1, 0
    for at, kind, key in islice(_keys(content), MOST_PLACES):
        line, counted = line + content.count(b"\n", counted, at), at
        message = f"It holds what looks like {kind}. Revoke it, then read it from the environment."
        yield Problem("secret", severity, message, line, file, subject=digest(key))


def masked(text: str) -> str:
    return _KEY.sub("<secret>", text)


def _keys(content: bytes) -> Iterator[tuple[int, str, str]]:
    for start, end in _around_long_runs(content):
        if _START.search(content, start, end):
            for key in _KEY.finditer(content[start:end].decode("latin-1")):
                if not _is_made_up(key[0]):
                    yield start + key.start(), list(_SHAPES)[(key.lastindex or 1) - 1], key[0]


def _around_long_runs(content: bytes) -> Iterator[tuple[int, int]]:
    """Finding them costs a fraction of what any regular expression does."""
    runs = content.translate(_AS_RUNS) + b" "
    run = runs.find(_RUN)
    while run >= 0:
        start, end = max(run - _MARGIN, 0), run
        while 0 <= run <= end + _MARGIN:
            end = runs.find(b" ", run)
            run = runs.find(_RUN, end)
        yield start, end + len("==")


def _is_made_up(key: str) -> bool:
    """Samples say so, repeat a character, or count: `123456`, `a1b2c3`."""
    if key.startswith("PRIVATE"):
        return False
    counting = max(sum(ord(b) - ord(a) == 1 for a, b in zip(key, key[gap:], strict=False)) for gap in (1, 2))
    return _MADE_UP.search(key) is not None or counting > len(key) / 3
