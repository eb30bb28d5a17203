"""One storey of a stored map as a chart. It is made afresh for each question, and nothing is written back."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import shapely

from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.navigation.chart import BLOCKED, CHECKED, FREE, UNSEEN, Chart, crop
from pix2g_kg.navigation.sight import LASER_RANGE, STEP, camera_disc, camera_views
from pix2g_kg.queries.places import Atlas, Place, footprint_of
from pix2g_kg.queries.routes import ground
from pix2g_kg.queries.routes.clearance import LEAST_RADIUS, box_of
from pix2g_kg.queries.routes.planner import NUDGE
from pix2g_kg.schema.errors import NotFoundError, SiteError
from pix2g_kg.store.folder import SiteFolder
from pix2g_kg.structure import raster
from pix2g_kg.structure.topdown import CELL

MAP_CELLS, CHART_CELLS = 14, 5
"""So many cells of the map are as long as so many of the chart."""
SOLID_SHARE, FREE_SHARE = 0.1, 0.3
"""Of a chart cell's area, from which it counts as blocked, or else as free."""
GIVE_UP = 0.5
"""Metres beyond a robot's body. What stayed unseen this near to it, such as glass, will not show on a second visit."""
STOREY_BAND = (-0.4, 2.0)
"""Metres above the floor between which a point is on this storey."""


class SiteChart:
    """`chart` holds what was seen, and `usable` the cells of it that this robot can get to."""

    def __init__(
        self, atlas: Atlas, folder: SiteFolder, start: Place, checked: Sequence[Sequence[float]], width: float
    ) -> None:
        self.z = start.room["floor_z"]
        floors = ground.Ground(folder)
        floors.refresh()
        if not floors.is_mapped:
            raise SiteError("This site comes from a design model, so it has no map to explore. Ask for a route.")
        rooms = [room for room in atlas.graph.labelled("Room") if self._is_here(room.position)]
        box = np.array(box_of(shapely.GeometryCollection([*map(footprint_of, rooms)]), round(LASER_RANGE / CELL)))
        box = box // MAP_CELLS * MAP_CELLS
        self._origin = box[:2] * CELL
        with folder.steady():
            bits = floors.cells(self.z, tuple(box.tolist()))
        blocked = bits & ground.BLOCKED > 0
        for room in rooms:
            if room.props.get("no_go") and room.uid != start.room.uid:
                left, bottom, right, top = footprint_of(room).bounds
                xs, ys = np.meshgrid(np.arange(left, right, CELL / 2), np.arange(bottom, top, CELL / 2))
                inside = shapely.contains_xy(footprint_of(room), xs, ys)
                blocked[*((np.column_stack([ys[inside], xs[inside]]) - self._origin) // CELL).astype(int).T] = True
        free = raster.closed(bits & (ground.FREE | ground.FLOOR) > 0, ground.FLOOR_GAP) & ~blocked
        radius = max(width / 2, LEAST_RADIUS)
        cells = np.select([_shares(blocked) > SOLID_SHARE, _shares(free) > FREE_SHARE], [BLOCKED, FREE], UNSEEN)
        self.chart = Chart(cells.astype(np.uint8))
        self.robot, self._standing = self._stand(free & (raster.clearance(~blocked) >= radius + CELL / 2), start)
        self.usable = _within(self._standing, radius)
        self._close_off(StoredMap(folder).trails().values(), checked, radius)

    def xy(self, cells: np.ndarray) -> np.ndarray:
        return (self._origin + (cells + 0.5) * STEP)[..., ::-1]

    def goal(self, cell: np.ndarray) -> list[float]:
        """The nearest position at which the robot fits."""
        return [round(float(value), 3) for value in (*self.xy(_nearest(self._standing, cell)), self.z)]

    def for_planning(self, cells: np.ndarray, corner: np.ndarray) -> np.ndarray:
        """A window of the chart, with floor that the robot cannot use as blocked."""
        usable = crop(self.usable, corner, cells.shape)
        return np.where((cells >= FREE) & ~usable, np.uint8(BLOCKED), cells)

    def _stand(self, roomy: np.ndarray, start: Place) -> tuple[np.ndarray, np.ndarray]:
        """The robot's cell, and the cells that its middle can get to."""
        standing = (_shares(roomy) > 0) & (self.chart.cells == FREE)
        wanted = (np.array(start.position[1::-1]) - self._origin) / STEP - 0.5
        if not standing.any() or math.dist(robot := _nearest(standing, wanted), wanted) * STEP > NUDGE:
            raise NotFoundError(f"No free floor for so wide a robot was seen near {start.name}. Give another start.")
        _, parts = cv2.connectedComponents(standing.view(np.uint8), connectivity=4)
        return robot, parts == parts[*robot]

    def _close_off(self, trails: Iterable[np.ndarray], checked: Sequence[Sequence[float]], radius: float) -> None:
        cells = self.chart.cells
        spots = self._marked(checked)
        trodden = self._marked([point[1:] for trail in trails for point in trail.tolist()]) | spots
        trodden[*self.robot] = True
        views = np.argwhere(spots)
        rim = camera_disc().max()
        in_view = camera_views(np.pad(cells < FREE, rim, constant_values=True), views + rim)
        cells[*(views[:, None] + camera_disc())[in_view].T] = CHECKED
        cells[_within(spots, radius + STEP) & (cells == FREE)] = CHECKED
        cells[_within(trodden, radius + GIVE_UP) & (cells == UNSEEN)] = BLOCKED

    def _marked(self, points: Sequence[Sequence[float]]) -> np.ndarray:
        places = np.reshape([point[1::-1] for point in points if self._is_here(point)], (-1, 2))
        places, mask = (places - self._origin) // STEP, np.zeros(self.chart.cells.shape, bool)
        mask[*places[((places >= 0) & (places < mask.shape)).all(1)].astype(int).T] = True
        return mask

    def _is_here(self, point: Sequence[float]) -> bool:
        return len(point) == 2 or STOREY_BAND[0] < point[2] - self.z < STOREY_BAND[1]


def _shares(mask: np.ndarray) -> np.ndarray:
    size = [side // MAP_CELLS * CHART_CELLS for side in mask.shape[::-1]]
    return cv2.resize(mask * np.uint8(255), size, interpolation=cv2.INTER_AREA) / np.float32(255)


def _within(mask: np.ndarray, metres: float) -> np.ndarray:
    return raster.grown(mask, metres * CELL / STEP)


def _nearest(mask: np.ndarray, place: np.ndarray) -> np.ndarray:
    cells = np.argwhere(mask)
    return cells[((cells - place) ** 2).sum(1).argmin()]
