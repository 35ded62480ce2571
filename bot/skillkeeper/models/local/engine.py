"""Answers requests with a transformers model, one at a time.

`generate` is not used: its prompt lookup reads the whole prompt again, whatever the cache already holds.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

from skillkeeper.models.chat import Reply, Request
from skillkeeper.models.local.prefixes import RecentPrefixes, shared_length
from skillkeeper.models.local.text import Generation, Vocabulary

STORE_BYTES = 3 * 2**30
_TOKENS_A_PASS = 512
"""A longer prompt is read in parts, which bounds the memory that a pass takes."""
_GUESSES = 4
"""A pass over five tokens takes half as long again as a pass over one."""
_LONGEST_MATCH = 3


class Engine:
    def __init__(self, model: Any, tokenizer: Any, store_bytes: int = STORE_BYTES) -> None:
        """`store_bytes` is for the keys and values of recent calls."""
        capacity = store_bytes // _bytes_a_token(model.config)
        self._model = model
        self._context = min(capacity, model.config.max_position_embeddings)
        self._vocabulary = Vocabulary(tokenizer, model.config.vocab_size, _stop_tokens(model, tokenizer))
        self._prefixes = RecentPrefixes(capacity)
        self._last_reply: list[int] = []
        self._worker = ThreadPoolExecutor(1, "local-model")

    def complete(self, request: Request) -> Reply:
        return self._worker.submit(self._write, Generation(request, self._vocabulary, self._context)).result()

    def _write(self, generation: Generation) -> Reply:
        cache = self._prefixes.cache_for(generation.tokens)
        while not generation.reply:
            self._advance(generation, cache)
        self._prefixes.keep(generation.tokens, cache)
        self._last_reply = generation.tokens[generation.prompt_length :]
        return generation.reply

    def _advance(self, generation: Generation, cache: Any) -> None:
        """One pass. Each token is sampled as usual; a right guess only has the next logits ready."""
        tokens, known = generation.tokens.copy(), cache.get_seq_length()
        if len(tokens) - known > _TOKENS_A_PASS:
            self._logits(tokens[known : known + _TOKENS_A_PASS], cache, 1)
            return
        start = generation.prompt_length
        read = tokens + _guess([*tokens[:start], *self._last_reply, *tokens[start:]], tokens)
        logits = self._logits(read[known:], cache, len(read) - len(tokens) + 1)
        while not generation.reply and generation.tokens == read[: len(generation.tokens)]:
            generation.choose(logits[len(generation.tokens) - len(tokens)])
        cache.crop(shared_length(generation.tokens, read) - len(read))

    def _logits(self, tokens: list[int], cache: Any, wanted: int) -> Any:
        with torch.inference_mode():
            output = self._model(torch.tensor([tokens]), cache=cache, use_cache=True, logits_to_keep=wanted)
        return output.logits[0]


def _guess(earlier: list[int], tokens: list[int]) -> list[int]:
    """What followed when the last few tokens were last seen. Agents copy much of what they write."""
    for length in range(_LONGEST_MATCH, 0, -1):
        ending = tokens[-length:]
        for end in range(len(earlier) - 1, length - 1, -1):
            if earlier[end - length : end] == ending:
                return earlier[end : end + _GUESSES]
    return []


def _stop_tokens(model: Any, tokenizer: Any) -> set[int]:
    listed = model.generation_config.eos_token_id
    stops = [tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])]
    return {token for token in stops if token is not None}


def _bytes_a_token(config: Any) -> int:
    """A key and a value, for each head of each layer."""
    heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    return int(2 * config.num_hidden_layers * heads * width * torch.float32.itemsize)
