"""The paper's set loss and contrastive loss, and a third for the scores that are served."""

import math

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

MARGIN = 1.0  # γ
CONTRAST = 0.5  # λ
MEAN_SLOT = 3.0  # μ


def bundle_loss(
    costs: list[Tensor], sizes: Tensor, contrast: float = CONTRAST, mean_slot: float = MEAN_SLOT
) -> Tensor:
    """The batch's mean of L_set + λ·L_cl + μ·L_mean.

    Each type has costs [B, bundles, slots, targets], and sizes [B, bundles] counts the targets of all types.
    An example's first bundle was clicked, and the others, if their size is not 0, were not.
    """
    sets = torch.stack([set_loss(cost) for cost in costs]).sum(0)
    means = torch.stack([mean_slot_loss(cost[:, 0]) for cost in costs]).sum(0)
    unclicked = sets[:, 1:] * sizes[:, :1] / sizes[:, 1:].clamp(min=1)  # at the clicked bundle's size
    hinge = contrastive_loss(sets[:, 0], unclicked, sizes[:, 1:] > 0)
    return (sets[:, 0] + contrast * hinge + mean_slot * means).mean()


def set_loss(cost: Tensor) -> Tensor:
    """The least total cost of giving each target a slot of its own: [..., slots, targets] → [...].

    A bundle with fewer targets than slots fills the spare columns with zeros.
    """
    matrices = cost.detach().flatten(0, -3).cpu().numpy()
    target_of_slot = np.stack([linear_sum_assignment(matrix)[1] for matrix in matrices])
    chosen = torch.from_numpy(target_of_slot).to(cost.device).view(*cost.shape[:-1], 1)
    return cost.gather(-1, chosen).sum((-2, -1))


def contrastive_loss(clicked: Tensor, unclicked: Tensor, shown: Tensor) -> Tensor:
    """Σ max(0, γ − (L_set(b⁻) − L_set(b))) over the negatives that were shown: [B], [B, n], [B, n] → [B]."""
    return ((MARGIN - (unclicked - clicked[:, None])).relu() * shown).sum(1)


def mean_slot_loss(cost: Tensor) -> Tensor:
    """−Σ log(the slots' mean probability for the target): [..., slots, targets] → [...].

    Serving ranks by that mean, which the set loss trains only through one slot at a time.
    """
    return (math.log(cost.shape[-2]) - (-cost).logsumexp(-2)).sum(-1)
