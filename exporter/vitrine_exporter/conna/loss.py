"""The paper's set loss and contrastive loss."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

MARGIN = 1.0  # γ
CONTRAST = 0.5  # λ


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
