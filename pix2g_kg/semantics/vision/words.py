"""The text side of an image-text model: sentences to embeddings."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from pix2g_kg.semantics.vision.models import open_session


class Words:
    """`folder` is that of a converted model. The network is loaded when it is first needed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def embed(self, text: str) -> np.ndarray:
        """(n,) of unit length."""
        tokens = np.array([self._tokenizer.encode(text.lower()).ids])
        return self._session.run(None, {"tokens": tokens})[0]

    def embed_classes(self, names: Sequence[str], templates: Sequence[str]) -> np.ndarray:
        """(names, n), each the mean over the templates. A list takes seconds, so it is kept beside the model."""
        digest = hashlib.sha256(repr((list(names), list(templates))).encode()).hexdigest()[:12]
        file = self._folder / f"classes-{digest}.npy"
        if file.is_file():
            return np.load(file)
        sums = np.array([sum(self.embed(template.format(name)) for template in templates) for name in names])
        embeddings = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        with suppress(OSError):  # The folder may be read-only.
            np.save(unfinished := file.with_suffix(f".{os.getpid()}.npy"), embeddings)
            unfinished.replace(file)
        del self._session  # Mapping needs it no more, and it is large.
        return embeddings

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self._folder / "tokenizer.json"))

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return open_session(self._folder / "words.onnx")
