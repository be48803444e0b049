"""The shared loop, on a linear regression. Run as a script, it is the worker that torchrun starts."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn

from vitrine_exporter.training import Plan, fit, is_leader, process_group

PLAN = Plan(examples=64, batch_size=16, epochs=6, seed=3, patience=2)


class Regression(nn.Module):
    def __init__(self, dropout):
        super().__init__()
        torch.manual_seed(0)
        self.x = torch.randn(PLAN.examples, 3)
        self.y = self.x @ torch.tensor([1.0, -2.0, 0.5])
        self.drop = nn.Dropout(dropout)
        self.w = nn.Parameter(torch.zeros(3))

    def forward(self, rows):
        return (self.drop(self.x[rows]) @ self.w - self.y[rows]).square().mean()


def train(checkpoint, validate=None, dropout=0.0):
    model = Regression(dropout)
    score = validate and (lambda: validate(model))
    outcome = fit(model, torch.optim.Adam(model.parameters(), 0.3), PLAN, score, checkpoint)
    return model.w.detach(), outcome


def test_it_stops_early_and_keeps_the_best_weights(tmp_path):
    scores, weights = iter([1, 3, 2, 2, 9]), []

    def validate(model):
        weights.append(model.w.clone())
        return next(scores)

    w, outcome = train(tmp_path / "checkpoint", validate)
    assert (outcome.epochs, outcome.best_epoch) == (4, 2)
    assert torch.equal(w, weights[1])


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path):
    calls = []

    def validate(_):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return len(calls)

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", validate, dropout=0.2)
    resumed, _ = train(tmp_path / "broken", validate, dropout=0.2)
    assert len(calls) == PLAN.epochs + 1, "only the interrupted epoch is run twice"
    assert torch.equal(resumed, train(tmp_path / "unbroken", dropout=0.2)[0])


def test_two_processes_learn_what_one_does(tmp_path):
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *loopback]
    subprocess.run(
        [*torchrun, "-m", "tests.test_training", tmp_path], check=True, cwd=Path(__file__).parents[1]
    )
    alone, _ = train(tmp_path / "alone")
    torch.testing.assert_close(torch.load(tmp_path / "weights"), alone)
    torch.testing.assert_close(alone, torch.tensor([1.0, -2.0, 0.5]), atol=0.5, rtol=0)


if __name__ == "__main__":
    with process_group():
        weights, _ = train(Path(sys.argv[1], "together"))
        if is_leader():
            torch.save(weights, Path(sys.argv[1], "weights"))
