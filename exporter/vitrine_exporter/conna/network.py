"""The network: tables that turn objects into vectors, and a Transformer that turns those into queries.

Shapes are named B (batch), T (tokens), S (slots), N (objects of one type) and d (width).
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

USER, ITEM, SLOGAN, TEMPLATE = range(4)
UNKNOWN = 0  # every table's first row, which stands for any object that training never saw
OWN_SHARE = 0.1
Modules = Any  # an nn.ModuleList, whose own type forgets that of its elements
Memory = tuple[Tensor, Tensor | None]  # the encoder's output, and its mask


@dataclass(frozen=True)
class Shape:
    """The network's size."""

    dim: int
    layers: int
    slots: tuple[int, int, int]  # items, slogans, templates
    signals: int  # how many counts come with each item of a history
    read: tuple[int, int]  # the most slogans and templates that the encoder reads
    words: int
    features: int
    heads: int = 4


class Content(nn.Module):
    """What an object's words and VAM features add to its vector."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.words = nn.Parameter(0.02 * torch.randn(shape.words, shape.dim + 1))
        self.features = nn.Parameter(torch.zeros(shape.features, shape.dim + 1))

    def forward(self, words: Tensor, features: Tensor) -> Tensor:  # [N, W] padded with 0, [N, F] → [N, d+1]
        present = (words != UNKNOWN).float()
        weights = present / present.sum(1, keepdim=True).clamp(min=1).sqrt()
        text = F.embedding_bag(words, self.words, mode="sum", per_sample_weights=weights)
        return text + features @ self.features


class Table(nn.Module):
    """The objects of one type. A row is a vector, for input and output alike, followed by a bias."""

    words: Tensor
    features: Tensor

    def __init__(self, clicks: Tensor, words: Tensor, features: Tensor, content: Content) -> None:
        super().__init__()
        rows = 0.02 * torch.randn(len(clicks), content.words.shape[1])
        popularity = (clicks + 1).log()  # so that training starts from the popularity rule
        rows[:, -1] = popularity - popularity.mean()
        rows[UNKNOWN, -1] = 0
        self.rows = nn.Parameter(rows)
        self.content = content
        self.register_buffer("words", words, persistent=False)
        self.register_buffer("features", features, persistent=False)

    def __len__(self) -> int:
        return len(self.rows)

    def forward(self, ids: Tensor, forget: float = 0) -> Tensor:  # [N] → [N, d+1]
        """A share `forget` of the objects pass for new ones, which teaches the content to place those."""
        known = ids.where(torch.rand(len(ids), device=ids.device) >= forget, UNKNOWN)
        return F.embedding(known, self.rows) + self.content(self.words[ids], self.features[ids])


class Attention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query, self.key, self.value, self.out = (nn.Linear(shape.dim, shape.dim) for _ in range(4))

    def forward(self, x: Tensor, source: Tensor, mask: Tensor | None) -> Tensor:
        q, k, v = (
            y.unflatten(2, (self.heads, -1)).transpose(1, 2)  # [B, heads, T, d/heads]
            for y in (self.query(x), self.key(source), self.value(source))
        )
        return self.out(F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """A pre-LN layer. The decoder's also attends to the encoder's output."""

    def __init__(self, shape: Shape, decoder: bool) -> None:
        super().__init__()
        self.attention = Attention(shape)
        self.cross = Attention(shape) if decoder else None
        self.up, self.down = nn.Linear(shape.dim, 4 * shape.dim), nn.Linear(4 * shape.dim, shape.dim)

    def forward(self, x: Tensor, mask: Tensor | None, memory: Memory | None = None) -> Tensor:
        y = norm(x)
        x = x + self.attention(y, y, mask)
        if self.cross and memory:
            x = x + self.cross(norm(x), *memory)
        return x + self.down(self.up(norm(x)).relu())


def norm(x: Tensor) -> Tensor:
    """Layer normalisation. It has no gain or bias, since the linear maps that follow it have their own."""
    return F.layer_norm(x, x.shape[-1:])


class Transformer(nn.Module):
    """Reads a set of tokens, and fills all the slots in one pass.

    Slot s gives object i the logit queries[s]·vector[i] + bias[i], plus boosts[s, t] if i is token t of the
    history. The boost is how the slot uses what the counting rules know.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.types = nn.Parameter(0.02 * torch.randn(4, shape.dim))
        self.positions = nn.Parameter(0.5 * torch.randn(sum(shape.slots), shape.dim))
        self.signals = nn.Linear(shape.signals, shape.dim, bias=False)
        nn.init.normal_(self.signals.weight, std=0.05)
        self.encoder: Modules = nn.ModuleList(Layer(shape, decoder=False) for _ in range(shape.layers))
        self.decoder: Modules = nn.ModuleList(Layer(shape, decoder=True) for _ in range(shape.layers))
        self.query = nn.Linear(shape.dim, shape.dim)
        self.pointer = nn.Linear(shape.dim, shape.dim + shape.signals)
        nn.init.normal_(self.pointer.weight, std=0.1 / shape.dim)

    def forward(self, tokens: Tensor, signals: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """[B, T, d] with their types added, [B, T, signals], [B, T] → queries [B, S, d], boosts [B, S, T]."""
        mask = present[:, None, None, :]
        memory = self.encode(tokens, signals, mask)
        x = self.triggers().expand(tokens.shape[0], -1, -1)
        for layer in self.decoder:
            x = layer(x, None, (memory, mask))
        return self.read_out(x, memory, signals)

    def encode(self, tokens: Tensor, signals: Tensor, mask: Tensor | None) -> Tensor:
        x = tokens + self.signals(signals)
        for layer in self.encoder:
            x = layer(x, mask)
        return norm(x)

    def triggers(self) -> Tensor:  # [S, d]
        types = [kind for kind, n in enumerate(self.shape.slots, start=ITEM) for _ in range(n)]
        return self.types[types] + self.positions

    def read_out(self, x: Tensor, memory: Tensor, signals: Tensor) -> tuple[Tensor, Tensor]:
        x = norm(x)
        return self.query(x), self.pointer(x) @ torch.cat([memory, signals], 2).mT


def blend(logits: Tensor) -> Tensor:  # [..., slots of one type, N]
    """The scores that are served: mostly the slots' mean probability. Package conna's ownShare says why."""
    p = logits.softmax(-1)
    return (OWN_SHARE * p + (1 - OWN_SHARE) * p.mean(-2, keepdim=True) + 1e-300).log()
