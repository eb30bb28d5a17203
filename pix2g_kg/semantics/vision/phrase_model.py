"""Scores how well photographs fit a phrase, with the text side of the model that embedded them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pix2g_kg.schema.vocabulary import OBJECTS
from pix2g_kg.semantics.vision.models import model_folder, read_card
from pix2g_kg.semantics.vision.words import Words

TEMPLATE = "a photo of a {}."


class PhraseModel:
    """Raises `FileNotFoundError` unless the model has been converted: a question never waits for a download."""

    def __init__(self, name: str) -> None:
        folder = model_folder("images", name)
        self._scale = read_card(folder).logit_scale
        words = Words(folder)
        self._embed = lru_cache(1024)(words.embed)
        self._classes = words.embed_classes(list(OBJECTS), [TEMPLATE])

    def scores(self, embeddings: Sequence[np.ndarray], phrase: str) -> np.ndarray:
        """(n,) logits by which each embedding fits the phrase better than it fits the average class of object.

        The model's own logits are low for every phrase where a photograph is dark or blurred.
        """
        return self._scale * (
            np.array(embeddings) @ (self._embed(TEMPLATE.format(phrase)) - self._classes.mean(axis=0))
        )
