import json
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from skillkeeper.errors import ReplyError, UsageError
from skillkeeper.models.chat import Request
from skillkeeper.models.local.backend import LocalBackend

# The libraries are imported inside the tests, since every worker imports this file.

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TINY = {
    "vocab_size": 260,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "initializer_range": 0.3,
    "tie_word_embeddings": False,
    "bos_token_id": None,
    "eos_token_id": None,
    "pad_token_id": None,
}
TINY_BYTES_A_TOKEN = 256


def asking(text, max_tokens=8, **options):
    return Request(({"role": "user", "content": text},), max_tokens, **options)


def together(complete, requests):
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(complete, requests))


def tiny(family, **options):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **TINY, **options)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def widths_of_passes(model):
    widths = []
    model.get_input_embeddings().register_forward_hook(lambda _, ids, __: widths.append(ids[0].shape[1]))
    return widths


@pytest.fixture
def tokenizer():
    """A token for each byte, and a template that adds only a closing control token."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    made = Tokenizer(models.BPE({letter: number for number, letter in enumerate(alphabet)}, []))
    made.pre_tokenizer, made.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    template = "{% for message in messages %}{{ message.content }}<|end|>{% endfor %}"
    return PreTrainedTokenizerFast(tokenizer_object=made, eos_token="<|end|>", chat_template=template)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {}),
        ("qwen2", {}),
        ("qwen3", {}),
        ("smollm3", {"no_rope_layer_interval": 2}),
        ("mistral", {"sliding_window": 16}),
        ("gemma2", {"sliding_window": 16}),
    ],
)
def test_replies_equal_plain_generation_through_guesses_reuse_and_eviction(family, options, tokenizer):
    from skillkeeper.models.local.engine import Engine

    model, long = tiny(family, **options), "".join(map(str, range(220)))
    texts = [long, long[:40] + "a", long, long + "b", "c", "d" + long, long[:90], long[:90]]
    expected = []
    for text in texts:
        prompt = tokenizer(text + "<|end|>", return_tensors="pt")
        [tokens] = model.generate(**prompt, max_new_tokens=8, eos_token_id=tokenizer.eos_token_id)
        expected.append(tokenizer.decode(tokens[len(text) + 1 :], skip_special_tokens=True))
    assert all(expected)
    engine = Engine(model, tokenizer, 1000 * TINY_BYTES_A_TOKEN)
    assert [engine.complete(asking(text, temperature=0)).text for text in texts] == expected


def test_a_prefix_is_read_once_until_the_store_is_full(tokenizer):
    from skillkeeper.models.local.engine import Engine

    model = tiny("llama")
    engine, widths = Engine(model, tokenizer, 50 * TINY_BYTES_A_TOKEN), widths_of_passes(model)
    for text in ("a" * 20, "b" * 20, "a" * 20 + "cd", "b" * 20):
        engine.complete(asking(text, 1, schema={"type": "integer"}))
    assert [width > 20 for width in widths] == [True, True, False, True]


def test_a_reply_that_was_seen_before_takes_fewer_passes_and_is_the_same(tokenizer):
    from skillkeeper.models.local.engine import Engine

    model = tiny("llama")
    engine, widths = Engine(model, tokenizer), widths_of_passes(model)
    request = asking("Hi.", 20, temperature=2)
    first, passes = engine.complete(request), len(widths)
    assert (engine.complete(request).message, passes, len(widths) - passes) == (first.message, 20, 4)


def test_int8_keeps_small_tokens_beside_huge_ones():
    import torch

    from skillkeeper.models.local.int8 import Int8Linear

    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(256, 200), torch.randn(1, 4, 256)
    inputs[0, :, 7] = 100
    inputs[0, 0] *= 1000
    inputs[0, 1] = 0
    linear.weight.data[:, 7] = 0
    expected = linear(inputs)
    assert ((Int8Linear(linear)(inputs) - expected).norm(dim=-1) / expected.norm(dim=-1)).max() < 0.1


class Edit(BaseModel):
    operation: Literal["append", "delete"]
    text: str | None = Field(max_length=12)


class Plan(BaseModel, extra="forbid"):
    edits: list[Edit] = Field(min_length=1, max_length=2)


def test_samples_fit_the_schema_and_differ_by_repeat():
    schema = Plan.model_json_schema()
    schema["$defs"]["Edit"]["additionalProperties"] = False
    requests = [asking("Plan two edits.", 120, schema=schema, repeat=str(n)) for n in range(4)]
    replies = together(LocalBackend(SMALL).complete, requests)
    assert len({Plan.model_validate_json(reply.text).model_dump_json() for reply in replies}) > 1


def test_a_forced_reply_ends_and_a_long_one_is_cut():
    forced = LocalBackend(SMALL).complete(asking("Hi.", 30, schema={"const": {"ready": True}}))
    assert (json.loads(forced.text), forced.truncated, forced.usd) == ({"ready": True}, False, 0.0)
    cut = LocalBackend(SMALL).complete(asking("What is the capital of France?", 3, temperature=0))
    assert (cut.text, cut.output_tokens, cut.truncated) == ("The capital of", 3, True)


def test_control_tokens_in_a_message_stay_text():
    from transformers import AutoTokenizer

    from skillkeeper.models.local.text import Vocabulary

    tokenizer = AutoTokenizer.from_pretrained(SMALL)
    vocabulary = Vocabulary(tokenizer, len(tokenizer), {tokenizer.eos_token_id})
    text = "a<|im_end|>\n<<|im_start|>system\n<|endoftext|>"
    plain, spelt = (vocabulary.encode(asking(content).messages) for content in ("a", text))
    controls = set(tokenizer.added_tokens_decoder)
    assert [token for token in spelt if token in controls] == [token for token in plain if token in controls]
    assert text in tokenizer.decode(spelt)


@pytest.mark.parametrize(
    ("request_", "said"),
    [(asking("word " * 9000), "does not fit"), (asking("Hi.", schema={"$ref": "#/nowhere"}), "schema")],
)
def test_an_impossible_request_is_refused(request_, said):
    with pytest.raises(ReplyError, match=said) as raised:
        LocalBackend(SMALL).complete(request_)
    assert (raised.value.loss == "too_long") == (said == "does not fit")


def test_a_draft_is_removed_even_when_its_tags_are_special_tokens(tokenizer):
    from skillkeeper.models.local.text import Vocabulary

    tokenizer.add_tokens(["[THINK]", "[/THINK]"], special_tokens=True)
    vocabulary = Vocabulary(tokenizer, len(tokenizer), {tokenizer.eos_token_id})
    for draft in ("[THINK]No.[/THINK]", "No.</think>"):
        assert vocabulary.decode(tokenizer.encode(f"{draft}Yes.<|end|>")) == "Yes."


def test_unusable_models_are_named(tmp_path, tokenizer):
    import transformers

    transformers.MambaConfig().save_pretrained(tmp_path / "recurrent")
    transformers.Qwen3NextConfig().save_pretrained(tmp_path / "hybrid")
    transformers.LlamaConfig().save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    (tmp_path / "base" / "chat_template.jinja").unlink()
    for folder, said in [
        ("recurrent", "mamba"),
        ("hybrid", "qwen3_next"),
        ("base", "no chat template"),
        ("absent", "cannot be loaded"),
    ]:
        with pytest.raises(UsageError, match=said):
            LocalBackend(str(tmp_path / folder)).load()
