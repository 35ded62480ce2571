"""Vectors that come with the package, so that nobody has to embed the starter bank."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

SHIPPED_VECTORS = Path(__file__).with_name("starter_vectors.npz")


def shipped(embedder_key: str, texts: Sequence[str]) -> dict[str, bytes]:
    """They are found by the embedder and the text, so one that is out of date is only a miss."""
    key, rows, vectors = _read()
    if key != embedder_key:
        return {}
    return {text: vectors[row].tobytes() for text in texts if (row := rows.get(_name(text))) is not None}


def ship(embedder_key: str, texts: Sequence[str], vectors: NDArray[np.float32]) -> None:
    names = np.array([_name(text) for text in texts])
    np.savez_compressed(
        SHIPPED_VECTORS, embedder=embedder_key, texts=names, vectors=vectors.astype(np.float16)
    )
    _read.cache_clear()


@cache
def _read() -> tuple[str, dict[bytes, int], NDArray[np.float32]]:
    with np.load(SHIPPED_VECTORS) as file:
        rows = {name: row for row, name in enumerate(file["texts"].tolist())}
        return str(file["embedder"]), rows, file["vectors"].astype(np.float32)


def _name(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16].encode()
