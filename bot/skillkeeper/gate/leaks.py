"""Noticing an edit that teaches the test instead of the task."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

import regex

from skillkeeper.skills.cases import Case
from skillkeeper.words import SPACED_LETTER, phrases, standing_alone, word_count

PHRASE_WORDS = 8
REGEX_TIMEOUT_S = 1

_FLAGS = regex.compile(r"^\(\?[ims]+\)")
# White space, the marks of Chinese and Japanese, and where their letters meet a number or a Latin word.
_BREAKS = regex.compile(
    r"[\s\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f]+|(?<=\p{Lo})(?=[A-Za-z0-9])|(?<=[A-Za-z0-9])(?=\p{Lo})"
)


def copies_from_cases(added: str, already_there: str, cases: Sequence[Case]) -> bool:
    new_phrases = _phrases(added) - _phrases(already_there)
    if any(
        new_phrases & (_phrases(prose) - _phrases(case.prompt)) for case in cases for prose in _prose(case)
    ):
        return True
    if any(new_phrases & _phrases(case.prompt) for case in cases if case.is_query):
        return True
    # What several cases expect is a convention for the skill to teach. What one expects is its answer.
    answers = [(case, answer) for case in cases for answer in set(_answers_in(added, case))]
    shared = Counter(answer for _, answer in answers)
    copied = [answer for case, answer in answers if shared[answer] == 1 and answer not in case.prompt]
    copied += [code for case in cases for code in _grader_code(case) if code in added]
    return any(_is_distinctive(text) and text not in already_there for text in copied)


def _prose(case: Case) -> list[str]:
    return [case.expected_output, *(each.value for each in case.assertions if each.kind == "judged")]


def _phrases(text: str) -> set[str]:
    return phrases(text, PHRASE_WORDS)


def _answers_in(added: str, case: Case) -> Iterator[str]:
    flags = "(?i)" * any(each.ignore_case for each in case.assertions)
    literal = [flags + standing_alone(value) for value in case.expected_values]
    for pattern in (
        *literal,
        *(each.value for each in case.assertions if each.kind == "regex" and not each.negated),
    ):
        with suppress(TimeoutError, MemoryError):
            if found := regex.search(pattern, added, timeout=REGEX_TIMEOUT_S):
                # A pattern such as `^.*yes` takes in all that comes before its answer.
                parts = _BREAKS.split(found[0])
                words = (regex.search(pattern, word, timeout=REGEX_TIMEOUT_S) for word in parts if word)
                yield next(filter(None, words), found)[0].strip()


def _grader_code(case: Case) -> list[str]:
    """A pattern with no operators in it is only a literal, and is judged as one."""
    is_code = {"command": r"\s", "regex": r"[\\(\[*+?|^$]"}
    # A reader puts the flags of other formats in front; a copy from the file would not have them.
    written = [(each.kind, _FLAGS.sub("", each.value)) for each in case.assertions if each.kind in is_code]
    return [code for kind, code in written if regex.search(is_code[kind], code)]


def _is_distinctive(text: str) -> bool:
    """Two words of a script without spaces say as much as twelve letters of one with them."""
    is_unspaced = word_count(regex.sub(SPACED_LETTER, "", text)) >= 2
    return is_unspaced or len(text) >= (4 if regex.search(r"\d", text) else 12)
