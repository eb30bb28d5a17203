"""The neural branch: a pretrained segmenter's floor classes, or a linear head on DINOv2's patch features."""

from __future__ import annotations

import re
from pathlib import Path

import cv2
import numpy as np

from pix2g_kg.schema.errors import InputError
from pix2g_kg.semantics.vision.models import Model

BACKBONE = "facebook/dinov2-small"
HEAD_FILE = Path(__file__).with_name("floor_head.npy")
"""Made by `training.floors.fit` for the features of `BACKBONE`."""
FLOOR_LABEL = re.compile(r"\s*(floor|flooring|rug|carpet)(?! ?lamp)\b", re.IGNORECASE)
"""A rug is floor, as one can walk on it."""


class NeuralFloor:
    def __init__(self, name: str) -> None:
        self._model = Model("floors", name)
        self._name = name
        self._classes = [index for index, label in enumerate(self._model.card.labels) if FLOOR_LABEL.match(label)]
        if self._model.card.labels and not self._classes:
            raise InputError(f"'{name}' has no floor class. Name a segmenter trained on ADE20K, or {BACKBONE}.")
        self._head = np.load(HEAD_FILE)

    def __call__(self, colour: np.ndarray) -> np.ndarray:
        """(height, width) probability of floor."""
        found = self._model(colour)
        if self._classes:
            coarse = found["scores"][self._classes].sum(axis=0)
        elif found["features"].shape[-1] == len(self._head) - 1:
            coarse = 1 / (1 + np.exp(-(found["features"] @ self._head[:-1] + self._head[-1])))
        else:
            raise InputError(f"The floor head does not fit the features of '{self._name}'. Use {BACKBONE}.")
        return cv2.resize(coarse, colour.shape[1::-1])
