"""The mapper's state on its way to the site folder, as the records of `store.records`, until the next commit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.store import records
from pix2g_kg.store.folder import SiteFolder


class Checkpoint:
    """Reads see what was put, committed or not. Without a folder it is scratch space."""

    def __init__(self, folder: SiteFolder | None = None) -> None:
        self._folder = folder
        self._pending: dict[str, bytes | None] = {}

    def get(self, key: str, kind: Any) -> Any:
        """None if there is no such key."""
        data = self._pending[key] if key in self._pending else self._folder and self._folder.state(key)
        return records.decode(data, kind) if data else None

    def values(self, prefix: str, kind: Any) -> Iterator[Any]:
        """As last committed."""
        return (records.decode(data, kind) for _, data in (self._folder.states(prefix) if self._folder else ()))

    def put(self, key: str, value: object) -> None:
        # zstandard's result keeps a buffer of the uncompressed size, which a copy lets go.
        self._pending[key] = bytes(memoryview(records.encode(key, value)))

    def put_encoded(self, entries: Mapping[str, bytes | None]) -> None:
        self._pending.update(entries)

    def delete(self, key: str) -> None:
        self._pending[key] = None

    def commit(self, deltas: Sequence[GraphDelta]) -> None:
        """If it fails, as on a full disk, it may be tried again."""
        assert self._folder
        self._folder.commit(deltas, self._pending)
        self._pending = {}
