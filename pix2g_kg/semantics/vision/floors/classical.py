"""The classical branch: SLIC superpixels, merged over a region graph at several thresholds, then a vote."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np
from skimage.segmentation import slic

SUPERPIXELS = (120, 300)
WEAK_EDGES = (3.0, 4.5, 6.5)
"""Grey levels a pixel, below which a border is no outline. No one setting suits every image, hence the vote."""
NEAR_BAND = 0.12
"""Share of the image, at its bottom, where a level camera sees the floor before it."""
HORIZON = 0.45
"""Share of the image, at its top, where a level camera sees none."""


def superpixels(colour: np.ndarray, count: int) -> np.ndarray:
    return slic(colour, count, compactness=12, max_num_iter=5, start_label=0)


def classical_floor(colour: np.ndarray) -> np.ndarray:
    """(height, width) share of the runs that took each pixel for floor."""
    edges = _edges(colour)
    votes = []
    for count in SUPERPIXELS:
        labels = superpixels(colour, count)
        votes += [_floor_region(regions[labels]) for regions in _merge(*_region_graph(labels, edges))]
    return np.sum(votes, axis=0).astype(np.float32) / len(votes)


def _edges(colour: np.ndarray) -> np.ndarray:
    """Saturation carries on through shadows; brightness, at less weight, parts grey floors from white walls."""
    smooth = cv2.cvtColor(cv2.GaussianBlur(colour, (0, 0), 1.2), cv2.COLOR_RGB2HSV)[..., 1:].astype(np.float32)
    return np.hypot(*np.gradient(smooth, axis=(0, 1))) @ np.array([1, 0.6], np.float32)


def _region_graph(labels: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of superpixels, the length of their border and the sum of edge strength along it."""
    here = np.concatenate([labels[1:].ravel(), labels[:, 1:].ravel()])
    there = np.concatenate([labels[:-1].ravel(), labels[:, :-1].ravel()])
    along = np.concatenate([edges[1:].ravel(), edges[:, 1:].ravel()])
    border, count = here != there, labels.max() + 1
    pairs = (here * count + there)[border]
    lengths, sums = (np.bincount(pairs, each, count**2).reshape(count, count) for each in (None, along[border]))
    return lengths + lengths.T, sums + sums.T


def _merge(lengths: np.ndarray, sums: np.ndarray) -> Iterator[np.ndarray]:
    """Removes the weakest border again and again. Gives each superpixel's region at each of `WEAK_EDGES`."""
    regions = np.arange(len(lengths))
    strengths = np.where(lengths, sums / np.maximum(lengths, 1), np.inf)
    for limit in WEAK_EDGES:
        while strengths.min() < limit:
            kept, gone = np.unravel_index(strengths.argmin(), strengths.shape)
            regions[regions == gone] = kept
            for table in lengths, sums:
                table[kept] = table[:, kept] = table[kept] + table[gone]
                table[gone] = table[:, gone] = table[kept, kept] = 0
            strengths[gone] = strengths[:, gone] = np.inf
            strengths[kept] = strengths[:, kept] = np.where(
                lengths[kept], sums[kept] / np.maximum(lengths[kept], 1), np.inf
            )
        yield regions


def _floor_region(regions: np.ndarray) -> np.ndarray:
    """The region that fills most of the near band, unless most of it lies above the horizon."""
    height = len(regions)
    floor = regions == np.bincount(regions[int(height * (1 - NEAR_BAND)) :].ravel()).argmax()
    above = np.count_nonzero(floor[: int(height * HORIZON)]) / np.count_nonzero(floor)
    floor[: int(height * HORIZON)] = False
    return floor & (above < 0.25)
