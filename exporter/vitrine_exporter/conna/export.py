"""Writes the files of a trained model, which package conna reads."""

from typing import Any

import onnx
import torch
from torch import Tensor
from torch.nn import functional as F

from ..job import Job
from .fold import fold
from .graph import Graph, Int8Graph, calibrate
from .network import ITEM, SLOGAN, TEMPLATE, UNKNOWN, blend
from .objective import Conna, logits

CALIBRATION = 1024  # examples


@torch.no_grad()
def export(model: Conna, job: Job) -> None:
    """Leaves the model folded, and on the CPU."""
    reference = job.settings["reference"]
    scores = reference_scores(model.cpu().eval(), reference)
    shoppers = [shopper | {"scores": s} for shopper, s in zip(reference["shoppers"], scores, strict=True)]
    job.write_json("reference.json", reference | {"shoppers": shoppers})

    network = model.transformer = fold(model.transformer)
    rows = [table(torch.arange(len(table))) for table in model.tables]
    tables = [F.pad(network.types, (0, 1)), *rows, model.content.words, model.content.features]
    torch.cat(tables).numpy().astype("<f4").tofile(job.out / "tables.f32")

    def exercise() -> None:
        # Training mode adds what serving will meet: unknown users, new products, and fewer slogans.
        for part in torch.randperm(job.settings["training"])[:CALIBRATION].split(64):
            batch = model.train().batch(part)
            model.decode(batch, model.pools(batch))
        reference_scores(model.eval(), reference)

    ranges = calibrate(network, exercise)
    graphs = {"fp32": Graph(network), "fp16": Graph(network, half=True), "int8": Int8Graph(network, ranges)}
    for name, graph in graphs.items():
        onnx.save(graph.build(), job.out / f"{name}.onnx")

    job.write_json("network.json", job.settings["network"] | {"dim": network.shape.dim})


def reference_scores(model: Conna, reference: dict[str, Any]) -> list[list[list[float]]]:
    """Log-probabilities by shopper, slot and candidate, for the last rows of the examples.

    The reference's shelf holds the first rows of each table. Its last product is a copy of the first under a
    new id, and so tests placing by content.
    """
    items, known = model.tables[ITEM], torch.arange(1, len(reference["products"]))
    ids = F.pad(known, (0, 1), value=UNKNOWN)
    shelf = [
        torch.cat([items(known), items(known[:1], forget=1)]),
        model.tables[SLOGAN](model.candidates(SLOGAN)),
        model.tables[TEMPLATE](model.candidates(TEMPLATE)),
    ]

    def scores(row: Tensor) -> list[list[float]]:
        batch = model.batch(row)
        queries, boosts = model.decode(batch, model.pools(batch))
        by_type = queries.split(model.transformer.shape.slots, 1)
        slots = [logits(q, rows)[0] for q, rows in zip(by_type, shelf, strict=True)]
        slots[0] += boosts[0, : len(slots[0])] @ (batch.history[0, :, None] == ids).float()
        return [slot.round(decimals=6).tolist() for kind in slots for slot in blend(kind.double())]

    return [scores(row) for row in torch.arange(-len(reference["shoppers"]), 0).split(1)]
