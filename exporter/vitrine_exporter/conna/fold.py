"""Rewrites a trained network's decoder into an equal form that is cheaper to serve."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .network import Attention, Transformer, norm


class FoldedAttention(nn.Module):
    """The same attention, for few queries over many tokens.

    Each head's key map is folded into its query map, and its value map into the output map, so the tokens are
    never multiplied by a matrix. The keys' bias adds the same to all of a query's scores, and drops out.
    """

    def __init__(self, attention: Attention) -> None:
        super().__init__()
        d, heads = attention.query.in_features, attention.heads
        query, key, value = (
            m.weight.view(heads, -1, d) for m in (attention.query, attention.key, attention.value)
        )
        key = key.mT / (d / heads) ** 0.5  # [heads, d, d/heads]
        out = attention.out.weight.view(d, heads, -1)
        self.query, self.out = nn.Linear(d, heads * d), nn.Linear(heads * d, d)
        self.query.weight.data = (key @ query).flatten(0, 1)
        self.query.bias.data = (key @ attention.query.bias.view(heads, -1, 1)).flatten()
        self.out.weight.data = torch.einsum("ohk,hkd->ohd", out, value).flatten(1)
        self.out.bias.data = attention.out(attention.value.bias)

    def forward(self, x: Tensor, source: Tensor, mask: Tensor) -> Tensor:
        q = self.query(x).view(len(x), 1, -1, x.shape[2])  # [B, 1, S·heads, d]
        mixed = F.scaled_dot_product_attention(q, source[:, None], source[:, None], mask, scale=1)
        return self.out(mixed.reshape(*x.shape[:2], -1))


@torch.no_grad()
def fold(network: Transformer) -> Transformer:
    """A copy whose decoder attends to the encoder by FoldedAttention, as the graphs do."""
    folded = copy.deepcopy(network)
    for layer in folded.decoder:
        layer.cross = FoldedAttention(layer.cross)
    return folded


def opening(folded: Transformer) -> tuple[Tensor, Tensor]:  # [S, d], [S, heads·d]
    """The slots and their queries as they first turn to the encoder, until when all shoppers' are alike."""
    first, x = folded.decoder[0], folded.triggers()[None]
    x = x + first.attention(norm(x), norm(x), None)
    return x[0], first.cross.query(norm(x))[0]
