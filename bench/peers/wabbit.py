"""Vowpal Wabbit's contextual bandit, choosing among or learning about 4 creatives of 10,000 products.

It reads a file in its own C++ loop, which is the fastest way to run it: there is no HTTP, no Python
for each example, and nothing is made durable or counted once. Choosing has a process for each core.
Learning has one, since it updates one model. It prints one line of JSON.
"""

import argparse
import json
import os
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import vowpalwabbit

EXAMPLES = 400_000


def example(rng: random.Random, labelled: bool) -> str:
    product, shown = rng.randrange(10_000), rng.randrange(4)
    label = f"0:{-int(rng.random() < 0.02)}:0.25 " if labelled else ""
    return "".join(f"{label * (c == shown)}|a item-{product}_creative-{c}\n" for c in range(4)) + "\n"


def run(arguments: list[str]) -> float:
    start = time.perf_counter()
    workspace = vowpalwabbit.Workspace(arg_list=arguments)
    seconds = time.perf_counter() - start
    if workspace.get_weighted_examples() != EXAMPLES:
        raise RuntimeError(f"it read {workspace.get_weighted_examples()} examples")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("task", choices=["choose", "learn"])
    learn, rng = parser.parse_args().task == "learn", random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "examples"
        data.write_text("".join(example(rng, learn) for _ in range(EXAMPLES)))
        common = ["--cb_explore_adf", "--quiet", "--data", str(data)]
        common += [] if learn else ["--testonly"]
        processes = 1 if learn else os.cpu_count() or 1
        with ProcessPoolExecutor(processes) as pool:
            seconds = max(pool.map(run, [common] * processes))
    peak = processes * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    print(json.dumps({"per_second": processes * EXAMPLES / seconds, "peak_mb": peak / 1e6}))


if __name__ == "__main__":
    main()
