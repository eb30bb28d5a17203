"""Trains the denoiser and room segmenter, and writes the shipped weights: python -m training.segmenter PLANS"""

from __future__ import annotations

import argparse
import copy
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pix2g_kg.structure.segmentation.encoding import FLAGS, bits_of, fold
from training.crops import Crops
from training.fitting import export, fit
from training.quantising import quantise
from training.samples import HEADS, IN_THE_WAY, JUDGED, NEAR, NEAR_DOOR, SPATIAL, Sampler
from training.unet import PatchCritic, UNet

WEIGHTS = Path(__file__).parents[1] / "pix2g_kg" / "structure" / "segmentation" / "weights" / "rooms.onnx"
STEPS = 48_000
CROP = 256
"""Cells along the edge of a training crop."""
WALL_HEAD = 2
CRITIC_EVERY = 8
DENOISER_WEIGHT = 0.1
CALIBRATING_BATCHES = 12
SURE_LOGIT = 6.3
"""Beyond it a belief rounds to 0 or 255."""
CHANNELS = FLAGS + 1
CHANNELS_OF_BITS = np.zeros((16, CHANNELS), np.float32)
"""What each bit of a cell's code adds to the network's input: a channel for each flag, and one for the fill."""
CHANNELS_OF_BITS[:FLAGS, :FLAGS] = np.eye(FLAGS)
CHANNELS_OF_BITS[FLAGS : FLAGS + 4, FLAGS] = 1 / 8, 2 / 8, 4 / 8, 1


def channel_table() -> np.ndarray:
    """(codes, CHANNELS): the network's input for each code."""
    return (np.arange(2**15)[:, None] >> np.arange(16) & 1).astype(np.float32) @ CHANNELS_OF_BITS


class Segmenter(nn.Module):
    """(n, h, w, 4 * CHANNELS) to logits (n, 4 * HEADS, h, w): every belief for each of four cells."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = UNet(4 * CHANNELS, (16, 32, 64, 64, 96), (1, 1, 2, 1))
        self.heads = nn.Conv2d(16, 4 * HEADS, 1)

    def forward(self, maps: Tensor) -> Tensor:
        return self.heads(self.trunk(maps.permute(0, 3, 1, 2)))


def truths_and_weights() -> tuple[Tensor, Tensor]:
    """Each (targets, HEADS): the right beliefs, and how much an error counts. Doorways are few, and decide much."""
    targets = np.arange(2 * IN_THE_WAY)
    judged, near, near_door, spatial, in_the_way = (
        targets & bit != 0 for bit in (JUDGED, NEAR, NEAR_DOOR, SPATIAL, IN_THE_WAY)
    )
    room, divide, wall = judged * 0.7, near * (3.5 + 1.5 * near_door), judged * 0.2
    doorway, window, trail = judged * (2.0 + 0.5 * near_door), spatial * 0.8, in_the_way * 1.0
    weights = np.column_stack([room, divide, wall, doorway, window, trail])
    truths = targets[:, None] >> np.arange(HEADS) & 1
    return torch.from_numpy(truths).bfloat16(), torch.from_numpy(weights).bfloat16()


@torch.compile(dynamic=False)
def supervised_loss(logits: Tensor, truth: Tensor, weight: Tensor, is_wall: Tensor) -> Tensor:
    """Has the gradients of cross-entropy and L1, written out: their logarithms would take a third of the step."""
    logits = logits.float()
    belief = logits.detach().sigmoid()
    error = belief - truth
    slope = weight * error + is_wall * DENOISER_WEIGHT * 0.8 * error.sign() * belief * (1 - belief)
    return HEADS * (slope * (logits - logits.detach() + error)).mean()


class Lesson:
    """The loss of one step: cross-entropy on every head, and the paper's equation 3 on the wall head, its denoiser."""

    def __init__(self, model: Segmenter, crops: Crops) -> None:
        self.model, self.crops = torch.compile(model, dynamic=False), crops
        self.table = torch.from_numpy(channel_table()).bfloat16()
        self.truths, self.weights = truths_and_weights()
        self.is_wall = (torch.arange(CROP**2 * HEADS) % HEADS == WALL_HEAD).float()
        self.critic = PatchCritic(1).to(memory_format=torch.channels_last)
        self.critic_optimiser = torch.optim.Adam(self.critic.parameters(), 2e-4, (0.5, 0.99), fused=True)

    def __call__(self, step: int) -> Tensor:
        codes, targets = (torch.from_numpy(fold(cells).astype(np.int32)) for cells in self.crops.batch(step, CROP))
        maps = functional.embedding(codes, self.table).flatten(3)
        truth, weight = (functional.embedding(targets, table).flatten(3) for table in (self.truths, self.weights))
        with torch.autocast("cpu", torch.bfloat16):
            logits = self.model(maps).permute(0, 2, 3, 1)
        loss = supervised_loss(logits.flatten(1), truth.flatten(1), weight.flatten(1), self.is_wall)
        if step % CRITIC_EVERY == 0:
            walls, restored = (cells[..., WALL_HEAD::HEADS].float() for cells in (truth, logits))
            walls, restored = walls.mean(-1)[:, None], restored.sigmoid().mean(-1)[:, None]
            loss = loss + DENOISER_WEIGHT * 0.2 * self.adversarial(walls, restored)
        return loss

    def adversarial(self, walls: Tensor, restored: Tensor) -> Tensor:
        """Trains the critic for a step, and returns log(1 - D(G(z)))."""
        # The critic sees true and restored walls in one batch, or BatchNorm would give the answer away.
        with torch.autocast("cpu", torch.bfloat16):
            real, fake = self.critic(torch.cat([walls, restored.detach()])).float().chunk(2)
        self.critic_optimiser.zero_grad()
        (functional.softplus(-real).mean() + functional.softplus(fake).mean()).backward()
        self.critic_optimiser.step()
        with torch.autocast("cpu", torch.bfloat16):
            _, fake = self.critic(torch.cat([walls, restored])).float().chunk(2)
        return functional.logsigmoid(-fake).mean()


class Shipped(nn.Module):
    """The segmenter as `learned.run_network` calls it: (n, h, w, 4 * 16) bits of the codes to (n, h, w, HEADS * 4)."""

    def __init__(self, trained: Segmenter) -> None:
        super().__init__()
        self.model = copy.deepcopy(trained)
        first, heads = self.model.trunk.stem[0][0], self.model.heads
        per_bit = first.weight.reshape(-1, 4, CHANNELS) @ torch.from_numpy(CHANNELS_OF_BITS).T
        first.weight.data = per_bit.reshape(-1, 4 * 16, 1, 1)
        by_head = torch.arange(4 * HEADS).view(4, HEADS).T.flatten()
        heads.weight.data, heads.bias.data = heads.weight[by_head], heads.bias[by_head]

    def forward(self, bits: Tensor) -> Tensor:
        return self.model(bits).clamp(-SURE_LOGIT, SURE_LOGIT).sigmoid().permute(0, 2, 3, 1)


def write_weights(model: Segmenter, path: Path, codes: np.ndarray) -> None:
    """(n, h, w) `codes` show the range of each layer."""
    export(Shipped(model), torch.zeros(1, 64, 64, 4 * 16), path, input_axes=(1, 2))
    quantise(path, (bits_of(code).astype(np.float32) for code in codes))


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
    crops = Crops(Sampler(arguments.plans))
    trained = fit(model, Lesson(model, crops), arguments.steps, arguments.checkpoint)
    examples = [crops.batch(arguments.steps + step, CROP)[0] for step in range(CALIBRATING_BATCHES)]
    write_weights(trained, arguments.out, np.concatenate(examples))


if __name__ == "__main__":
    main()
