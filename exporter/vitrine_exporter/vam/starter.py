"""The starter model: a flat prior, and looks fitted on creatives that this module draws.

Drawing them needs no data set and no licence, and lets anyone rebuild the same model.
"""

import colorsys
import random
import string

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont

from ..job import Job
from .export import export
from .network import SIDE, Backbone, Head

BASE_RATE = 0.02
PRODUCTS = 256
CREATIVES = 3
CANVAS = 2 * SIDE

Colour = tuple[int, int, int]


def run(job: Job) -> None:
    rng = random.Random(1)
    products = (_product(rng) for _ in range(PRODUCTS))
    pixels = np.stack([np.asarray(_creative(rng, product)) for product in products for _ in range(CREATIVES)])
    backbone = Backbone()
    descriptions = backbone.describe(pixels)
    head = Head(descriptions, BASE_RATE)
    head.fit_looks(descriptions, torch.arange(PRODUCTS).repeat_interleave(CREATIVES))
    export(backbone, head, pixels, job.out)


def _colour(rng: random.Random) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(rng.random(), rng.random() ** 2, rng.random() ** 0.6)
    return round(255 * red), round(255 * green), round(255 * blue)


def _clouds(rng: random.Random) -> Image.Image:
    """Grey noise whose amplitude falls with frequency, as that of photographs does."""
    frequency = np.hypot(np.fft.fftfreq(CANVAS)[:, None], rng.uniform(0.3, 3) * np.fft.rfftfreq(CANVAS))
    white = np.random.default_rng(rng.getrandbits(32)).standard_normal((CANVAS, CANVAS))
    noise = np.fft.irfft2(np.fft.rfft2(white) / (frequency + 1 / CANVAS) ** rng.uniform(0.8, 2.2))
    return Image.fromarray((128 + 50 * (noise - noise.mean()) / noise.std()).clip(0, 255).astype(np.uint8))


def _surface(rng: random.Random) -> Image.Image:
    """Shapes of many sizes over one another, under uneven light."""
    palette = [_colour(rng) for _ in range(rng.randint(1, 6))]
    image = Image.new("RGB", (CANVAS, CANVAS), palette[0])
    draw = ImageDraw.Draw(image)
    for _ in range(int(500 ** rng.random())):
        circle = rng.uniform(0, CANVAS), rng.uniform(0, CANVAS), 6 / rng.uniform(0.03, 1)
        draw.regular_polygon(circle, rng.choice([3, 4, 4, 24]), rng.uniform(0, 360), rng.choice(palette))
    image = image.filter(ImageFilter.GaussianBlur(4 * rng.random() ** 3))
    return Image.blend(image, _clouds(rng).convert("RGB"), rng.uniform(0.05, 0.45))


def _product(rng: random.Random) -> Image.Image:
    outline = Image.new("L", (CANVAS, CANVAS))
    draw = ImageDraw.Draw(outline)
    for _ in range(rng.randint(1, 5)):
        x, y, radius = (CANVAS * rng.uniform(*limits) for limits in [(0.3, 0.7), (0.3, 0.7), (0.1, 0.35)])
        draw.regular_polygon((x, y, radius), rng.choice([4, 4, 5, 24]), rng.uniform(0, 360), 255)
    product = _surface(rng)
    product.putalpha(outline)
    return product


def _creative(rng: random.Random, product: Image.Image) -> Image.Image:
    """The product at some size on some background, perhaps with a panel and words."""
    plain = Image.new("RGB", (CANVAS, CANVAS), rng.choice([(255, 255, 255), _colour(rng)]))
    image = plain if rng.random() < 0.45 else _surface(rng)
    size = round(CANVAS * rng.uniform(0.5, 1.7))
    scaled = product.resize((size, size))
    x, y = (round((CANVAS - size) / 2 + rng.gauss(0, CANVAS / 12)) for _ in "xy")
    image.paste(scaled, (x, y), scaled)

    draw = ImageDraw.Draw(image)
    for _ in range(rng.choice([0, 0, 0, 1, 2, 3])):
        words = [
            "".join(rng.choices(string.ascii_letters + "%$0159  ", k=rng.randint(4, 22))) for _ in range(4)
        ]
        text, font = "\n".join(words[: rng.randint(1, 4)]), ImageFont.load_default(rng.randint(14, 60))
        corner = rng.uniform(0, CANVAS / 2), rng.uniform(0, CANVAS - 40)
        if rng.random() < 0.6:
            left, top, right, bottom = draw.textbbox(corner, text, font)
            draw.rounded_rectangle(
                (left - 16, top - 16, right + 16, bottom + 16), rng.randint(0, 16), _colour(rng)
            )
        draw.text(corner, text, rng.choice([(0, 0, 0), (255, 255, 255), _colour(rng)]), font)
    image = ImageEnhance.Brightness(image).enhance(rng.uniform(0.75, 1.3))
    return image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
