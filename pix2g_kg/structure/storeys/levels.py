"""Which level sheets are floors, and which of them make one storey. Things stand on a floor and end at a ceiling."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pix2g_kg.structure.raster import nearest_label
from pix2g_kg.structure.storeys.shapes import LOWEST_STOREY
from pix2g_kg.structure.storeys.sheets import SLICE, SPOTS, TILE, Profiles, Sheet, find_sheets

SAME_FLOOR = 0.12
"""Metres. Sheets closer in height than a stair's riser are pieces of one floor."""
SAME_STOREY = 0.5
"""Metres. Floors far apart in plan are one storey if this close in height; otherwise they are two buildings'."""
SMALLEST_FLOOR = 2.0
"""Square metres seen, for a floor with nothing under it."""
SMALLEST_LEVEL = 7.0
"""Square metres seen, for an upper floor or a split level: more than a landing or a bed."""
NEIGHBOURHOOD = 4.0
"""Metres. A floor reaches this far beyond what was seen of it, since a LiDAR misses the floor of a small room."""
UNDER, OVER, AT_EYE = (-0.4, -0.1), (0.15, 0.45), (0.9, 1.5)
"""Metres above a sheet at which upright things are counted."""
COVERED = 0.4
"""Least share of an upper floor that has walls, furniture or a ceiling over it."""
LOW_CEILING, USUAL_CEILING = 2.35, 2.75
"""Metres. Walls that reach less than the first below their ceiling were not seen down to the floor."""


class Level:
    """A floor while its sheets are gathered. Its arrays are grids of tiles."""

    def __init__(self, profiles: Profiles, sheet: Sheet) -> None:
        self.profiles = profiles
        self.sheets: list[Sheet] = []
        self.reach: np.ndarray | None = None
        self.add(sheet)

    def add(self, sheet: Sheet) -> None:
        self.sheets.append(sheet)
        z = np.zeros(self.profiles.shape)
        for piece in self.sheets[::-1]:
            z[self.profiles.cells(piece.tiles)] = piece.z - self.profiles.corner[2]
        z, away = nearest_label(z)
        self.z = z + self.profiles.corner[2]
        """Height of the nearest piece."""
        self.away = away * TILE
        """Metres to that piece."""

    def compare(self, sheet: Sheet) -> tuple[float, float, int]:
        """A sheet's height above this floor where they are closest, their distance, and the tiles that they share."""
        cells = self.profiles.cells(sheet.tiles)
        away = self.away[cells]
        closest = away <= away.min() + TILE
        return float(np.median((sheet.z - self.z[cells])[closest])), float(away.min()), int((away == 0).sum())


@dataclass(frozen=True)
class _Candidate:
    sheet: Sheet
    merit: float
    grounded: bool
    """Nothing stands under it."""
    walled: bool
    """What stands on it is more than a parapet or things on a table."""


def find_levels(profiles: Profiles) -> list[Level]:
    sheets = [sheet for sheet in find_sheets(profiles) if sheet.area >= SMALLEST_FLOOR]
    candidates = [found for sheet in sheets if (found := _as_floor(profiles, sheet, sheets))]
    levels: list[Level] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.merit):
        _place(candidate, levels, profiles)
    levels = _unseen_floor(profiles, levels, sheets) + levels
    if len(levels) > 1:
        for level in levels:
            level.reach = _reach(level, [other for other in levels if other is not level], sheets)
    return levels


def _as_floor(profiles: Profiles, sheet: Sheet, sheets: list[Sheet]) -> _Candidate | None:
    alone = Level(profiles, sheet)
    near = np.flatnonzero(alone.away[profiles.cells()] <= 1.5 * TILE)
    z = alone.z[profiles.cells(near)]
    under, over, at_eye = (profiles.upright_near(near, z, *heights) for heights in (UNDER, OVER, AT_EYE))
    if over < 2 * SPOTS or over < 0.7 * under:
        return None
    # A taller part of the building may rise beside a ceiling or a duct, but no room lies over it.
    room_below, room_above = _space_around(profiles, sheet)
    if room_above < min(COVERED, room_below / 2):
        return None
    # Both faces of a thin slab have walls on both sides, but only the upper has headroom.
    if over < 2 * under and sheet.area >= SMALLEST_LEVEL:
        for other in (other for other in sheets if other is not sheet and other.area > 0.4 * sheet.area):
            rise, _, shared = alone.compare(other)
            if SAME_FLOOR < rise < LOWEST_STOREY and shared > 0.4 * len(sheet.tiles):
                return None
    return _Candidate(sheet, sheet.area * over / (over + under), under < 0.1 * over, at_eye > 0.1 * over)


def _space_around(profiles: Profiles, sheet: Sheet) -> tuple[float, float]:
    """Shares of a sheet's tiles that hold anything well below it, and well above it."""
    filled = (profiles.level[sheet.tiles] | profiles.upright[sheet.tiles]) > 0
    lowest = profiles.corner[2] + SLICE * filled.argmax(axis=1)
    highest = profiles.corner[2] + SLICE * (filled.shape[1] - filled[:, ::-1].argmax(axis=1))
    return float(np.mean(lowest < sheet.z - AT_EYE[1])), float(np.mean(highest > sheet.z + AT_EYE[1]))


def _place(candidate: _Candidate, levels: list[Level], profiles: Profiles) -> None:
    """Makes a sheet a new storey or part of one, or passes over it as furniture."""
    sheet, rivals = candidate.sheet, []
    for level in levels:
        rise, away, shared = level.compare(sheet)
        if abs(rise) < (LOWEST_STOREY if away <= 2 * NEIGHBOURHOOD else SAME_STOREY):
            rivals.append((abs(rise), shared / len(sheet.tiles), level))
    large = candidate.walled and sheet.area >= SMALLEST_LEVEL
    if rivals:
        rise, _, level = min(rivals, key=lambda rival: rival[0])
        if rise <= SAME_FLOOR or (large and all(overlap < 0.35 for _, overlap, _ in rivals)):
            level.add(sheet)
    elif large or (candidate.grounded and (candidate.walled or not levels)):
        levels.append(Level(profiles, sheet))


def _unseen_floor(profiles: Profiles, levels: list[Level], sheets: list[Sheet]) -> list[Level]:
    """A floor where the walls begin, if they begin well below every floor that was seen."""
    upright = profiles.upright.sum(0)
    foot = profiles.corner[2] + SLICE * np.argmax(upright >= 0.25 * upright.max())
    if levels and min(level.z.min() for level in levels) < foot + LOWEST_STOREY:
        return []
    ceilings = [z for sheet in sheets if (z := float(np.median(sheet.z))) > foot + AT_EYE[1]]
    if ceilings and ceilings[0] - foot < LOW_CEILING:  # A sensor that looks up misses the foot of the walls too.
        foot = ceilings[0] - USUAL_CEILING
    tiles = np.flatnonzero(profiles.upright.any(1))
    return [Level(profiles, Sheet(tiles, np.full(len(tiles), foot), 0.0))]


def _reach(level: Level, others: list[Level], sheets: list[Sheet]) -> np.ndarray | None:
    """A floor extends around what was seen of it or of the ceiling under it, and wherever no other floor is nearer.

    So a hall two storeys high stays one room, and a neighbouring building keeps its own floors.
    """
    known = level.away == 0
    for sheet in sheets:
        if -LOWEST_STOREY < level.compare(sheet)[0] < 0:
            relations = [other.compare(sheet) for other in others]
            if all(abs(rise) > LOWEST_STOREY or away > NEIGHBOURHOOD for rise, away, _ in relations):
                known[level.profiles.cells(sheet.tiles)] = True
    away = nearest_label(known)[1] * TILE
    rival = np.min([np.where(other.z < level.z + LOWEST_STOREY, other.away, np.inf) for other in others], axis=0)
    reach = (away <= NEIGHBOURHOOD) | (level.away < rival)
    return None if reach[level.profiles.cells()].all() else reach
