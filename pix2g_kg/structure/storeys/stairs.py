"""Stairs between the floors of a cloud, followed where they were seen and carried on to the floors."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import shapely

from pix2g_kg.structure.grouping import components
from pix2g_kg.structure.levelling.strays import subsample, without_strays
from pix2g_kg.structure.plan import StairShape
from pix2g_kg.structure.storeys.floors import Floor
from pix2g_kg.structure.storeys.shapes import LANDING, LOWEST_STOREY, stair_along
from pix2g_kg.structure.storeys.treads import GOING, PITCH, Columns, find_treads
from pix2g_kg.structure.topdown import LAYER, LAYERS

LONGEST_GUESS = 2.0
"""Metres that a stair is carried straight on without looking for a wall in its way."""
WALL = 1.2
"""Metres of a column that a wall fills at least."""
LEAST_CLIMB = 0.9
"""Metres over which a stair must have been seen. From below, a LiDAR sees little more than the first flight."""
HIGHEST_START = 1.7
"""Metres. A slope that begins higher up is a roof."""
NARROWEST, WIDEST = 0.7, 3.0
"""Metres."""
SLAB = 0.2
"""Metres next to a floor that are left out."""


def find_stairs(points: np.ndarray, floors: Sequence[Floor]) -> list[StairShape]:
    if len(floors) < 2:
        return []
    points = without_strays(subsample(points, 2_000_000))
    z, stairs = np.ascontiguousarray(points[:, 2]), []
    for number, lower in enumerate(floors):
        for upper in floors[number + 1 :][:2]:
            if not LOWEST_STOREY <= upper.elevation - lower.elevation < (LAYERS - 4) * LAYER:
                continue
            between = points.compress((z > lower.elevation - 0.7) & (z < upper.elevation + 0.7), axis=0)
            shared = lower.covers(between) & upper.covers(between)
            if shared.any():
                stairs += _stairs_between(between if shared.all() else between.compress(shared, axis=0), lower, upper)
                break
    return stairs


def _stairs_between(points: np.ndarray, lower: Floor, upper: Floor) -> list[StairShape]:
    height, under_upper = points[:, 2] - lower.height_at(points), upper.height_at(points) - points[:, 2]
    inside = (height > SLAB) & (under_upper > SLAB) & (height < (LAYERS - 1) * LAYER)
    if not inside.any():
        return []
    columns = Columns(points.compress(inside, axis=0), height[inside])
    landings = [points.compress(np.abs(above) < SLAB / 2, axis=0)[:, :2] for above in (height, under_upper)]
    return [
        _stair(flight, (lower, upper), landings, columns)
        for flight in _flights(find_treads(columns))
        if len(flight) >= 6
        and np.ptp(flight[:, 2]) + 4 * PITCH * GOING >= LEAST_CLIMB
        and flight[:, 2].min() < HIGHEST_START
    ]


def _flights(treads: np.ndarray) -> list[np.ndarray]:
    """The treads of each stair. Flights are one stair if they are near in plan and one is above the other."""
    blocks, block = np.unique(np.floor(treads[:, :3] / (2 * GOING)), axis=0, return_inverse=True)
    places = shapely.points(blocks[:, :2])
    links = shapely.STRtree(places).query(places, "dwithin", 2).T
    links = links[np.abs(np.diff(blocks[links, 2])[:, 0]) <= 2]
    flights = [flight for group in components(len(blocks), links) if len(flight := treads[np.isin(block, group)]) >= 2]
    areas = [shapely.multipoints(flight[:, :2]) for flight in flights]
    pairs = shapely.STRtree(areas).query(np.array(areas, object), "dwithin", LANDING).T
    stacked = [flights[a][:, 2].min() > flights[b][:, 2].max() - 2 * GOING for a, b in pairs]
    return [
        np.vstack([flights[k] for k in group]) for group in components(len(flights), pairs[np.array(stacked, bool)])
    ]


def _stair(
    flight: np.ndarray, floors: tuple[Floor, Floor], landings: Sequence[np.ndarray], columns: Columns
) -> StairShape:
    rise = float((floors[1].height_at(flight) - floors[0].height_at(flight)).mean())
    steps = [flight[flight[:, 2] // (2 * GOING) == level] for level in np.unique(flight[:, 2] // (2 * GOING))]
    line = np.array([step.mean(0) for step in steps])
    line[:, 3:] /= np.maximum(np.hypot(*line[:, 3:].T), 1e-9)[:, None]
    widths = [np.ptp(step[:, :2] @ (-up[1], up[0])) for step, up in zip(steps, line[:, 3:], strict=True)]
    width = float(np.clip(np.median(widths) + 3 * GOING, NARROWEST, WIDEST))
    ends: list[list[float]] = []
    for seen, height, floor, landing in zip(line[[0, -1]], (0, rise), floors, landings, strict=True):
        climb = (height - seen[2]) / PITCH
        end = seen[:2] + seen[3:] * (climb + math.copysign(2 * GOING, climb))
        if climb > LONGEST_GUESS and (turn := _turn_back(seen, climb, width, rise, columns)) is not None:
            line = np.vstack([line, turn])
            end = ends[0][:2] + turn[1, :2] - turn[0, :2]
        if len(landing):  # it ends where there is a floor to step onto
            away = np.hypot(*(landing - end).T)
            end = landing[away.argmin()] if GOING < away.min() < abs(climb) + LONGEST_GUESS else end
        ends.append([*end, floor.height_at(end[None])[0]])
    path = np.vstack([ends[0], line[:, :3] + np.outer(floors[0].height_at(line), (0, 0, 1)), ends[1]])
    path = shapely.get_coordinates(shapely.linestrings(path).simplify(GOING), include_z=True).round(3)
    return stair_along(path, width)


def _turn_back(seen: np.ndarray, run: float, width: float, rise: float, columns: Columns) -> np.ndarray | None:
    """If the unseen part would run into a wall, the two corners of a landing on which it turns back instead."""
    place, uphill = seen[:2], seen[3:]
    ahead = place + np.outer(np.arange(0, run, GOING / 2), uphill)
    wall = np.flatnonzero(columns.filled_height(ahead) > WALL)
    if not len(wall):
        return None
    turn, left = ahead[max(wall[0] - round(width / GOING), 0)], np.array([-uphill[1], uphill[0]]) * width
    steps = np.linspace(0.3, 1, 8)[:, None]
    aside = min(left, -left, key=lambda aside: columns.filled_height(place + steps * aside).max())
    height = max(seen[2], rise / 2)
    return np.array([[*turn, height, *uphill], [*turn + aside, height, *-uphill]])
