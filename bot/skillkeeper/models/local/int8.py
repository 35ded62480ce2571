"""Linear layers in int8, two to four times as fast as float32 on x86."""

import platform
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import gcd
from typing import Any

import torch

QUICK_FLOAT = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
"""Where the processor has no bfloat16 of its own, it is the slower."""

# AVX2 adds two byte products in 16 bits. Weights in ±90 and inputs in 0..180 cannot overflow that.
_LEVELS = 90
_ROTATION_BLOCK = 64
_AS_FLOATS: tuple[Any, ...] = (None, 1.0, 0, torch.float32, "none", [], "")
"""No bias, no rounding of the output, and no activation."""


class Int8Linear(torch.nn.Module):  # type: ignore[misc]
    """A few channels and tokens are hundreds of times larger than the rest, which one scale would erase.

    A rotation, undone in the weights, spreads the large channels, and each token has a scale of its own.
    """

    def __init__(self, linear: Any) -> None:
        super().__init__()
        self._bias = None if linear.bias is None else linear.bias.detach().float()
        weight = _rotated(linear.weight.detach().float())
        scales = _row_scales(weight)
        packed = torch.ops.onednn.qlinear_prepack((weight / scales).round_().to(torch.int8), None)
        self._weight = (packed, scales[:, 0].contiguous(), torch.zeros(len(scales), dtype=torch.long))

    def forward(self, inputs: Any) -> Any:
        rotated = _rotated(inputs)
        scales = _row_scales(rotated)
        levels = rotated.div_(scales).add_(_LEVELS + 0.5).to(torch.uint8)
        outputs = torch.ops.onednn.qlinear_pointwise(levels, 1.0, _LEVELS, *self._weight, *_AS_FLOATS)
        outputs.mul_(scales)
        return outputs if self._bias is None else outputs.add_(self._bias)


def quantise(model: Any) -> None:
    """Layer by layer, so that the float32 weights are never all in memory. Measured on x86 only."""
    if platform.machine() not in ("x86_64", "AMD64") or not torch.backends.mkldnn.is_available():
        return
    names = [name for name, module in model.named_modules() if type(module) is torch.nn.Linear]
    with ThreadPoolExecutor(min(4, torch.get_num_threads())) as pool:
        list(pool.map(lambda name: model.set_submodule(name, Int8Linear(model.get_submodule(name))), names))


def _row_scales(rows: Any) -> Any:
    largest = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True))
    return largest.clamp_min_(1e-12) / _LEVELS


def _rotated(rows: Any) -> Any:
    block = gcd(rows.shape[-1], _ROTATION_BLOCK)
    return (rows.reshape(-1, block) @ _hadamard(block)).view(rows.shape)


@cache
def _hadamard(size: int) -> Any:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(_hadamard(size // 2), torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5)
