"""The mapper's state on its way to the site folder: typed, compressed, and held back until the next commit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import zstandard

from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.schema.packing import pack, unpack
from pix2g_kg.store.folder import SiteFolder


class Checkpoint:
    """Reads see what was put, committed or not."""

    def __init__(self, folder: SiteFolder) -> None:
        self._folder = folder
        self._pending: dict[str, bytes | None] = {}

    def get(self, key: str, kind: Any) -> Any:
        """None if there is no such key."""
        data = self._pending[key] if key in self._pending else self._folder.state(key)
        return None if data is None else _thawed(data, kind)

    def values(self, prefix: str, kind: Any) -> Iterator[Any]:
        """As last committed."""
        return (_thawed(data, kind) for _, data in self._folder.states(prefix))

    def put(self, key: str, value: object) -> None:
        self._pending[key] = zstandard.compress(pack(value), level=1)

    def put_raw(self, entries: Mapping[str, bytes | None]) -> None:
        self._pending.update(entries)

    def delete(self, key: str) -> None:
        self._pending[key] = None

    def commit(self, deltas: Sequence[GraphDelta]) -> None:
        self._folder.commit(deltas, self._pending)
        self._pending = {}


def _thawed(data: bytes, kind: Any) -> Any:
    return unpack(zstandard.decompress(data), kind)
