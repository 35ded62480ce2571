"""The default embedder, on ONNX Runtime: the vectors that sentence-transformers gives, without torch."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT
from huggingface_hub.errors import HfHubHTTPError
from numpy.typing import NDArray
from tokenizers import Tokenizer

from skillkeeper.models.onnx_session import open_session

REPOSITORY, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
FILES = ("tokenizer.json", "onnx/model.onnx")
MAX_TOKENS = 256  # the model's `max_seq_length` in sentence-transformers


def download(cache_dir: str | None = None) -> list[str]:
    """The paths of `FILES`. The revision is a commit, so cached files take no request."""
    if not all(try_to_load_from_cache(REPOSITORY, file, cache_dir, REVISION) for file in FILES):
        _require_an_answer()
    return [hf_hub_download(REPOSITORY, file, revision=REVISION, cache_dir=cache_dir) for file in FILES]


def _require_an_answer() -> None:
    """The download would wait minutes for a silent server. Any answer will do, since it retries on errors."""
    ask = partial(get_hf_file_metadata, hf_hub_url(REPOSITORY, FILES[0], revision=REVISION))
    with suppress(Exception):  # the class depends on the version of huggingface_hub
        ask(timeout=HF_HUB_ETAG_TIMEOUT)
        return
    with suppress(HfHubHTTPError):
        ask(timeout=2 * HF_HUB_ETAG_TIMEOUT)


class OnnxEncoder:
    def __init__(self) -> None:
        tokenizer, model = download()
        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.no_padding()
        self._session = open_session(model, os.cpu_count() or 1)

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.stack([self._vector(text) for text in texts])

    def _vector(self, text: str) -> NDArray[np.float32]:
        """The mean of the tokens' vectors, at unit length. On a CPU, batches gain less than padding costs."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        [[tokens]] = self._session.run(["last_hidden_state"], inputs)
        mean: NDArray[np.float32] = tokens.mean(axis=0)
        return mean / np.linalg.norm(mean)
