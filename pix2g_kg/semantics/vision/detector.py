"""Objects in one colour image: by a model with a fixed list of classes, or by one that is told what to look for."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.special import expit

from pix2g_kg.schema.observations import Detection
from pix2g_kg.semantics.vision.models import Model
from pix2g_kg.semantics.vision.words import Words

MIN_SCORE = 0.5
"""More likely than not. The tracker asks for several sightings before it believes one."""
NO_CLASS = "N/A"
"""How COCO's lists fill the gaps in their numbering."""
TEMPLATES = ("{}", "a {}", "a photo of a {}")
OPEN_SLOPE, OPEN_OFFSET = 2.0, 2.0
"""OWL-ViT's scores are low. These turn its logits into scores that are right about as often as DETR's."""
SAME_BOX = 0.5
"""The intersection over union from which two of OWL-ViT's boxes are round one thing."""
NESTED = 0.8
"""Likewise the share of the smaller box that the larger covers, if they are of one class."""


class Detector:
    def __init__(self, name: str, classes: Sequence[str] = ()) -> None:
        """`classes` are for a model that has none of its own."""
        self._model = Model("objects", name)
        self.is_open = self._model.card.takes_words
        self._labels = list(classes) if self.is_open else self._model.card.labels
        self.classes = tuple(label for label in self._labels if label != NO_CLASS)
        if self.is_open:
            self._prompts = Words(self._model.folder).embed_classes(classes, TEMPLATES)

    def __call__(self, colour: np.ndarray, min_score: float = MIN_SCORE) -> tuple[Detection, ...]:
        """(height, width, 3) RGB to detections, the surest first."""
        found = self._model(colour)
        height, width = colour.shape[:2]
        if self.is_open:
            logits = (found["embeddings"] @ self._prompts.T + found["shifts"]) * found["scales"]
            scores = expit(OPEN_SLOPE * (logits + OPEN_OFFSET))
        else:
            scores = found["scores"] * (np.array(self._labels) != NO_CLASS)
        best = scores.max(axis=1)
        queries = np.argsort(-best, kind="stable")[: np.count_nonzero(best >= min_score)]
        if self.is_open:
            queries = _without_repeats(queries, found["boxes"], scores.argmax(axis=1))
        detections = []
        for query in queries:
            mask = cv2.resize(found["masks"][query], (width, height)) > 0 if "masks" in found else None
            if mask is None:
                middle, size = found["boxes"][query].reshape(2, 2)
                left, top, right, bottom = (
                    np.clip([middle - size / 2, middle + size / 2], 0, 1) * (width, height)
                ).flat
            else:
                left, top, across, down = cv2.boundingRect(mask.view(np.uint8))
                right, bottom = left + across, top + down
                mask = mask[top:bottom, left:right].copy()
            if right > left and bottom > top:
                label = self._labels[scores[query].argmax()]
                box = float(left), float(top), float(right), float(bottom)
                detections.append(Detection(label=label, score=float(best[query]), box=box, mask=mask))
        return tuple(detections)


def _without_repeats(queries: np.ndarray, boxes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """`queries` come surest first. OWL-ViT draws a box round a cabinet, and another round each of its doors."""
    middles, sizes = boxes[queries, :2], boxes[queries, 2:]
    low, high, areas = middles - sizes / 2, middles + sizes / 2, sizes.prod(axis=1)
    shared = np.maximum(np.minimum(high[:, None], high) - np.maximum(low[:, None], low), 0).prod(axis=2)
    same_box = shared > SAME_BOX * (areas[:, None] + areas - shared)
    nested = (shared > NESTED * np.minimum(areas[:, None], areas)) & (classes[queries, None] == classes[queries])
    kept: list[int] = []
    for index in range(len(queries)):
        if not (same_box[index, kept] | nested[index, kept]).any():
            kept.append(index)
    return queries[kept]
