"""One storey of a stored map as a chart. It is made afresh for each question, and nothing is written back."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import shapely

from pix2g_kg.navigation.chart import BLOCKED, CHECKED, FREE, UNSEEN, Chart, crop
from pix2g_kg.navigation.sight import LASER_RANGE, STEP, camera_disc, camera_views
from pix2g_kg.queries.places import Atlas, Place
from pix2g_kg.queries.routes import ground
from pix2g_kg.queries.routes.clearance import LEAST_RADIUS, box_of, filled, overlap
from pix2g_kg.queries.routes.floors import Floors
from pix2g_kg.queries.routes.overlay import closed_areas, hidden_obstacles, opened_areas
from pix2g_kg.queries.routes.standing import NUDGE
from pix2g_kg.schema import deadline
from pix2g_kg.schema.errors import NotFoundError, SiteError
from pix2g_kg.schema.shapes import footprint
from pix2g_kg.store import records
from pix2g_kg.structure import raster
from pix2g_kg.structure.fusion.windows import Box
from pix2g_kg.structure.topdown import CELL

MAP_CELLS, CHART_CELLS = 14, 5
"""So many cells of the map are as long as so many of the chart."""
SOLID_SHARE, FREE_SHARE = 0.1, 0.3
"""Of a chart cell's area, from which it counts as blocked, or else as free."""
GIVE_UP = 0.5
"""Metres beyond a robot's body. What stayed unseen this near to it, such as glass, will not show on a second visit."""
NEARBY = 20.0, 80.0
"""Metres around the start within which a goal is looked for first."""
STOREY_BAND = (-0.4, 2.0)
"""Metres above the floor between which a point is on this storey."""


class Storey:
    """What the graph and the log say of the storey that a search starts on."""

    def __init__(self, atlas: Atlas, floors: Floors, start: Place, checked: Sequence[Sequence[float]]) -> None:
        assert atlas.folder
        if not floors.ground.is_mapped:
            raise SiteError("This site comes from a design model, so it has no map to explore. Ask for a route.")
        self.floors, self.start, self.z = floors, start, start.room["floor_z"]
        rooms = [room for room in atlas.graph.labelled("Room") if self._is_here(room["z"])]
        self.box = box_of(shapely.GeometryCollection([*map(footprint, rooms)]), round(LASER_RANGE / CELL))
        no_go = [footprint(room) for room in rooms if room.props.get("no_go") and room.uid != start.room.uid]
        self.opened = opened_areas(atlas.graph, rooms)
        self.closed = [*closed_areas(atlas.graph, rooms), *hidden_obstacles(atlas.graph, rooms), *no_go]
        self.checked = self._on_it([(*point, self.z)[:3] for point in checked])
        self.trail = self._on_it([_sensor_position(sweep) for _, sweep in atlas.folder.states("map/sweep/")])

    def charts(self, width: float) -> Iterator[SiteChart]:
        """Of more and more of the storey, so that a goal nearby costs no more in a large building."""
        for reach in NEARBY:
            near = box_of(shapely.Point(self.start.position[:2]), round(reach / CELL))
            window = overlap(near, self.box)
            if _area(window) > _area(self.box) / 2:
                break
            yield SiteChart(self, window, width)
        yield SiteChart(self, self.box, width)

    def _on_it(self, points: Sequence[Sequence[float]]) -> np.ndarray:
        """(n, 2) x and y of those on this storey."""
        xyz = np.reshape(points, (-1, 3))
        return xyz[self._is_here(xyz[:, 2]), :2]

    def _is_here(self, z: Any) -> Any:
        return (z > self.z + STOREY_BAND[0]) & (z < self.z + STOREY_BAND[1])


class SiteChart:
    """`chart` holds what was seen in a window, and `usable` the cells of it that this robot can get to."""

    def __init__(self, storey: Storey, window: Box, width: float) -> None:
        radius = max(width / 2, LEAST_RADIUS)
        self.z, self._radius = storey.z, radius
        box, bits = _measured(storey, window)
        self._origin = np.array(box[:2]) * CELL
        opened = filled(storey.opened, box)
        blocked = (bits & ground.BLOCKED > 0) & ~opened
        if (strays := ground.strays(bits)) is not None:
            blocked &= ~strays
        blocked |= filled(storey.closed, box)
        seen = (bits & (ground.FREE | ground.FLOOR) > 0) | opened
        free = raster.morph(seen, cv2.MORPH_CLOSE, 2 * ground.FLOOR_GAP) & ~blocked
        cells = np.where(_shares(free) > FREE_SHARE, np.uint8(FREE), np.uint8(UNSEEN))
        cells[_shares(blocked) > SOLID_SHARE] = BLOCKED
        self.chart = Chart(cells)
        self.robot, self._standing = self._stand(free & ~_grown(blocked, radius / CELL + 0.49), storey.start)
        self.usable = _within(self._standing, radius)
        self._close_off(storey, radius)

    def xy(self, cells: np.ndarray) -> np.ndarray:
        return (self._origin + (cells + 0.5) * STEP)[..., ::-1]

    def goal(self, cell: np.ndarray) -> list[float]:
        """The nearest position at which the robot fits."""
        nearest = _nearest(self._standing, cell, self._radius + 2 * STEP)
        assert nearest is not None, "Every usable cell has one."
        return [*self.xy(nearest).tolist(), self.z]

    def for_planning(self, cells: np.ndarray, corner: np.ndarray) -> np.ndarray:
        """A window of the chart, with floor that the robot cannot use as blocked."""
        usable = crop(self.usable, corner, cells.shape)
        return np.where((cells >= FREE) & ~usable, np.uint8(BLOCKED), cells)

    def _stand(self, roomy: np.ndarray, start: Place) -> tuple[np.ndarray, np.ndarray]:
        """The robot's cell, and the cells that its middle can get to."""
        standing = (_shares(roomy) > 0) & (self.chart.cells == FREE)
        wanted = (np.array(start.position[1::-1]) - self._origin) / STEP - 0.5
        if (robot := _nearest(standing, wanted, NUDGE)) is None:
            raise NotFoundError(f"No free floor for so wide a robot was seen near {start.name}. Give another start.")
        _, parts = cv2.connectedComponents(standing.view(np.uint8), connectivity=4)
        return robot, parts == parts[*robot]

    def _close_off(self, storey: Storey, radius: float) -> None:
        cells = self.chart.cells
        spots = self._marked(storey.checked)
        trodden = self._marked(storey.trail) | spots
        trodden[*self.robot] = True
        views = np.argwhere(spots)
        rim = camera_disc().max()
        in_view = camera_views(np.pad(cells < FREE, rim, constant_values=True), views + rim)
        cells[*(views[:, None] + camera_disc())[in_view].T] = CHECKED
        cells[_within(spots, radius + STEP) & (cells == FREE)] = CHECKED
        cells[_within(trodden, radius + GIVE_UP) & (cells == UNSEEN)] = BLOCKED

    def _marked(self, xy: np.ndarray) -> np.ndarray:
        places, mask = (xy[:, ::-1] - self._origin) // STEP, np.zeros(self.chart.cells.shape, bool)
        mask[*places[((places >= 0) & (places < mask.shape)).all(1)].astype(int).T] = True
        return mask


def _measured(storey: Storey, window: Box) -> tuple[Box, np.ndarray]:
    """The cells of the map in the window, cut down to what was seen and a rim."""
    with deadline.holding(storey.floors.lock):
        bits = storey.floors.ground.cells(storey.z, window)
    # The map goes on where the window cuts through it, so that is no frontier.
    for edge in (bits[:3], bits[-3:], bits[:, :3], bits[:, -3:]):
        edge[edge > 0] = ground.BLOCKED
    col, row, width, height = cv2.boundingRect(bits)
    low = (np.add(window[:2], (row, col)) // MAP_CELLS - 1) * MAP_CELLS
    shape = (np.array([height, width]) // MAP_CELLS + 4) * MAP_CELLS
    return (*low.tolist(), *(low + shape).tolist()), crop(bits, low - window[:2], shape)


def _area(box: Box) -> int:
    return (box[2] - box[0]) * (box[3] - box[1])


@lru_cache(20_000)
def _sensor_position(sweep: bytes) -> list[float]:
    """Decoding every sweep of a long run again would take longer than all the rest of an answer."""
    return records.decode(sweep, records.Sweep).map_from_sensor[:3, 3].tolist()


def _shares(mask: np.ndarray) -> np.ndarray:
    """For each cell of the chart, the share of the three by three cells of the map around its middle."""
    counts = cv2.boxFilter(mask.view(np.uint8), -1, (3, 3), normalize=False)
    size = [side // MAP_CELLS * CHART_CELLS for side in mask.shape[::-1]]
    return cv2.resize(counts, size, interpolation=cv2.INTER_NEAREST_EXACT) / np.float32(9)


def _within(mask: np.ndarray, metres: float) -> np.ndarray:
    return _grown(mask, metres / STEP + 0.1)


def _grown(mask: np.ndarray, cells: float) -> np.ndarray:
    steps = np.arange(-int(cells), int(cells) + 1)
    disc = np.hypot(steps[:, None], steps) <= cells
    return cv2.dilate(mask.view(np.uint8), disc.view(np.uint8)).view(bool)


def _nearest(mask: np.ndarray, place: np.ndarray, metres: float) -> np.ndarray | None:
    """The cell of the mask that is nearest to the place, if one lies within so many metres."""
    reach = math.ceil(metres / STEP)
    corner = np.round(place).astype(int) - reach
    cells = np.argwhere(crop(mask, corner, (2 * reach + 1, 2 * reach + 1))) + corner
    distances = np.hypot(*(cells - place).T)
    return cells[distances.argmin()] if (distances <= reach).any() else None
