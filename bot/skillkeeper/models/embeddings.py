"""Sentence embeddings, loaded only when a text is neither in the package nor in the cache."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skillkeeper.config import CONFIG_FILE
from skillkeeper.config.models import DEFAULT_EMBEDDER
from skillkeeper.errors import OutsideError
from skillkeeper.models.lasting import lasting_objects
from skillkeeper.models.local_extra import require_local_extra
from skillkeeper.models.shipped import shipped
from skillkeeper.models.vectors import VectorStore
from skillkeeper.progress import waiting
from skillkeeper.records import digest, without_surrogates

WARM_UP_BATCH = 32
# Vectors from two versions of a model cannot be compared. The ONNX file holds this version's weights.
REVISIONS = {DEFAULT_EMBEDDER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"}

Vectors = NDArray[np.float32]
Encoder = Callable[[Sequence[str]], Vectors]


class Embedder:
    def __init__(self, name: str) -> None:
        self.name, self.key = name, digest(name, REVISIONS.get(name))
        self._stored = VectorStore(self.key)
        self._known: dict[str, bytes] = {}
        self._one_at_a_time = threading.Lock()
        self._failure: OutsideError | None = None

    def probe(self) -> None:
        """Finds a missing library or a failing download before anything is spent, and loads no more."""
        with self._failing_once():
            self._fetch()

    @contextmanager
    def _failing_once(self) -> Iterator[None]:
        """A run waits for a download that fails only once, and not for each skill."""
        if self._failure:
            raise self._failure
        try:
            yield
        except OutsideError as error:
            self._failure = error
            raise

    def _fetch(self) -> None:
        if self.name == DEFAULT_EMBEDDER:
            from skillkeeper.models.onnx_encoder import download

            with _loading(self.name):
                download()
            return
        from huggingface_hub import try_to_load_from_cache

        require_local_extra(f"The embedder `{self.name}`")
        with suppress(ValueError):
            if Path(self.name).is_dir() or try_to_load_from_cache(self.name, "modules.json"):
                return
        _loaded(self.name)

    def warm_up(self, texts: Sequence[str]) -> None:
        """In the background. Whoever needs a vector waits for it, and meets any error again."""

        def load() -> None:
            # A short run ends first, and libraries that are still loading then fail in many ways.
            with suppress(Exception):
                with self._one_at_a_time, self._failing_once():
                    _loaded(self.name)
                for start in range(0, len(texts), WARM_UP_BATCH):
                    if threading.main_thread().is_alive():  # the process waits for this thread to end
                        self.embed(texts[start : start + WARM_UP_BATCH])

        threading.Thread(target=load).start()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Unit rows, so that a dot product is a cosine similarity."""
        known = self._known
        with self._one_at_a_time:
            if unread := [text for text in dict.fromkeys(texts) if text not in known]:
                known |= self._stored.get(unread) | shipped(self.key, unread)
            if new := [text for text in unread if text not in known]:
                with self._failing_once():
                    vectors = _loaded(self.name)(without_surrogates(new))
                made = {
                    text: vector.astype(np.float32).tobytes()
                    for text, vector in zip(new, vectors, strict=True)
                }
                known |= made
                self._stored.put(made)
        return np.frombuffer(b"".join(known[text] for text in texts), np.float32).reshape(len(texts), -1)

    def rank(self, texts: Sequence[str], queries: Sequence[str]) -> list[int]:
        """Indices of `texts`, each placed by the query that it is closest to."""
        if not texts:
            return []
        closeness = (self.embed(texts) @ self.embed(queries).T).max(axis=1)
        return [int(index) for index in (-closeness).argsort(kind="stable")]


@cache
def _loaded(name: str) -> Encoder:
    if name == DEFAULT_EMBEDDER:
        from skillkeeper.models.onnx_encoder import OnnxEncoder

        with _loading(name):
            return OnnxEncoder()
    require_local_extra(f"The embedder `{name}`")
    with _loading(name):
        return _sentence_transformer(name)


def _sentence_transformer(name: str) -> Encoder:
    # Read when torch is imported. Spinning threads would starve the agents' commands.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    with lasting_objects():
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    return partial(SentenceTransformer(name).encode, normalize_embeddings=True, show_progress_bar=False)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    from huggingface_hub import constants
    from huggingface_hub.utils import disable_progress_bars, logging

    disable_progress_bars()
    logging.set_verbosity_error()
    try:
        with waiting(f"loading the embedder {name}, which is downloaded on first use"):
            yield
    except Exception as error:  # a broken download or a damaged file has no narrower class
        reason = str(error).partition("\n")[0].rstrip(".")
        raise OutsideError(
            f"The embedder `{name}` cannot be loaded: {reason}.",
            "It is downloaded from Hugging Face on first use. Check the network and `embedder` under "
            f"[models] in {CONFIG_FILE}, or delete a damaged copy from {constants.HF_HUB_CACHE}.",
        ) from error
