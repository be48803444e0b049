"""LitServe with batching, on the same plain fp32 graphs as the bare baselines.

It has a single-threaded worker for each core and the fast queue, as its guide to speed advises,
and Pillow decodes at a reduced scale.
"""

import argparse
import base64
import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import litserve
import numpy as np
import onnxruntime
from score_images import export, prepare


class Graph(litserve.LitAPI):
    def __init__(self, path: Path, batch: int) -> None:
        super().__init__(max_batch_size=batch, batch_timeout=0.002 if batch > 1 else 0)
        self.path = path

    def setup(self, device: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(self.path, options, providers=["CPUExecutionProvider"])
        self.input = self.session.get_inputs()[0].name

    def batch(self, inputs: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(inputs)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.session.run(None, {self.input: x})[0]

    def unbatch(self, output: np.ndarray) -> list[np.ndarray]:
        return list(output)


class Conna(Graph):
    def decode_request(self, request: dict[str, Any]) -> np.ndarray:
        return np.array([request["history"]], np.int64)

    def encode_response(self, output: np.ndarray) -> dict[str, Any]:
        return {"items": output.tolist()}


class ResNet(Graph):
    def decode_request(self, request: dict[str, Any]) -> np.ndarray:
        return prepare(base64.b64decode(request["image"]), draft=True)[None]

    def encode_response(self, output: np.ndarray) -> dict[str, Any]:
        return {"features": output.tolist()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Serves a graph, or exports the ResNet.")
    parser.add_argument("task", choices=["conna", "resnet", "export"])
    parser.add_argument("graph", type=Path)
    parser.add_argument("--port", type=int)
    parser.add_argument("--batch", type=int, default=8)
    args = parser.parse_args()
    if args.task == "export":
        export(args.graph)
        return
    api = {"conna": Conna, "resnet": ResNet}[args.task](args.graph, args.batch)
    server = litserve.LitServer(
        api, accelerator="cpu", workers_per_device=os.cpu_count() or 1, fast_queue=True
    )
    server.run(host="127.0.0.1", port=args.port, log_level="error", generate_client_file=False)


if __name__ == "__main__":
    main()
