"""Trains the exit prior, and writes the shipped weights: python -m training.exits PLANS"""

from __future__ import annotations

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pix2g_kg.navigation.chart import FREE, UNSEEN, crop
from pix2g_kg.navigation.prior import CHANNELS, EXIT, GATE, HEADS, MIRRORS, WALL, WEIGHTS, WINDOW
from training.exit_flats import read_plans
from training.exit_samples import IS_CENTRE, IS_FRONTIER, IS_INDOORS, IS_WALL, Sample, samples
from training.fitting import export, fit
from training.unet import UNet, convolution

STEPS, BATCH, WALKS = 6000, 24, 10
EXIT_SPREAD = 1.2
"""Cells. The entrance boxes are drawn no more exactly than this."""
JITTER = 3
"""Cells by which a sample is moved at random."""
FOCUS = 2
"""The exponent of the focal loss."""
SIDE_HEADS_WEIGHT = 5.0


class ExitPrior(nn.Module):
    """(n, h, w, 3) to logits (n, heads, h / 2, w / 2)."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(convolution(3, 16, 4, 2), convolution(16, 32, 3, 2))
        self.trunk = UNet(32, (32, 48, 64), (1, 3))
        self.heads = nn.Conv2d(32, 4 * len(HEADS), 1)

    def forward(self, maps: Tensor) -> Tensor:
        return functional.pixel_shuffle(self.heads(self.trunk(self.stem(maps.permute(0, 3, 1, 2)))), 2)


def placing_loss(logits: Tensor, allowed: Tensor, target: Tensor) -> Tensor:
    """Focal loss of a softmax over each map's allowed cells. Maps with an empty target add nothing."""
    room, target = (functional.avg_pool2d(cells.float(), 2).flatten(1) for cells in (allowed, target * allowed))
    log_chance = (logits.flatten(1) + (room + 1e-9).log()).log_softmax(1)
    target = target / (target.sum(1, keepdim=True) + 1e-9)
    return -(target * (1 - log_chance.exp()) ** FOCUS * log_chance).sum(1).mean()


def marking_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Focal loss of independent cells."""
    error = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    return ((logits.sigmoid() - truth) ** FOCUS * error).mean()


def batch_loss(model: nn.Module, pool: list[Sample], step: int) -> Tensor:
    random, batch = np.random.default_rng(step), []
    for index in random.integers(len(pool), size=BATCH):
        sample, shift = pool[index], random.integers(-JITTER, JITTER + 1, 2)
        middle = np.clip(sample.exit - shift, 0, np.array(WINDOW) - 1)
        bells = (np.exp(-0.5 * ((np.arange(n) - at) / EXIT_SPREAD) ** 2) for n, at in zip(WINDOW, middle, strict=True))
        heat = np.outer(*((15.9 * bell).astype(np.uint8) for bell in bells))
        maps = np.stack([crop(sample.cells, shift, WINDOW), crop(sample.gates, shift, WINDOW), heat])
        batch.append(np.flip(maps, [axis + 1 for axis in MIRRORS[random.integers(len(MIRRORS))]]))
    cells, gates, heat = torch.from_numpy(np.stack(batch, 1))
    states = cells & 3
    with torch.autocast("cpu", torch.bfloat16):
        logits = model(torch.from_numpy(CHANNELS.take(states.numpy(), axis=0))).float()
    blocks = cells[:, ::2, ::2] | cells[:, 1::2, 1::2]
    marks = torch.stack([blocks & bit != 0 for bit in (IS_WALL, IS_INDOORS, IS_CENTRE)], 1).float()
    return (
        placing_loss(logits[:, EXIT], (states == UNSEEN) | (states == FREE), heat)
        + placing_loss(logits[:, GATE], cells & IS_FRONTIER != 0, gates)
        + SIDE_HEADS_WEIGHT * marking_loss(logits[:, WALL:], marks)
    )


def write_weights(model: nn.Module, path: Path) -> None:
    whole = nn.Sequential(model, nn.Upsample(scale_factor=2.0, mode="bilinear"))
    export(whole, torch.zeros(1, *WINDOW, 3), path, input_axes=(1, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plans", type=Path, help="folder with flats.tar.gz")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--checkpoint", type=Path, default=Path("exits.pt"), help="continued if it exists")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    plans = read_plans(arguments.plans / "flats.tar.gz", "training")
    pool = [sample for seed in range(WALKS) for sample in samples(plans, seed)]
    model = ExitPrior().to(memory_format=torch.channels_last)
    trained = fit(model, lambda step: batch_loss(model, pool, step), arguments.steps, arguments.checkpoint)
    write_weights(trained, arguments.out)


if __name__ == "__main__":
    main()
