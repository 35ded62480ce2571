"""Renders the Jinja2 files that sit beside the code that uses them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from skillkeeper.redaction import redacted


def fenced(text: str, language: str = "") -> str:
    """A code block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    body = text.rstrip("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def shortened(text: str, limit: int) -> str:
    """Keeps both ends: errors and conclusions come last."""
    if len(text) <= limit:
        return text
    head = limit * 2 // 3
    return f"{text[:head]}\n[... {len(text) - limit} characters left out ...]\n{text[head - limit :]}"


def quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


ENVIRONMENT = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
ENVIRONMENT.filters.update(fenced=fenced, shortened=shortened, quoted=quoted)


def render(template: str, /, **values: object) -> str:
    return ENVIRONMENT.get_template(f"{template}.j2").render(values).strip()


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    example: tuple[str, ...] = ()
    """Turns of the user and the assistant, shown before the real one."""
    images: tuple[str, ...] = ()
    """`data:` URLs, sent after the user's text."""


def prompt(template: str, /, **values: object) -> Prompt:
    """The `system` block holds what calls have in common, so that providers can cache it."""
    loaded = ENVIRONMENT.get_template(f"{template}.j2")
    blocks = {
        name: "".join(block(loaded.new_context(values))).strip() for name, block in loaded.blocks.items()
    }
    example = tuple(blocks[name] for name in sorted(blocks) if name.startswith("example") and blocks[name])
    return Prompt(blocks["system"], blocks["user"], example)


def redacted_prompt(template: str, /, **values: object) -> Prompt:
    """For one that shows a skill's files, which may hold a key."""
    asked = prompt(template, **values)
    return Prompt(redacted(asked.system), redacted(asked.user), asked.example)
