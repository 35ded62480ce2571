"""What every format is turned into, and the pieces that the formats have in common."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Context:
    """Says whose the following events are. None, like an empty text, leaves a fact as it was."""

    session: str = ""
    thread: str = ""
    """Empty for the main agent; a sub-agent's records can lie among its own."""
    unattended: bool | None = None
    folder: str = ""


@dataclass(frozen=True)
class Said:
    text: str
    at: str = ""
    """The time first, then whatever else names the record."""


@dataclass(frozen=True)
class Commanded:
    """A slash command: a skill, if the agent acts on it. With no name, the client has dealt with it."""

    name: str = ""
    said: Said = Said("")


@dataclass(frozen=True)
class Replied:
    text: str


@dataclass(frozen=True)
class Reasoned:
    """What the agent thought, and did not say to the user."""

    text: str


@dataclass(frozen=True)
class Called:
    id: str
    tool: str
    arguments: Any


@dataclass(frozen=True)
class Returned:
    id: str
    text: str
    failed: bool


@dataclass(frozen=True)
class Loaded:
    skill: str
    path: str = ""
    """Of its SKILL.md, where the log says."""


@dataclass(frozen=True)
class Stopped:
    """The user interrupted the agent or refused a call, or the run broke off."""

    by_user: bool = True


@dataclass(frozen=True)
class ConversationEnded:
    passed: bool | None = None


LogEvent = (
    Context | Said | Commanded | Replied | Reasoned | Called | Returned | Loaded | Stopped | ConversationEnded
)

_FAILURE = re.compile(
    r"\A\W*(?:error\b|traceback \(most|exception\b|fatal:|script failed|apply_patch verif)"
    r"|^(?:exit code:?|process exited with code|\[the command completed with exit code) -?[1-9]"
    r'|"exit_code": ?-?[1-9]',
    re.IGNORECASE | re.MULTILINE,
)


def text_of(content: Any) -> str:
    return "\n".join(texts_in(content))


def texts_in(content: Any) -> Iterator[str]:
    """Content is text, or a list of parts of which some have text."""
    for part in content if isinstance(content, list) else [content]:
        text = part.get("text") if isinstance(part, dict) else part
        if isinstance(text, str) and text.strip():
            yield text


def decoded(arguments: Any) -> Any:
    """Arguments often come as JSON inside a string."""
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(arguments)
    return arguments


def returned(call: Any, content: Any) -> Returned:
    """For formats with no flag for an error."""
    text = json.dumps(content) if isinstance(content, dict) else text_of(content)
    return Returned("" if call is None else str(call), text, bool(_FAILURE.search(text[:300])))
