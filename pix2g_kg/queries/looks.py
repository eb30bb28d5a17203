"""What the cameras of a site looked for, and what its objects look like. Both lie in the site folder."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema import deadline
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.schema.graph import Node
from pix2g_kg.store import records
from pix2g_kg.store.folder import SiteFolder

if TYPE_CHECKING:
    from pix2g_kg.semantics.vision.phrase_model import PhraseModel

RETRY_AFTER = 5.0
"""Seconds between look-ups of objects with no embedding. One may be photographed while its node stays the same."""
SPARE_ROWS = 256
"""A table grows by this many rows more than it must, so that not every new object has it copied."""


class _Table:
    """The keys of one model, with a row for each uid."""

    def __init__(self, model: PhraseModel) -> None:
        self._model = model
        self._rows: dict[str, int] = {}
        self._keys = np.zeros((0, model.size + 1), np.float32)

    def put(self, embeddings: dict[str, np.ndarray]) -> None:
        fitting = {uid: embedding for uid, embedding in embeddings.items() if len(embedding) == self._model.size}
        rows = [self._rows.setdefault(uid, len(self._rows)) for uid in fitting]
        if len(self._rows) > len(self._keys):
            self._keys = np.pad(self._keys, ((0, len(self._rows) - len(self._keys) + SPARE_ROWS), (0, 0)))
        if rows:
            self._keys[rows] = self._model.keys(np.array(list(fitting.values()), np.float32))

    def scores(self, uids: list[str], phrase: str) -> np.ndarray:
        rows = np.array([self._rows.get(uid, -1) for uid in uids], np.intp)
        if (rows < 0).all():
            return np.full(len(rows), np.nan)
        return np.where(rows >= 0, self._model.scores(self._keys, phrase)[rows], np.nan)


class Looks:
    """Safe across threads. An embedding is read when it is first needed, and again when its node has changed."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._lock = reader, threading.Lock()
        self._read_for: dict[str, Node] = {}
        """By uid, each node as it was when its embedding was read."""
        self._lacking: set[str] = set()
        """The uids of those that had none."""
        self._last_retry = time.monotonic()
        self._tables: dict[str, _Table] = {}
        self.missing_model = ""
        """A model that embedded some objects, and is not on this computer."""

    def classes(self) -> list[str]:
        """The types of object that detectors are known to have looked for."""
        folder = _folder(self._reader)
        data = folder and folder.format > 1 and folder.state("contents/head")
        return records.decode(data, records.Contents).classes if data else []

    def scores(self, nodes: Sequence[Node], phrase: str) -> np.ndarray:
        """How well each node's photographs fit the phrase, as in `PhraseModel.scores`. NaN where it has none."""
        uids, scores = [node.uid for node in nodes], np.full(len(nodes), np.nan)
        with deadline.holding(self._lock):
            if self._tables and time.monotonic() > self._last_retry + RETRY_AFTER:
                self._last_retry = time.monotonic()
                while self._lacking:
                    self._read_for.pop(self._lacking.pop(), None)
            self._read([node for uid, node in zip(uids, nodes, strict=True) if self._read_for.get(uid) is not node])
            for table in self._tables.values():
                scores = np.fmax(scores, table.scores(uids, phrase))
        return scores

    def _read(self, nodes: list[Node]) -> None:
        if not nodes or not (folder := _folder(self._reader)):
            return
        by_model: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        with folder.steady():
            for node in nodes:
                if data := folder.state(records.look_name(node.uid)):
                    look = records.decode(data, records.Look)
                    by_model[look.model][node.uid] = look.embedding
                    self._lacking.discard(node.uid)
                else:
                    self._lacking.add(node.uid)
        self.missing_model = ""
        for name, embeddings in by_model.items():
            try:
                self._tables.setdefault(name, _Table(_phrase_model(name))).put(embeddings)
            except FileNotFoundError:  # They are read again next time, when it may be there.
                self.missing_model = name
        self._read_for |= {node.uid: node for node in nodes if node.uid not in by_model.get(self.missing_model, ())}


def photo_of(reader: Reader, node: Node) -> bytes | None:
    """The best photograph of an object, as a JPEG."""
    if not (folder := _folder(reader)):
        return None
    with folder.steady():
        look = folder.state(records.look_name(node.uid))
        photo = look and folder.state(records.photo_name(records.decode(look, records.Look).photo))
    return records.decode(photo, bytes) if photo else None


def _folder(reader: Reader) -> SiteFolder | None:
    with suppress(SiteError):  # The site may be in Neo4j alone.
        return reader.folder
    return None


@cache
def _phrase_model(name: str) -> PhraseModel:
    from pix2g_kg.semantics.vision.phrase_model import PhraseModel

    return PhraseModel(name)
