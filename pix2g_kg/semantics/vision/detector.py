"""Objects in one colour image, named as the model names them."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.schema.observations import Detection
from pix2g_kg.semantics.vision.models import Model

MIN_SCORE = 0.5
"""More likely than not. The tracker asks for several sightings before it believes one."""
NO_CLASS = "N/A"
"""How COCO's lists fill the gaps in their numbering."""


class Detector:
    def __init__(self, name: str) -> None:
        self._model = Model("objects", name)
        self._named = np.array(self._model.card.labels) != NO_CLASS

    def __call__(self, colour: np.ndarray, min_score: float = MIN_SCORE) -> tuple[Detection, ...]:
        """(height, width, 3) RGB to detections, the surest first."""
        found = self._model(colour)
        height, width = colour.shape[:2]
        scores = found["scores"] * self._named
        best = scores.max(axis=1)
        detections = []
        for query in np.argsort(-best, kind="stable")[: np.count_nonzero(best >= min_score)]:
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
                label = self._model.card.labels[scores[query].argmax()]
                box = float(left), float(top), float(right), float(bottom)
                detections.append(Detection(label=label, score=float(best[query]), box=box, mask=mask))
        return tuple(detections)
