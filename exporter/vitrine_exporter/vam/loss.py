"""What VAM is trained on, and to what end: smoothed click rates, ranked within each product."""

from dataclasses import dataclass

import numpy as np
import scipy.optimize
import scipy.special
import torch
from torch import Tensor

# The authors regress on CTR in percent, at a base rate of 3%. In units of a third of the base rate, their
# constants suit any shop.
BASE_RATE_IN_UNITS = 3.0


@dataclass(frozen=True)
class Method:
    """The parts of the method, which an ablation changes."""

    smoothing: bool = True
    weighting: bool = True
    regression: float = 0.5  # γ
    # At 1, both terms of the loss are least where s = CTR. The paper's 0.1 learns from the winner alone.
    temperature: float = 1.0
    discount_levels: bool = True


@dataclass(frozen=True)
class Lists:
    """Creatives, grouped by product. They lie end to end, so no list is padded to the longest."""

    image: Tensor  # [creatives]: a row of the pixels
    product: Tensor  # [creatives]: from 0, ascending, with no gaps
    ctr: Tensor  # [creatives]
    weight: Tensor  # [products]

    def __len__(self) -> int:
        return len(self.weight)

    def sum(self, x: Tensor) -> Tensor:
        """Adds up each product's values."""
        return x.new_zeros(len(self)).index_add(0, self.product, x)

    def mean(self, x: Tensor) -> Tensor:
        return self.sum(x) / self.product.bincount()

    def log_softmax(self, x: Tensor) -> Tensor:
        top = x.new_zeros(len(self)).scatter_reduce(0, self.product, x.detach(), "amax", include_self=False)
        x = x - top[self.product]
        return x - self.sum(x.exp()).log()[self.product]

    def take(self, products: Tensor, longest: int | None = None) -> "Lists":
        """Returns the lists of some products, which may repeat, each cut at random to at most `longest`."""
        starts, ends = (torch.searchsorted(self.product, products + i).tolist() for i in (0, 1))
        lists = [torch.arange(start, end) for start, end in zip(starts, ends, strict=True)]
        if longest:
            lists = [rows[torch.randperm(len(rows))[:longest]] for rows in lists]
        rows, product = torch.cat(lists), torch.repeat_interleave(torch.tensor(list(map(len, lists))))
        return Lists(self.image[rows], product, self.ctr[rows], self.weight[products])


def label(product: Tensor, impressions: Tensor, clicks: Tensor, method: Method) -> tuple[Lists, "Prior"]:
    """CTR = (clicks + α) / (impressions + α + β), and a product's weight is the log of its impressions."""
    prior = fit_prior(impressions, clicks)
    alpha, beta = (prior.alpha, prior.beta) if method.smoothing else (0, 0)
    ctr = (clicks + alpha) / (impressions + alpha + beta)
    weight = product.bincount(impressions.double()).log1p().float()
    if not method.weighting:
        weight = torch.ones_like(weight)
    return Lists(torch.arange(len(product)), product, ctr.float(), weight), prior


@dataclass(frozen=True)
class Loss:
    """A product's −Σ y·log softmax(s) + γ·mean (s − CTR)², where y = softmax(CTR / T).

    The mean square is the sum of two: that of the errors about their mean, and that of their mean, which is
    the error in the product's level. The second counts by `level`, which is 1 in the paper.
    """

    base_rate: float
    temperature: float
    regression: float
    level: float

    def __call__(self, score: Tensor, lists: Lists) -> Tensor:
        s, ctr = (BASE_RATE_IN_UNITS / self.base_rate * rate.cpu() for rate in (score, lists.ctr))
        y = lists.log_softmax(ctr / self.temperature).exp()
        ranking = -lists.sum(y * lists.log_softmax(s))
        squares = lists.mean((s - ctr) ** 2) - (1 - self.level) * lists.mean(s - ctr) ** 2
        return ranking + self.regression * squares


def level_weight(lists: Lists) -> float:
    """The CTRs' mean square within products over that between them, as in a random-effects regression.

    Products differ in CTR by price and demand, which no image shows. The more they do, the less a product's
    level says about its images, and the more a network that fits it learns products by heart.
    """
    creatives, products = len(lists.ctr), len(lists)
    means = lists.mean(lists.ctr)[lists.product]
    within = (lists.ctr - means).square().sum().item() / max(creatives - products, 1)
    between = (means - lists.ctr.mean()).square().sum().item() / max(products - 1, 1)
    return within / between if 0 < within < between else 1.0


@dataclass(frozen=True)
class Prior:
    """True CTRs are Beta distributed, about a mean whose logit is `logit + slope·x`."""

    logit: float
    slope: float
    strength: float  # α + β, in impressions

    @property
    def mean(self) -> float:
        return float(scipy.special.expit(self.logit))

    @property
    def alpha(self) -> float:
        return self.strength * self.mean

    @property
    def beta(self) -> float:
        return self.strength - self.alpha


def fit_prior(impressions: Tensor, clicks: Tensor, x: Tensor | None = None) -> Prior:
    """Maximises the beta-binomial likelihood. The slope stays positive, so that it keeps the order of x."""
    n, c = impressions.double(), clicks.double()
    x = torch.zeros_like(n) if x is None else x.double()

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        logit, slope, log_strength = parameters = torch.tensor(values, requires_grad=True)
        a, b = (log_strength.exp() * (sign * (logit + slope * x)).sigmoid() for sign in (1, -1))
        loss = (_log_beta(a, b) - _log_beta(a + c, b + n - c)).mean()
        return loss.item(), torch.autograd.grad(loss, parameters)[0].numpy()

    start = [float(((c.sum() + 0.5) / (n.sum() + 1)).logit()), 1.0, 4.0]
    bounds = [(-14, 7), (0.1, 10), (0, 12)]
    with torch.enable_grad():
        best = scipy.optimize.minimize(cost, start, jac=True, bounds=bounds, tol=1e-9).x
    return Prior(float(best[0]), float(best[1]), float(np.exp(best[2])))


def _log_beta(a: Tensor, b: Tensor) -> Tensor:
    return a.lgamma() + b.lgamma() - (a + b).lgamma()
