"""Scores how well photographs fit a phrase, with the text side of the model that embedded them."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from pix2g_kg.schema.vocabulary import OBJECTS
from pix2g_kg.semantics.vision.models import model_folder, read_card
from pix2g_kg.semantics.vision.words import Words

TEMPLATE = "a photo of a {}."
SOFTNESS = 2.0
"""Logits. The baseline of a photograph lies between the mean and the greatest of its logits for the classes."""


class PhraseModel:
    """Raises `FileNotFoundError` unless the model has been converted: a question never waits for a download."""

    def __init__(self, name: str) -> None:
        folder = model_folder("images", name)
        self._scale, self._words = read_card(folder).logit_scale, Words(folder)
        self._classes = self._words.embed_classes(list(OBJECTS), [TEMPLATE])
        self.size = self._classes.shape[1]
        self._known = dict(zip(OBJECTS, self._classes, strict=True))
        self._query = lru_cache(1024)(self._make_query)

    def keys(self, embeddings: np.ndarray) -> np.ndarray:
        """(n, d) embeddings of photographs to (n, d + 1) rows for `scores`: each is followed by its baseline.

        The model's own logits cannot be compared between photographs. They are low for every phrase where one is dark
        or blurred, and high for 'mop' where it shows a towel, though higher still for 'towel'.
        """
        scaled = self._scale * embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
        logits = scaled @ self._classes.T
        best = logits.max(axis=1, keepdims=True)
        baselines = best + SOFTNESS * np.log(np.exp((logits - best) / SOFTNESS).mean(axis=1, keepdims=True))
        return np.hstack([scaled, baselines])

    def scores(self, keys: np.ndarray, phrase: str) -> np.ndarray:
        """(n,) logits by which each photograph fits the phrase better than its baseline."""
        return keys @ self._query(phrase)

    def _make_query(self, phrase: str) -> np.ndarray:
        template = TEMPLATE.replace(" a {}", " {}") if phrase.startswith(("some", "any")) else TEMPLATE
        embedding = self._known[phrase] if phrase in self._known else self._words.embed(template.format(phrase))
        return np.append(embedding, np.float32(-1))
