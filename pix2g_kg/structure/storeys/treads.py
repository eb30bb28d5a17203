"""The parts of a cloud that climb at a stair's pitch, are thin, and are as wide as a flight."""

from __future__ import annotations

import math

import numpy as np

from pix2g_kg.structure.topdown import LAYER, LAYERS

GOING = 0.2
"""Metres between the places at which a flight is sampled."""
PITCH = 0.65
"""Rise over run. With a layer of slack, the template fits flights of about 25 to 42 degrees."""
HEADINGS = 16
_ROW = 1 << 24


class Columns:
    """Sparse columns of bits, one bit a layer."""

    def __init__(self, xy: np.ndarray, height: np.ndarray) -> None:
        self.corner = np.floor(xy[0, :2]) - _ROW * GOING / 2
        voxels = np.sort(self._keys(xy) * LAYERS + (height / LAYER).astype(np.int64))
        keys = voxels // LAYERS
        first = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        self.keys = keys[first]
        self.bits = np.bitwise_or.reduceat(np.uint64(1) << (voxels % LAYERS).astype(np.uint64), first)

    def _keys(self, xy: np.ndarray) -> np.ndarray:
        x, y = (((xy[:, axis] - self.corner[axis]) / GOING).astype(np.int64) for axis in (0, 1))
        return x * _ROW + y

    def find(self, bits: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """The entries of an array like `self.bits`; zero for an empty column."""
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return bits[at] * (self.keys[at] == keys)

    def filled_height(self, xy: np.ndarray) -> np.ndarray:
        return np.bitwise_count(self.find(self.bits, self._keys(xy))) * LAYER


def _raised(bits: np.ndarray, layers: int) -> np.ndarray:
    return bits << np.uint64(layers) if layers >= 0 else bits >> np.uint64(-layers)


def find_treads(columns: Columns) -> np.ndarray:
    """(n, 5) x, y, height and uphill direction of the voxels in the middle of a ramp of five by three voxels."""
    bits = columns.bits
    above, below = (np.bitwise_or.reduce([_raised(bits, sign * k) for k in (4, 5, 6)]) for sign in (-1, 1))
    thin = bits & ~above & ~below
    slack = thin | _raised(thin, 1) | _raised(thin, -1)
    found = [np.empty((0, 5))]
    for heading in np.arange(HEADINGS) * 2 * math.pi / HEADINGS:
        up, aside = np.array([[math.cos(heading), math.sin(heading)], [-math.sin(heading), math.cos(heading)]])
        which = np.flatnonzero(thin)
        fits = thin[which]
        for step, lane in ((2, 0), (-2, 0), (1, 0), (-1, 0), (2, 1), (-2, -1), (2, -1), (-2, 1), (0, 1), (0, -1)):
            offset = np.rint(step * up + lane * aside)
            beside = columns.find(slack, columns.keys[which] + round(offset[0]) * _ROW + round(offset[1]))
            fits = fits & _raised(beside, -round(offset @ up * GOING * PITCH / LAYER))
            which, fits = which[fits != 0], fits[fits != 0]
        column, layer = np.nonzero(np.unpackbits(fits.view(np.uint8), bitorder="little").reshape(-1, LAYERS))
        x, y = np.divmod(columns.keys[which[column]], _ROW)
        found.append(
            np.column_stack(
                [
                    (np.column_stack([x, y]) + 0.5) * GOING + columns.corner,
                    (layer + 0.5) * LAYER,
                    np.tile(up, (len(x), 1)),
                ]
            )
        )
    return np.vstack(found)
