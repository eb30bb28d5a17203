"""Floor by either branch or by both."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Literal

import cv2
import numpy as np

from pix2g_kg.schema.errors import MissingExtraError
from pix2g_kg.schema.pinhole import unproject
from pix2g_kg.semantics.vision.floors.neural import NeuralFloor

Method = Literal["classical", "neural", "fused"]

WORKING_SIDE = 448
"""Pixels along the longer side of the image that the branches work on."""
RAYS_ACROSS = 112
SURE = 0.8
"""The map takes only what is surely floor: a table top taken for it would open a way through the table."""


class FloorFinder:
    def __init__(self, model: str, method: Method) -> None:
        if method != "neural" and find_spec("skimage") is None:
            raise MissingExtraError("Finding floors in camera images", "vision")
        self._neural = None if method == "classical" else NeuralFloor(model)
        self._method = method

    def __call__(self, colour: np.ndarray) -> np.ndarray:
        """(height, width, 3) RGB to a (height, width) mask."""
        return cv2.resize(self._belief(colour), colour.shape[1::-1]) > 0.5

    def rays(self, colour: np.ndarray, intrinsics: np.ndarray) -> np.ndarray:
        """(n, 3) unit rays in the camera's frame, through pixels that show floor."""
        stride = max(1, colour.shape[1] // RAYS_ACROSS)
        rows, columns = np.nonzero(cv2.resize(self._belief(colour), colour.shape[1::-1])[::stride, ::stride] > SURE)
        rays = unproject(intrinsics, columns * stride, rows * stride, 1.0)
        return (rays / np.linalg.norm(rays, axis=1, keepdims=True)).astype(np.float32)

    def _belief(self, colour: np.ndarray) -> np.ndarray:
        size = np.maximum(np.array(colour.shape[1::-1]) * WORKING_SIDE // max(colour.shape[:2]), 32)
        small = cv2.resize(colour, size.tolist(), interpolation=cv2.INTER_AREA)
        if self._neural and self._method == "neural":
            return self._neural(small)
        # scikit-image takes most of a second to import, and the neural branch does without it.
        from pix2g_kg.semantics.vision.floors.classical import classical_floor
        from pix2g_kg.semantics.vision.floors.fusion import fuse

        votes = classical_floor(small)
        return fuse(small, votes, self._neural(small)).astype(np.float32) if self._neural else votes
