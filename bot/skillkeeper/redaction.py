"""Keeping secrets out of messages, prompts, pull requests and git."""

import os
import re
from functools import cache

_MODEL_KEY = re.compile(
    r"\b(?:sk-(?:ant|proj|or)-[\w-]{24,}|github_pat_\w{40,}|AIza[\w-]{35}|hf_[A-Za-z]{34})"
)
_PRIVATE_KEY = re.compile(r"-----BEGIN[A-Z ]* PRIVATE KEY-----(?:\s|\\n|[\w+/=])*")
_NOISY_DETECTORS = ("Public IP (ipv4)", "Artifactory Credentials", "Basic Auth Credentials")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s:@]+:[^/\s@]+@")
_SHORTEST_SECRET = 12
# Parts of detect-secrets' patterns that take quadratic or cubic time, each with a linear stand-in.
_RUNAWAY_PARTS = {
    r"(?: *)(?:=|:|:=|=>| +|::)(?: *)": r"(?: *+(?:=|:|:=|=>|::) *+| ++)",
    r"eyJ[A-Za-z0-9-_=]+\.": r"eyJ(?:(?!eyJ)[A-Za-z0-9-_=]|eyJ(?=[A-Za-z0-9-_=]{0,256}+\.))++\.",
    r"sk-[A-Za-z0-9-_]*": r"sk-[A-Za-z0-9-_]{0,128}",
    r"\/\/.+\/:_authToken": r"\/\/.{1,256}\/:_authToken",
}


def without_keys(text: str) -> str:
    """Providers, remotes and agents echo what we gave them to log in with."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_SECRET and _SECRET_NAME.search(name):
            text = text.replace(value, f"<{name}>")
    return text


def without_credentials(text: str) -> str:
    return _URL_LOGIN.sub("", without_keys(text))


def secrets_in(text: str) -> set[str]:
    shaped = {found[0] for pattern in _secret_patterns() for found in pattern.finditer(text)}
    return shaped | {word for word in set(text.split()) if without_credentials(word) != word}


def redacted(text: str) -> str:
    for pattern in _secret_patterns():
        text = pattern.sub("<secret>", text)
    return without_credentials(text)


@cache
def _secret_patterns() -> list[re.Pattern[str]]:
    """Only detectors of known token shapes: entropy and keywords flag too much honest prose."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    patterns = [_MODEL_KEY, _PRIVATE_KEY]
    detectors: dict[str, type] = get_mapping_from_secret_type_to_class()
    for kind, detector in sorted(detectors.items()):
        if kind not in _NOISY_DETECTORS:
            patterns += map(_tamed, getattr(detector, "denylist", ()))
    return patterns


def _tamed(pattern: re.Pattern[str]) -> re.Pattern[str]:
    source = pattern.pattern
    for runaway, linear in _RUNAWAY_PARTS.items():
        source = source.replace(runaway, linear)
    return re.compile(source, pattern.flags)
