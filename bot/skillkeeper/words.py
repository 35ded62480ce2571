"""Words and phrases, also in scripts that put no spaces between words."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

# In these each character stands alone, for so many tenths of a word. Korean has spaces, but they are
# optional in many places, and particles are joined to the word before.
_TENTHS = {
    r"\p{Han}": 7,
    r"\p{Hangul}": 5,
    r"\p{Hiragana}\p{Katakana}\u30fc\uff70": 4,
    r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}": 3,
}
_WHOLE = 10
_UNSPACED = "".join(_TENTHS)
SPACED_LETTER = rf"[^\W{_UNSPACED}]"
"""A pattern for a character that would make a longer word of the one beside it."""
_WORD = regex.compile("|".join((*(rf"((?=[{each}])(?=\w)\X)" for each in _TENTHS), rf"({SPACED_LETTER}+)")))
_SHARES = (0, *_TENTHS.values(), _WHOLE)
_IS_SPACED = regex.compile(SPACED_LETTER)


class Word(NamedTuple):
    text: str
    """Without regard to case, width or the way that its accents are encoded."""
    start: int
    end: int
    tenths: int


def words_in(text: str) -> list[Word]:
    return [
        Word(unicodedata.normalize("NFKC", each[0]).casefold(), *each.span(), _SHARES[each.lastindex or 0])
        for each in _WORD.finditer(text)
    ]


def wording(text: str) -> str:
    """The same for texts that differ only in case, spacing and punctuation."""
    return " ".join(word.text for word in words_in(text))


def word_count(text: str) -> float:
    return sum(word.tenths for word in words_in(text)) / _WHOLE


def runs_of(words: Sequence[Word], length: int) -> Iterator[tuple[str, int, int]]:
    """Each shortest run that is `length` words long, with where it starts and ends in the text."""
    texts, end, tenths = [word.text for word in words], 0, 0
    for start, first in enumerate(words):
        while tenths < length * _WHOLE and end < len(words):
            tenths, end = tenths + words[end].tenths, end + 1
        if tenths < length * _WHOLE:
            return
        yield " ".join(texts[start:end]), first.start, words[end - 1].end
        tenths -= first.tenths


def phrases(text: str, length: int) -> set[str]:
    return {phrase for phrase, _, _ in runs_of(words_in(text), length)}


def standing_alone(text: str) -> str:
    """A pattern for `text` where it is not part of a longer word, as far as its script can tell."""
    before = rf"(?<!{SPACED_LETTER})" if _IS_SPACED.match(text[:1]) else ""
    after = rf"(?!{SPACED_LETTER})" if _IS_SPACED.match(text[-1:]) else ""
    return f"{before}{regex.escape(text)}{after}"
