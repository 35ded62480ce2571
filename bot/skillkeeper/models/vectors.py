"""Embeddings in the cache: a database, since ranking a bank reads thousands at once."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress

from skillkeeper.cache import cache_folder
from skillkeeper.cache.folder import remove
from skillkeeper.cache.use import hold, note_growth

_NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_READONLY", "SQLITE_IOERR")


class VectorStore:
    """A damaged row or file is a miss, and a write that fails is let go."""

    def __init__(self, key: str) -> None:
        self._file = cache_folder() / "embeddings" / f"{key}.sqlite"

    def get(self, texts: Sequence[str]) -> dict[str, bytes]:
        wanted = "SELECT text, vector, checksum FROM vectors WHERE text IN (SELECT value FROM json_each(?))"
        rows = []
        with suppress(OSError, sqlite3.Error, UnicodeError), self._opened() as stored:
            rows = stored.execute(wanted, [json.dumps(list(texts))]).fetchall()
            os.utime(self._file)
        return {
            text: vector
            for text, vector, checksum in rows
            if isinstance(text, str) and isinstance(vector, bytes) and checksum == _checksum(text, vector)
        }

    def put(self, vectors: Mapping[str, bytes]) -> None:
        rows = [(text, vector, _checksum(text, vector)) for text, vector in vectors.items()]
        with suppress(OSError, sqlite3.Error, UnicodeError), self._opened() as stored, stored:
            stored.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        note_growth()

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        hold(self._file)
        self._file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._file, timeout=60)) as stored:
                stored.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector, checksum)")
                yield stored
        except (sqlite3.Error, UnicodeError) as error:
            if not getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
                remove(self._file)
            raise


def _checksum(text: str, vector: bytes) -> int:
    return zlib.crc32(vector, zlib.crc32(text.encode(errors="replace")))
