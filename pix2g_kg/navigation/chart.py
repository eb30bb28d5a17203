"""All that the robot knows. Cells are (row, column) counted from where it started, so the map's extent stays hidden."""

from __future__ import annotations

import cv2
import numpy as np

UNSEEN, BLOCKED, FREE, CHECKED = range(4)
"""`CHECKED` is free floor on which the camera found no exit."""
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_GROWTH = 32
"""Cells added beyond what is needed, so that the array is seldom copied."""


class Chart:
    def __init__(self, cells: np.ndarray | None = None, corner: np.ndarray | tuple[int, int] = (0, 0)) -> None:
        self.cells = np.zeros((1, 1), np.uint8) if cells is None else cells
        self.corner = np.array(corner)
        """The cell that `cells[0, 0]` stands for."""

    def record(self, cells: np.ndarray, states: np.ndarray | int) -> int:
        """Notes the states of (n, 2) cells, and returns how many of them were news."""
        places = cells - self.corner
        if places.min() < 0 or (places.max(0) >= self.cells.shape).any():
            low = np.minimum(self.corner, cells.min(0) - _GROWTH)
            high = np.maximum(self.corner + self.cells.shape, cells.max(0) + _GROWTH)
            self.cells, self.corner, places = self.crop(low, high - low), low, cells - low
        before = self.cells[*places.T]
        self.cells[*places.T] = np.maximum(before, states)
        return int((states > before).sum())

    def crop(self, corner: np.ndarray, shape: np.ndarray | tuple[int, int]) -> np.ndarray:
        """A copy of any rectangle."""
        return crop(self.cells, corner - self.corner, shape)

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """The first corner and the shape of the box around all that was seen."""
        left, top, width, height = cv2.boundingRect(self.cells)
        return self.corner + np.array([top, left]), np.array([height, width])


def crop(image: np.ndarray, corner: np.ndarray, shape: np.ndarray | tuple[int, int]) -> np.ndarray:
    """A rectangle of the image, with zeros wherever it overhangs."""
    result = np.zeros(shape, image.dtype)
    low, high = np.maximum(corner, 0), np.minimum(corner + shape, image.shape)
    if (low < high).all():
        result[*map(slice, low - corner, high - corner)] = image[*map(slice, low, high)]
    return result


def frontier(cells: np.ndarray) -> np.ndarray:
    """Free cells beside an unseen one. A scan from there is sure to show more."""
    return (cells >= FREE) & cv2.dilate((cells == UNSEEN).view(np.uint8), _CROSS).view(bool)
