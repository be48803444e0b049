"""The network: a ResNet-18 describes an image, and a head turns that into a score and features."""

import math
from typing import cast

import numpy as np
import scipy.linalg
import timm
import torch
from numpy.typing import NDArray
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models.resnet import ResNet
from torch import Tensor, nn
from tqdm import tqdm

Pixels = NDArray[np.uint8]  # [images, 224, 224, 3]

SIDE = 224
GREY = 114  # the level that the network takes for zero, and so pads with
STAGES = (64, 128, 256, 512)  # channels
DESCRIPTION = sum(STAGES)
FEATURES = 10
SPREAD = 0.3  # of each feature, as a share of the score
REACH = 3.0  # how far a logit may lie from the base rate's, however strange the image


def cells(image: Tensor) -> Tensor:
    """Gathers 2×2 pixels into one cell of 12 channels: [n, 2h, 2h, 3] becomes [n, 12, h, h]."""
    half = image.shape[1] // 2
    return image.reshape(-1, half, 2, half, 6).transpose(2, 3).reshape(-1, half, half, 12).permute(0, 3, 1, 2)


class Backbone(nn.Module):
    """ResNet-18, averaged after each of its four stages.

    The paper keeps the last stage alone. That one has learnt to ignore the brightness, colour and
    background by which one product's creatives differ, and the earlier ones come at no cost.
    """

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        net = cast(ResNet, timm.create_model("resnet18.a1_in1k", pretrained=pretrained, num_classes=0))
        self.stem = nn.Conv2d(12, 64, 4, bias=False)
        self.norm = cast(nn.BatchNorm2d, net.bn1)
        self.stages = nn.ModuleList(net.get_submodule(f"layer{n}") for n in (1, 2, 3, 4))

        # ImageNet's normalisation moves into the stem, so that an integer graph can read bytes as they are.
        mean, std = (torch.tensor(rgb).view(3, 1, 1) for rgb in (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD))
        kernel = net.get_parameter("conv1.weight").detach() / std
        self.norm.get_buffer("running_mean").sub_((kernel * (GREY / 255 - mean)).sum((1, 2, 3)))
        # 7×7 with a stride of 2 over pixels is 4×4 over cells, and int8 kernels need channels in fours.
        self.stem.weight = nn.Parameter(cells(nn.functional.pad(kernel, (1, 0, 1, 0)).permute(0, 2, 3, 1)))
        self.to(memory_format=torch.channels_last)  # as the images are
        self.eval()

    def train(self, mode: bool = True) -> "Backbone":
        """Keeps ImageNet's batch statistics: a batch of one shop's near-identical images has poor ones."""
        return super().train(False)

    def forward(self, pixels: Tensor) -> Tensor:  # [n, 224, 224, 3] bytes
        x = nn.functional.pad((cells(pixels).float() - GREY) / 255, (2, 1, 2, 1))
        x = nn.functional.max_pool2d(self.norm(self.stem(x)).relu(), 3, stride=2, padding=1)
        means = []
        for stage in self.stages:
            x = stage(x)
            means.append(x.mean((2, 3)))
        return torch.cat(means, dim=1)  # [n, DESCRIPTION]

    @torch.no_grad()
    def describe(self, pixels: Pixels, rows: Tensor | None = None) -> Tensor:
        """Runs over any number of images, or over the given rows of them, and answers on the CPU."""
        device = self.stem.weight.device
        rows = torch.arange(len(pixels)) if rows is None else rows
        batches = tqdm(
            rows.split(256 if device.type == "cuda" else 4), "describing", leave=False, disable=None
        )
        return torch.cat([self(torch.from_numpy(pixels[b.numpy()]).to(device)).cpu() for b in batches])


class Head(nn.Module):
    """Features f = p·(1 + SPREAD·z), where p is the predicted CTR and z, the image's look, sums to zero.

    So wᵀf = p for w = 1/d, which is the bandit's prior mean.
    """

    centre: Tensor
    scale: Tensor
    looks: Tensor

    def __init__(self, descriptions: Tensor, base_rate: float) -> None:
        """Starts flat, with the same score for every image, and with no looks."""
        super().__init__()
        self.base_rate = base_rate
        self.base_logit = math.log(base_rate / (1 - base_rate))
        spread = descriptions.std(0, correction=0)
        # Each stage has an equal say, and a channel that these images hardly excite is not magnified.
        say = torch.cat([torch.full((n,), 1 / math.sqrt(n * len(STAGES))) for n in STAGES])
        self.register_buffer("scale", say / (spread + 0.1 * spread.mean() + 1e-3))
        self.register_buffer("centre", descriptions.mean(0))
        self.register_buffer("looks", torch.zeros(DESCRIPTION, FEATURES))
        self.weight = nn.Parameter(torch.zeros(DESCRIPTION))
        self.bias = nn.Parameter(torch.zeros(()))

    def standardise(self, descriptions: Tensor) -> Tensor:
        """Returns vectors of about unit length."""
        return (descriptions - self.centre) * self.scale

    def lift(self, standard: Tensor) -> Tensor:
        """The logit of the CTR, less that of the base rate."""
        return (standard @ self.weight + self.bias).clamp(-REACH, REACH)

    def score(self, standard: Tensor) -> Tensor:
        return (self.base_logit + self.lift(standard)).sigmoid()

    def forward(self, descriptions: Tensor) -> Tensor:  # [n, DESCRIPTION]
        standard = self.standardise(descriptions)
        return self.score(standard)[:, None] * (1 + SPREAD * standard @ self.looks)  # [n, FEATURES]

    def fit_looks(self, descriptions: Tensor, product: Tensor) -> None:
        """Takes as looks the directions in which one product's creatives differ most, at unit variance."""
        x = self.standardise(descriptions).double()
        means = x.new_zeros(int(product.max()) + 1, DESCRIPTION).index_add_(0, product, x)
        within = x - (means / product.bincount().clamp(min=1)[:, None])[product]
        total = x.T @ x / len(x)
        # The total scatter decides where products have one creative each.
        axes = torch.linalg.eigh(within.T @ within / len(x) + 0.1 * total).eigenvectors[:, 1 - FEATURES :]
        variances, rotation = torch.linalg.eigh(axes.T @ total @ axes)
        white = axes @ rotation / (variances + 1e-3).sqrt()
        zero_sum = torch.from_numpy(scipy.linalg.helmert(FEATURES)) * math.sqrt(FEATURES / (FEATURES - 1))
        self.looks.copy_(white @ zero_sum)
