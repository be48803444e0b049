"""From rows of the training arrays to the loss."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from .loss import bundle_loss
from .network import ITEM, SLOGAN, TEMPLATE, UNKNOWN, USER, Content, Modules, Shape, Table, Transformer

TABLES = ("users", "items", "slogans", "templates")
PARTS = ("clicks", "words", "features")
ABSENT = -1  # pads histories and bundles
SAMPLED = 2048  # how many objects stand in for a larger vocabulary in the softmax
FORGET_USER = 0.5
FORGET_OBJECT = 0.1
RUN = 64  # rows that go through the Transformer together, padded to the longest among them


@dataclass
class Batch:
    """Clicked bundles, each with what was known of its shopper."""

    user: Tensor  # [B]
    history: Tensor  # [B, H]: distinct items
    signals: Tensor  # [B, H, signals]
    bundles: Tensor  # [B, 1 + negatives, S]: the clicked bundle, and then unclicked ones


@dataclass
class Pool:
    """The objects of one type that a batch touches, each looked up once."""

    rows: Tensor  # [P, d+1]
    place: Tensor  # [N]: an id's index in rows
    rivals: Tensor  # [R]: the ids that the softmax sums over
    log_weights: Tensor  # [R]: how many objects each of those stands for

    def __getitem__(self, ids: Tensor) -> Tensor:
        return F.embedding(self.place[ids.clamp(min=UNKNOWN)], self.rows)


class Conna(nn.Module):
    """The whole model. Called on row numbers, it returns their loss."""

    def __init__(self, shape: Shape, array: Callable[[str], NDArray[Any]]) -> None:
        super().__init__()
        self.examples = {name: torch.from_numpy(array(name)) for name in Batch.__annotations__}
        self.content = Content(shape)
        self.tables: Modules = nn.ModuleList()
        for table in TABLES:
            clicks, words, features = (torch.tensor(array(f"{table}.{part}")) for part in PARTS)
            self.tables.append(Table(clicks, words, features.view(len(clicks), shape.features), self.content))
        self.transformer = Transformer(shape)

    def forward(self, rows: Tensor) -> Tensor:
        batch = self.batch(rows)
        return bundle_loss(self.costs(batch), (batch.bundles != ABSENT).sum(2))

    def batch(self, rows: Tensor) -> Batch:
        """The rows, in order of their histories' lengths."""
        rows = rows[(self.examples["history"][rows] != ABSENT).sum(1).argsort(stable=True)]
        device = self.transformer.types.device
        user, history, signals, bundles = (array[rows].to(device) for array in self.examples.values())
        if self.training:
            user = user.where(torch.rand(len(user), device=device) >= FORGET_USER, UNKNOWN)
        return Batch(user.long(), history.long(), signals, bundles.long())

    def costs(self, batch: Batch) -> list[Tensor]:
        """−log p(target | slot) for each type that has slots: [B, 1 + negatives, slots, targets]."""
        slots = self.transformer.shape.slots
        pools = self.pools(batch)
        queries, boosts = self.decode(batch, pools)
        history = (batch.history, boosts[:, : slots[0]])
        by_type = zip(queries.split(slots, 1), batch.bundles.split(slots, 2), strict=True)
        return [
            cross_entropy(query, pools[kind], targets, history if kind == ITEM else None)
            for kind, (query, targets) in enumerate(by_type, ITEM)
            if query.numel()
        ]

    def pools(self, batch: Batch) -> list[Pool]:
        items, slogans, templates = batch.bundles.split(self.transformer.shape.slots, 2)
        return [
            self._pool(USER, batch.user, batch.user),
            self._pool(ITEM, items, batch.history),
            self._pool(SLOGAN, slogans, self.candidates(SLOGAN)),
            self._pool(TEMPLATE, templates, self.candidates(TEMPLATE)),
        ]

    def _pool(self, kind: int, targets: Tensor, inputs: Tensor) -> Pool:
        """The softmax sums over the targets exactly, and estimates the rest from a uniform sample."""
        table = self.tables[kind]
        is_target = torch.zeros(len(table), dtype=torch.bool, device=targets.device)
        is_target[targets.clamp(min=UNKNOWN)] = True
        rest = (~is_target[1:]).nonzero()[:, 0] + 1
        sample = rest[torch.randperm(len(rest), device=rest.device)[: SAMPLED if kind != USER else 0]]
        exact = is_target[1:].nonzero()[:, 0] + 1
        rivals = torch.cat([exact, sample])
        log_weights = torch.zeros(len(rivals), device=rivals.device)
        log_weights[len(exact) :] = math.log(max(len(rest), 1) / max(len(sample), 1))

        used = is_target
        used[UNKNOWN] = used[sample] = used[inputs.clamp(min=UNKNOWN)] = True
        rows = table(used.nonzero()[:, 0], FORGET_OBJECT if self.training else 0)
        return Pool(rows, used.cumsum(0) - 1, rivals, log_weights)

    def candidates(self, kind: int) -> Tensor:
        """The most clicked slogans or templates, which are the ones that the encoder reads."""
        table = self.tables[kind]
        rows = min(len(table), 1 + self.transformer.shape.read[kind - SLOGAN])
        return torch.arange(1, rows, device=table.rows.device)

    def tokens(self, batch: Batch, pools: list[Pool]) -> tuple[Tensor, Tensor, Tensor]:
        """The Transformer's inputs: the user, the candidates and, last, the history."""
        size = len(batch.user)
        candidates = [self.candidates(kind) for kind in (SLOGAN, TEMPLATE)]
        if self.training:  # a campaign may offer any part of the vocabulary
            candidates = [c[torch.randperm(len(c))[: int(torch.randint(len(c) + 1, ()))]] for c in candidates]
        slogans, templates = (c.expand(size, -1) for c in candidates)
        ids = {USER: batch.user[:, None], SLOGAN: slogans, TEMPLATE: templates, ITEM: batch.history}
        tokens = torch.cat(
            [pools[kind][ids[kind]][..., :-1] + self.transformer.types[kind] for kind in ids], 1
        )
        before = tokens.shape[1] - batch.history.shape[1]
        signals = F.pad(batch.signals, (0, 0, before, 0))
        return tokens, signals, F.pad(batch.history != ABSENT, (before, 0), value=True)

    def decode(self, batch: Batch, pools: list[Pool]) -> tuple[Tensor, Tensor]:  # [B, S, d], [B, S, H]
        inputs = self.tokens(batch, pools)
        queries, boosts = [], []
        run = RUN if batch.user.is_cpu else len(batch.user)
        for tokens, signals, present in zip(*(x.split(run) for x in inputs), strict=True):
            n = int(present.sum(1).max())
            query, boost = self.transformer(tokens[:, :n], signals[:, :n], present[:, :n])
            queries.append(query)
            boosts.append(F.pad(boost, (0, tokens.shape[1] - n)))
        return torch.cat(queries), torch.cat(boosts)[..., -batch.history.shape[1] :]


def logits(queries: Tensor, rows: Tensor) -> Tensor:  # [B, S, d], [(B,) N, d+1] → [B, S, N]
    return F.pad(queries, (0, 1), value=1.0) @ rows.mT


def cross_entropy(
    queries: Tensor, pool: Pool, targets: Tensor, history: tuple[Tensor, Tensor] | None
) -> Tensor:
    """−log p(target | slot), or 0 for an absent target: [B, S, d], [B, n, S] → [B, n, slots, targets]."""
    ids = targets.flatten(1)
    wanted = logits(queries, pool[ids])
    rivals = logits(queries, pool[pool.rivals]) + pool.log_weights
    if history:
        # The history's items enter the sum with their boosts, and so must leave the shared rivals.
        seen, boosts = history
        wanted = wanted + boosts @ (seen[:, :, None] == ids[:, None, :]).float()
        column = torch.full_like(pool.place, len(pool.rivals))
        column[pool.rivals] = torch.arange(len(pool.rivals), device=ids.device)
        hidden = torch.zeros(len(ids), len(pool.rivals) + 1, device=ids.device)
        hidden.scatter_(1, column[seen.clamp(min=UNKNOWN)], -math.inf)
        own = (logits(queries, pool[seen]) + boosts).masked_fill((seen == ABSENT)[:, None], -math.inf)
        rivals = torch.cat([rivals + hidden[:, None, :-1], own], 2)
    cost = (rivals.logsumexp(2, keepdim=True) - wanted) * (ids != ABSENT)[:, None]
    return cost.unflatten(2, targets.shape[1:]).transpose(1, 2)
