"""A small U-Net for maps at a fixed metric scale."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(convolution(width, width), *convolution(width, width)[:2])
        nn.init.constant_(self.body[-1].weight, 0.3)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.body(features))


class UNet(nn.Module):
    """Maps (n, inputs, h, w) to features (n, widths[0], h, w); h and w are multiples of 2 ** (len(widths) - 1).

    Skips are added, not concatenated, and the depth sits at the coarse levels, where it is cheap and sees far.
    `blocks` counts the residual blocks of each level below the first.
    """

    def __init__(self, inputs: int, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__()
        self.stem = nn.Sequential(convolution(inputs, widths[0], 1), convolution(widths[0], widths[0]))
        self.down = nn.ModuleList(
            nn.Sequential(convolution(fine, coarse, stride=2), *(Residual(coarse) for _ in range(count)))
            for (fine, coarse), count in zip(pairwise(widths), blocks, strict=True)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(convolution(width, width) for width in widths[:-1])

    def forward(self, maps: Tensor) -> Tensor:
        levels = [self.stem(maps)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for narrow, up in zip(reversed(self.narrow), reversed(self.up), strict=True):
            features = up(levels.pop() + self.doubled(narrow(features)))
        return features

    def doubled(self, features: Tensor) -> Tensor:
        """Each cell as four. `interpolate` exports well, but its compiled gradient takes a seventh of a step."""
        if not self.training:
            return functional.interpolate(features, scale_factor=2.0)
        cells = features.permute(0, 2, 3, 1)[:, :, None, :, None].expand(-1, -1, 2, -1, 2, -1)
        return cells.flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)


class PatchCritic(nn.Sequential):
    """The paper's discriminator: three blocks with BatchNorm and LeakyReLU, then one convolution."""

    def __init__(self, inputs: int, width: int = 16) -> None:
        layers: list[torch.nn.Module] = []
        for before, after in pairwise((inputs, width, 2 * width, 2 * width)):
            layers += [nn.Conv2d(before, after, 4, 2, 1, bias=False), nn.BatchNorm2d(after), nn.LeakyReLU(0.2)]
        super().__init__(*layers, nn.Conv2d(2 * width, 1, 3))
