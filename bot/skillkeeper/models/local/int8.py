"""Linear layers in int8, written in standard ONNX operators and run by ONNX Runtime.

A few channels and tokens are hundreds of times larger than the rest, and one scale would erase the others.
So a rotation, undone in the weights, spreads the large channels, and each token has a scale of its own.
"""

from concurrent.futures import ThreadPoolExecutor
from math import gcd
from tempfile import NamedTemporaryFile
from typing import Any

import onnx
import torch

from skillkeeper.models.onnx_session import MAX_THREADS, open_session

# AVX2 adds two byte products in 16 bits. Weights in ±90 and inputs in 0..180 cannot overflow that.
_LEVELS = 90
_TINY = 1e-12
_ROTATION_BLOCK = 64
_ROWS_AT_ONCE = 128
"""Few enough to stay in the processor's cache while they are rounded."""

_GRAPH = f"""
<ir_version: 10, opset_import: ["" : 21]>
linear (float[tokens, width] inputs) => (float[tokens, outputs_width] outputs)
<float levels = {{{_LEVELS}}}, uint8 zero = {{{_LEVELS}}}, float one = {{1}}, float tiny = {{{_TINY}}},
 int64[1] last = {{-1}}>
{{
    shape = Shape(inputs)
    blocks = Reshape(inputs, block_shape)
    rotated_blocks = MatMul(blocks, rotation)
    rotated = Reshape(rotated_blocks, shape)
    sizes = Abs(rotated)
    largest = ReduceMax(sizes, last)
    above_zero = Max(largest, tiny)
    scales = Div(above_zero, levels)
    scaled = Div(rotated, scales)
    rounded = QuantizeLinear(scaled, one, zero)
    sums = MatMulInteger(rounded, weight, zero)
    floats = Cast<to = 1>(sums)
    unscaled = Mul(floats, weight_scales)
    outputs = Mul(unscaled, scales)
}}
"""


class Int8Linear(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, linear: Any) -> None:
        super().__init__()
        self._bias = None if linear.bias is None else linear.bias.detach().float()
        model = onnx.parser.parse_model(_GRAPH)
        for name, values in _constants(linear.weight.detach()).items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(values.numpy(), name))
        # Through a file, since a session that is given bytes keeps a copy of them.
        with NamedTemporaryFile(suffix=".onnx") as file:
            onnx.save(model, file.name)
            self._session = open_session(file.name, torch.get_num_threads())

    def forward(self, inputs: Any) -> Any:
        [rows] = self._session.run(None, {"inputs": inputs.flatten(end_dim=-2).numpy()})
        outputs = torch.from_numpy(rows).unflatten(0, inputs.shape[:-1])
        return outputs if self._bias is None else outputs.add_(self._bias)


def quantise(model: Any) -> None:
    """Layer by layer, so that the float32 weights are never all in memory."""
    names = [name for name, module in model.named_modules() if type(module) is torch.nn.Linear]
    with ThreadPoolExecutor(min(MAX_THREADS, torch.get_num_threads())) as pool:
        list(pool.map(lambda name: model.set_submodule(name, Int8Linear(model.get_submodule(name))), names))


def _constants(weight: Any) -> dict[str, Any]:
    block = gcd(weight.shape[1], _ROTATION_BLOCK)
    rotation, columns, scales = _hadamard(block), [], []
    for rows in weight.split(_ROWS_AT_ONCE):
        rotated = (rows.float().reshape(-1, block) @ rotation).view(rows.shape)
        scales.append(rotated.abs().amax(1).clamp_min_(_TINY) / _LEVELS)
        columns.append(rotated.div_(scales[-1][:, None]).round_().to(torch.int8).T.contiguous())
    return {
        "block_shape": torch.tensor([-1, block]),
        "rotation": rotation,
        "weight": torch.cat(columns, 1),
        "weight_scales": torch.cat(scales),
    }


def _hadamard(size: int) -> Any:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(_hadamard(size // 2), torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5)
