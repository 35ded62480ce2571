"""Loads a model, and runs the requests of every thread through it together."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

from skillkeeper.errors import OutsideError, ReplyError, UsageError
from skillkeeper.models.chat import Reply, Request
from skillkeeper.models.local.int8 import QUICK_FLOAT, quantise
from skillkeeper.models.local.packed import PackedModel, can_pack
from skillkeeper.models.local.text import Generation, Vocabulary

_STORE_BYTES = 3 * 2**30
_CHOOSE_ANOTHER = (
    "Name a chat model on the Hugging Face Hub, or its folder, of a family such as Llama or Qwen."
)


class Engine:
    """Continuous batching: a request joins at the next pass, and leaves as soon as it ends."""

    def __init__(
        self, model: Any, tokenizer: Any, store_bytes: int = _STORE_BYTES, dtype: Any = torch.float32
    ) -> None:
        """`dtype` is that of the stored keys and values."""
        capacity = store_bytes // (dtype.itemsize * _numbers_a_token(model.config))
        self._context = min(capacity, model.config.max_position_embeddings)
        self._vocabulary = Vocabulary(tokenizer, model.config.vocab_size, _stop_tokens(model, tokenizer))
        self._model = PackedModel(model, capacity, dtype)
        self._worker = ThreadPoolExecutor(1, "local-model")
        self._active: list[Generation] = []

    def complete(self, request: Request) -> Reply:
        generation = Generation(request, self._vocabulary, self._context)
        self._active.append(generation)
        try:
            self._worker.submit(self._drain)
            return generation.reply.result()
        finally:
            self._active.remove(generation)

    def _drain(self) -> None:
        while batch := [generation for generation in self._active.copy() if not generation.reply.done()]:
            try:
                self._step(batch)
            except Exception as error:  # noqa: BLE001 - raised again in every waiting thread
                for generation in batch:
                    if not generation.reply.done():
                        generation.reply.set_exception(error)

    def _step(self, batch: list[Generation]) -> None:
        for index, logits in self._model.advance([generation.tokens for generation in batch]).items():
            try:
                batch[index].choose(logits)
            except ReplyError as error:
                batch[index].reply.set_exception(error)


def load_engine(source: str, store_bytes: int = _STORE_BYTES) -> Engine:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = _fetch(transformers.AutoConfig, source)
    if not can_pack(config):
        raise UsageError(
            f"`{source}` is a {config.model_type} model, which cannot run here.", _CHOOSE_ANOTHER
        )
    tokenizer = _fetch(transformers.AutoTokenizer, source)
    if not tokenizer.chat_template:
        raise UsageError(f"`{source}` has no chat template.", _CHOOSE_ANOTHER)
    model = _fetch(transformers.AutoModelForCausalLM, source)
    quantise(model)
    return Engine(model.float(), tokenizer, store_bytes, QUICK_FLOAT)


def _fetch(loader: Any, source: str) -> Any:
    try:
        return loader.from_pretrained(source, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = f"The local model `{source}` cannot be loaded: {str(error).splitlines()[0]}"
        misnamed = isinstance(
            error.__cause__ or error.__context__, RepositoryNotFoundError | HFValidationError
        )
        if misnamed or isinstance(error, ValueError) or Path(source).exists():
            raise UsageError(cause, _CHOOSE_ANOTHER) from error
        raise OutsideError(
            cause, "Check the name and the network, or name a folder that holds it."
        ) from error


def _stop_tokens(model: Any, tokenizer: Any) -> set[int]:
    listed = model.generation_config.eos_token_id
    stops = [tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])]
    return {token for token in stops if token is not None}


def _numbers_a_token(config: Any) -> int:
    """A key and a value, for each head of each layer."""
    heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    return int(2 * config.num_hidden_layers * heads * width)
