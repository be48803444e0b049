"""Writes the Transformer as an ONNX graph, node by node, in the fused operators that ONNX Runtime runs best.

Activations are kept as [B·T, d] matrices, and take their three-dimensional shape only for attention.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from .fold import FoldedAttention, opening
from .network import Attention, Layer, Transformer

FUSED = "com.microsoft"
Array = NDArray[Any]
Ranges = dict[nn.Module, tuple[float, float]]


class Graph:
    """The graph of a folded network. In half precision it takes a mask, so that a GPU can pad its batches."""

    def __init__(self, network: Transformer, half: bool = False) -> None:
        self.network, self.shape, self.half = network, network.shape, half
        self.dtype = np.float16 if half else np.float32
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def build(self) -> onnx.ModelProto:
        d, slots, signal_count = self.shape.dim, sum(self.shape.slots), self.shape.signals
        tokens, signals = self.cast("tokens", self.dtype), self.cast("signals", self.dtype)
        mask = "present" if self.half else ""
        self.by_token = self.op("Concat", self.op("Shape", tokens, end=2), self.integers(-1), axis=0)
        self.by_slot = self.op("Concat", self.op("Shape", tokens, end=1), self.integers(slots, -1), axis=0)

        x = self.op("Add", tokens, self.op("MatMul", signals, self.floats(self.network.signals.weight.T)))
        x = self.flat(x)
        for layer in self.network.encoder:
            x = self.feed_forward(layer, self.attend(layer.attention, x, self.by_token, mask))
        memory = self.op("Reshape", self.norm(x), self.by_token)

        each_row = self.op("Concat", self.op("Shape", tokens, end=1), self.integers(1), axis=0)
        x, q = (self.op("Tile", self.floats(value), each_row) for value in opening(self.network))
        for depth, layer in enumerate(self.network.decoder):
            if depth > 0:
                x = self.attend(layer.attention, x, self.by_slot, "")
                q = self.linear(layer.cross.query, self.norm(x))
            x = self.feed_forward(layer, self.attend_across(layer.cross, x, q, memory, mask))
        x = self.norm(x)

        queries = self.op("Reshape", self.linear(self.network.query, x), self.by_slot)
        pointers = self.op("Reshape", self.linear(self.network.pointer, x), self.by_slot)
        keys = self.op("Concat", memory, signals, axis=2)
        boosts = self.op("FusedMatMul", pointers, keys, transB=1, domain=FUSED)
        for name, value in (("queries", queries), ("boosts", boosts)):
            self.nodes.append(helper.make_node("Identity", [self.cast(value, np.float32)], [name]))

        declare = helper.make_tensor_value_info
        inputs = [
            declare("tokens", TensorProto.FLOAT, ["B", "T", d]),
            declare("signals", TensorProto.FLOAT, ["B", "T", signal_count]),
            *([declare(mask, TensorProto.INT32, ["B", "T"])] if mask else []),
        ]
        outputs = [
            declare("queries", TensorProto.FLOAT, ["B", slots, d]),
            declare("boosts", TensorProto.FLOAT, ["B", slots, "T"]),
        ]
        graph = helper.make_graph(self.nodes, "conna", inputs, outputs, self.constants)
        # Attention came with opset 23. The graph for CUDA does without it, and keeps to a settled opset.
        opsets = [helper.make_opsetid("", 17 if self.half else 23), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)

    def attend(self, attention: Attention, x: str, by_row: str, mask: str) -> str:
        y = self.norm(x)
        q, k, v = (
            self.op("Reshape", self.linear(part, y), by_row)
            for part in (attention.query, attention.key, attention.value)
        )
        mixed = self.mix(q, k, v, attention.heads, mask)
        return self.op("Add", x, self.linear(attention.out, self.flat(mixed)))

    def attend_across(self, attention: FoldedAttention, x: str, q: str, memory: str, mask: str) -> str:
        by_head = self.integers(-1, sum(self.shape.slots) * self.shape.heads, self.shape.dim)
        mixed = self.mix(self.op("Reshape", q, by_head), memory, memory, 1, mask, scale=1.0)
        by_slot = self.integers(-1, self.shape.heads * self.shape.dim)
        return self.op("Add", x, self.linear(attention.out, self.op("Reshape", mixed, by_slot)))

    def mix(self, q: str, k: str, v: str, heads: int, mask: str, **scale: float) -> str:
        if self.half:
            return self.op("MultiHeadAttention", q, k, v, "", mask, num_heads=heads, domain=FUSED, **scale)
        return self.op("Attention", q, k, v, q_num_heads=heads, kv_num_heads=heads, **scale)

    def feed_forward(self, layer: Layer, x: str) -> str:
        hidden = self.op("Relu", self.linear(layer.up, self.norm(x)))
        return self.op("Add", x, self.linear(layer.down, hidden))

    def linear(self, linear: nn.Linear, x: str) -> str:
        return self.op("Gemm", x, self.floats(linear.weight.T), self.floats(linear.bias))

    def norm(self, x: str) -> str:
        return self.op("LayerNormalization", x, self.floats(torch.ones(self.shape.dim)))

    def flat(self, x: str) -> str:
        return self.op("Reshape", x, self.integers(-1, self.shape.dim))

    def cast(self, x: str, dtype: Any) -> str:
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype))) if self.half else x

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def floats(self, value: Tensor) -> str:
        return self.constant(value.detach().numpy().astype(self.dtype))

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def constant(self, value: Array) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(value, name))
        return name


class Int8Graph(Graph):
    """Every linear map multiplies integers, with a scale for each column of weights.

    The activations' scales are fixed here, so that a shopper's result cannot depend on the rest of a batch.
    Weights keep to ±63, so that a processor without VNNI, which adds pairs of products in 16 bits, gives the
    same result.
    """

    def __init__(self, network: Transformer, ranges: Ranges) -> None:
        super().__init__(network)
        self.ranges = ranges
        self.quantised: dict[str, str] = {}

    def linear(self, linear: nn.Linear, x: str) -> str:
        return self.multiply(linear, self.quantise(linear, x))

    def feed_forward(self, layer: Layer, x: str) -> str:
        # The hidden layer stays in integers. Its range starts at 0, so clamping to it is the ReLU. A 1×1
        # convolution is the same product as a matrix's, and has the faster kernel for integer outputs.
        up, down = layer.up, layer.down
        y = self.op("Reshape", self.quantise(up, self.norm(x)), self.integers(1, -1, up.in_features))
        weight, scales, zeros, bias = self.weights(up)
        operands = (*self.grid(up), weight.T[..., None], scales, zeros, *self.grid(down), bias)
        hidden = self.op("QLinearConv", y, *map(self.constant, operands), channels_last=1, domain=FUSED)
        hidden = self.op("Reshape", hidden, self.integers(-1, down.in_features))
        return self.op("Add", x, self.multiply(down, hidden))

    def quantise(self, linear: nn.Linear, x: str) -> str:
        if x not in self.quantised:
            self.quantised[x] = self.op("QuantizeLinear", x, *map(self.constant, self.grid(linear)))
        return self.quantised[x]

    def multiply(self, linear: nn.Linear, x: str) -> str:
        return self.op(
            "QGemm", x, *map(self.constant, (*self.grid(linear), *self.weights(linear))), domain=FUSED
        )

    def weights(self, linear: nn.Linear) -> tuple[Array, Array, Array, Array]:
        """The integer matrix, its columns' scales and zero points, and the integer bias."""
        weight, bias = linear.weight.detach().numpy().T, linear.bias.detach().numpy()
        scales = np.maximum(np.abs(weight).max(0), 1e-4) / 63
        step, _ = self.grid(linear)
        return (
            np.rint(weight / scales).astype(np.int8),
            scales,
            np.zeros(len(scales), np.int8),
            np.rint(bias / (scales * step)).astype(np.int32),
        )

    def grid(self, linear: nn.Linear) -> tuple[Array, Array]:
        """The scale and zero point of a linear map's input."""
        low, high = self.ranges[linear]
        step = max(high - low, 0.01) / 255
        return np.array(step, np.float32), np.array(round(-low / step), np.uint8)


def calibrate(network: Transformer, run: Callable[[], object]) -> Ranges:
    """The range of every linear map's input, zero included, while `run` exercises the network."""
    ranges: Ranges = {}

    def observe(linear: nn.Module, inputs: tuple[Tensor]) -> None:
        low, high = ranges.get(linear, (0.0, 0.0))
        ranges[linear] = min(low, inputs[0].min().item()), max(high, inputs[0].max().item())

    hooks = [m.register_forward_pre_hook(observe) for m in network.modules() if isinstance(m, nn.Linear)]
    run()
    for hook in hooks:
        hook.remove()
    return ranges
