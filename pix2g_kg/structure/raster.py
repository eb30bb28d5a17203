"""Morphology on the map's cells, with sizes in metres."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure.grouping import starts_a_run
from pix2g_kg.structure.topdown import CELL


def clearance(mask: np.ndarray) -> np.ndarray:
    """Metres from each cell of the mask to the nearest cell outside it."""
    metres: np.ndarray = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 5)
    metres *= np.float32(CELL)
    return metres


def grown(mask: np.ndarray, radius: float) -> np.ndarray:
    return clearance(~mask) <= radius + CELL / 10


def closed(mask: np.ndarray, radius: float) -> np.ndarray:
    """The mask with every gap filled that a disc of this radius does not fit into."""
    rim = round(radius / CELL) + 2
    return mask | ~grown(~grown(np.pad(mask, rim), radius), radius)[rim:-rim, rim:-rim]


def morph(mask: np.ndarray, operation: int, size: float) -> np.ndarray:
    """One of OpenCV's operations with a square of about this edge, which is far quicker than a disc."""
    cells = round(size / CELL) | 1
    return cv2.morphologyEx(mask.view(np.uint8), operation, np.ones((cells, cells), np.uint8)).view(bool)


def nearest_label(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the nearest non-zero value and how many cells away it is."""
    if not labels.any():
        return labels, np.full(labels.shape, np.inf, np.float32)
    distance, source = cv2.distanceTransformWithLabels(
        (labels == 0).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return labels[labels != 0][source - 1], distance


def label_boxes(labels: np.ndarray) -> dict[int, tuple[slice, slice]]:
    """The bounding box of each positive label."""
    starts = labels > 0
    ends = starts.copy()
    change = labels[:, 1:] != labels[:, :-1]
    starts[:, 1:] &= change
    ends[:, :-1] &= change
    rows, cols = np.divmod(np.flatnonzero(starts | ends), labels.shape[1])
    values = labels[rows, cols]
    order = np.argsort(values, kind="stable")
    numbers, first = np.unique(values[order], return_index=True)
    if not len(numbers):
        return {}
    cells = np.column_stack([rows, cols])[order]
    low, high = np.minimum.reduceat(cells, first).tolist(), (np.maximum.reduceat(cells, first) + 1).tolist()
    return {n: (slice(a[0], b[0]), slice(a[1], b[1])) for n, a, b in zip(numbers.tolist(), low, high, strict=True)}


def cell_counts(labels: np.ndarray, count: int) -> np.ndarray:
    """How many cells each of the first `count` labels has."""
    values, lengths = _runs(labels)
    return np.bincount(values, lengths, count)


def relabelled(labels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """`numbers[labels]`."""
    values, lengths = _runs(labels)
    return numbers[values].repeat(lengths).reshape(labels.shape)


def _runs(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The value and length of each run of equal cells. Working on these is far quicker than working on cells."""
    cells = labels.ravel()
    starts = np.flatnonzero(starts_a_run(cells))
    return cells[starts], np.diff(starts, append=len(cells))


def corner_of(box: tuple[slice, slice]) -> tuple[float, float]:
    """x and y of a box's first cell, in metres from the image's corner."""
    return box[1].start * CELL, box[0].start * CELL


def sample(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Values at positions in metres from the image's corner; zero outside it."""
    cols, rows = np.floor(x * (1 / CELL)).astype(np.intp), np.floor(y * (1 / CELL)).astype(np.intp)
    inside = (rows.view(np.uintp) < image.shape[0]) & (cols.view(np.uintp) < image.shape[1])
    return image.ravel().take(rows * image.shape[1] + cols, mode="clip") * inside
