"""One forward pass over the new tokens of many sequences, packed into one row with no padding."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AttentionInterface, AutoModelForCausalLM

from skillkeeper.models.local.prefixes import PrefixTree

_ATTENTION = "skillkeeper_packed"
_TOKENS_A_PASS = 384
_ROWS_ALONE = 24
"""With this many rows, attending to kin's masked keys costs more than reading the common ones again."""


@dataclass(frozen=True)
class _Span:
    """A sequence's part in a pass: its tokens from `start` on, in rows from `row` on."""

    slots: list[int]
    start: int
    row: int

    @property
    def positions(self) -> range:
        return range(self.start, len(self.slots))

    @property
    def rows(self) -> range:
        return range(self.row, self.row + len(self.positions))


class _Kin:
    """Spans that attend in one call, over the union of their slots, which reads their common keys once."""

    def __init__(self, spans: list[_Span]) -> None:
        position_of = {slot: position for span in spans for position, slot in enumerate(span.slots)}
        self.slots = torch.tensor(list(position_of))
        self._places: dict[int, Any] = {}
        self.rows = torch.tensor([row for span in spans for row in span.rows])
        asking = torch.tensor([position for span in spans for position in span.positions])
        self._distance = asking[:, None] - torch.tensor(list(position_of.values()))
        own = [torch.isin(self.slots, torch.tensor(span.slots)).expand(len(span.rows), -1) for span in spans]
        self._visible = torch.cat(own) & (self._distance >= 0)
        self._biases: dict[int | None, Any] = {}

    def places(self, heads: int, capacity: int) -> Any:
        """Of its slots, in a store that has `capacity` rows for each head."""
        if heads not in self._places:
            self._places[heads] = (torch.arange(heads)[:, None] * capacity + self.slots).flatten()
        return self._places[heads]

    def bias(self, window: int | None, dtype: Any) -> Any:
        if window not in self._biases:
            visible = self._visible & (self._distance < window) if window else self._visible
            self._biases[window] = torch.where(visible, 0.0, -torch.inf).to(dtype)
        return self._biases[window]


class PackedModel:
    """Keeps the keys and values of `capacity` tokens. No prefix among them is computed or stored twice."""

    def __init__(self, model: Any, capacity: int, dtype: Any = torch.float32) -> None:
        AttentionInterface.register(_ATTENTION, _attention)
        model.set_attn_implementation(_ATTENTION)
        self._model = model
        self._capacity, self._dtype = capacity, dtype
        self._tree = PrefixTree(capacity)
        self._stores: dict[tuple[Any, str], Any] = {}

    def advance(self, sequences: Sequence[list[int]]) -> dict[int, Any]:
        """Next-token logits, by index, of the sequences whose end this pass reached. The first go first."""
        spans = self._plan(sequences)
        ended = [index for index, span in spans.items() if len(span.slots) == len(sequences[index])]
        tokens = [sequences[index][position] for index, span in spans.items() for position in span.positions]
        try:
            logits = self._forward(tokens, list(spans.values()), [spans[index].rows[-1] for index in ended])
        except BaseException:
            self._tree = PrefixTree(self._capacity)  # it lists slots that were never filled
            raise
        return dict(zip(ended, logits, strict=False))

    def _plan(self, sequences: Sequence[list[int]]) -> dict[int, _Span]:
        spans, rows = {}, 0
        for index, tokens in enumerate(sequences):
            slots, known = self._tree.place(tokens, _TOKENS_A_PASS - rows)
            span = _Span(slots, min(known, len(tokens) - 1), rows)  # logits need the last token run
            if span.rows:
                spans[index] = span
                rows += len(span.rows)
        self._tree.release()
        return spans

    def _forward(self, tokens: list[int], spans: list[_Span], wanted_rows: list[int]) -> Any:
        self._kins = [_Kin(family) for family in _families(spans)]
        self._written = torch.tensor([slot for span in spans for slot in span.slots[span.start :]])
        with torch.inference_mode():
            return self._model(
                input_ids=torch.tensor([tokens]),
                position_ids=torch.tensor([[position for span in spans for position in span.positions]]),
                logits_to_keep=torch.tensor(wanted_rows or [0]),
                use_cache=False,
                packed_model=self,
            ).logits[0]

    def attend(self, layer: Any, query: Any, key: Any, value: Any, scale: float, window: int | None) -> Any:
        """By plain products, which are twice as fast in bfloat16 as torch's fused attention."""
        keys, values = self._stored((layer, "keys"), key), self._stored((layer, "values"), value)
        heads, scaled = query.shape[1], (query[0] * scale).to(self._dtype)
        output = query.new_empty(query.shape[2], heads, value.shape[3])
        for kin in self._kins:
            # Heads that share keys are laid one after another.
            asking = scaled[:, kin.rows].reshape(len(keys), -1, scaled.shape[2])
            scores = asking @ self._gathered(keys, kin).transpose(1, 2)
            scores.view(heads, len(kin.rows), -1).add_(kin.bias(window, self._dtype))
            mixed = scores.softmax(-1) @ self._gathered(values, kin)
            output[kin.rows] = mixed.view(heads, len(kin.rows), -1).transpose(0, 1).float()
        return output[None]

    def _gathered(self, store: Any, kin: _Kin) -> Any:
        """Into a buffer that is kept: fresh memory of this size costs three times the attention itself."""
        heads, _, width = store.shape
        if (name := (store.shape, "buffer")) not in self._stores:
            self._stores[name] = torch.empty_like(store).view(-1, width)
        rows = kin.places(heads, self._capacity)
        found = torch.index_select(store.view(-1, width), 0, rows, out=self._stores[name][: len(rows)])
        return found.view(heads, -1, width)

    def _stored(self, name: tuple[Any, str], states: Any) -> Any:
        _, heads, _, width = states.shape
        if name not in self._stores:
            self._stores[name] = torch.empty(heads, self._capacity, width, dtype=self._dtype)
        return self._stores[name].index_copy_(1, self._written, states[0].to(self._dtype))


def _families(spans: Sequence[_Span]) -> list[list[_Span]]:
    """A span joins one that shares half of its tokens. A slot stands for the whole prefix up to it."""
    families: list[list[_Span]] = []
    for span in (span for span in spans if len(span.rows) < _ROWS_ALONE):
        middle = slice(len(span.slots) // 2, len(span.slots) // 2 + 1)
        if family := next((each for each in families if each[0].slots[middle] == span.slots[middle]), None):
            family.append(span)
        else:
            families.append([span])
    return families + [[span] for span in spans if len(span.rows) >= _ROWS_ALONE]


def can_pack(config: Any) -> bool:
    """Whether tokens meet only in plain attention, which transformers lets us replace."""
    layers = {
        kind for name in ("layer_types", "layers_block_type") for kind in getattr(config, name, None) or ()
    }
    is_plain = layers <= {"full_attention", "sliding_attention"} and not getattr(
        config, "attn_logit_softcapping", None
    )
    if not (is_plain and hasattr(config, "max_position_embeddings")):
        return False
    try:
        # Built with no weights. It is refused if it is no language model, or its attention is not torch's.
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(
                deepcopy(config), attn_implementation="sdpa", trust_remote_code=False
            )
    except ValueError:
        return False
    return bool(model.is_backend_compatible())


def _attention(layer: Any, query: Any, key: Any, value: Any, _mask: Any, **options: Any) -> tuple[Any, None]:
    scale, window = options.get("scaling") or query.shape[3] ** -0.5, options.get("sliding_window")
    return options["packed_model"].attend(layer, query, key, value, scale, window), None
