"""Chooses a size for the data and the machine, trains, and exports."""

import math

import torch

from ..job import Job
from ..training import Plan, device, fit, is_leader, say
from .export import export
from .network import Shape
from .objective import Conna

# The most examples for which each width and depth is used. The last is the paper's.
SIZES = ((30_000, 32, 1), (150_000, 64, 1), (500_000, 128, 2), (math.inf, 256, 3))
CPU_SIZE = (64, 2)  # the largest that a CPU is given unasked
# Examples to train on for each type of object, within limits on the epochs. Slogans and templates are
# learnt only after the items that foretell them.
DRAWS = 100_000


def run(job: Job) -> None:
    model = build(job)
    shape, examples = model.transformer.shape, job.settings["training"]
    say(f"training d={shape.dim}, L={shape.layers} on {examples} clicked bundles, on {device()}")
    held_out = torch.arange(examples, examples + job.settings["validation"])

    def validate() -> float:
        torch.manual_seed(0)  # the same sampled softmax every epoch
        return -sum(model(rows).item() * len(rows) for rows in held_out.split(256)) / len(held_out)

    outcome = fit(model, optimizer(model), plan(job), validate if len(held_out) else None, job.checkpoint)
    if is_leader():
        say(f"exporting the weights of epoch {outcome.best_epoch}")
        torch.manual_seed(job.settings["seed"])
        export(model, job)


def build(job: Job, kind: type[Conna] = Conna) -> Conna:
    """The untrained model, on its device."""
    settings, network = job.settings, job.settings["network"]
    dim, layers = next(size for most, *size in SIZES if effective_examples(job) <= most)
    if device().type == "cpu":
        dim, layers = min((dim, layers), CPU_SIZE)
    slots, read = network["slots"], network["read"]
    shape = Shape(
        dim=network["dim"] or dim,
        layers=settings["layers"] or layers,
        slots=(slots["items"], slots["slogans"], slots["templates"]),
        signals=job.array("signals").shape[2],
        read=(read["slogans"], read["templates"]),
        words=settings["words"],
        features=job.array("items.features").shape[1],
    )
    torch.set_flush_denormal(True)  # a confident softmax underflows, and denormals are slow
    torch.manual_seed(settings["seed"])
    return kind(shape, job.array).to(device())


def plan(job: Job) -> Plan:
    examples = effective_examples(job)
    types = sum(slots > 0 for slots in job.settings["network"]["slots"].values())
    return Plan(
        examples=examples,
        batch_size=32 if examples < 2_000 else 128 if examples < 100_000 else 512,
        epochs=job.settings["epochs"] or min(max(math.ceil(types * DRAWS / examples), 3), 30),
        seed=job.settings["seed"],
        weights=torch.from_numpy(job.array("weight")),
    )


def effective_examples(job: Job) -> int:
    """How many examples of equal weight the weighted ones are worth: (Σw)² / Σw²."""
    weights = job.array("weight").astype(float)
    return round(weights.sum() ** 2 / (weights**2).sum())


def optimizer(model: Conna) -> torch.optim.Optimizer:
    rate = 0.025 / math.sqrt(model.transformer.shape.dim * model.transformer.shape.layers)
    return torch.optim.AdamW(model.parameters(), rate, weight_decay=0.05, fused=True)
