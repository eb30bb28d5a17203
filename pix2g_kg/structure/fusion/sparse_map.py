"""The map: stored submaps, and tiles as a cache fused from them.

A tile is a pure function of its submaps. Its saved copy may lag, and catches up when it is next read, so a
checkpoint writes only the new sweeps, and a restart rebuilds exactly the tiles that were lost.
"""

from __future__ import annotations

import zlib
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import numpy as np
from cachetools import LRUCache
from msgspec import Struct

from pix2g_kg.schema.packing import pack
from pix2g_kg.schema.transforms import yaw_of
from pix2g_kg.structure.fusion.submaps import RETURN_STEP, Patch, RayCast, Sweep
from pix2g_kg.structure.fusion.tiles import Tile
from pix2g_kg.structure.fusion.voxels import TILE, corner_of
from pix2g_kg.structure.topdown import CELL

TileKey = tuple[int, int, int]
"""Level, row and column."""

TILES_IN_MEMORY = 256
"""About 10,000 square metres of floor, and at most a few hundred megabytes."""
SAME_SPOT = 0.5
"""Metres. Sweeps from one such square, looking the same way, repeat each other."""
SWEEPS_PER_SPOT = 3
"""The newest of a spot are kept, and so is each first view. Disk use then goes by area rather than by time, and a
tile that is fused again still has all that was ever seen of it."""
FIRST_VIEW = 0.05
"""Square metres, unseen before, that make a sweep a first view."""
_HEADINGS = 8
_SWEEPS_IN_MEMORY = 64


class Storage(Protocol):
    def get(self, key: str, kind: Any) -> Any: ...
    def put(self, key: str, value: object) -> None: ...
    def delete(self, key: str) -> None: ...
    def values(self, prefix: str, kind: Any) -> Iterator[Any]: ...


class _PatchHead(Struct):
    number: int
    owner: str
    key: TileKey
    digest: int


def tile_name(kind: str, key: TileKey) -> str:
    return f"map/{kind}/{key[0]}/{key[1]}/{key[2]}"


class SparseMap:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.sweeps: dict[int, Sweep] = {}
        self._patches: dict[int, _PatchHead] = {}
        self._touching: dict[TileKey, set[int]] = defaultdict(set)
        self._by_spot: dict[tuple[object, ...], set[int]] = defaultdict(set)
        self._crowded: set[tuple[object, ...]] = set()
        self._tiles: OrderedDict[TileKey, Tile] = OrderedDict()
        self._unsaved: set[TileKey] = set()
        self._returns: LRUCache[int, np.ndarray] = LRUCache(_SWEEPS_IN_MEMORY)
        self.count: int = storage.get("map/count", int) or 0
        """Submaps so far."""
        for sweep in storage.values("map/sweep/", Sweep):
            self._index(sweep)
        for head in storage.values("map/patch/", _PatchHead):
            self._patches[head.number] = head
            self._touching[head.key].add(head.number)

    def keys(self) -> list[TileKey]:
        return sorted(self._touching)

    def __len__(self) -> int:
        return len(self._touching)

    def __contains__(self, key: TileKey) -> bool:
        return key in self._touching

    def next_number(self) -> int:
        self.count += 1
        self._storage.put("map/count", self.count)
        return self.count

    def put_returns(self, sweep: Sweep, returns: np.ndarray) -> None:
        self._storage.put(f"map/body/{sweep.number}", returns)
        self._returns[sweep.number] = returns

    def offsets(self, sweep: Sweep) -> np.ndarray:
        """(n, 3) returns less the sensor's position, along the map's axes."""
        returns = self._returns.get(sweep.number)
        if returns is None:
            returns = self._storage.get(f"map/body/{sweep.number}", np.ndarray)
        if returns is None:
            return np.empty((0, 3), np.float32)
        turn = (sweep.map_from_sensor[:3, :3] * RETURN_STEP).astype(np.float32)
        return (turn @ returns.astype(np.float32).T).T

    def sweeps_in(self, key: TileKey) -> list[Sweep]:
        return [self.sweeps[number] for number in sorted(self._touching.get(key, ())) if number in self.sweeps]

    def add_sweep(self, sweep: Sweep) -> dict[TileKey, float]:
        """Returns how much each tile changed, in cells. It must be the newest submap, and its returns put."""
        changes, newly_seen = {}, 0
        if sweep.level is not None:
            cast = RayCast(sweep, self.offsets(sweep))
            sweep.places = cast.places
            for key, tile in self.tiles(_keys_of(sweep)).items():
                changes[key], first_seen = tile.fuse_sweep(cast, key[1:])
                newly_seen += first_seen
                tile.last = sweep.number
                self._unsaved.add(key)
        sweep.is_first_view = newly_seen * CELL**2 >= FIRST_VIEW
        self._file(sweep)
        return changes

    def move_sweeps(self, sweeps: Iterable[Sweep]) -> set[TileKey]:
        """Takes new anchors for stored sweeps, and returns the tiles that must be fused again."""
        touched: set[TileKey] = set()
        for sweep in sweeps:
            touched.update(_keys_of(self.sweeps[sweep.number]))
            self._unindex(sweep.number)
            if sweep.level is not None:
                sweep.places = RayCast(sweep, self.offsets(sweep)).places
            self._file(sweep)
            touched.update(_keys_of(sweep))
        self._forget(touched)
        return touched

    def add_patches(self, owner: str, patches: dict[TileKey, Patch], replace: bool) -> set[TileKey]:
        """Returns the tiles that differ. With `replace`, the owner's other patches go."""
        digests = {key: zlib.crc32(pack(patch)) for key, patch in patches.items()}
        earlier = [head for head in self._patches.values() if head.owner == owner] if replace else []
        touched = set()
        for head in earlier:
            if digests.get(head.key) == head.digest:
                del digests[head.key]
                continue
            del self._patches[head.number]
            self._touching[head.key].discard(head.number)
            self._storage.delete(f"map/patch/{head.number}")
            self._storage.delete(f"map/body/{head.number}")
            touched.add(head.key)
        self._forget(touched)
        for key, digest in sorted(digests.items()):
            head = _PatchHead(self.next_number(), owner, key, digest)
            self._patches[head.number] = head
            self._touching[key].add(head.number)
            self._storage.put(f"map/patch/{head.number}", head)
            self._storage.put(f"map/body/{head.number}", patches[key])
            self._tiles.pop(key, None)
        return touched | digests.keys()

    def tiles(self, keys: Iterable[TileKey]) -> dict[TileKey, Tile]:
        """Up to date, and good until the next call."""
        keys = list(keys)
        self._make_room(keys)
        owed: dict[int, list[TileKey]] = defaultdict(list)
        for key in keys:
            if key not in self._tiles:
                tile = self._tiles[key] = self._storage.get(tile_name("tile", key), Tile) or Tile()
                for number in self._touching.get(key, ()):
                    if number > tile.last:
                        owed[number].append(key)
        for number in sorted(owed):
            self._fuse(number, owed[number])
        return {key: self._tiles[key] for key in keys}

    def points(self, keys: Iterable[TileKey], bounds: tuple[float, ...] | None = None) -> np.ndarray:
        """(n, 3) voxel means, with z from the floor. `bounds` are left, bottom, right and top."""
        parts = []
        for key, tile in self.tiles(keys).items():
            corner, means = corner_of(key[1:]), tile.voxels.means
            if bounds:
                left, bottom, right, top = (np.subtract(bounds, np.tile(corner[:2], 2))).tolist()
                if max(left, bottom) > 0 or min(right, top) < TILE:
                    x, y = means[:2]
                    means = means.compress((x >= left) & (x < right) & (y >= bottom) & (y < top), axis=1)
            parts.append((corner, means))
        points = np.empty((3, sum(means.shape[1] for _, means in parts)))
        start = 0
        for corner, means in parts:
            np.add(means, corner[:, None], out=points[:, start : (start := start + means.shape[1])])
        return points.T

    def tidy(self) -> None:
        """Saves the tiles, and drops the sweeps that newer ones repeat."""
        repeated = [n for spot in self._crowded for n in sorted(self._by_spot[spot])[:-SWEEPS_PER_SPOT]]
        repeated = [number for number in repeated if not self.sweeps[number].is_first_view]
        self._crowded.clear()
        for key in sorted({key for number in repeated for key in _keys_of(self.sweeps[number])}):
            self.tiles([key])
        for key in sorted(self._unsaved):
            self._save(key)
        for number in repeated:
            self._unindex(number)
            self._storage.delete(f"map/sweep/{number}")
            self._storage.delete(f"map/body/{number}")

    def _fuse(self, number: int, keys: list[TileKey]) -> None:
        if number in self._patches:
            if patch := self._storage.get(f"map/body/{number}", Patch):
                self._tiles[keys[0]].fuse_patch(patch)
        else:
            cast = RayCast(self.sweeps[number], self.offsets(self.sweeps[number]))
            for key in keys:
                self._tiles[key].fuse_sweep(cast, key[1:])
            self._unsaved.update(keys)
        for key in keys:
            self._tiles[key].last = number

    def _make_room(self, keys: list[TileKey]) -> None:
        cached = [key for key in keys if key in self._tiles]
        for key in cached:
            self._tiles.move_to_end(key)
        while len(self._tiles) > max(TILES_IN_MEMORY - len(keys), 0) + len(cached):
            oldest = next(iter(self._tiles))
            if oldest in self._unsaved:
                self._save(oldest)
            del self._tiles[oldest]

    def _save(self, key: TileKey) -> None:
        self._unsaved.discard(key)
        if key in self._tiles:
            self._storage.put(tile_name("tile", key), self._tiles[key])

    def _forget(self, keys: Iterable[TileKey]) -> None:
        for key in keys:
            self._tiles.pop(key, None)
            self._unsaved.discard(key)
            self._storage.delete(tile_name("tile", key))

    def _file(self, sweep: Sweep) -> None:
        self._index(sweep)
        self._storage.put(f"map/sweep/{sweep.number}", sweep)

    def _index(self, sweep: Sweep) -> None:
        self.sweeps[sweep.number] = sweep
        for key in _keys_of(sweep):
            self._touching[key].add(sweep.number)
        spot = _spot_of(sweep)
        self._by_spot[spot].add(sweep.number)
        if len(self._by_spot[spot]) > SWEEPS_PER_SPOT:
            self._crowded.add(spot)

    def _unindex(self, number: int) -> None:
        sweep = self.sweeps.pop(number)
        self._by_spot[_spot_of(sweep)].discard(number)
        for key in _keys_of(sweep):
            self._touching[key].discard(number)


def _keys_of(sweep: Sweep) -> list[TileKey]:
    return [] if sweep.level is None else [(sweep.level, *place) for place in sweep.places]


def _spot_of(sweep: Sweep) -> tuple[object, ...]:
    heading = int(yaw_of(sweep.map_from_sensor) // (2 * np.pi / _HEADINGS))
    return sweep.kind, heading, *(sweep.map_from_sensor[:3, 3] // SAME_SPOT).tolist()
