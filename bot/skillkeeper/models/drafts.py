"""The thinking that some models write into a reply, between tags such as <think> and </think>."""

import json
import re
from collections.abc import Iterator

_NAME = r"(?:\w+:)?(?:think|thinking|thought)"
_OPENING = rf"<{_NAME}>|\[THINK\]|◁think▷|<\|channel\|>analysis<\|message\|>"
_CLOSING = rf"</{_NAME}\s*>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>"
TAG = re.compile(rf"(?P<opening>{_OPENING})|(?P<closing>{_CLOSING})", re.IGNORECASE)

_CODE = rf"^```[^\n`]*\n(?:(?!```).)*+```[ \t\r]*$|`(?:{_OPENING}|{_CLOSING})`"
_PART = re.compile(rf'{TAG.pattern}|(?P<object>\{{\s*")|{_CODE}', re.IGNORECASE | re.MULTILINE | re.DOTALL)
_JSON = json.JSONDecoder(strict=False)


def without_drafts(text: str) -> str:
    """A tag that is quoted, in a JSON string or as code, is part of the answer."""
    if not TAG.search(text):
        return text
    answer, start, opened = "", 0, None
    for tag in _tags(text):
        if tag["opening"]:
            opened = tag.start() if opened is None else opened
        else:
            # With no opening tag, the chat template wrote it, ahead of the whole reply.
            answer = "" if opened is None else answer + text[start:opened]
            start, opened = tag.end(), None
    if opened is not None and not (answer + text[start:opened]).strip():
        return ""  # It never stopped thinking.
    return (answer + text[start:]).strip() if start else text


def _tags(text: str) -> Iterator[re.Match[str]]:
    position = 0
    while part := _PART.search(text, position):
        position = part.end()
        if part["object"]:
            try:
                position = _JSON.raw_decode(text, part.start())[1]
            except (ValueError, RecursionError):
                continue
        elif part["opening"] or part["closing"]:
            yield part
