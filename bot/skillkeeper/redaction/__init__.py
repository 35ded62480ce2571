"""Keeping secrets out of messages, prompts, pull requests and git. Redact text as it enters, then cut it."""

import os
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from skillkeeper.redaction.values import known_secrets

# Only shapes that name their issuer: entropy and keywords flag too much honest prose. Each takes linear
# time, and is open at its end, so that a token that was cut short or has grown is taken whole.
_SHAPES = (
    r"\bsk-(?:ant|proj|or|svcacct|admin)-[\w-]{24,}|\bsk-[A-Za-z0-9]{32,}",
    r"\b(?:gsk_|xai-|pplx-)[A-Za-z0-9]{40,}",
    r"gh[pousr]_[A-Za-z0-9]{20}\w*|github_pat_\w{40,}",
    r"(?:gl(?:pat|dt|ft|soat|rt|cbt|imt|ptt|agent|oas)-|GR1348941)[\w-]{20,}",
    r"AIza[\w-]{35,}|GOCSPX-[\w-]{28,}|\bya29\.[\w-]{30,}|\bhf_[A-Za-z]{34,}",
    r"(?:A3T[A-Z0-9]|ABIA|ACCA|AKIA|ASIA)[0-9A-Z]{16}",
    r"xox[abposr]-\d+-[A-Za-z0-9-]+|https://hooks\.slack\.com/services/T\w+/B\w+/\w+",
    r"[rs]k_live_[A-Za-z0-9]{24,}|sq0csp-[\w-]{43,}|SG\.[\w-]{22}\.[\w-]{43,}|\b(?:AC|SK)[a-f0-9]{32}\b",
    r"\bnpm_[A-Za-z0-9]{36,}|pypi-AgE[\w-]{70,}|\b[0-9a-f]{32}-us\d\d?",
    r"(?<!\d)\d{8,10}:[\w-]{35,}|\b[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}",
    r"(?:(?<![\w-])|(?<=%3D)|(?<=%20)|(?<=\\n))eyJ[\w=-]++\.[\w=-]+(?:\.[\w-]+)?",
    r"-----BEGIN[A-Z0-9 ]{0,30} PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s|\\[nr]|(?:Proc-Type|DEK-Info):[ \w,-]+|[\w+/=])*+",
)
# What says that a random string is a secret. It stays, and the string goes.
_LABELLED = (
    r"(?i:(?:key|token|secret|password|pwd)\\?[\"']?\]? {0,8}(?:=>|:=|[=:]) {0,8}\\?[\"']?"
    r"|\bbearer |: basic )"
    r"(?P<secret>(?=[\w+/-]{0,64}\d)(?=[\w+/-]{0,64}[a-z])(?=[\w+/-]{0,64}[A-Za-z0-9]{16}|[0-9a-f-]{36})"
    r"[A-Za-z0-9+][\w+/-]{23,}+={0,2})(?![(\[])"
)
_URL_LOGIN = re.compile(r"""(?:(?<=://)|(?<=:\\/\\/))(?:[^/\s:@"]*+:[^/\s"]+|[\w-]{20,}+)@""")


def without_keys(text: str) -> str:
    """By value alone: providers, remotes and agents echo what we gave them to log in with."""
    for secret in known_secrets(os.environ):
        text = secret.hidden_in(text)
    return text


def without_credentials(text: str) -> str:
    return _URL_LOGIN.sub("", without_keys(text))


def redacted(text: str) -> str:
    """By value, by shape, and URLs' logins."""
    text = without_credentials(text)
    *shapes, labelled = _patterns()
    for shape in shapes:
        text = shape.sub("<secret>", text)
    return labelled.sub(lambda found: f"{found[0].removesuffix(found['secret'])}<secret>", text)


def redacted_within(value: Any, redact: Callable[[str], str] = redacted) -> Any:
    """Each string in parsed JSON. In serialised JSON, a match could be part of the structure."""
    if isinstance(value, dict):
        return {key: redacted_within(each, redact) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(redacted_within(each, redact) for each in value)
    return redact(value) if isinstance(value, str) else value


def secrets_in(text: str) -> set[str]:
    """For refusing text that must stay whole. A password that is also a word is no reason to."""
    values = (each.pattern for each in known_secrets(os.environ) if not each.is_wordlike)
    patterns = (*_patterns(), _URL_LOGIN, *values)
    return {found[found.lastgroup or 0] for pattern in patterns for found in pattern.finditer(text)}


@cache
def _patterns() -> list[re.Pattern[str]]:
    return [re.compile(each, re.ASCII) for each in (*_SHAPES, _LABELLED)]
