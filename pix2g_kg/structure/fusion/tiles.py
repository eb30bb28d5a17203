"""One square of one storey, fused from the submaps that touch it, in their order."""

from __future__ import annotations

import math

import numpy as np
from msgspec import Struct, field

from pix2g_kg.structure.fusion.submaps import Patch, RayCast
from pix2g_kg.structure.fusion.voxels import TILE, TILE_CELLS, Place, Voxels, corner_of
from pix2g_kg.structure.topdown import LAYERS

CLEARING_RANGE = 5.0
"""Metres to a tile. Farther off, rays lie too far apart to show that something the size of a person has gone."""
_HIT, _PASS, _SURELY_FREE, _SURELY_OCCUPIED = 4, -1, -6, 24
"""Odds of a cell, for 2-D evidence. A door that closes shows after two sweeps; a passer-by fades after two."""
_FREE_TILE, _OCCUPIED_TILE = (np.full((TILE_CELLS,) * 2, odds, np.int8) for odds in (_SURELY_FREE, _SURELY_OCCUPIED))
"""NumPy compares two arrays of bytes far faster than it clips one."""
_FIRM, _MISS = 6, 3
"""A voxel's weight rises by one a sweep up to `_FIRM`, and falls by `_MISS` when a sweep sees through it."""
_VOXEL_WORTH = 0.1
"""Of a cell, when change is counted: a wall's cell holds dozens of voxels."""


def _raster(dtype: type) -> np.ndarray:
    return np.zeros((TILE_CELLS, TILE_CELLS), dtype)


def _is_near(cast: RayCast, place: Place) -> bool:
    x, y, _ = (cast.sensor - corner_of(place)).tolist()
    return math.hypot(max(-x, x - TILE, 0), max(-y, y - TILE, 0)) < CLEARING_RANGE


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

    def fuse_sweep(self, cast: RayCast, place: Place) -> tuple[float, int]:
        """Returns how much changed, in cells, and how many cells were seen for the first time."""
        if cast.kind == "planar":
            return self._fuse_planar(cast, place)
        first_seen = cast.free(place) & (self.odds == 0)
        self.odds += first_seen * np.int8(_PASS)
        voxels_changed = self._clear(cast, place) if cast.kind == "spatial" else 0
        if place in cast.voxels:
            voxels_changed += self._add(cast.voxels[place], 1)
        cells = int(np.count_nonzero(first_seen))
        return cells + voxels_changed * _VOXEL_WORTH, cells

    def _fuse_planar(self, cast: RayCast, place: Place) -> tuple[float, int]:
        was_occupied, was_free, hits = self.odds > 0, self.odds < 0, cast.hits(place)
        passed = cast.free(place) & ~was_occupied
        if _is_near(cast, place):
            passed |= cast.surely_free(place)
        steps = hits * np.int8(_HIT) + (passed & ~hits) * np.int8(_PASS)
        self.odds = np.minimum(np.maximum(self.odds + steps, _FREE_TILE), _OCCUPIED_TILE)
        changed = (was_occupied ^ (self.odds > 0)) | (was_free ^ (self.odds < 0))
        return int(np.count_nonzero(changed)), int(np.count_nonzero(changed & ~(was_occupied | was_free)))

    def _add(self, new: Voxels, weight: int) -> int:
        keys, means = self.voxels.keys, self.voxels.means
        if not len(keys):
            self.voxels = Voxels(new.keys.copy(), new.means.copy())
            self.weights = np.full(len(new.keys), weight, np.int8)
            return len(new.keys)
        slots = np.searchsorted(keys, new.keys)
        is_known = keys.take(slots, mode="clip") == new.keys
        known, fresh = np.flatnonzero(is_known), np.flatnonzero(~is_known)
        again = slots.take(known)
        weights = self.weights.take(again) + np.int8(weight)
        share = np.float32(weight) / weights
        for axis, seen in zip(means, new.means, strict=True):
            before = axis.take(again)
            axis[again] = before + (seen.take(known) - before) * share
        self.weights[again] = np.minimum(weights, _FIRM)
        if len(fresh):
            self.voxels = Voxels(
                np.concatenate([keys, new.keys.take(fresh)]),
                np.concatenate([means, new.means.take(fresh, axis=1)], axis=1),
            )
            self.weights = np.concatenate([self.weights, np.full(len(fresh), weight, np.int8)])
            self._keep(np.argsort(self.voxels.keys, kind="stable"))  # It merges the two rising runs.
        return len(fresh)

    def _clear(self, cast: RayCast, place: Place) -> int:
        if not _is_near(cast, place) or not len(self.weights):
            return 0
        crossed = np.flatnonzero(cast.free(place).take(self.voxels.keys // LAYERS))
        if not len(crossed):
            return 0
        sensor = (cast.sensor - corner_of(place)).astype(np.float32)
        missed = crossed[cast.range_image.sees_through(self.voxels.means.take(crossed, axis=1) - sensor[:, None])]
        self.weights[missed] -= _MISS
        gone = int(np.count_nonzero(self.weights[missed] <= 0))
        if gone:
            self._keep(np.flatnonzero(self.weights > 0))
        return gone

    def _keep(self, order: np.ndarray) -> None:
        self.voxels = Voxels(self.voxels.keys.take(order), self.voxels.means.take(order, axis=1, mode="clip"))
        self.weights = self.weights.take(order)
