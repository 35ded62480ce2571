"""The files that a Markdown text names. Every pattern starts at a literal and is bounded, to stay quick."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal
from urllib.parse import unquote

from skillkeeper.skills.snippets import Block, fenced_blocks

MOST_MENTIONS = 2000
"""Links in a page, and paths likewise."""
OWN_FOLDERS = ("scripts", "references", "reference", "assets", "templates", "resources", "workflows")

_LINK = re.compile(
    r"\](?:\( ?<([^<>\n]{1,300}+)>|\( ?((?:[^\s()]|\([^\s()]{0,40}+\)){1,300}+)(?=\)| [\"')])"
    r"|: {1,4}(\S{1,300}+)(?=\r?$| \"))",
    re.MULTILINE,
)
_DEFINITION = re.compile(r" {0,3}\[[^\]^]+")
_NOT_A_FILE = re.compile(r"^[/~#@]|[:*<>{}$|\[\]\"'`…]|\.\.\.|^www\.")
_AFTER_A_FOLDER = "|".join(f"(?<={folder}/)" for folder in OWN_FOLDERS)
_PATH = re.compile(
    rf"/(?:{_AFTER_A_FOLDER}|(?<=[}}>RT]/))([\w./-]{{1,200}}\.[A-Za-z][A-Za-z0-9]{{0,9}})(?![\w/*<{{$\[-]|\.\w)"
)
_PATH_START = re.compile(
    r"(?:(?:(?P<skill>\$\{?(?:CLAUDE_)?SKILL_(?:DIR|ROOT)\}?|\{baseDir\}|[<{]skill[-_](?:base-)?(?:dir|root|path)[>}])"
    r"|(?P<plugin>\$\{CLAUDE_PLUGIN_ROOT\})|\bskills/(?P<named>[\w-]+))(?:/(?=\w)|\Z)"
    r"|(?<![^\s`\"'(*@=])(?:\./)?(?=\w))"
    rf"(?P<folder>{'|'.join(OWN_FOLDERS)}|)\Z"
)
_QUOTED = re.compile(r"(?<!`)(`{1,3}+)(?!`)[^\n]{1,500}?(?<!`)\1(?!`)")
_REACH = 200


@dataclass(frozen=True)
class Mention:
    path: str
    start: int
    kind: Literal["link", "bare", "skill", "plugin"]
    """The last two are paths that say whose folder they start at."""


@dataclass(frozen=True)
class Page:
    text: str
    folder_name: str
    """The skill's, as in `~/.claude/skills/NAME/scripts/run.py`."""

    def mentions(self) -> Iterator[Mention]:
        yield from self._links()
        yield from self._paths()

    def before(self, offset: int) -> str:
        """The line up to there, or its last part."""
        return self.text[max(offset - _REACH, 0) : offset].rpartition("\n")[2]

    def after(self, offset: int) -> str:
        return self.text[offset : offset + _REACH].partition("\n")[0]

    def block_at(self, offset: int) -> Block | None:
        blocks = fenced_blocks(self.text)
        if not (passed := bisect(blocks, offset, key=lambda each: each.opening.start)):
            return None
        block = blocks[passed - 1]
        return None if block.closing and block.closing.start <= offset else block

    def fence_at(self, offset: int) -> str | None:
        """The language of the code block that holds it, if one does."""
        return block.opening.language if (block := self.block_at(offset)) else None

    def is_code(self, offset: int) -> bool:
        if self.fence_at(offset) is not None:
            return True
        before = self.before(offset)
        spans = _QUOTED.finditer(before + self.after(offset))
        return any(span.start() < len(before) < span.end() for span in spans)

    def is_comment(self, offset: int) -> bool:
        near = self.text[max(offset - 10 * _REACH, 0) : offset]
        return near.rfind("<!--") > near.rfind("-->")

    def _links(self) -> Iterator[Mention]:
        for link in islice(_LINK.finditer(self.text), MOST_MENTIONS):
            group = link.lastindex or 0
            path = link[group].partition("#")[0].partition("?")[0]
            if path and not _NOT_A_FILE.search(path):
                before = self.before(link.start())
                if _DEFINITION.fullmatch(before) if link[3] else "[" in before:
                    yield Mention(unquote(path), link.start(group), "link")

    def _paths(self) -> Iterator[Mention]:
        for rest in islice(_PATH.finditer(self.text), MOST_MENTIONS):
            start = _PATH_START.search(self.text, max(rest.start() - 90, 0), rest.start())
            if not start or start["named"] not in (None, self.folder_name) or "..." in rest[1]:
                continue
            path = f"{start['folder']}/{rest[1]}".removeprefix("/")
            if start["skill"] or start["named"] or start["plugin"]:
                yield Mention(path, rest.end() - len(path), "plugin" if start["plugin"] else "skill")
            elif not self.text.endswith(("](", "]: "), 0, start.start()):
                yield Mention(path, rest.end() - len(path), "bare")
