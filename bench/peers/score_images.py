"""The baseline for scoring images: Pillow and an fp32 ResNet-18 on bare ONNX Runtime, with no HTTP.

    go run -C exporter ./python ../bench/peers/score_images.py FOLDER --seconds 10

Each core decodes and scores one image at a time, which is the fastest arrangement on a CPU.
Both libraries release the interpreter's lock. It prints one line of JSON.
"""

import argparse
import io
import itertools
import json
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from PIL import Image

SIDE = 224
MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
SCALE = 1 / (255 * np.array([0.229, 0.224, 0.225], np.float32)[:, None, None])


def export(path: Path) -> None:
    """A plain export. Its weights are random, which makes it no slower and needs no download."""
    import timm
    import torch

    network = timm.create_model("resnet18", num_classes=10).eval()
    torch.onnx.export(
        network,
        (torch.zeros(2, 3, SIDE, SIDE),),
        path,
        input_names=["image"],
        dynamic_shapes=({0: torch.export.Dim("batch")},),
        external_data=False,
        verbose=False,
    )


def prepare(jpeg: bytes, draft: bool) -> np.ndarray:
    image = Image.open(io.BytesIO(jpeg))
    if draft:
        image.draft("RGB", (SIDE, SIDE))
    pixels = np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1), np.float32)
    return (planes - MEAN) * SCALE


def score(session: onnxruntime.InferenceSession, jpeg: bytes, draft: bool) -> None:
    session.run(None, {"image": prepare(jpeg, draft)[None]})


def measure(graph: Path, jpegs: list[bytes], seconds: float, threads: int, draft: bool) -> dict[str, float]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    score(session, jpegs[0], draft)
    supply = itertools.cycle(jpegs)
    start, cpu_start = time.perf_counter(), time.process_time()

    def work(_: int) -> list[float]:
        latencies = []
        while (sent := time.perf_counter()) < start + seconds:
            score(session, next(supply), draft)
            latencies.append(1000 * (time.perf_counter() - sent))
        return latencies

    with ThreadPoolExecutor(threads) as pool:
        latencies = np.concatenate(list(pool.map(work, range(threads))))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "per_second": len(latencies) / (time.perf_counter() - start),
        "p50_ms": float(np.percentile(latencies, 50)),
        "p99_ms": float(np.percentile(latencies, 99)),
        "cpu_ms": 1000 * (time.process_time() - cpu_start) / len(latencies),
        "peak_mb": peak / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Scores a folder of JPEGs for a while.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--draft", action="store_true", help="let Pillow decode at a reduced scale")
    args = parser.parse_args()
    jpegs = [path.read_bytes() for path in sorted(args.folder.glob("*.jpg"))]
    if not jpegs:
        parser.error(f"{args.folder} has no file named *.jpg")
    with tempfile.TemporaryDirectory() as folder:
        graph = Path(folder) / "resnet18.onnx"
        with ProcessPoolExecutor(1) as pool:  # PyTorch's memory is no part of the baseline's.
            pool.submit(export, graph).result()
        print(json.dumps(measure(graph, jpegs, args.seconds, args.threads, args.draft)))


if __name__ == "__main__":
    main()
