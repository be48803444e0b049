import json
import math

import numpy as np
import pytest
import timm
import torch

from vitrine_exporter.vam.export import export, open_session
from vitrine_exporter.vam.loss import Lists, Loss, Method, fit_prior, label, level_weight
from vitrine_exporter.vam.network import DESCRIPTION, GREY, SIDE, SPREAD, Backbone, Head
from vitrine_exporter.vam.train import Trainer, Whole


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def lists_of(*ctrs):
    product = torch.repeat_interleave(torch.tensor([len(row) for row in ctrs]))
    flat = torch.tensor([ctr for row in ctrs for ctr in row])
    return Lists(torch.arange(len(flat)), product, flat, torch.ones(len(ctrs)))


def patches(n):
    """Images of a few plain squares each."""
    squares = np.random.default_rng(0).integers(0, 256, (n, 4, 4, 3), np.uint8)
    return squares.repeat(SIDE // 4, 1).repeat(SIDE // 4, 2)


def test_loss_is_the_papers_at_its_base_rate():
    lists = lists_of([0.031, 0.03, 0.01], [0.05], [0.02, 0.021])
    score = 0.06 * torch.rand(6)
    expected = []
    for product in range(3):
        ctr, s = lists.ctr[lists.product == product], 100 * score[lists.product == product]
        ranking = -(torch.softmax(ctr / 0.001, 0) * s.log_softmax(0)).sum()
        expected.append(ranking + 0.5 * torch.nn.functional.mse_loss(s, 100 * ctr))
    torch.testing.assert_close(Loss(0.03, 0.1, 0.5, 1)(score, lists), torch.stack(expected))


def test_levels_count_less_where_products_differ_more_than_their_creatives():
    assert level_weight(lists_of([0.01, 0.03], [0.07, 0.09])) == pytest.approx(1 / 18)
    assert level_weight(lists_of([0.01, 0.09], [0.02, 0.07])) == 1
    assert level_weight(lists_of([0.01], [0.09])) == 1
    lists, score = lists_of([0.01, 0.03]), torch.tensor([0.02, 0.025])
    loss = Loss(0.03, 1, 0.5, 0)
    torch.testing.assert_close(loss(score + 0.01, lists), loss(score, lists))


def test_smoothing_recovers_the_prior_that_made_the_counts():
    impressions = torch.randint(1, 2000, (20_000,)).float()
    clicks = torch.binomial(impressions, torch.distributions.Beta(2.04, 54.1).sample(impressions.shape))
    prior = fit_prior(impressions, clicks)
    assert (prior.alpha, prior.beta) == pytest.approx((2.04, 54.1), rel=0.05)


def test_one_lucky_impression_neither_wins_nor_weighs_much():
    impressions = torch.tensor([1] + [10_000] * 8)
    clicks = torch.tensor([1, 150, 200, 250, 300, 300, 350, 400, 500])
    lists, _ = label(torch.tensor([0] + [1] * 8), impressions, clicks, Method())
    assert lists.ctr.argmax() == 8
    assert lists.weight.tolist() == pytest.approx([math.log(2), math.log(80_001)])


def test_taken_lists_keep_their_creatives_together():
    taken = lists_of([0.1, 0.2, 0.3], [0.4], [0.5, 0.6]).take(torch.tensor([2, 0, 2]), longest=2)
    assert taken.product.tolist() == [0, 0, 1, 1, 2, 2]
    assert sorted(taken.image[:2].tolist()) == [4, 5]
    assert set(taken.image[2:4].tolist()) < {0, 1, 2}


def test_backbone_ends_as_timms_does():
    backbone = Backbone(pretrained=False)
    torch.manual_seed(0)
    theirs = timm.create_model("resnet18.a1_in1k", num_classes=0).eval()
    pixels = np.full((2, SIDE, SIDE, 3), GREY, np.uint8)
    pixels[:, 8:-8, 8:-8] = patches(2)[:, 8:-8, 8:-8]
    mean, std = (torch.tensor(theirs.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    # The two differ only in the colour that they pad with, so timm's is given ours.
    padded = torch.nn.functional.pad(torch.from_numpy(pixels).permute(0, 3, 1, 2), (3,) * 4, value=GREY)
    theirs.conv1.padding = (0, 0)
    with torch.no_grad():
        expected = theirs((padded / 255 - mean) / std)
    torch.testing.assert_close(backbone.describe(pixels)[:, -512:], expected, atol=1e-4, rtol=1e-4)


def test_head_learns_calibrated_scores_and_keeps_the_bandits_contract():
    causes = torch.randn(2400, 12)
    descriptions = causes @ torch.randn(12, DESCRIPTION)
    ctr = (math.log(0.002) + 0.4 * causes[:, 0]).sigmoid()  # far below the paper's base rate
    product, impressions = torch.arange(400).repeat_interleave(4), torch.full((1600,), 5000.0)
    trainer = Trainer(product, impressions, torch.binomial(impressions, ctr[:1600]), 1, Method())
    head, _ = trainer.fit_head(descriptions[:1600])
    head.fit_looks(descriptions[:1600], product)

    features = head(descriptions[1600:]).detach()
    score = features.mean(1)
    torch.testing.assert_close(score, head.score(head.standardise(descriptions[1600:])).detach())
    assert (score / ctr[1600:]).log().square().mean().sqrt() < 0.06
    assert (features / score[:, None]).std(0).tolist() == pytest.approx([SPREAD] * 10, abs=0.04)


def test_backbone_training_moves_the_backbone_and_resumes(tmp_path, capsys):
    pixels, product = patches(8), torch.arange(4).repeat_interleave(2)
    trainer = Trainer(product, torch.full((8,), 1000), torch.tensor([10, 50] * 4), 1, Method())
    stems = []
    for _ in range(2):
        torch.manual_seed(0)
        backbone = Backbone(pretrained=False)
        before = backbone.stem.weight.clone()
        head, penalty = trainer.fit_head(backbone.describe(pixels))
        Whole(backbone, head, pixels, trainer, penalty).fit(1, tmp_path / "checkpoint")
        assert not torch.equal(backbone.stem.weight, before)
        stems.append(backbone.stem.weight)
    assert torch.equal(*stems)
    assert "resuming after epoch 1" in capsys.readouterr().err


def test_exported_graphs_match_pytorch(tmp_path):
    pixels, backbone = patches(12), Backbone(pretrained=False)
    descriptions = backbone.describe(pixels)
    head = Head(descriptions, 0.03)
    head.weight.data.normal_(0, 0.3)
    head.fit_looks(descriptions, torch.arange(12))
    export(backbone, head, pixels, tmp_path)

    references = np.fromfile(tmp_path / "reference.rgb", np.uint8).reshape(-1, SIDE, SIDE, 3)
    expected = np.array(json.loads((tmp_path / "reference.json").read_text())["features"])
    unrounded = head(backbone.describe(references)).detach().numpy()
    np.testing.assert_allclose(expected, unrounded, atol=0.1 * 0.03)
    for graph, tolerance in {"fp16.onnx": 0.01, "int8.onnx": 0.1}.items():
        session = open_session((tmp_path / graph).read_bytes() + (tmp_path / "weights.onnx").read_bytes())
        np.testing.assert_allclose(
            session.run(None, {"pixels": references})[0], expected, atol=tolerance * 0.03
        )
