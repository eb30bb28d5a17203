"""Random surfaces. Floors and furniture draw on the same ones, so that no pattern by itself means floor."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

SIDE = 256


@dataclass(frozen=True)
class Material:
    texture: np.ndarray
    """(SIDE, SIDE, 3) RGB from 0 to 1."""
    metres: float = 1.0
    """Edge of one repeat of the texture."""
    gloss: float = 0.0
    glows: bool = False


class Materials:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def any(self, *kinds: str) -> Material:
        return getattr(self, self._rng.choice(kinds))()

    def paint(self, pale: bool = False) -> Material:
        return Material(self._colour(pale) * (1 + 0.01 * self._noise(6)), 2, self._rng.choice([0, 0.05]))

    def plaster(self) -> Material:
        return self.paint(pale=True)

    def wood(self) -> Material:
        grain = 1 + self._rng.uniform(0.03, 0.12) * (self._noise(5, 120) + self._noise(3, 30))
        hue = np.array([1, self._rng.uniform(0.5, 0.8), 0])
        hue[2] = hue[1] * self._rng.uniform(0.45, 0.8)
        return Material(grain * hue * self._rng.uniform(0.2, 0.9), self._rng.uniform(1, 2), self._rng.uniform(0, 0.25))

    def planks(self) -> Material:
        wood = self.wood()
        pattern = self._cells(self._rng.choice([1, 2]), 16, 0.1, self._rng.uniform(0.6, 1), staggered=True)
        return Material(wood.texture * pattern, wood.metres * 1.3, wood.gloss * 1.5)

    def tiles(self) -> Material:
        count = self._rng.choice([2, 4, 8])
        pattern = self._cells(count, count, self._rng.choice([0.01, 0.04, 0.15]), self._rng.uniform(0.5, 1.2))
        return Material(self.stone().texture * pattern, self._rng.uniform(0.9, 2), self._rng.uniform(0, 0.35))

    def bricks(self) -> Material:
        return Material(self.stone().texture * self._cells(4, 16, 0.1, 1.4, staggered=True), 1.1)

    def stone(self) -> Material:
        mottle = sum(self._noise(cells) * self._rng.uniform(0, 0.05) for cells in (5, 20, 60, 200))
        colour = self._colour(pale=True) * self._rng.uniform(0.3, 1)
        return Material(colour * (1 + mottle), self._rng.uniform(1, 3), self._rng.choice([0, 0.1, 0.3]))

    def fabric(self) -> Material:
        pile = self._rng.uniform(0.02, 0.12) * self._noise(200) + 0.025 * self._noise(15)
        return Material(self._colour(self._rng.random() < 0.4) * (1 + pile), self._rng.uniform(0.7, 2))

    def pattern(self) -> Material:
        palette = np.array([self._colour(self._rng.random() < 0.4) for _ in range(4)], np.float32)
        blots = self._noise(*self._rng.choice([1, 6, 12, 24], 2))[..., 0]
        texture = palette[np.digitize(blots, np.sort(self._rng.normal(size=3)))]
        return Material(texture * (1 + 0.05 * self._noise(200)), self._rng.uniform(0.3, 1.2))

    def daylight(self) -> Material:
        view = self.pattern().texture * 0.4 + 0.75
        return Material(view * self._cells(2, 2, 0, 0.3), 1.5, glows=True)

    def earth(self, green: bool = False) -> Material:
        """Grass, soil, gravel or tarmac."""
        tints = np.array([(0.55, 0.8, 0.3), (0.9, 0.72, 0.5), (0.8, 0.78, 0.72), (0.7, 0.7, 0.72)])
        first, second = tints[[0, 0] if green else self._rng.integers(4, size=2)] * self._rng.uniform(0.3, 0.8, (2, 1))
        rough = 1 + sum(self._noise(cells) * self._rng.uniform(0.03, 0.25) for cells in (40, 120, 256))
        return Material((first + (second - first) * (0.5 + 0.3 * self._noise(6))) * rough, self._rng.uniform(3, 9))

    def sky(self) -> Material:
        clouds = (self._rng.uniform(-0.3, 1) + 0.2 * self._noise(4, 12) + 0.05 * self._noise(20, 40)).clip(0, 1)
        return Material(np.array([0.3, 0.45, 0.7]) * (1 - clouds) + 0.7 * clouds, 60, glows=True)

    def _colour(self, pale: bool) -> np.ndarray:
        if pale:
            return self._rng.uniform(0.6, 0.95) * (
                1 - self._rng.uniform(0, 0.3) * np.array([0, 0.4, 1])
            ) + self._rng.normal(0, 0.02, 3)
        return self._rng.uniform(0.08, 0.9) * (1 - self._rng.random() * self._rng.random(3))

    def _noise(self, across: int, down: int = 0) -> np.ndarray:
        coarse = self._rng.standard_normal((down or across, across), np.float32)
        return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)[..., None]

    def _cells(self, across: int, down: int, variety: float, joint: float, staggered: bool = False) -> np.ndarray:
        width, height = SIDE // across, SIDE // down
        rows, columns = np.mgrid[:SIDE, :SIDE]
        columns = (columns + staggered * self._rng.integers(SIDE, size=down)[rows // height]) % SIDE
        shades = self._rng.normal(1, variety, (down, across))[rows // height, columns // width]
        return np.where((rows % height < 2) | (columns % width < 2), joint, shades)[..., None]
