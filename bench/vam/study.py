"""Fits the variants of VAM, and the ridge regressions, that main.go compares. See its type `trial`."""

import contextlib
import io
from typing import Any

import torch
from torch import Tensor

from vitrine_exporter.job import Job
from vitrine_exporter.vam.loss import Method
from vitrine_exporter.vam.network import Backbone
from vitrine_exporter.vam.train import Trainer


def run(job: Job) -> None:
    descriptions = Backbone().describe(job.array("pixels"))
    results = []
    for trial in job.settings["trials"]:
        fit = ridge if "ridge" in trial else vam
        features = fit(trial, descriptions[trial["train"]], descriptions[trial["test"]])
        results.append([{"Score": f.mean().item(), "Features": f.tolist()} for f in features])
    job.write_json("results.json", results)


def vam(trial: dict[str, Any], train: Tensor, test: Tensor) -> Tensor:
    product, impressions, clicks = (
        torch.tensor(trial[name]) for name in ("product", "impressions", "clicks")
    )
    with contextlib.redirect_stderr(io.StringIO()):
        head, _ = Trainer(product, impressions, clicks, 1, Method(**trial["method"])).fit_head(train)
    head.fit_looks(train, product)
    return head(test)


def ridge(trial: dict[str, Any], train: Tensor, test: Tensor) -> Tensor:
    """On standardised channels, with the penalty that has the least leave-one-out error."""
    train, test = (x[:, -trial["ridge"] :].double() for x in (train, test))
    mean, spread = train.mean(0), train.std(0) + 1e-6
    y = torch.tensor(trial["clicks"]).double() / torch.tensor(trial["impressions"])
    u, s, vt = torch.linalg.svd((train - mean) / spread, full_matrices=False)
    along = u.T @ (y - y.mean())

    def error(penalty: float) -> float:
        kept = s**2 / (s**2 + penalty)
        leverage = u**2 @ kept + 1 / len(y)
        return ((y - y.mean() - u @ (kept * along)) / (1 - leverage)).square().sum().item()

    penalty = min(torch.logspace(0, 6, 25).tolist(), key=error)
    return (y.mean() + (test - mean) / spread @ vt.T @ (s / (s**2 + penalty) * along))[:, None]
