"""The classical branch: SLIC superpixels, merged over a region graph at several thresholds, then a vote."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from skimage.segmentation import slic

SUPERPIXELS = (120, 250, 400)
MERGED_SHARES = (0.45, 0.55, 0.65)
"""Of the region graph's edges, the weakest first. No one setting suits every image, hence the vote."""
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
        first, second, strength = _region_graph(labels, edges)
        for share in MERGED_SHARES:
            weak = strength <= np.quantile(strength, share) if len(strength) else strength > 0
            graph = coo_array((weak[weak], (first[weak], second[weak])), shape=(labels.max() + 1,) * 2)
            votes.append(_floor_region(connected_components(graph, directed=False)[1][labels]))
    return np.mean(votes, axis=0, dtype=np.float32)


def _edges(colour: np.ndarray) -> np.ndarray:
    """Saturation carries on through shadows; brightness, at less weight, parts grey floors from white walls."""
    smooth = cv2.cvtColor(cv2.GaussianBlur(colour, (0, 0), 1.2), cv2.COLOR_RGB2HSV)[..., 1:].astype(np.float32)
    return np.hypot(*np.gradient(smooth, axis=(0, 1))) @ np.array([1, 0.6], np.float32)


def _region_graph(labels: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of neighbouring superpixels, and the mean edge strength along their border."""
    here = np.concatenate([labels[1:].ravel(), labels[:, 1:].ravel()])
    there = np.concatenate([labels[:-1].ravel(), labels[:, :-1].ravel()])
    strengths = np.concatenate([edges[1:].ravel(), edges[:, 1:].ravel()])
    border, count = here != there, labels.max() + 1
    pairs, pair = np.unique((np.minimum(here, there) * count + np.maximum(here, there))[border], return_inverse=True)
    return pairs // count, pairs % count, np.bincount(pair, strengths[border]) / np.bincount(pair)


def _floor_region(regions: np.ndarray) -> np.ndarray:
    """The region that fills most of the near band, unless most of it lies above the horizon."""
    height = len(regions)
    floor = regions == np.bincount(regions[int(height * (1 - NEAR_BAND)) :].ravel()).argmax()
    above = np.count_nonzero(floor[: int(height * HORIZON)]) / np.count_nonzero(floor)
    floor[: int(height * HORIZON)] = False
    return floor & (above < 0.25)
