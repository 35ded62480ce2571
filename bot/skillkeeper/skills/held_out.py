"""Taking held-out cases out of what maintainers write, before anything that proposes an edit reads it."""

import json
from collections.abc import Iterable, Iterator, Sequence

import regex

from skillkeeper.skills.cases import Case, on_side
from skillkeeper.skills.skill import Skill
from skillkeeper.words import Word, phrases, runs_of, standing_alone, word_count, wording, words_in

PHRASE_WORDS = 4
LEFT_OUT = "[held-out text]"

_FIGURE = regex.compile(r"[A-Za-z0-9]+(?:(?:[._-]|,(?=\d{3}\b))[A-Za-z0-9]+)*", regex.ASCII)
_OPERATORS = regex.compile(r"\\[A-Za-z]|\(\?\w*[:)]?|\[[^\]]*\]|\{[\d,]*\}|(?<!\\)[()|*+?^$.]")

_BETWEEN = "\0"

Span = tuple[int, int]


def without_held_out(texts: Sequence[str], cases: Sequence[Case], skill: Skill) -> list[str]:
    """What the skill or a training case also says is no secret, and stays."""
    held_out = on_side(cases, "held-out")
    public = [*skill.texts.values(), *(each for case in on_side(cases, "train") for each in _texts(case))]
    secret = {each for case in held_out for each in _texts(case)}
    # Joined, so that the cases are read once however many texts there are.
    text = _BETWEEN.join(each.replace(_BETWEEN, "") for each in texts)
    words = words_in(text)
    spans = [
        *_phrases(words, secret, public),
        *_wholes(text, words, {each for case in held_out for each in _pieces(case)}, public),
        *_figures(text, secret, public),
    ]
    return _without(text, spans).split(_BETWEEN) if texts else []


def _written(case: Case) -> Iterator[str]:
    values = (
        each.value if isinstance(each.value, str) else json.dumps(each.value) for each in case.assertions
    )
    for text in (case.prompt, case.expected_output, *case.setup, *case.expected_values, *values):
        yield from (
            text,
            json.dumps(text)[1:-1],
            json.dumps(text, ensure_ascii=False)[1:-1],
        )  # as in its file
    for each in case.assertions:
        for pattern in (each.arguments, each.value if each.kind == "regex" else ""):
            literals = (piece.replace("\\", "") for piece in _OPERATORS.split(pattern))
            yield from (pattern, *(piece for piece in literals if len(piece.strip().encode()) >= 3))


def _inputs(case: Case) -> list[str]:
    return [each.decode(errors="replace") for each in case.files.values() if b"\0" not in each]


def _texts(case: Case) -> list[str]:
    return [*_written(case), *_inputs(case)]


def _pieces(case: Case) -> Iterator[str]:
    """What is secret as a whole, however short. One word among the lines of a file is only a word."""
    yield from (each.strip() for each in (*_written(case), *_inputs(case)))
    lines = (line.strip() for text in (case.prompt, *_inputs(case)) for line in text.splitlines())
    yield from (line for line in lines if len(line) < 80 and (len(line) >= 12 or word_count(line) >= 2))


def _phrases(words: Sequence[Word], secret: Iterable[str], public: Iterable[str]) -> list[Span]:
    runs = [*runs_of(words, PHRASE_WORDS)]
    said = {phrase for phrase, _, _ in runs}

    def among(texts: Iterable[str]) -> set[str]:
        return {phrase for text in texts for phrase in phrases(text, PHRASE_WORDS) & said}

    if copied := among(secret):
        copied -= among(public)
    return [(start, end) for phrase, start, end in runs if phrase in copied]


def _wholes(text: str, words: Sequence[Word], pieces: Iterable[str], public: Sequence[str]) -> Iterator[Span]:
    said, known = f" {' '.join(word.text for word in words)} ", ""
    for piece in pieces:
        if not piece or len(piece) > 2 * len(text):
            continue
        if worded := wording(piece):
            if f" {worded} " not in said:
                continue
            known = known or f" {' | '.join(map(wording, public))} "
            if f" {worded} " in known:
                continue
            for found in regex.finditer(regex.escape(f" {worded} "), said, overlapped=True):
                first = said.count(" ", 0, found.start())
                yield words[first].start, words[min(first + worded.count(" "), len(words) - 1)].end
        elif any(piece in each for each in public):
            continue
        yield from (found.span() for found in regex.finditer(standing_alone(piece), text))


def _figures(text: str, secret: Iterable[str], public: Iterable[str]) -> list[Span]:
    """Amounts, dates and ids, which give an answer away without a word around them."""

    def among(texts: Iterable[str]) -> set[str]:
        found = (each.lower() for text in texts for each in _FIGURE.findall(text))
        return {form for each in found for form in (each.replace(",", ""), *each.split(","))} & said.keys()

    said: dict[str, list[Span]] = {}
    for each in _FIGURE.finditer(text):
        if len(each[0]) >= 3 and any(map(str.isdigit, each[0])):
            said.setdefault(each[0].lower().replace(",", ""), []).append(each.span())
    return [span for figure in among(secret) - among(public) for span in said[figure]] if said else []


def _without(text: str, spans: Iterable[Span]) -> str:
    kept, done = list[str](), 0
    for start, end in sorted(spans):
        if not kept or regex.search(r"[\w\0]", text[done:start]):
            kept += text[done:start], LEFT_OUT
        kept += [_BETWEEN + LEFT_OUT] * text.count(_BETWEEN, max(start, done), end)
        done = max(done, end)
    return "".join(kept) + text[done:]
