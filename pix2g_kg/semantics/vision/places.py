"""The kind of place that one colour image shows."""

from __future__ import annotations

import numpy as np
from scipy.special import softmax

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.vocabulary import OUTDOORS, PLACES, place_type
from pix2g_kg.semantics.vision.models import Model
from pix2g_kg.semantics.vision.words import Words

TEMPLATES = ("a photo of a {}.", "the inside of a {}.")
_OUTDOOR_VIEWS = ("street", "garden", "yard", "parking lot")
_OUTDOOR_WORDS = (
    "outdoor exterior street road highway alley driveway crosswalk lot yard courtyard patio plaza park garden lawn "
    "field forest mountain beach coast lake river sky facade neighborhood downtown campus bridge path"
)
"""In the names of Places365's outdoor classes."""
DOUBT = 0.01
"""Added to every place, so that an image without a telling label says nothing instead of the least unlikely thing."""


class PlaceClassifier:
    def __init__(self, model: Model) -> None:
        self._model, labels = model, model.card.labels
        if model.card.takes_words:
            labels = [*(place for place in PLACES if place != OUTDOORS), *_OUTDOOR_VIEWS]
            self._prompts = Words(model.folder).embed_classes(labels, TEMPLATES)
        self._is_place = np.array([_place_of(label) for label in labels])[:, None] == list(PLACES)
        if not self._is_place[:, np.array(list(PLACES)) != OUTDOORS].any():
            raise InputError(f"No class of '{model.name}' is a kind of room. Name a SigLIP, CLIP or Places365 model.")

    def __call__(self, colour: np.ndarray) -> dict[str, float]:
        """A probability for each of `PLACES`."""
        found, card = self._model(colour), self._model.card
        scores = softmax(card.logit_scale * self._prompts @ found["embedding"]) if card.takes_words else found["scores"]
        evidence = scores @ self._is_place + DOUBT
        return dict(zip(PLACES, (evidence / evidence.sum()).tolist(), strict=True))


def _place_of(label: str) -> str:
    """The kind of place that one of Places365's labels or a word of ours stands for, if any."""
    words = [word for word in label.replace("/", " ").replace("_", " ").split() if len(word) > 1]
    if (place := place_type(" ".join(word for word in words if word not in ("indoor", "home")))) in PLACES:
        return place
    return OUTDOORS if words and words[-1] in _OUTDOOR_WORDS.split() else ""
