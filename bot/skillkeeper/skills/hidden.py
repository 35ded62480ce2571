"""Characters that a model reads and a reviewer cannot see."""

import re
import unicodedata
from collections.abc import Iterator

_NEVER_SEEN = (
    r"\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\ufeff\u3164\U000e0000-\U000e01ef"
)
# Joiners and variation selectors are part of emoji and of many scripts, but never of ASCII words.
_HIDDEN = re.compile(
    rf"[{_NEVER_SEEN}\u200c-\u200f\ufe00-\ufe0f](?:(?<=[{_NEVER_SEEN}])"
    r"|(?<=[\x00-\x7f][\u200c-\u200f])|(?<=[\ufe00-\ufe0f])[\ufe00-\ufe0f])"
)
# The flags of England, Scotland and Wales are spelled with tag characters.
_FLAGS = [
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(c)) for c in f"gb{land}\x7f") for land in ("eng", "sct", "wls")
]
_PLAIN_ASCII = bytes(range(0x20, 0x7F)) + b"\t\n\f\r"
_SUSPECT = re.compile(rf"[{_NEVER_SEEN}\u200c-\u200f]|[\ufe00-\ufe0f]{{2}}")


def hidden_characters(text: str) -> list[tuple[int, str]]:
    """Where each is, and its name."""
    return [(at, name_of(text[at])) for at in hidden_offsets(text)]


def hidden_offsets(text: str) -> Iterator[int]:
    for flag in _FLAGS:
        text = text.replace(flag, flag[0] * len(flag))
    return (found.start() for found in _HIDDEN.finditer(text))


def may_hide(content: bytes) -> bool:
    """A test of UTF-8 that is many times quicker, and that clears nearly every file."""
    return _SUSPECT.search(content.translate(None, _PLAIN_ASCII).decode(errors="replace")) is not None


def name_of(character: str) -> str:
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
