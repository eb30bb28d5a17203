"""Trains the denoiser and room segmenter, and writes the shipped weights: python -m training.segmenter PLANS"""

from __future__ import annotations

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pix2g_kg.structure.learned_input import CHANNELS, channel_table, fold
from training.crops import Crops
from training.fitting import export, fit
from training.samples import JUDGED, NEAR, NEAR_DOOR, Sampler
from training.unet import PatchCritic, UNet

WEIGHTS = Path(__file__).parents[1] / "pix2g_kg" / "structure" / "weights" / "rooms.onnx"
STEPS = 50_000
CROP, LAST_CROP = 256, 384
"""Cells. The last steps see wider crops, so that the network learns not to lean on their edges."""
CRITIC_EVERY = 4
DENOISER_WEIGHT = 0.25


class Segmenter(nn.Module):
    """(n, h, w, 4 * CHANNELS) to logits (n, 4 * 4, h, w): room, divide, wall and doorway for each of four cells."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = UNet(4 * CHANNELS, (16, 32, 64, 64, 96), (1, 1, 2, 1))
        self.heads = nn.Conv2d(16, 16, 1)

    def forward(self, maps: Tensor) -> Tensor:
        return self.heads(self.trunk(maps.permute(0, 3, 1, 2)))


class Lesson:
    """The loss of one step. The wall head is the paper's denoiser, and has its equation 3 on top."""

    def __init__(self, model: Segmenter, crops: Crops, wide_from: int) -> None:
        self.model, self.crops, self.wide_from = model, crops, wide_from
        self.table = torch.from_numpy(channel_table()).bfloat16()
        self.critic = PatchCritic(1).to(memory_format=torch.channels_last)
        self.critic_optimiser = torch.optim.Adam(self.critic.parameters(), 2e-4, (0.5, 0.99), fused=True)
        self.supervise = torch.compile(self.supervised, dynamic=False)

    def supervised(self, maps: Tensor, target: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with torch.autocast("cpu", torch.bfloat16):
            logits = self.model(maps)
        logits = logits.permute(0, 2, 3, 1).float()
        # Each channel reads its own bit of its own cell, so that the whole loss is one pass over the logits.
        head = torch.arange(16, dtype=torch.int32) // 4
        truth = (target >> head & 1).float()
        judged, near, near_door = ((target & bit != 0).float() for bit in (JUDGED, NEAR, NEAR_DOOR))
        weight = (
            judged * (head == 0)
            + near * (head == 1) * (1.5 + 6 * near_door)
            + judged * (head == 2) * 0.5
            + judged * (head == 3) * (2 + 2 * near_door)
        )
        error = (logits.sigmoid() - truth).abs() * judged * (head == 2)
        entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
        loss = 4 * (weight * entropy + DENOISER_WEIGHT * 0.8 * error).mean()
        return loss, logits[..., 8:12].sigmoid().mean(-1)[:, None], truth[..., 8:12].mean(-1)[:, None]

    def __call__(self, step: int) -> Tensor:
        codes, targets = self.crops.batch(step, CROP if step < self.wide_from else LAST_CROP)
        maps = functional.embedding(torch.from_numpy(fold(codes).astype(np.int32)), self.table).flatten(3)
        loss, restored, walls = self.supervise(maps, torch.from_numpy(np.tile(fold(targets), 4)).int())
        if step % CRITIC_EVERY:
            return loss
        # The critic sees true and restored walls in one batch, or BatchNorm would give the answer away.
        with torch.autocast("cpu", torch.bfloat16):
            real, fake = self.critic(torch.cat([walls, restored.detach()])).float().chunk(2)
        self.critic_optimiser.zero_grad()
        (functional.softplus(-real).mean() + functional.softplus(fake).mean()).backward()
        self.critic_optimiser.step()
        with torch.autocast("cpu", torch.bfloat16):
            _, fake = self.critic(torch.cat([walls, restored])).float().chunk(2)
        return loss + DENOISER_WEIGHT * 0.2 * functional.logsigmoid(-fake).mean()


class Bytes(nn.Module):
    def forward(self, logits: Tensor) -> Tensor:
        return (functional.pixel_shuffle(logits, 2).sigmoid() * 255).to(torch.uint8)


def write_weights(model: nn.Module, path: Path) -> None:
    export(nn.Sequential(model, Bytes()), torch.zeros(1, 64, 64, 4 * CHANNELS), path, input_axes=(1, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plans", type=Path, help="folder with flats.tar.gz and offices_and_schools.tar.gz")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--checkpoint", type=Path, default=Path("segmenter.pt"), help="continued if it exists")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    model = Segmenter().to(memory_format=torch.channels_last)
    lesson = Lesson(model, Crops(Sampler(arguments.plans)), wide_from=int(arguments.steps * 0.92))
    write_weights(fit(model, lesson, arguments.steps, arguments.checkpoint), arguments.out)


if __name__ == "__main__":
    main()
