"""How many tokens a text is, in any script, without loading a tokeniser."""

from bisect import bisect_right

# In twentieths of a token, by the first byte of a character in UTF-8, which tells its script well enough.
# Each lies between what the o200k and cl100k vocabularies take.
_WHOLE, _ASCII = 20, 5
_COSTS = {
    range(0xC2, 0xD0): 18,  # accented Latin, which splits the word around it; Greek
    range(0xD0, 0xE0): 8,  # Cyrillic, Hebrew, Arabic
    range(0xE0, 0xE1): 13,  # Thai, and the scripts of India
    range(0xE1, 0xE3): 20,  # Vietnamese, Khmer, Burmese, symbols
    range(0xE3, 0xE4): 16,  # kana
    range(0xE4, 0xEA): 22,  # Han
    range(0xEA, 0xEF): 19,  # Hangul
    range(0xEF, 0xF0): 20,  # full-width forms
    range(0xF0, 0xF5): 40,  # emoji, rare Han
}
_COST_OF_BYTE = bytes(
    next((cost for span, cost in _COSTS.items() if byte in span), _ASCII) for byte in range(256)
)
_NOT_LEADING = bytes(range(0xC0))


def estimate_tokens(text: str) -> int:
    if text.isascii():
        return len(text) * _ASCII // _WHOLE
    costs = text.encode(errors="replace").translate(_COST_OF_BYTE, delete=_NOT_LEADING)
    return (sum(costs) + (len(text) - len(costs)) * _ASCII) // _WHOLE


def most_characters(tokens: int) -> int:
    """Of the cheapest kind, which is ASCII."""
    return tokens * _WHOLE // _ASCII


def characters_within(text: str, tokens: int) -> int:
    """The length of the longest start of `text` that is no more than `tokens`."""
    longest = min(len(text), most_characters(tokens + 1))
    return bisect_right(range(1, longest + 1), tokens, key=lambda end: estimate_tokens(text[:end]))
