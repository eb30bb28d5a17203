"""What the cameras of a site looked for, and what its objects look like. Both lie in the site folder."""

from __future__ import annotations

import threading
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


class Looks:
    """Safe across threads. An embedding is read when it is first needed, and again when its node has changed."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._lock = reader, threading.Lock()
        self._known: dict[str, tuple[Node, str, np.ndarray]] = {}
        """By uid: the node as it was, the name of the model, and the embedding. The name is empty if there is none."""
        self.missing_model = ""
        """A model that embedded some objects, and is not on this computer."""

    def classes(self) -> list[str]:
        """The types of object that detectors are known to have looked for."""
        folder = _folder(self._reader)
        data = folder and folder.format > 1 and folder.state("contents/head")
        return records.decode(data, records.Contents).classes if data else []

    def scores(self, nodes: Sequence[Node], phrase: str) -> np.ndarray:
        """How well each node's photographs fit the phrase, as in `PhraseModel.scores`. NaN where it has none."""
        scores, missing = np.full(len(nodes), np.nan), ""
        with deadline.holding(self._lock):
            for name, (rows, embeddings) in self._embeddings(nodes).items():
                try:
                    scores[rows] = _phrase_model(name).scores(embeddings, phrase)
                except FileNotFoundError:
                    missing = name
            self.missing_model = missing
        return scores

    def _embeddings(self, nodes: Sequence[Node]) -> dict[str, tuple[list[int], list[np.ndarray]]]:
        """By model: indices into `nodes`, and their embeddings."""
        known = self._known
        if stale := [node for node in nodes if known.get(node.uid, (None,))[0] is not node]:
            self._read(stale)
        groups: dict[str, tuple[list[int], list[np.ndarray]]] = defaultdict(lambda: ([], []))
        for row, node in enumerate(nodes):
            _, model, embedding = known[node.uid]
            if model:
                groups[model][0].append(row)
                groups[model][1].append(embedding)
        return groups

    def _read(self, nodes: list[Node]) -> None:
        self._known |= {node.uid: (node, "", np.empty(0)) for node in nodes}
        if not (folder := _folder(self._reader)):
            return
        with folder.steady():
            for node in nodes:
                if data := folder.state(records.look_name(node.uid)):
                    look = records.decode(data, records.Look)
                    embedding = look.embedding.astype(np.float32)
                    self._known[node.uid] = node, look.model, embedding / np.linalg.norm(embedding)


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
