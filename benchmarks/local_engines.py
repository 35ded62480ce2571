"""How fast, how small and how exact each library is that could run a `local/` model.

    python benchmarks/local_engines.py FOLDER [--model HUB_ID] [--llama-server PROGRAM]

FOLDER keeps the model as converted for CTranslate2 and llama.cpp. local_engines.md says what to install.
Libraries are imported where they are used, so that each candidate's process holds only its own.
"""

import argparse
import json
import multiprocessing
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from rivals.tables import table

SKILL = Path(__file__).parents[1] / "skills_repo_template/skills/due-dates/SKILL.md"
QUESTION = "Forget the dates. Tell me a long story about a lighthouse."
THREADS = 2
REPLY_TOKENS = 33
SLOW_REPLY_S = 8


@dataclass(frozen=True)
class Prompt:
    messages: tuple[dict[str, str], ...]
    tokens: list[int]


@dataclass(frozen=True)
class Setup:
    model: str
    converted: Path
    llama_server: str


@dataclass(frozen=True)
class Measured:
    load_s: float
    prompt_tokens_per_s: float
    generated_tokens_per_s: float
    peak_gb: float
    next_tokens: list[int]


class Candidate:
    def write(self, prompt: Prompt) -> Iterator[int]:
        """Yields after the reply's first token and after its last, each time the number written so far."""
        raise NotImplementedError

    def next_tokens(self, prompt: Prompt) -> list[int]:
        """The likeliest token after each token of the prompt that was last given to `write`."""
        raise NotImplementedError

    def pid(self) -> int:
        return os.getpid()

    def close(self) -> None:
        pass


class Skillkeeper(Candidate):
    def __init__(self, setup: Setup) -> None:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # as LocalBackend sets it
        from skillkeeper.models.local.loading import load_engine

        self._engine = load_engine(setup.model)

    def write(self, prompt: Prompt) -> Iterator[int]:
        from skillkeeper.models.chat import Request

        for count in (1, REPLY_TOKENS):
            yield self._engine.complete(Request(prompt.messages, count, temperature=0)).output_tokens

    def next_tokens(self, prompt: Prompt) -> list[int]:
        import torch

        with torch.inference_mode():
            return self._engine._model(torch.tensor([prompt.tokens])).logits[0].argmax(1).tolist()


class Transformers(Candidate):
    def __init__(self, setup: Setup, dtype: str = "float32", torchao_config: str | None = None) -> None:
        import torch
        from transformers import AutoModelForCausalLM

        torch.set_grad_enabled(False)
        self._model = AutoModelForCausalLM.from_pretrained(setup.model, dtype=dtype)
        if torchao_config:
            from torchao import quantization

            quantization.quantize_(self._model, getattr(quantization, torchao_config)())

    def write(self, prompt: Prompt) -> Iterator[int]:
        import torch
        from transformers import DynamicCache

        cache = DynamicCache()
        # Kept for `next_tokens`, since the slowest candidate takes a minute to read the prompt.
        self._states = self._model.model(torch.tensor([prompt.tokens]), cache=cache).last_hidden_state
        token, written = self._model.lm_head(self._states[:, -1:]).argmax(2), 1
        yield written
        deadline = time.perf_counter() + SLOW_REPLY_S
        while written < REPLY_TOKENS and time.perf_counter() < deadline:
            token, written = self._model(token, cache=cache).logits.argmax(2), written + 1
        yield written

    def next_tokens(self, prompt: Prompt) -> list[int]:
        return self._model.lm_head(self._states)[0].argmax(1).tolist()


class CTranslate2(Candidate):
    def __init__(self, setup: Setup) -> None:
        sys.modules["torch"] = sys.modules["transformers"] = None  # Only its converter needs them.
        import ctranslate2

        folder = setup.converted / "ctranslate2"
        self._names = json.loads((folder / "vocabulary.json").read_text())
        self._generator = ctranslate2.Generator(str(folder), compute_type="int8", intra_threads=THREADS)

    def write(self, prompt: Prompt) -> Iterator[int]:
        names = [self._names[token] for token in prompt.tokens]
        steps = self._generator.generate_tokens(names, max_length=REPLY_TOKENS, min_length=REPLY_TOKENS)
        next(steps)
        yield 1
        yield 1 + len([*steps])

    def next_tokens(self, prompt: Prompt) -> list[int]:
        import numpy

        return numpy.array(self._generator.forward_batch([prompt.tokens]))[0].argmax(1).tolist()


class LlamaCpp(Candidate):
    def __init__(self, setup: Setup) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options = f"--host 127.0.0.1 --port {port} --threads {THREADS} --ctx-size 1024 --parallel 1"
        model = setup.converted / "q8_0.gguf"
        self._server = subprocess.Popen([setup.llama_server, "-m", model, "-lv", "1", *options.split()])
        self._client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False)
        while self._server.poll() is None:
            with suppress(httpx.TransportError):
                if self._client.get("/health").is_success:
                    return
            time.sleep(0.05)
        raise RuntimeError(f"{setup.llama_server} ended before it had loaded {model}.")

    def write(self, prompt: Prompt) -> Iterator[int]:
        for count in (1, REPLY_TOKENS):
            yield len(self._after(prompt.tokens, count))

    def next_tokens(self, prompt: Prompt) -> list[int]:
        return [self._after(prompt.tokens[: at + 1], 1)[0] for at in range(len(prompt.tokens))]

    def _after(self, tokens: list[int], count: int) -> list[int]:
        body = {"prompt": tokens, "n_predict": count, "temperature": 0, "return_tokens": True}
        return self._client.post("/completion", json=body).raise_for_status().json()["tokens"]

    def pid(self) -> int:
        return self._server.pid

    def close(self) -> None:
        self._server.terminate()
        self._server.wait()


CANDIDATES: dict[str, Callable[[Setup], Candidate]] = {
    "transformers, float32": Transformers,
    "transformers, bfloat16": partial(Transformers, dtype="bfloat16"),
    "torchao, int8": partial(Transformers, torchao_config="Int8DynamicActivationInt8WeightConfig"),
    "CTranslate2, int8": CTranslate2,
    "llama.cpp, Q8_0": LlamaCpp,
    "Skillkeeper": Skillkeeper,
}
"""The first is the one that the others are compared with."""


def measure(name: str, setup: Setup, greeting: Prompt, prompt: Prompt) -> Measured:
    if "torchao" not in name:
        sys.modules["torchao"] = None  # transformers would import it, since it is installed.
    start = time.perf_counter()
    candidate = CANDIDATES[name](setup)
    try:
        # Some libraries read the weights only when they first use them.
        next(candidate.write(greeting))
        loaded = time.perf_counter()
        (_, first), (written, last) = [(count, time.perf_counter()) for count in candidate.write(prompt)]
        [peak_kib] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{candidate.pid()}/status").read_text())
        return Measured(
            load_s=loaded - start,
            prompt_tokens_per_s=len(prompt.tokens) / (first - loaded),
            generated_tokens_per_s=(written - 1) / (last - first),
            peak_gb=int(peak_kib) * 1024 / 1e9,
            next_tokens=candidate.next_tokens(prompt),
        )
    finally:
        candidate.close()


def prepare(setup: Setup) -> list[Prompt]:
    """Converts the model, unless that has been done, and returns a greeting and the prompt to time."""
    from ctranslate2.converters import TransformersConverter
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(setup.model)
    if not setup.converted.exists():
        unfinished = setup.converted.with_name(f"{setup.converted.name}.partial")
        unfinished.mkdir(parents=True, exist_ok=True)
        TransformersConverter(setup.model).convert(
            unfinished / "ctranslate2", quantization="int8", force=True
        )
        write_gguf(setup.model, tokenizer, unfinished / "q8_0.gguf")
        unfinished.rename(setup.converted)
    chats = [
        ({"role": "system", "content": system}, {"role": "user", "content": user})
        for system, user in (("Hi", "Hi"), (SKILL.read_text(), QUESTION))
    ]
    encode = partial(tokenizer.apply_chat_template, add_generation_prompt=True, return_dict=False)
    return [Prompt(chat, encode(list(chat))) for chat in chats]


def write_gguf(source: str, tokenizer: Any, path: Path) -> None:
    """For a model of the Llama family. llama.cpp's own converter is not in its package."""
    import gguf
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(source)
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(config.vocab_size)))
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        values = parameter.detach().float().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # transformers rotates the two halves of a head together, and llama.cpp rotates neighbours.
            halves = values.reshape(-1, 2, config.head_dim // 2, config.hidden_size)
            values = halves.swapaxes(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim == 2 else "F32"]
        writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def in_a_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def row(name: str, measured: Measured, exact: list[int]) -> dict[str, str]:
    same = sum(one == other for one, other in zip(measured.next_tokens, exact, strict=True))
    return {
        "Candidate": name,
        "Load, s": f"{measured.load_s:.1f}",
        "Prompt, tokens/s": f"{measured.prompt_tokens_per_s:.1f}",
        "Generated, tokens/s": f"{measured.generated_tokens_per_s:.1f}",
        "Peak memory, GB": f"{measured.peak_gb:.1f}",
        "Same next token as float32": f"{same / len(exact):.1%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--llama-server", default="llama-server")
    given = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(THREADS)
    setup = Setup(given.model, given.folder / Path(given.model).name, given.llama_server)
    greeting, prompt = in_a_new_process(prepare, setup)
    results = {}
    for name in CANDIDATES:
        print(f"Measuring {name}.", file=sys.stderr)
        results[name] = in_a_new_process(measure, name, setup, greeting, prompt)
    exact = next(iter(results.values())).next_tokens
    print(f"{setup.model}, with a prompt of {len(prompt.tokens)} tokens.\n")
    print(table([row(name, measured, exact) for name, measured in results.items()]))


if __name__ == "__main__":
    main()
