"""The kind of place that one colour image shows."""

from __future__ import annotations

import numpy as np

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.vocabulary import PLACES
from pix2g_kg.semantics.vision.models import Model
from pix2g_kg.semantics.vision.place_cues import places_of

DOUBT = 0.01
"""Added to every place, so that an image without a telling label says nothing instead of the least unlikely thing."""


class PlaceClassifier:
    def __init__(self, name: str) -> None:
        self._model = Model("places", name)
        cues = np.array([np.isin(list(PLACES), places_of(label)) for label in self._model.card.labels])
        if not cues.any():
            raise InputError(f"No class of '{name}' tells a kind of place. Name an ImageNet, Places365 or CLIP model.")
        self._shares = cues / np.maximum(cues.sum(axis=1, keepdims=True), 1)

    def __call__(self, colour: np.ndarray) -> dict[str, float]:
        """A probability for each of `PLACES`."""
        evidence = self._model(colour)["scores"] @ self._shares + DOUBT
        return dict(zip(PLACES, (evidence / evidence.sum()).tolist(), strict=True))
