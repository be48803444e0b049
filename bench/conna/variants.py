"""Trains the variant of Conna that CONNA_VARIANT names, and decodes the validation rows as the paper does."""

import itertools
import os
import time
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from vitrine_exporter.conna import train
from vitrine_exporter.conna.export import export
from vitrine_exporter.conna.loss import bundle_loss
from vitrine_exporter.conna.network import ITEM, Attention, Transformer, norm
from vitrine_exporter.conna.objective import ABSENT, Batch, Conna, Pool, logits
from vitrine_exporter.job import Job
from vitrine_exporter.training import fit


class NoContrast(Conna):
    def forward(self, rows: Tensor) -> Tensor:
        batch = self.batch(rows)
        return bundle_loss(self.costs(batch), (batch.bundles != ABSENT).sum(2), contrast=0)


class PaperLosses(Conna):
    def forward(self, rows: Tensor) -> Tensor:
        batch = self.batch(rows)
        return bundle_loss(self.costs(batch), (batch.bundles != ABSENT).sum(2), mean_slot=0)


class NeitherLoss(Conna):
    """Each slot is held to the object that the log lists in its place."""

    def forward(self, rows: Tensor) -> Tensor:
        return sum(cost[:, 0].diagonal(dim1=1, dim2=2).sum() for cost in self.costs(self.batch(rows))) / len(
            rows
        )


class Autoregressive(NeitherLoss):
    """Each slot also reads the object chosen for the one before, and sees no later slot."""

    def decode(self, batch: Batch, pools: list[Pool]) -> tuple[Tensor, Tensor]:
        network = self.transformer
        tokens, signals, present = self.tokens(batch, pools)
        mask = present[:, None, None, :]
        memory = network.encode(tokens, signals, mask)
        chosen = batch.bundles[:, 0].split(network.shape.slots, 1)
        vectors = torch.cat([pools[kind][ids] for kind, ids in enumerate(chosen, ITEM)], 1)
        x = network.triggers() + F.pad(vectors[:, :-1, :-1], (0, 0, 1, 0))
        causal = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool).tril()
        for layer in network.decoder:
            x = layer(x, causal, (memory, mask))
        queries, boosts = network.read_out(x, memory, signals)
        return queries, boosts[..., -batch.history.shape[1] :]


VARIANTS = {
    "no-contrast": NoContrast,
    "no-mean-slot": PaperLosses,
    "neither-loss": NeitherLoss,
    "autoregressive": Autoregressive,
}


def run(job: Job) -> None:
    variant = os.environ["CONNA_VARIANT"]
    model = train.build(job, VARIANTS.get(variant, Conna))
    if variant == "no-signals":  # zero weights and gradients, so that the exported model ignores them too
        network = model.transformer
        model.examples["signals"] = torch.zeros_like(model.examples["signals"])
        for unused in (network.signals.weight, network.pointer.weight, network.pointer.bias):
            unused.requires_grad_(False).zero_()
    # With no early stop, the validation rows are free to measure on.
    fit(model, train.optimizer(model), train.plan(job), None, job.checkpoint)
    with torch.no_grad():
        rows = torch.arange(job.settings["validation"]) + job.settings["training"]
        job.write_json("argmax.json", measure_argmax(model, model.batch(rows)))
        if isinstance(model, Autoregressive):
            job.write_json("timing.json", time_decoders(model.transformer))
        else:
            export(model, job)


def measure_argmax(model: Conna, batch: Batch) -> dict[str, float]:
    """Each slot takes its most likely object. Only the autoregressive decoder knows what the others took."""
    slots, clicked = model.transformer.shape.slots, batch.bundles[:, 0]
    kinds = [kind for kind, n in enumerate(slots, ITEM) for _ in range(n)]
    chosen = torch.full_like(clicked, ABSENT)
    batch = replace(batch, bundles=chosen[:, None])
    for slot, kind in enumerate(kinds):
        if slot == 0 or isinstance(model, Autoregressive):
            queries, boosts = model.decode(batch, model.pools(batch))
        scores = logits(queries[:, slot], model.tables[kind](torch.arange(len(model.tables[kind]))))
        if kind == ITEM:
            scores.scatter_add_(1, batch.history.clamp(min=0), boosts[:, slot])
        if isinstance(model, Autoregressive):
            scores.scatter_(1, chosen[:, kinds.index(kind) : slot], -torch.inf)
        chosen[:, slot] = scores[:, 1:].argmax(1) + 1

    by_type = zip(clicked.split(slots, 1), chosen.split(slots, 1), strict=True)
    hits = torch.cat([(want[:, :, None] == got[:, None]).any(2) for want, got in by_type], 1)
    differ = torch.stack([a != b for a, b in itertools.combinations(chosen[:, : slots[0]].T, 2)])
    return {"hit_ratio": hits.float().mean().item(), "diversity": differ.float().mean().item()}


def time_decoders(small: Transformer) -> dict[str, float]:
    """CPU milliseconds for a bundle at the paper's size. The sequential decoder caches keys and values."""
    torch.set_num_threads(1)
    network = Transformer(replace(small.shape, dim=256, layers=3, slots=(3, 2, 1))).eval()
    tokens, signals = torch.randn(1, 91, 256), torch.zeros(1, 91, network.shape.signals)
    tables = [torch.randn(n, 256) for n in (100_000, 30, 10)]
    memory, triggers = network.encode(tokens, signals, None), network.triggers()[None]

    def parallel() -> None:
        x = triggers
        for layer in network.decoder:
            x = layer(x, None, (memory, None))
        queries, _ = network.read_out(x, memory, signals)
        for query, table in zip(queries[0].split(network.shape.slots), tables, strict=True):
            (table @ query.T).argmax(0)

    def heads(x: Tensor) -> Tensor:
        return x.unflatten(2, (network.shape.heads, -1)).transpose(1, 2)

    def keys_and_values(attention: Attention, source: Tensor) -> Tensor:
        return torch.stack([heads(attention.key(source)), heads(attention.value(source))])

    def attend(attention: Attention, x: Tensor, cache: Tensor) -> Tensor:
        mixed = F.scaled_dot_product_attention(heads(attention.query(x)), cache[0], cache[1])
        return attention.out(mixed.transpose(1, 2).flatten(2))

    def sequential() -> None:
        crosses = [keys_and_values(layer.cross, memory) for layer in network.decoder]
        caches = [cross[..., :0, :] for cross in crosses]
        previous = torch.zeros(256)
        for slot, table in enumerate(
            t for t, n in zip(tables, network.shape.slots, strict=True) for _ in range(n)
        ):
            x = triggers[:, slot : slot + 1] + previous
            for i, layer in enumerate(network.decoder):
                y = norm(x)
                caches[i] = torch.cat([caches[i], keys_and_values(layer.attention, y)], -2)
                x = x + attend(layer.attention, y, caches[i])
                x = x + attend(layer.cross, norm(x), crosses[i])
                x = x + layer.down(layer.up(norm(x)).relu())
            query, _ = network.read_out(x, memory, signals)
            previous = table[(table @ query[0, 0]).argmax()]

    def encode() -> None:
        network.encode(tokens, signals, None)

    timings = {}
    for step in (encode, parallel, sequential):
        took = []
        for _ in range(30):
            start = time.process_time()
            step()
            took.append(time.process_time() - start)
        timings[step.__name__] = round(1000 * sorted(took)[len(took) // 2], 2)
    return timings
