"""What the cameras of a site looked for, and what its objects look like. Both lie in the site folder."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema import deadline
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.schema.graph import Node
from pix2g_kg.store import records
from pix2g_kg.store.folder import SiteFolder

if TYPE_CHECKING:
    from pix2g_kg.semantics.vision.phrase_model import PhraseModel


class _Entry(NamedTuple):
    node: Node | None
    """As it was when its embedding was read."""
    model: str = ""
    """Empty if it has no embedding."""
    key: np.ndarray | None = None


_UNREAD = _Entry(None)


class Looks:
    """Safe across threads. An embedding is read when it is first needed, and again when its node has changed."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._lock = reader, threading.Lock()
        self._known: dict[str, _Entry] = {}
        self.missing_model = ""
        """A model that embedded some objects, and is not on this computer."""

    def classes(self) -> list[str]:
        """The types of object that detectors are known to have looked for."""
        folder = _folder(self._reader)
        data = folder and folder.format > 1 and folder.state("contents/head")
        return records.decode(data, records.Contents).classes if data else []

    def scores(self, nodes: Sequence[Node], phrase: str) -> np.ndarray:
        """How well each node's photographs fit the phrase, as in `PhraseModel.scores`. NaN where it has none."""
        with deadline.holding(self._lock):
            self._read([node for node in nodes if self._known.get(node.uid, _UNREAD).node is not node])
            entries = [self._known.get(node.uid, _UNREAD) for node in nodes]
        scores = np.full(len(nodes), np.nan)
        for model in {entry.model for entry in entries} - {""}:
            rows = [row for row, entry in enumerate(entries) if entry.model == model]
            scores[rows] = _phrase_model(model).scores(np.array([entries[row].key for row in rows]), phrase)
        return scores

    def _read(self, nodes: list[Node]) -> None:
        if not nodes or not (folder := _folder(self._reader)):
            return
        with folder.steady():
            stored = [folder.state(records.look_name(node.uid)) for node in nodes]
        by_model: dict[str, list[tuple[Node, np.ndarray]]] = defaultdict(list)
        for node, data in zip(nodes, stored, strict=True):
            if data:
                look = records.decode(data, records.Look)
                by_model[look.model].append((node, look.embedding))
            else:
                self._known[node.uid] = _Entry(node)
        self.missing_model = ""
        for name, pairs in by_model.items():
            try:
                model = _phrase_model(name)
            except FileNotFoundError:
                self.missing_model = name
                continue
            pairs = [(node, embedding) for node, embedding in pairs if len(embedding) == model.size]
            keys = model.keys(np.array([embedding for _, embedding in pairs], np.float32).reshape(-1, model.size))
            self._known |= {node.uid: _Entry(node, name, key) for (node, _), key in zip(pairs, keys, strict=True)}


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
