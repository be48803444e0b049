"""Writes a model's files: an int8 graph for the CPU and an fp16 graph for CUDA, over one set of weights.

Serialised ONNX messages merge when they are concatenated, so a graph is loaded as its own file followed
by weights.onnx. The graphs are written out node by node, which a tracing exporter could not make share.
"""

import copy
import itertools
import json
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from .network import FEATURES, GREY, REACH, SIDE, SPREAD, Backbone, Head, Pixels

CALIBRATION_IMAGES = 64
REFERENCE_IMAGES = 2
CLIPPED = 1e-5  # the share of an activation's values that may fall off each end of its int8 range

Range = tuple[float, float]


def export(backbone: Backbone, head: Head, pixels: Pixels, out: Path) -> None:
    """Exports for images like `pixels`, of which a sample sets the activations' ranges."""
    backbone, head = copy.deepcopy(backbone).cpu(), copy.deepcopy(head).cpu()
    sample = pixels[np.random.default_rng(0).permutation(len(pixels))[:CALIBRATION_IMAGES]]
    weights = round_weights(backbone)
    integer = Graph(backbone, head, ranges=measure_ranges(Graph(backbone, head), weights, sample))
    (out / "weights.onnx").write_bytes(weights)
    (out / "fp16.onnx").write_bytes(Graph(backbone, head, half=True).serialise())
    (out / "int8.onnx").write_bytes(integer.serialise())

    references = sample[:REFERENCE_IMAGES]
    with torch.no_grad():
        expected = head(backbone.describe(references)).numpy()
    (got,) = open_session(integer.serialise() + weights).run(None, {"pixels": references})
    error = float((np.abs(got - expected) / expected.mean(1, keepdims=True)).max())
    (out / "reference.rgb").write_bytes(references.tobytes())
    # Another processor rounds otherwise, and so makes errors of the same size but not the same errors.
    reference = {"features": expected.tolist(), "tolerance": round(2 * error + 0.05, 3)}
    (out / "reference.json").write_text(json.dumps(reference) + "\n")


def open_session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", "1")  # exact on any x86
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@torch.no_grad()
def round_weights(backbone: Backbone) -> bytes:
    """Folds each batch norm into its convolution, rounds that to int8 in place, and returns the weights."""
    tensors = []
    for (name, conv), (norm_name, norm) in itertools.pairwise(list(backbone.named_modules())):
        if not isinstance(conv, nn.Conv2d):
            continue
        fused = nn.utils.fuse_conv_bn_eval(conv, cast(nn.BatchNorm2d, norm))
        # The floor keeps a dead channel's bias, which is counted in these steps, within 32 bits.
        step = fused.weight.abs().amax((1, 2, 3)).clamp(min=1e-3) / 127
        levels = (fused.weight / step.view(-1, 1, 1, 1)).round()
        conv.weight, conv.bias = nn.Parameter(levels * step.view(-1, 1, 1, 1)), fused.bias
        backbone.set_submodule(norm_name, nn.Identity())
        for part, tensor in {"levels": levels.to(torch.int8), "step": step}.items():
            tensors.append(numpy_helper.from_array(tensor.numpy(), f"{name}.{part}"))
    return onnx.ModelProto(graph=onnx.GraphProto(initializer=tensors)).SerializeToString()


def measure_ranges(floating: "Graph", weights: bytes, sample: Pixels) -> list[Range]:
    """Returns the range of each activation, in the order in which a graph makes them."""
    session = open_session(floating.serialise(with_activations=True) + weights)
    # Only each image's extremes are kept: of -x, and of x.
    extremes: list[list[Tensor]] = [[] for _ in floating.activations]
    for image in sample:
        for kept, x in zip(extremes, session.run(floating.activations, {"pixels": image[None]}), strict=True):
            clipped = max(1, round(CLIPPED * x.size * len(sample)))
            kept.append(torch.from_numpy(np.stack([-x, x])).flatten(1).topk(clipped).values)
    ends = [torch.cat(kept, dim=1).topk(kept[0].shape[1]).values[:, -1].clamp(min=0) for kept in extremes]
    return [(-float(low), float(high)) for low, high in ends]


class Graph:
    """The network as ONNX nodes. Given the activations' ranges it is the int8 graph, in which ONNX Runtime
    fuses each operation with the quantising nodes around it. In half precision, the means and the head stay
    in fp32."""

    def __init__(
        self, backbone: Backbone, head: Head, ranges: list[Range] | None = None, half: bool = False
    ) -> None:
        self.activations: list[str] = []
        self._ranges, self._half = ranges, half
        self._names = {module: name for name, module in backbone.named_modules()}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._head(head, self._backbone(backbone))

    def serialise(self, with_activations: bool = False) -> bytes:
        inputs = [helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["n", SIDE, SIDE, 3])]
        outputs = [helper.make_tensor_value_info("features", TensorProto.FLOAT, ["n", FEATURES])]
        if with_activations:
            outputs += [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in self.activations
            ]
        graph = helper.make_graph(self._nodes, "vam", inputs, outputs, self._constants)
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 19)])
        return model.SerializeToString()

    def _backbone(self, backbone: Backbone) -> str:
        x = self._reshape("pixels", -1, SIDE // 2, 2, SIDE // 2, 6)
        x = self._reshape(self._node("Transpose", x, perm=[0, 1, 3, 2, 4]), -1, SIDE // 2, SIDE // 2, 12)
        x = self._dequantise(self._node("Transpose", x, perm=[0, 3, 1, 2]), 1 / 255, GREY)
        x = self._cast(x, TensorProto.FLOAT16)
        x = self._activation(self._node("Relu", self._conv(backbone.stem, x, pads=(2, 2, 1, 1))))
        pooled = self._node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        x = self._quantise(pooled, activation=0)  # In the stem's range, pooling can work on the bytes.
        means = []
        for stage in backbone.stages:
            for block in cast(Any, stage):
                y = self._activation(self._node("Relu", self._conv(block.conv1, x)))
                y = self._activation(self._conv(block.conv2, y))
                if block.downsample:
                    x = self._activation(self._conv(block.downsample[0], x))
                x = self._activation(self._node("Relu", self._node("Add", x, y)))
            wide = self._cast(x, TensorProto.FLOAT)
            means.append(self._node("ReduceMean", wide, self._constant([2, 3], np.int64), keepdims=0))
        return self._node("Concat", *means, axis=1)

    def _head(self, head: Head, description: str) -> None:
        centred = self._node("Sub", description, self._constant(head.centre))
        standard = self._node("Mul", centred, self._constant(head.scale))
        lift = self._node(
            "Gemm", standard, self._constant(head.weight[:, None]), self._constant(head.bias[None])
        )
        lift = self._node("Clip", lift, self._constant(-REACH), self._constant(REACH))
        score = self._node("Sigmoid", self._node("Add", lift, self._constant(head.base_logit)))
        look = self._node("Gemm", standard, self._constant(SPREAD * head.looks), self._constant([1.0]))
        self._nodes.append(helper.make_node("Mul", [score, look], ["features"]))

    def _conv(self, conv: nn.Conv2d, x: str, pads: tuple[int, ...] = ()) -> str:
        levels, step = f"{self._names[conv]}.levels", f"{self._names[conv]}.step"
        bias = self._constant(cast(Tensor, conv.bias), np.float16 if self._half else np.float32)
        if self._ranges:
            zeros = self._constant(np.zeros(conv.out_channels), np.int8)
            weight = self._node("DequantizeLinear", levels, step, zeros, axis=0)
        else:  # ONNX Runtime folds these into a constant as it loads the graph.
            step = self._reshape(step, -1, 1, 1, 1)
            weight = self._node("Mul", self._node("Cast", levels, to=TensorProto.FLOAT), step)
            weight = self._cast(weight, TensorProto.FLOAT16)
        return self._node("Conv", x, weight, bias, strides=conv.stride, pads=pads or 2 * conv.padding)

    def _cast(self, x: str, to: int) -> str:
        return self._node("Cast", x, to=to) if self._half else x

    def _reshape(self, x: str, *shape: int) -> str:
        return self._node("Reshape", x, self._constant(shape, np.int64))

    def _activation(self, x: str) -> str:
        """Marks a value that the int8 graph holds in bytes."""
        self.activations.append(x)
        return self._quantise(x, len(self.activations) - 1)

    def _quantise(self, x: str, activation: int) -> str:
        if not self._ranges:
            return x
        low, high = self._ranges[activation]
        step = max(high - low, 1e-6) / 255
        zero = round(-low / step)
        levels = self._node("QuantizeLinear", x, self._constant(step), self._constant(zero, np.uint8))
        return self._dequantise(levels, step, zero)

    def _dequantise(self, levels: str, step: float, zero: int) -> str:
        return self._node("DequantizeLinear", levels, self._constant(step), self._constant(zero, np.uint8))

    def _node(self, operation: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operation}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operation, inputs, [output], **attributes))
        return output

    def _constant(self, value: Tensor | ArrayLike, dtype: type = np.float32) -> str:
        array: NDArray[Any] = np.asarray(
            value.detach().numpy() if isinstance(value, Tensor) else value, dtype
        )
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name
