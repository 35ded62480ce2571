"""Which values in the environment are secrets, and finding them however they are spelt."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

_PASSWORD_NAME = re.compile(
    r"PASS(?:WORD|WD|PHRASE|CODE)|(?:^|_|SSH|PG|DB)PASS(?:_|\d*$)|_(?:PWD?|PIN)(?:_|\d*$)"
)
_TOKEN_NAME = re.compile(r"(?:TOKEN|SECRET|CREDENTIAL|(?:API|ACCESS|PRIVATE|SECRET)_?KEY)S?(?![A-Z])")
# As often the name of a field or a cache entry, so the value decides.
_DOUBTFUL_NAME = re.compile(r"KEYS?(?![A-Z])|(?:^|_)(?:PAT|AUTH|DSN|COOKIE|WEBHOOK)(?![A-Z])")
_SETTING_NAME = re.compile(
    r"(?:^|_)(?:PATH|FILE|DIR|HOME|NAME|USER(?:NAME)?|HOST|PORT|SOCK|TYPE|MODE|MODEL|REGION|LEVEL"
    r"|VERSION|FORMAT|LENGTH|LIMIT|TTL|EXPIRY|PREFIX|PROMPT|COMMAND|LAYOUT|ENV|TOKENIZER|TZ|TIMEZONE|LOCALE"
    r"|LANG(?:UAGE)?)$|(?:PUBLIC|CACHE|SORT|PRIMARY|FOREIGN|PARTITION|ROUTING|CONFIG|HOT|MON)_?KEY"
)
_COMMON = re.compile(
    r"true|false|none|null|auto|always|never|required|optional|enabled|disabled|default|empty|unset|0+|12345?"
    r"|pass(?:word|wd)?|secret|token|test(?:ing)?|dummy|example|changeme|admin|root|user|guest|demo|debug"
    r"|local(?:host)?|development|prod(?:uction)?|staging|postgres(?:ql)?|mysql|redis|mongo|docker|ollama",
    re.IGNORECASE,
)
_WORD = r"[A-Z]?[a-z]{1,15}+|[A-Z]{1,15}+"
_WORDS = re.compile(rf"(?:{_WORD}|\d{{1,4}}+)(?:[-_./:, ]++(?:v?\d{{1,8}}+|{_WORD}))*+")
_SETTING = re.compile(
    r"\d{4}-\d\d-\d\d[\dT :.+Z-]*|[\d.,]{1,11}|[\w.+-]+@[\w-]+\.[a-z.]+"
    r"|(?:~|\.{0,2})/[A-Z.]?[a-z_-]+(?:/[\w.@ -]{1,24})*/?"
)
_LOGIN = re.compile(r"""://[^/\s:@"]*:([^/\s"]+)@|\b(?:password|pwd)=(?![$/])([^;&\s"']+)""", re.IGNORECASE)
_RANDOM_RUN = re.compile(r"(?=[A-Za-z+]{0,64}\d)(?=[\d+]{0,64}[A-Za-z])[A-Za-z\d+]{20,}")
_ESCAPES = {"\n": r"\\+n", "\r": r"\\+r", "\t": r"\\+t", " ": r"\+", "'": "'\"'\"'|'\\\\''"}
SHORTEST_PASSWORD, SHORTEST_TOKEN, SHORTEST_PHRASE, SHORTEST_PIECE = 4, 8, 12, 16

_passed: set[str] = set()
_found_elsewhere: dict[str, str] = {}


def note_passed(names: Iterable[str]) -> None:
    """These variables go to a program that may print them. Any may be a secret, whatever its name."""
    _passed.update(names)


def note_token(name: str, value: str) -> None:
    """A secret that did not come from the environment."""
    _found_elsewhere[name] = value


@dataclass(frozen=True)
class Secret:
    name: str
    value: str
    pattern: re.Pattern[str]
    is_wordlike: bool

    def hidden_in(self, text: str) -> str:
        text = self.pattern.sub(f"<{self.name}>", text)
        if _RANDOM_RUN.search(self.value) and "://" not in self.value:
            # Another program may have cut it, at either end.
            text = _without_start(text, self.value, f"<{self.name}>")
            if self.value[-SHORTEST_PIECE:] in text:
                text = _without_start(text[::-1], self.value[::-1], f"<{self.name}>"[::-1])[::-1]
        return text


def known_secrets(environment: Mapping[str, str]) -> list[Secret]:
    """Longest first, since one value can hold another."""
    return _secrets((*_found_elsewhere.items(), *environment.items()), frozenset(_passed))


@lru_cache(maxsize=4)
def _secrets(variables: tuple[tuple[str, str], ...], passed: frozenset[str]) -> list[Secret]:
    found = {
        value: name
        for name, given in variables
        for value in _secret_parts(name.upper(), given.strip(), name in passed)
        if len(value) >= SHORTEST_PASSWORD and not _COMMON.fullmatch(value)
    }
    return [
        _secret(found[value], value, found[value] in passed) for value in sorted(found, key=len, reverse=True)
    ]


def _secret_parts(name: str, value: str, is_passed: bool) -> Iterator[str]:
    yield from (unquote(login[1] or login[2]) for login in _LOGIN.finditer(value))
    if _SETTING_NAME.search(name) or name in ("PWD", "OLDPWD") or _is_a_file(value):
        return
    if _PASSWORD_NAME.search(name):
        yield value
    elif _SETTING.fullmatch(value) or len(value) < SHORTEST_TOKEN - 2 * is_passed:
        return
    elif (is_token := _TOKEN_NAME.search(name)) or _DOUBTFUL_NAME.search(name) or is_passed:
        # A URL, a JSON document or a key file may be printed in parts.
        yield from _RANDOM_RUN.findall(value) if re.search(r"://|\s", value) else ()
        if "://" in value:
            return
        if _WORDS.fullmatch(value):
            if (is_token and is_passed) or ((is_token or is_passed) and len(value) >= SHORTEST_PHRASE):
                yield value
        elif is_token or is_passed or " " not in value:
            yield value


def _is_a_file(value: str) -> bool:
    with suppress(OSError):
        return value.startswith("/") and Path(value).exists()
    return False


def _secret(name: str, value: str, is_passed: bool) -> Secret:
    source, is_wordlike = "".join(map(_spellings, value)), bool(_WORDS.fullmatch(value))
    if is_wordlike or len(value) < SHORTEST_TOKEN:
        source = rf"(?:(?<![^\W_])|(?<=\\[nt])|(?<=%[0-9A-F]{{2}})|(?<=-p)){source}(?![^\W_])"
    if is_wordlike and len(value) < SHORTEST_PHRASE and not is_passed:
        # It may be the project's name too. Nothing that we run was given it, so only a label gives it away.
        source = (
            rf"(?i:(?<=word[=: ])|(?<=word[=:][ \"'])|(?<=word\": \")|(?<=pass=)|(?<=pwd=)|(?<=pw=)){source}"
        )
    return Secret(name, value, re.compile(source), is_wordlike)


def _spellings(character: str) -> str:
    """As it is, and as JSON, Python, a shell, a URL or HTML would escape it."""
    if character.isascii() and character.isalnum():
        return character
    in_url = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace"))
    units = character.encode("utf-16-be", errors="replace").hex(" ", 2).split()
    in_json = "".join(rf"\\{{1,2}}u{unit}" for unit in units)
    in_html = r"&(?:amp|lt|gt|quot|apos|#x?\w{2,5});" if character in "&<>\"'" else None
    ways = (f"(?i:{in_url}|{in_json})", in_html, _ESCAPES.get(character), rf"\\{{0,3}}{re.escape(character)}")
    return f"(?:{'|'.join(filter(None, ways))})"


def _without_start(text: str, value: str, label: str) -> str:
    first, *pieces = text.split(value[:SHORTEST_PIECE])
    rest = value[SHORTEST_PIECE:]
    after = (each[len(os.path.commonprefix([each, rest])) :] for each in pieces)  # noqa: RUF071 - not paths
    return label.join([first, *after])
