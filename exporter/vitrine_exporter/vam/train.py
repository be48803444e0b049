"""Trains VAM: first its head on the pretrained backbone, and then, if asked, the backbone too."""

import copy
import math
from dataclasses import dataclass
from pathlib import Path

import scipy.optimize
import torch
from torch import Tensor, nn

from ..job import Job
from ..training import Plan, device, fit, is_leader, say
from .export import export
from .loss import Lists, Loss, Method, fit_prior, label, level_weight
from .network import Backbone, Head, Pixels

FOLDS = 5
ENOUGH_TO_VALIDATE = 2000  # products; with fewer in a fold, more folds are used
PENALTIES = [10 ** (-power / 2) for power in range(13)]  # on the head's squared weights, strongest first
ENOUGH_FOR_BACKBONE = 5000  # creatives
PRODUCTS_A_BATCH = 8
LONGEST_LIST = 8  # in a batch of images


def run(job: Job) -> None:
    pixels, settings = job.array("pixels"), job.settings
    product, impressions, clicks = (
        torch.tensor(job.array(name)) for name in ("product", "impressions", "clicks")
    )
    trainer = Trainer(product, impressions, clicks, settings["seed"], Method())
    say(f"smoothing click rates with alpha {trainer.prior.alpha:.3g}, beta {trainer.prior.beta:.3g}")

    backbone = Backbone().to(device())
    descriptions = _describe_once(backbone, pixels, job.checkpoint.with_suffix(".descriptions"))
    head, penalty = trainer.fit_head(descriptions)
    suits_backbone = device().type == "cuda" and len(pixels) >= ENOUGH_FOR_BACKBONE
    trained = "head"
    if settings["tune"] == "backbone" or (settings["tune"] == "auto" and suits_backbone):
        start = trainer.solve(trainer.flat_head(descriptions), descriptions, trainer.folds[0].train, penalty)
        whole = Whole(copy.deepcopy(backbone), start, pixels, trainer, penalty).to(device())
        if whole.fit(settings["epochs"] or 10, job.checkpoint):
            trained, backbone, head = "backbone", whole.backbone, whole.head.cpu()
            descriptions = backbone.describe(pixels)
            trainer.calibrate(head, [(head, trainer.folds[0].check)], descriptions)
        else:
            say("training the backbone did not help, so it stays as it was")
    if is_leader():
        say("exporting")
        head.fit_looks(descriptions, product)
        export(backbone, head, pixels, job.out)
        facts = {
            "trained": trained,
            "alpha": trainer.prior.alpha,
            "beta": trainer.prior.beta,
            "penalty": penalty,
        }
        job.write_json("training.json", settings | facts | {"creatives": len(pixels)})


def _describe_once(backbone: Backbone, pixels: Pixels, cache: Path) -> Tensor:
    """This is most of the work of training a head, so it is what a resumed run keeps."""
    if cache.exists():
        say("resuming with the images already described")
        return torch.load(cache)
    descriptions = backbone.describe(pixels)
    if is_leader():
        torch.save(descriptions, partial := cache.with_suffix(".partial"))
        partial.replace(cache)
    return descriptions


@dataclass(frozen=True)
class Fold:
    train: Lists
    check: Lists


class Trainer:
    """The labels, their folds by product, and the fitting of heads to them."""

    def __init__(
        self, product: Tensor, impressions: Tensor, clicks: Tensor, seed: int, method: Method
    ) -> None:
        self.impressions, self.clicks, self.seed = impressions, clicks, seed
        self.lists, self.prior = label(product, impressions, clicks, method)
        level = level_weight(self.lists) if method.discount_levels else 1.0
        self.loss = Loss(self.prior.mean, method.temperature, method.regression, level)
        order = torch.randperm(len(self.lists), generator=torch.Generator().manual_seed(seed))
        parts = order.tensor_split(min(FOLDS, len(order)))
        self.folds = [
            Fold(self.lists.take(order[~torch.isin(order, part)]), self.lists.take(part))
            for part in parts[: math.ceil(ENOUGH_TO_VALIDATE / len(parts[0]))]
        ]

    def flat_head(self, descriptions: Tensor) -> Head:
        return Head(descriptions, self.prior.mean)

    def mean_loss(self, head: Head, standard: Tensor, lists: Lists) -> Tensor:
        """The loss that is expected when products are sampled by their weights."""
        return self.loss(head.score(standard), lists) @ lists.weight / lists.weight.sum()

    def fit_head(self, descriptions: Tensor) -> tuple[Head, float]:
        """Eases the penalty until the loss on unseen products rises, and fits all products with the best."""
        heads = [self.flat_head(descriptions) for _ in self.folds]
        best_loss, best_penalty, best_heads = math.inf, PENALTIES[0], heads
        for penalty in PENALTIES:
            heads = [
                self.solve(h, descriptions, f.train, penalty) for h, f in zip(heads, self.folds, strict=True)
            ]
            loss = sum(
                self.mean_loss(head, head.standardise(descriptions[fold.check.image]), fold.check).item()
                for head, fold in zip(heads, self.folds, strict=True)
            ) / len(heads)
            say(f"penalty {penalty:.1e}: validation loss {loss:.4f}")
            if loss < best_loss:
                best_loss, best_penalty, best_heads = loss, penalty, heads
            elif penalty < best_penalty / 5:
                break
        head = self.solve(best_heads[0], descriptions, self.lists, best_penalty)
        self.calibrate(
            head, [(h, f.check) for h, f in zip(best_heads, self.folds, strict=True)], descriptions
        )
        return head, best_penalty

    def solve(self, start: Head, descriptions: Tensor, lists: Lists, penalty: float) -> Head:
        """A head is small enough to be solved on all its data at once, with no rate or epochs to choose."""
        head = copy.deepcopy(start)
        standard = head.standardise(descriptions[lists.image])
        solver = torch.optim.LBFGS(
            head.parameters(),
            max_iter=100,
            tolerance_change=1e-6,
            history_size=10,
            line_search_fn="strong_wolfe",
        )

        def evaluate() -> Tensor:
            solver.zero_grad()
            loss = self.mean_loss(head, standard, lists) + penalty * head.weight.square().sum()
            loss.backward()
            return loss.detach()

        solver.step(evaluate)
        return head

    @torch.no_grad()
    def calibrate(self, head: Head, unseen: list[tuple[Head, Lists]], descriptions: Tensor) -> None:
        """Rescales a head by how heads like it fared on the raw counts of products that they had not seen.

        Smoothing and the penalty narrow the scores, yet the bandit takes them for CTRs. The scale is that of
        the differences within a product, which it chooses by; levels count only as they do in the loss.
        """
        lifts = []
        for other, lists in unseen:
            lift = other.standardise(descriptions[lists.image]) @ other.weight
            lifts.append(lift - (1 - self.loss.level) * lists.mean(lift)[lists.product])
        rows = torch.cat([lists.image for _, lists in unseen])
        head.weight.mul_(fit_prior(self.impressions[rows], self.clicks[rows], torch.cat(lifts)).slope)

        standard = head.standardise(descriptions)

        def excess(bias: float) -> float:
            head.bias.fill_(bias)
            return head.score(standard).mean().item() - self.prior.mean

        head.bias.fill_(scipy.optimize.brentq(excess, -100, 100, xtol=1e-6))


class Whole(nn.Module):
    """The objective for training backbone and head together, on the first fold."""

    def __init__(
        self, backbone: Backbone, head: Head, pixels: Pixels, trainer: Trainer, penalty: float
    ) -> None:
        super().__init__()
        self.backbone, self.head = backbone, head
        self.pixels, self.trainer, self.fold, self.penalty = pixels, trainer, trainer.folds[0], penalty

    def forward(self, products: Tensor) -> Tensor:
        lists = self.fold.train.take(products, LONGEST_LIST)
        pixels = torch.from_numpy(self.pixels[lists.image.numpy()]).to(device())
        loss = self.trainer.loss(self.head.score(self.head.standardise(self.backbone(pixels))), lists).mean()
        return loss.to(device()) + self.penalty * self.head.weight.square().sum()

    @torch.no_grad()
    def validate(self) -> float:
        descriptions = self.backbone.describe(self.pixels, self.fold.check.image).to(device())
        return -self.trainer.mean_loss(self.head, self.head.standardise(descriptions), self.fold.check).item()

    def fit(self, epochs: int, checkpoint: Path) -> bool:
        """Reports whether the result is better than the head alone was."""
        before = self.validate()
        say(f"the head alone: validation {before:.4f}")
        groups = [
            {"params": self.backbone.parameters(), "lr": 3e-5},
            {"params": self.head.parameters(), "lr": 1e-3},
        ]
        lists = self.fold.train
        plan = Plan(len(lists), PRODUCTS_A_BATCH, epochs, self.trainer.seed, patience=3, weights=lists.weight)
        return fit(self, torch.optim.Adam(groups), plan, self.validate, checkpoint).best_score > before
