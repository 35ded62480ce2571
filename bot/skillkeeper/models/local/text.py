"""Between messages and tokens: the chat template going in, and the sampled, constrained reply coming out."""

import re
import uuid
from typing import Any

import llguidance
import llguidance.hf
import torch
from jinja2 import TemplateError

from skillkeeper.errors import ReplyError, UsageError
from skillkeeper.models.chat import SHORTEN, JsonSchema, Message, Reply, Request
from skillkeeper.models.drafts import TAG, without_drafts
from skillkeeper.records import digest

_DEFAULT_TEMPERATURE = 0.7
_TOP_K = 50
# With one way to lay JSON out, keys and punctuation are forced and cost no pass of their own.
_JSON_LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}


class Vocabulary:
    def __init__(self, tokenizer: Any, size: int, stops: set[int]) -> None:
        self.stops = stops
        self._tokenizer = tokenizer
        self._guide = llguidance.hf.from_tokenizer(tokenizer, max(size, len(tokenizer)), sorted(stops))
        added = tokenizer.added_tokens_decoder.values()
        controls = [token.content for token in added if token.special or token.content.startswith("<")]
        self._hidden = {
            number
            for number, token in tokenizer.added_tokens_decoder.items()
            if token.special and not TAG.fullmatch(token.content)
        }
        self._control_start = re.compile(f"(?=(?:{'|'.join(map(re.escape, controls))})).")

    def encode(self, messages: tuple[Message, ...]) -> list[int]:
        """A control token spelt out in a message is tokenised in two pieces, and so stays text."""
        cut = uuid.uuid4().hex
        marked = [
            {**message, "content": self._control_start.sub(rf"\g<0>{cut}", message["content"])}
            for message in messages
        ]
        try:
            # Thinking aloud would take minutes on a CPU, and a schema leaves no place for it.
            text = self._tokenizer.apply_chat_template(
                marked, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        except TemplateError as error:
            cause = f"The local model's chat template refuses the conversation: {error}."
            raise UsageError(cause, "Choose a model that takes a system message.") from error
        pieces = self._tokenizer(text.split(cut), add_special_tokens=False)["input_ids"]
        return [token for piece in pieces for token in piece]

    def decode(self, tokens: list[int]) -> str:
        """Some vocabularies mark a draft with special tokens, which must last until it is taken out."""
        return without_drafts(self._tokenizer.decode([each for each in tokens if each not in self._hidden]))

    def matcher(self, schema: JsonSchema) -> Any:
        grammar = llguidance.LLMatcher.grammar_from_json_schema(schema, defaults=_JSON_LAYOUT)
        return llguidance.LLMatcher(self._guide, grammar, log_level=0)


class Generation:
    """One reply in the making. `tokens` holds the prompt and the reply so far."""

    def __init__(self, request: Request, vocabulary: Vocabulary, context: int) -> None:
        self.reply: Reply | None = None
        self.tokens = vocabulary.encode(request.messages)
        self.prompt_length = len(self.tokens)
        if self.prompt_length >= context:
            cause = f"A prompt of {self.prompt_length} tokens does not fit the local model's {context}."
            raise ReplyError(cause, SHORTEN, "too_long")
        self._limit = min(context, self.prompt_length + request.max_tokens)
        self._vocabulary = vocabulary
        self._temperature = _DEFAULT_TEMPERATURE if request.temperature is None else request.temperature
        self._random = torch.Generator().manual_seed(int(digest(request.messages, request.repeat)[:12], 16))
        self._matcher = None if request.schema is None else vocabulary.matcher(request.schema)
        self._extend([])

    def choose(self, logits: Any) -> None:
        if self._matcher:
            allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
            logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
        token = self._sample(logits)
        if token in self._vocabulary.stops and not (self._matcher and self._matcher.is_error()):
            self._finish(truncated=False)
        else:
            self._extend([token])

    def _sample(self, logits: Any) -> int:
        if self._temperature == 0:
            return int(logits.argmax())
        likely = logits.topk(_TOP_K)
        chances = (likely.values / self._temperature).softmax(0)
        return int(likely.indices[torch.multinomial(chances, 1, generator=self._random)])

    def _extend(self, tokens: list[int]) -> None:
        self.tokens += tokens + self._forced_after(tokens)
        if self._matcher and self._matcher.is_stopped() and len(self.tokens) <= self._limit:
            self._finish(truncated=False)
        elif len(self.tokens) >= self._limit:
            self._finish(truncated=True)

    def _forced_after(self, tokens: list[int]) -> list[int]:
        if not self._matcher:
            return []
        self._matcher.consume_tokens(tokens)
        forced: list[int] = self._matcher.compute_ff_tokens()
        if not self._matcher.consume_tokens(forced) or self._matcher.is_error():
            cause = f"The reply's schema cannot be enforced: {self._matcher.get_error().splitlines()[0]}."
            raise ReplyError(cause, "Use a hosted model for this role.")
        return forced

    def _finish(self, *, truncated: bool) -> None:
        written = self.tokens[self.prompt_length : self._limit]
        self.reply = Reply(
            message={"role": "assistant", "content": self._vocabulary.decode(written)},
            input_tokens=self.prompt_length,
            output_tokens=len(written),
            usd=0.0,
            truncated=truncated,
        )
