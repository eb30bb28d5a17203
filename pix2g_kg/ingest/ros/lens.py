"""A camera's calibration, and bringing what it sees into one ideal pinhole image."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import cv2
import numpy as np
from msgspec.structs import replace

from pix2g_kg.schema.observations import MAX_FRAME_PIXELS, Detection
from pix2g_kg.schema.pinhole import depth_points, project
from pix2g_kg.schema.transforms import moved

NEGLIGIBLE_DISTORTION = 0.01
"""Of the focal length: 3 cm at 3 m."""
_BOX_OUTLINE = np.array([[0.5, 0], [0.5, 1], [0, 0.5], [1, 0.5]])


def _field(info: Any, name: str) -> np.ndarray:
    """ROS 1 spells these in capitals."""
    return np.array(getattr(info, name) if hasattr(info, name) else getattr(info, name.upper()), float)


def is_calibrated(info: Any) -> bool:
    matrix = _field(info, "k")
    return np.isfinite(matrix).all() and min(matrix[[0, 4]]) > 0 and 0 < info.width * info.height <= MAX_FRAME_PIXELS


def _window(info: Any) -> tuple[np.ndarray, np.ndarray]:
    """Corner and size of the region of interest. One that does not fit was already taken out of the calibration."""
    roi, whole = info.roi, np.array([info.width, info.height])
    corner, size = np.array([roi.x_offset, roi.y_offset]), np.array([roi.width, roi.height])
    return (corner, size) if size.all() and (corner + size <= whole).all() else (np.zeros(2), whole)


class Lens:
    def __init__(self, info: Any, *, rectified: bool) -> None:
        projection = _field(info, "p").reshape(3, 4)[:, :3]
        self.intrinsics = projection.copy() if rectified and projection[0, 0] > 0 else _field(info, "k").reshape(3, 3)
        self.intrinsics[2] = 0, 0, 1
        # The calibration is of the whole sensor, while images and boxes count binned pixels of a window on it.
        corner, window = _window(info)
        binning = np.maximum([info.binning_x, info.binning_y], 1)
        self.intrinsics[:2, 2] -= corner
        self.intrinsics[:2] /= binning[:, None]
        width, height = np.maximum(window // binning, 1).tolist()
        self.size = (width, height)
        self._fisheye = info.distortion_model in ("equidistant", "fisheye")
        self._distortion = _field(info, "d")
        self._distorted = not rectified and len(self._distortion) in ((4,) if self._fisheye else (4, 5, 8, 12, 14))
        if self._distorted:
            edges = _BOX_OUTLINE * self.size
            self._distorted = abs(self._straight(edges) - edges).max() > NEGLIGIBLE_DISTORTION * self.intrinsics[0, 0]

    def straight_image(self, image: np.ndarray) -> np.ndarray:
        """At the size that the calibration gives. Depth is never blended, which would make up surfaces at edges."""
        blending = cv2.INTER_LINEAR if image.ndim == 3 else cv2.INTER_NEAREST
        if image.shape[1::-1] != self.size:
            image = cv2.resize(image, self.size, interpolation=blending)
        return cv2.remap(image, *self._maps, blending) if self._distorted else image

    def straight_detection(self, detection: Detection) -> Detection:
        if not self._distorted:
            return detection
        low, high = np.reshape(detection.box, (2, 2))
        outline = self._straight(low + _BOX_OUTLINE * (high - low))
        (left, top), (right, bottom) = outline.min(axis=0).tolist(), outline.max(axis=0).tolist()
        return replace(detection, box=(left, top, right, bottom))

    def registered(self, depth: np.ndarray, other: Lens, self_from_other: np.ndarray) -> np.ndarray:
        """Another camera's straight depth image, as this camera would see it."""
        points = moved(self_from_other, depth_points(depth, other.intrinsics)[depth > 0])
        points = points[points[:, 2] > 0]
        # Drawn no finer than the depth camera sees, so that surfaces have no holes.
        shrink = min(1.0, 0.9 * other.intrinsics[0, 0] / self.intrinsics[0, 0])
        grid = np.maximum(np.round(shrink * np.array(self.size)), 1).astype(int)
        cells = np.floor((project(self.intrinsics, points) + 0.5) * grid / self.size)
        inside = ((cells >= 0) & (cells < grid)).all(axis=1)
        nearest = np.full(grid.prod(), np.inf, np.float32)
        np.minimum.at(nearest, (cells[inside] @ (1, grid[0])).astype(int), points[inside, 2].astype(np.float32))
        nearest[np.isinf(nearest)] = 0
        return cv2.resize(nearest.reshape(grid[::-1]), self.size, interpolation=cv2.INTER_NEAREST_EXACT)

    def _straight(self, pixels: np.ndarray) -> np.ndarray:
        model: Any = cv2.fisheye if self._fisheye else cv2
        return model.undistortPoints(pixels[None], self.intrinsics, self._distortion, P=self.intrinsics).reshape(-1, 2)

    @cached_property
    def _maps(self) -> tuple[np.ndarray, np.ndarray]:
        model: Any = cv2.fisheye if self._fisheye else cv2
        matrix = self.intrinsics
        return model.initUndistortRectifyMap(matrix, self._distortion, np.eye(3), matrix, self.size, cv2.CV_32FC1)
