import itertools
import math

import numpy as np
import onnxruntime
import pytest
import torch

from vitrine_exporter.conna import objective
from vitrine_exporter.conna.fold import fold
from vitrine_exporter.conna.graph import Graph, Int8Graph, calibrate
from vitrine_exporter.conna.loss import contrastive_loss, mean_slot_loss, set_loss
from vitrine_exporter.conna.network import ITEM, Shape, Transformer
from vitrine_exporter.conna.objective import ABSENT, TABLES, Conna, logits

SHAPE = Shape(dim=16, layers=2, slots=(3, 2, 1), signals=2, read=(4, 2), words=5, features=2)
ROWS = torch.arange(8)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture
def model():
    """Random weights and examples, with histories of every length from 0 and one short bundle."""
    rng = np.random.default_rng(0)
    sizes = dict(zip(TABLES, (3, 200, 7, 4), strict=True))

    def draw(table, n):
        return 1 + rng.permutation(sizes[table] - 1)[:n]

    def bundle():
        return np.concatenate([draw("items", 3), draw("slogans", 2), draw("templates", 1)])

    arrays = {
        "user": rng.integers(3, size=8),
        "history": np.array([[*draw("items", n), *[ABSENT] * (7 - n)] for n in range(8)]),
        "signals": rng.random((8, 7, 2), np.float32),
        "bundles": np.array([[bundle(), bundle()] for _ in range(8)]),
    }
    arrays["bundles"][7, 0, :3] = arrays["history"][7, 2], arrays["history"][7, 0], ABSENT
    for table, n in sizes.items():
        arrays[f"{table}.clicks"] = rng.random(n, np.float32) * 9
        arrays[f"{table}.words"] = rng.integers(5, size=(n, 2))
        arrays[f"{table}.features"] = rng.random((n, 2), np.float32)
    model = Conna(SHAPE, arrays.__getitem__).eval().requires_grad_(False)
    model.transformer.pointer.weight.normal_(std=0.1)
    return model


@pytest.mark.parametrize("slots", [1, 2, 3, 5])
def test_the_set_loss_and_its_gradient_match_brute_force(slots):
    cost = torch.rand(7, 4, slots, slots, requires_grad=True)
    orders = itertools.permutations(range(slots))
    want = torch.stack([cost[..., range(slots), order].sum(-1) for order in orders]).amin(0)
    got = set_loss(cost)
    torch.testing.assert_close(got, want)
    torch.testing.assert_close(torch.autograd.grad(got.sum(), cost), torch.autograd.grad(want.sum(), cost))


def test_the_contrastive_loss_is_a_hinge_over_the_bundles_shown():
    unclicked, shown = torch.tensor([[3.0, 5.5, 7.0, 0.0]]), torch.tensor([[True, True, True, False]])
    assert contrastive_loss(torch.tensor([5.0]), unclicked, shown).item() == 3 + 0.5 + 0


def test_the_mean_slot_loss_ignores_absent_targets():
    p = torch.tensor([[0.1, 1.0], [0.3, 1.0]])
    assert mean_slot_loss(-p.log()).item() == pytest.approx(-math.log(0.2))


def test_the_item_costs_are_a_softmax_over_the_whole_catalogue(model):
    batch = model.batch(ROWS)
    queries, boosts = model.decode(batch, model.pools(batch))
    got = model.costs(batch)[0]
    for row in ROWS:
        scores = logits(queries[row, :3], model.tables[ITEM](torch.arange(200)))
        scores[:, batch.history[row, :row]] += boosts[row, :3, :row]
        targets = batch.bundles[row, 0, :3]
        want = -scores[:, 1:].log_softmax(1)[:, targets - 1] * (targets != ABSENT)
        torch.testing.assert_close(got[row, 0], want)


def test_the_sampled_softmax_estimates_the_whole_one(model, monkeypatch):
    whole = model(ROWS)
    monkeypatch.setattr(objective, "SAMPLED", 40)
    estimates = torch.stack([model(ROWS) for _ in range(50)])
    assert estimates.std() > 0
    assert estimates.mean().item() == pytest.approx(whole.item(), rel=0.003)


def test_no_order_within_a_type_matters(model):
    before = model(ROWS[7:])
    examples = model.examples
    examples["bundles"] = examples["bundles"][..., [2, 0, 1, 4, 3, 5]]
    examples["history"], examples["signals"] = examples["history"].flip(1), examples["signals"].flip(1)
    torch.testing.assert_close(model(ROWS[7:]), before)


def run_graph(graph, **inputs):
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    outputs = session.run(None, {name: x.numpy() for name, x in inputs.items()})
    return tuple(torch.from_numpy(x) for x in outputs)


@torch.no_grad()
def test_every_graph_computes_the_network():
    network = Transformer(SHAPE)
    tokens, signals, present = torch.randn(5, 9, 16), torch.rand(5, 9, 2), torch.ones(5, 9, dtype=torch.bool)
    want, folded = network(tokens, signals, present), fold(network)
    torch.testing.assert_close(run_graph(Graph(folded).build(), tokens=tokens, signals=signals), want)

    int8 = Int8Graph(folded, calibrate(folded, lambda: folded(tokens, signals, present))).build()
    together = run_graph(int8, tokens=tokens, signals=signals)
    torch.testing.assert_close(together, want, atol=0.06, rtol=0)
    assert torch.equal(run_graph(int8, tokens=tokens[:1], signals=signals[:1])[0], together[0][:1])

    present[1, 4:] = False
    padded = run_graph(
        Graph(folded, half=True).build(), tokens=tokens, signals=signals, present=present.int()
    )
    torch.testing.assert_close(padded, network(tokens, signals, present), atol=0.005, rtol=0)
