"""Joins the two branches, and lets texture decide the blobs on which they leave doubt."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.ndimage import find_objects
from skimage.feature import graycomatrix, graycoprops

from pix2g_kg.semantics.vision.floors.classical import superpixels

CLASSICAL_WEIGHT = 0.15
DOUBT = (0.3, 0.6)
"""A blob whose summed score lies between these goes by its texture."""
BLOBS = 700
GREY_LEVELS = 32
NEIGHBOURS = 3
REACH = 0.1
"""Share of the image's width that counts as much as one standard deviation of texture or colour."""


def fuse(colour: np.ndarray, classical: np.ndarray, neural: np.ndarray) -> np.ndarray:
    """(height, width) mask, from each branch's probabilities."""
    summed = CLASSICAL_WEIGHT * classical + (1 - CLASSICAL_WEIGHT) * neural
    blobs = superpixels(colour, BLOBS)
    score = _means(blobs, summed)
    floor, doubtful = score >= DOUBT[1], (score > DOUBT[0]) & (score < DOUBT[1])
    if not floor.any() or not doubtful.any():
        return floor[blobs]
    looks = _looks(colour, blobs)
    distances = np.linalg.norm(looks[doubtful, None] - looks, axis=-1)
    to_floor, to_rest = (np.sort(distances[:, sure])[:, :NEIGHBOURS] for sure in (floor, ~floor & ~doubtful))
    floor[doubtful] = to_floor.mean(axis=1) < to_rest.mean(axis=1) if to_rest.size else True
    return floor[blobs]


def _means(blobs: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(blobs.ravel(), values.ravel()) / np.bincount(blobs.ravel())


def _looks(colour: np.ndarray, blobs: np.ndarray) -> np.ndarray:
    """For each blob: statistics of its grey-level co-occurrence matrix, its colour and its place."""
    lab = cv2.cvtColor(colour, cv2.COLOR_RGB2LAB)
    grey = lab[..., 0] // (256 // GREY_LEVELS) + 1  # Level 0 marks what lies outside the blob.
    matrices = [
        graycomatrix(grey[box] * (blobs[box] == blob), [1], [0, np.pi / 2], GREY_LEVELS + 1, symmetric=True)[1:, 1:]
        for blob, box in enumerate(find_objects(blobs + 1))
    ]
    stacked = np.concatenate(matrices, axis=2)
    texture = np.log1p(np.hstack([graycoprops(stacked, name) for name in ("dissimilarity", "homogeneity")]))
    tint = np.column_stack([_means(blobs, channel) for channel in cv2.split(lab)])
    rows, columns = np.mgrid[: blobs.shape[0], : blobs.shape[1]]
    place = np.column_stack([_means(blobs, rows), _means(blobs, columns)]) / (REACH * blobs.shape[1])
    return np.hstack([texture / (2 * texture.std(axis=0) + 1e-6), tint / (tint.std(axis=0) + 1), place])
