"""One square of one storey, fused from the submaps that touch it, in their order."""

from __future__ import annotations

import numpy as np
from msgspec import Struct, field

from pix2g_kg.structure.fusion.submaps import Patch, RayCast
from pix2g_kg.structure.fusion.voxels import TILE, TILE_CELLS, Place, Voxels, corner_of

CLEARING_RANGE = 5.0
"""Metres to a tile. Farther off, rays lie too far apart to show that something the size of a person has gone."""
_HIT, _PASS, _SURELY_FREE, _SURELY_OCCUPIED = 4, -1, -6, 24
"""Odds of a cell, for 2-D evidence. A door that closes shows after two sweeps; a passer-by fades after two."""
_FIRM, _MISS = 6, 3
"""A voxel's weight rises by one a sweep up to `_FIRM`, and falls by `_MISS` when a sweep sees through it."""
_VOXEL_WORTH = 0.1
"""Of a cell, when change is counted: a wall's cell holds dozens of voxels."""


def _raster(dtype: type) -> np.ndarray:
    return np.zeros((TILE_CELLS, TILE_CELLS), dtype)


def _is_near(cast: RayCast, place: Place) -> bool:
    sensor = (cast.sensor - corner_of(place))[:2]
    return bool(np.hypot(*(sensor - np.clip(sensor, 0, TILE))) < CLEARING_RANGE)


class TileView(Struct):
    """A tile from above: the arrays of a `TopDown`."""

    occupied: np.ndarray
    free: np.ndarray
    columns: np.ndarray
    threshold: float = 0.0
    trails: np.ndarray | None = None
    """bool: the cell's points are in no robot's way. Like the next, only for a saved cloud."""
    floor: np.ndarray | None = None
    """bool: there is floor here, though the cell may hold no point of it."""


class Tile(Struct):
    last: int = 0
    """Number of the newest submap fused."""
    voxels: Voxels = field(default_factory=Voxels.none)
    weights: np.ndarray = field(default_factory=lambda: np.empty(0, np.int8))
    odds: np.ndarray = field(default_factory=lambda: _raster(np.int8))

    def view(self) -> TileView:
        return TileView(self.odds > 0, self.odds < 0, self.voxels.columns())

    def fuse_patch(self, patch: Patch) -> None:
        if patch.free is not None:
            self.odds[patch.free] = _SURELY_FREE
        if patch.occupied is not None:
            self.odds[patch.occupied] = _SURELY_OCCUPIED
        self._add(patch.voxels, _FIRM)

    def fuse_sweep(self, cast: RayCast, place: Place) -> float:
        """Returns how much changed, in cells."""
        before = np.sign(self.odds)
        free, voxels_changed = cast.free(place), 0
        if cast.kind == "planar":
            if _is_near(cast, place):
                free = np.where(self.odds > 0, cast.surely_free(place), free)
            else:
                free = free & (self.odds <= 0)
            steps = np.where(cast.hits(place), np.int8(_HIT), free * np.int8(_PASS))
            self.odds = np.clip(self.odds + steps, _SURELY_FREE, _SURELY_OCCUPIED)
        else:
            self.odds[free & (self.odds == 0)] = _PASS
        if cast.kind == "spatial":
            voxels_changed = self._clear(cast, place)
            if place in cast.voxels:
                voxels_changed += self._add(cast.voxels[place], 1)
        return np.count_nonzero(np.sign(self.odds) != before) + voxels_changed * _VOXEL_WORTH

    def _add(self, new: Voxels, weight: int) -> int:
        keys, means = self.voxels.keys, self.voxels.means
        if not len(keys):
            self.voxels = Voxels(new.keys.copy(), new.means.copy())
            self.weights = np.full(len(new.keys), weight, np.int8)
            return len(new.keys)
        slots = np.searchsorted(keys, new.keys)
        known = keys[np.minimum(slots, len(keys) - 1)] == new.keys
        again = slots[known]
        share = weight / (self.weights[again] + np.float32(weight))
        means[:, again] += (new.means[:, known] - means[:, again]) * share
        self.weights[again] = np.minimum(self.weights[again] + weight, _FIRM)
        fresh = np.flatnonzero(~known)
        if len(fresh):
            order = np.insert(np.arange(len(keys)), slots[fresh], len(keys) + np.arange(len(fresh)))
            self.voxels = Voxels(np.append(keys, new.keys[fresh]), np.append(means, new.means[:, fresh], axis=1))
            self.weights = np.append(self.weights, np.full(len(fresh), weight, np.int8))
            self._keep(order)
        return len(fresh)

    def _clear(self, cast: RayCast, place: Place) -> int:
        if not _is_near(cast, place) or not len(self.weights):
            return 0
        sensor = cast.sensor - corner_of(place)
        missed = cast.range_image.sees_through(self.voxels.means - sensor.astype(np.float32)[:, None])
        if not missed.any():
            return 0
        self.weights[missed] -= _MISS
        kept = np.flatnonzero(self.weights > 0)
        gone = len(self.weights) - len(kept)
        self._keep(kept)
        return gone

    def _keep(self, order: np.ndarray) -> None:
        self.voxels = Voxels(self.voxels.keys[order], self.voxels.means.take(order, axis=1))
        self.weights = self.weights[order]
