"""The floors of a cloud. A floor is a level sheet that things stand on; under a ceiling they end."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from msgspec import Struct

from pix2g_kg.schema.errors import InputError
from pix2g_kg.structure.raster import nearest_label
from pix2g_kg.structure.sheets import SLICE, SPOTS, TILE, Profiles, Sheet, find_sheets, profile
from pix2g_kg.structure.strays import thinned, without_strays
from pix2g_kg.structure.topdown import BASE

LOWEST_STOREY = 2.0
"""Metres from floor to floor."""
SAME_LEVEL = 0.12
"""Metres. Sheets closer in height than a stair's riser are pieces of one floor."""
SMALLEST_FLOOR = 2.0
"""Square metres seen, for the lowest floor."""
SMALLEST_LEVEL = 7.0
"""Square metres seen, for an upper floor or a split level: more than a landing or a bed."""
NEIGHBOURHOOD = 4.0
"""Metres. A floor reaches this far beyond what was seen of it, since a LiDAR misses the floor of a small room."""
UNDER_FLOOR = 0.13
"""Metres below an upper floor that still belong to it: more than noise, less than a slab."""
FLAT = 0.03
"""Metres. A floor that strays less from its elevation is flat."""


class Floor(Struct, frozen=True, eq=False):
    elevation: float
    corner: tuple[float, float] = (0.0, 0.0)
    heights: np.ndarray | None = None
    """True z at the middle of each tile from `corner`, as (rows, columns). None for a flat floor."""
    reach: np.ndarray | None = None
    """bool: the tiles that this floor extends over. None for all."""

    @staticmethod
    def flat(z: float) -> Floor:
        return Floor(float(z))

    def height_at(self, xy: np.ndarray) -> np.ndarray:
        """True z of the floor under (n, 2 or 3) positions."""
        if self.heights is None:
            return np.full(len(xy), self.elevation)
        rows, cols = self.heights.shape
        x = ((xy[:, 0] - self.corner[0]) / TILE - 0.5).clip(0, cols - 1.001)
        y = ((xy[:, 1] - self.corner[1]) / TILE - 0.5).clip(0, rows - 1.001)
        col, row = x.astype(np.intp), y.astype(np.intp)
        x, y, at, z = x - col, y - row, row * cols + col, self.heights.ravel()
        return (z[at] * (1 - x) + z[at + 1] * x) * (1 - y) + (z[at + cols] * (1 - x) + z[at + cols + 1] * x) * y

    def covers(self, xy: np.ndarray) -> np.ndarray:
        if self.reach is None:
            return np.ones(len(xy), bool)
        col, row = (((xy[:, axis] - self.corner[axis]) / TILE).astype(np.intp) for axis in (0, 1))
        return self.reach[row.clip(0, self.reach.shape[0] - 1), col.clip(0, self.reach.shape[1] - 1)]


def split_by_floor(points: np.ndarray, floors: Sequence[Floor]) -> list[np.ndarray]:
    """Each floor's points, with z shifted so that the floor lies at its elevation."""
    owner = np.full(len(points), -1, np.int16)
    z = np.ascontiguousarray(points[:, 2])
    for number, floor in enumerate(floors):
        low = floor.elevation if floor.heights is None else floor.heights.min()
        near = np.flatnonzero((z >= low - UNDER_FLOOR) | ((owner < 0) & (z >= low + BASE)))
        if floor.reach is not None:
            near = near[floor.covers(points[near])]
        if floor.heights is not None:
            near = near[z[near] - floor.height_at(points[near]) >= np.where(owner[near] < 0, BASE, -UNDER_FLOOR)]
        owner[near] = number
    parts = [points[owner == number] for number in range(len(floors))]
    for part, floor in zip(parts, floors, strict=True):
        if floor.heights is not None:
            part[:, 2] -= floor.height_at(part) - floor.elevation
    return parts


def find_floors(points: np.ndarray) -> list[Floor]:
    """The floors of a levelled, metric cloud, lowest first."""
    points = without_strays(thinned(points, 1_500_000)) if len(points) else points
    low, high = np.quantile(thinned(points, 50_000)[:, 2], [0.002, 0.998]) if len(points) else (0, 0)
    if high - low < 0.5:
        raise InputError(
            f"The cloud is flat (only {high - low:.2f} m from bottom to top), so it shows no walls and no rooms. "
            "Give a 3-D cloud, or a 2-D map as a ROS map YAML. If its unit is not the metre, give --units."
        )
    profiles = profile(points)
    if not profiles.upright.any():
        raise InputError(
            f"The cloud's {len(points)} points show no walls, so it has no rooms. "
            "Give a denser cloud of the inside of a building, or check --units and --up."
        )
    sheets = find_sheets(profiles)
    levels = _levels(profiles, sheets)
    sample = thinned(points, 200_000)
    return sorted((_floor(level, levels, sheets, profiles, sample) for level in levels), key=lambda f: f.elevation)


@dataclass
class _Level:
    """A floor while its sheets are gathered."""

    profiles: Profiles
    sheets: list[Sheet] = field(default_factory=list)
    z: np.ndarray = field(init=False)
    """Per tile of the grid, the height of the nearest piece."""
    away: np.ndarray = field(init=False)
    """Per tile of the grid, metres to that piece."""

    def add(self, sheet: Sheet) -> _Level:
        self.sheets.append(sheet)
        z = np.zeros(self.profiles.shape)
        for piece in self.sheets[::-1]:
            z[_cells(self.profiles, piece.tiles)] = piece.z - self.profiles.corner[2]
        z, away = nearest_label(z)
        self.z, self.away = z + self.profiles.corner[2], away * TILE
        return self

    def compare(self, sheet: Sheet) -> tuple[float, float, float]:
        """A sheet's height above this floor where they are closest, their distance, and the share that overlaps."""
        cells = _cells(self.profiles, sheet.tiles)
        away = self.away[cells]
        closest = away <= away.min() + TILE
        return float(np.median((sheet.z - self.z[cells])[closest])), float(away.min()), float((away == 0).mean())


def _cells(profiles: Profiles, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return profiles.tiles[tiles, 1], profiles.tiles[tiles, 0]


def _standing(profiles: Profiles, sheet: Sheet) -> tuple[float, float, float]:
    """How much is upright on and around a sheet: just under it, just over it, and at eye height."""
    z, away = (grid[_cells(profiles, np.arange(len(profiles.tiles)))] for grid in _spread(profiles, sheet))
    near = np.flatnonzero(away <= 1.5 * TILE)
    under, over, tall = (profiles.upright_near(near, z[near], *b) for b in ((-0.4, -0.1), (0.15, 0.45), (0.9, 1.5)))
    return under, over, tall


def _spread(profiles: Profiles, sheet: Sheet) -> tuple[np.ndarray, np.ndarray]:
    level = _Level(profiles).add(sheet)
    return level.z, level.away


def _levels(profiles: Profiles, sheets: list[Sheet]) -> list[_Level]:
    candidates = []
    for sheet in (sheet for sheet in sheets if sheet.area >= SMALLEST_FLOOR):
        under, over, tall = _standing(profiles, sheet)
        if over > 1.1 * under and over >= 2 * SPOTS:
            candidates.append((over - under, under < 0.1 * over, tall / over, sheet))
    levels: list[_Level] = []
    for _, grounded, tall, sheet in sorted(candidates, key=lambda candidate: -candidate[0]):
        relations = [(level, *level.compare(sheet)) for level in levels]
        rivals = [
            (level, rise, overlap)
            for level, rise, away, overlap in relations
            if abs(rise) < (LOWEST_STOREY if away <= 2 * NEIGHBOURHOOD else 0.5)
        ]
        if not rivals:
            if not levels or (tall > 0.1 and (grounded or sheet.area >= SMALLEST_LEVEL)):
                levels.append(_Level(profiles).add(sheet))
            continue
        level, rise, overlap = min(rivals, key=lambda rival: abs(rival[1]))
        split_level = sheet.area >= SMALLEST_LEVEL and tall > 0.1 and all(rival[2] < 0.3 for rival in rivals)
        if abs(rise) <= SAME_LEVEL or split_level:
            level.add(sheet)
    return _with_unseen_floor(profiles, levels)


def _with_unseen_floor(profiles: Profiles, levels: list[_Level]) -> list[_Level]:
    """Adds a floor where the walls begin, if they begin well below every floor that was seen."""
    upright = profiles.upright.sum(0)
    foot = profiles.corner[2] + SLICE * np.argmax(upright >= 0.25 * upright.max())
    if levels and min(level.z.min() for level in levels) < foot + LOWEST_STOREY:
        return levels
    tiles = np.flatnonzero(profiles.upright.any(1))
    return [_Level(profiles).add(Sheet(tiles, np.full(len(tiles), foot), 0.0)), *levels]


def _floor(level: _Level, levels: list[_Level], sheets: list[Sheet], profiles: Profiles, points: np.ndarray) -> Floor:
    corner = (float(profiles.corner[0]), float(profiles.corner[1]))
    seen = level.z[level.away == 0]
    elevation = float(np.median(seen))
    heights = cv2.medianBlur(np.pad(level.z - elevation, (0, 1), mode="edge").astype(np.float32), 3)
    smooth = cv2.bilateralFilter(heights, 7, SAME_LEVEL / 2, 2).astype(float) + elevation
    flat = np.quantile(np.abs(smooth[:-1, :-1][level.away == 0] - elevation), 0.98) < FLAT
    rough = Floor(elevation, corner, None if flat else smooth)
    # Slices place a floor to a few centimetres; its own points do better.
    above = points[:, 2] - rough.height_at(points)
    above = above[np.abs(above) < 1.5 * SLICE]
    lift = float(np.median(above)) if len(above) and level.sheets[0].area else 0.0
    reach = _reach(level, levels, sheets, profiles)
    return Floor(round(elevation + lift, 3), corner, None if flat else smooth + lift, reach)


def _reach(level: _Level, levels: list[_Level], sheets: list[Sheet], profiles: Profiles) -> np.ndarray | None:
    """A floor extends around what was seen of it or of the ceiling under it, and wherever no other floor is nearer.

    So a hall two storeys high stays one room, and a neighbouring building keeps its own floors.
    """
    known = np.zeros(profiles.shape, np.uint8)
    for sheet in (sheet for sheet in sheets if sheet.area >= SMALLEST_FLOOR / 2):
        cells = _cells(profiles, sheet.tiles)
        below = level.z[cells] - sheet.z
        others = [sheet.z - other.z[cells] for other in levels if other is not level]
        if -SAME_LEVEL < np.median(below) < LOWEST_STOREY and all(abs(np.median(o)) > LOWEST_STOREY for o in others):
            known[cells] = 1
    away = np.minimum(nearest_label(known)[1] * TILE, level.away)
    reach = away <= NEIGHBOURHOOD
    rivals = [np.where(other.z < level.z + LOWEST_STOREY, other.away, np.inf) for other in levels if other is not level]
    reach |= away < np.min(rivals, axis=0, initial=np.inf) - NEIGHBOURHOOD if rivals else True
    return None if reach[_cells(profiles, np.arange(len(profiles.tiles)))].all() else reach
