"""Stairs between the floors of a cloud: thin things that climb at a stair's pitch and are as wide as a flight."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import shapely

from pix2g_kg.structure.corners import largest_part
from pix2g_kg.structure.grouping import components
from pix2g_kg.structure.plan import StairShape
from pix2g_kg.structure.storeys import Floor
from pix2g_kg.structure.strays import thinned, without_strays
from pix2g_kg.structure.topdown import LAYER, LAYERS

GOING = 0.2
"""Metres between the places at which a flight is sampled."""
PITCH = 0.65
"""Rise over run. With a layer of slack, the template fits flights of about 25 to 42 degrees."""
HEADINGS = 16
LANDING = 2.0
"""Metres. Flights this close in plan, and at about one height, belong to one stair."""
LEAST_CLIMB = 0.35
"""Share of the storey's height over which a stair must have been seen. From below, the upper treads are hidden."""
NARROWEST, WIDEST = 0.7, 3.0
"""Metres."""
SLAB = 0.2
"""Metres next to a floor that are left out."""
_ROW = 1 << 24


def find_stairs(points: np.ndarray, floors: Sequence[Floor]) -> list[StairShape]:
    if len(floors) < 2:
        return []
    points = without_strays(thinned(points, 2_000_000))
    z, stairs = np.ascontiguousarray(points[:, 2]), []
    for number, lower in enumerate(floors):
        for upper in floors[number + 1 :][:2]:
            if not 2 <= upper.elevation - lower.elevation < (LAYERS - 4) * LAYER:
                continue
            between = points.compress((z > lower.elevation - 0.7) & (z < upper.elevation + 0.7), axis=0)
            shared = lower.covers(between) & upper.covers(between)
            if shared.any():
                stairs += _stairs_between(between if shared.all() else between[shared], lower, upper)
                break
    return stairs


class _Columns:
    """Sparse columns of bits, one bit a layer."""

    def __init__(self, cells: np.ndarray, layers: np.ndarray) -> None:
        voxels = np.sort((cells[:, 0] * _ROW + cells[:, 1]) * LAYERS + layers)
        keys = voxels // LAYERS
        first = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        self.keys = keys[first]
        self.bits = np.bitwise_or.reduceat(np.uint64(1) << (voxels % LAYERS).astype(np.uint64), first)

    def beside(self, bits: np.ndarray, which: np.ndarray, offset: np.ndarray) -> np.ndarray:
        wanted = self.keys[which] + round(offset[0]) * _ROW + round(offset[1])
        at = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
        return bits[at] * (self.keys[at] == wanted)


def _raised(bits: np.ndarray, layers: int) -> np.ndarray:
    return bits << np.uint64(layers) if layers >= 0 else bits >> np.uint64(-layers)


def _stairs_between(points: np.ndarray, lower: Floor, upper: Floor) -> list[StairShape]:
    height, under_upper = points[:, 2] - lower.height_at(points), upper.height_at(points) - points[:, 2]
    inside = (height > SLAB) & (under_upper > SLAB) & (height < (LAYERS - 1) * LAYER)
    if not inside.any():
        return []
    corner = np.floor(points[0, :2]) - _ROW * GOING / 2
    cells = ((points[:, :2].compress(inside, axis=0) - corner) / GOING).astype(np.int64)
    treads = _treads(_Columns(cells, (height[inside] / LAYER).astype(np.int64)))
    treads[:, :2] += corner
    landings = points[np.abs(height) < SLAB / 2, :2], points[np.abs(under_upper) < SLAB / 2, :2]
    stairs = []
    for flight in _flights(treads):
        rise = float((upper.height_at(flight) - lower.height_at(flight)).mean())
        if np.ptp(flight[:, 2]) >= LEAST_CLIMB * rise - 4 * PITCH * GOING and flight[:, 2].min() < rise * 0.6:
            stairs.append(_stair(flight, rise, (lower, upper), landings))
    return stairs


def _treads(columns: _Columns) -> np.ndarray:
    """(n, 5) x, y, height and uphill direction of the voxels in the middle of a ramp of five by three voxels."""
    bits = columns.bits
    above, below = (np.bitwise_or.reduce([_raised(bits, sign * k) for k in (4, 5, 6)]) for sign in (-1, 1))
    thin = bits & ~above & ~below
    slack = thin | _raised(thin, 1) | _raised(thin, -1)
    found = [np.empty((0, 5))]
    for heading in np.arange(HEADINGS) * 2 * math.pi / HEADINGS:
        up, aside = np.array([[math.cos(heading), math.sin(heading)], [-math.sin(heading), math.cos(heading)]])
        which = np.flatnonzero(thin)
        fits = thin[which]
        for step, lane in ((2, 0), (-2, 0), (1, 0), (-1, 0), (2, 1), (-2, -1), (2, -1), (-2, 1), (0, 1), (0, -1)):
            offset = np.rint(step * up + lane * aside)
            fits = fits & _raised(columns.beside(slack, which, offset), -round(offset @ up * GOING * PITCH / LAYER))
            which, fits = which[fits != 0], fits[fits != 0]
        column, layer = np.nonzero(np.unpackbits(fits.view(np.uint8), bitorder="little").reshape(-1, LAYERS))
        x, y = np.divmod(columns.keys[which[column]], _ROW)
        found.append(
            np.column_stack([(np.column_stack([x, y]) + 0.5) * GOING, (layer + 0.5) * LAYER, np.tile(up, (len(x), 1))])
        )
    return np.vstack(found)


def _flights(treads: np.ndarray) -> list[np.ndarray]:
    blocks, block = np.unique(np.floor(treads[:, :3] / (2 * GOING)), axis=0, return_inverse=True)
    places = shapely.points(blocks[:, :2] * 2 * GOING)
    links = shapely.STRtree(places).query(places, "dwithin", LANDING).T
    links = links[np.abs(np.diff(blocks[links, 2])[:, 0]) <= 3]
    return [treads[np.isin(block, group)] for group in components(len(blocks), links)]


def _stair(
    flight: np.ndarray, rise: float, floors: tuple[Floor, Floor], landings: tuple[np.ndarray, np.ndarray]
) -> StairShape:
    steps = [flight[flight[:, 2] // (2 * GOING) == level] for level in np.unique(flight[:, 2] // (2 * GOING))]
    line = np.array([step.mean(0) for step in steps])
    line[:, 3:] /= np.maximum(np.hypot(*line[:, 3:].T), 1e-9)[:, None]
    widths = [np.ptp(step[:, :2] @ (-up[1], up[0])) for step, up in zip(steps, line[:, 3:], strict=True)]
    width = float(np.clip(np.median(widths) + 3 * GOING, NARROWEST, WIDEST))
    ends = []
    for seen, height, floor, landing in zip(line[[0, -1]], (0, rise), floors, landings, strict=True):
        climb = (height - seen[2]) / PITCH
        end = seen[:2] + seen[3:] * (climb + math.copysign(2 * GOING, climb))
        if len(landing):  # the unseen part may turn, so it ends where there is a floor to step onto
            away = np.hypot(*(landing - end).T)
            end = landing[away.argmin()] if GOING < away.min() < abs(climb) + LANDING else end
        ends.append([*end, floor.height_at(end[None])[0]])
    path = np.vstack([ends[0], line[:, :3] + np.outer(floors[0].height_at(line), (0, 0, 1)), ends[1]])
    path = shapely.get_coordinates(shapely.linestrings(path).simplify(GOING), include_z=True).round(3)
    footprint = shapely.linestrings(path[:, :2]).buffer(
        width / 2, cap_style="flat", join_style="mitre", mitre_limit=1.5
    )
    return StairShape(largest_part(footprint), path, round(width, 1))
