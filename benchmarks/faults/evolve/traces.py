"""What a run leaves behind, read as plain JSON and with none of the product's code."""

import json
import random
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from support.repos import Repo

STATE_BRANCH = "skillkeeper/state"


def objects_in(value: object) -> Iterator[dict]:
    """At any depth."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from objects_in(part)


def records_on_the_state_branch(repo: Repo) -> dict[str, dict]:
    if not repo.git("branch", "--list", STATE_BRANCH):
        return {}
    names = repo.git("ls-tree", "-r", "--name-only", STATE_BRANCH).splitlines()
    names = [name for name in names if name.endswith(".json")]
    texts = repo.git("show", *(f"{STATE_BRANCH}:{name}" for name in names)) if names else ""
    return dict(zip(names, _documents(texts), strict=True))


def usd_recorded(records: dict[str, dict]) -> float:
    return sum(record["usage"]["usd"] for name, record in records.items() if name.startswith("spend/"))


class CacheFolder:
    def __init__(self, path: Path) -> None:
        self._path, self._damaged = path, set[bytes]()

    def rollouts(self) -> Iterator[dict]:
        """Those that the product wrote, and not what `damage` made of them."""
        for file in self._files():
            if b'"trajectory"' in (content := file.read_bytes()) and content not in self._damaged:
                with suppress(ValueError):
                    documents = [*_documents(content.decode(errors="replace"))]
                    yield from (each for each in objects_in(documents) if "trajectory" in each)

    def damage(self, how: str, chance: random.Random) -> None:
        for file in self._files():
            if chance.random() < 0.5:
                content = _damaged(file.read_bytes(), how, chance)
                self._damaged.add(content)
                file.unlink()  # it may be a hard link to a file outside
                if how != "deleted":
                    file.write_bytes(content)

    def _files(self) -> list[Path]:
        """The cache links to the machine's own programs, which must never be written through."""
        return sorted(file for file in self._path.rglob("*") if file.is_file() and not file.is_symlink())


def _damaged(content: bytes, how: str, chance: random.Random) -> bytes:
    if how == "one digit changed":  # in a score, or in an agent's answer, so that the entry still parses
        return re.sub(rb'(?<="score":)1|(?<="content":")\d', b"0", content, count=1)
    return {"cut short": content[: len(content) // 2], "overwritten": chance.randbytes(64)}.get(how, b"")


def _documents(text: str) -> Iterator[object]:
    """JSON objects one after another, whatever stands between them."""
    at, decoder = 0, json.JSONDecoder()
    while start := re.compile(r'\{\s*"').search(text, at):
        document, at = decoder.raw_decode(text, start.start())
        yield document
