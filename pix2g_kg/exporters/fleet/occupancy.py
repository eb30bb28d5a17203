"""One level as a grid in the graph's frame: what was measured, with the walls and the corrections on top."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import Geometry

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.fleet.levels import Level
from pix2g_kg.exporters.spans import cells_in, spans
from pix2g_kg.exporters.wall_joints import join_walls
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.queries.routes import doors
from pix2g_kg.queries.routes.ground import BLOCKED, Ground, seen_floor
from pix2g_kg.queries.routes.network import is_flight
from pix2g_kg.queries.routes.overlay import closed_areas, is_in_the_way, opened_areas
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.observations import MAX_GRID_CELLS
from pix2g_kg.schema.shapes import axis, footprint, object_outline, offset
from pix2g_kg.structure.fusion.windows import Box
from pix2g_kg.structure.topdown import CELL

FREE, UNKNOWN, OCCUPIED = 254, 205, 0
"""The shades of a `map_server` image."""
BORDER = 1.0
"""Metres of unknown space around all that is known."""
FURTHEST_OBSTACLE = 100.0
"""Metres from the rooms. A robot's laser sees no further, and one wild point must not make the map enormous."""
RAGGED = 0.15
"""Metres by which seen floor may reach beyond a room's straightened outline."""
_SOLID_LINE = 0.71 * CELL
"""Half the width of a line whose cells join along their sides, whichever way it runs."""


@dataclass
class Grid:
    cells: np.ndarray
    """(rows, columns) shades, with row 0 at the least y."""
    origin: np.ndarray
    """x and y of the outer corner of the first cell."""

    def covered_by(self, areas: Iterable[Geometry]) -> np.ndarray:
        """bool: the cells whose middles lie in any of the areas."""
        (left, bottom), (height, width) = np.rint(self.origin / CELL).astype(int), self.cells.shape
        covered = np.zeros(self.cells.shape, bool)
        for area in areas:
            covered.ravel()[cells_in(spans(area), (bottom, left, bottom + height, left + width))] = True
        return covered

    def paint(self, areas: Iterable[Geometry], shade: int) -> None:
        self.cells[self.covered_by(areas)] = shade


def occupancy(graph: Graph, level: Level, stored: StoredMap | None) -> Grid:
    """Without measurements, as for a design model, the rooms are wholly free."""
    rooms, walls = level.nodes["Room"], level.nodes["Wall"]
    floors = [footprint(room) for room in rooms]
    grid, measured = _measured(level, shapely.total_bounds(floors), stored)

    # Walls are straight and outlines ragged, so each wall is widened to reach the rooms that it bounds.
    grid.paint((offset(wall.outline(), 2 * CELL) for wall in join_walls(walls)), OCCUPIED)
    if measured is None:
        grid.paint(floors, FREE)
    else:
        seen = seen_floor(measured)
        grid.paint(floors, UNKNOWN)
        grid.cells[seen & grid.covered_by(offset(floor, RAGGED) for floor in floors)] = FREE
    # Rays pass through glass, so a wall's line is closed whatever was seen there.
    grid.paint((shapely.LineString(axis(wall)).buffer(_SOLID_LINE, cap_style="square") for wall in walls), OCCUPIED)
    through = grid.covered_by(_doorway(graph, door) for door in level.nodes["Door"] if not doors.is_locked(door))
    grid.cells[through] = FREE if measured is None else np.where(seen[through], FREE, UNKNOWN)
    if measured is not None:
        grid.cells[measured & BLOCKED > 0] = OCCUPIED
    grid.paint(opened_areas(graph, rooms), FREE)
    grid.paint(closed_areas(graph, rooms), OCCUPIED)
    return grid


def kept_out(graph: Graph, level: Level) -> list[Geometry]:
    """Closed rooms, stairs going up or down, and furniture, of which a laser may see only the legs."""
    closed = [room for room in level.nodes["Room"] if room.props.get("no_go")]
    low = [thing for thing in level.nodes["Object"] if is_in_the_way(thing, level.elevation)]
    return [*map(footprint, closed + _flights(graph, level)), *map(object_outline, low)]


def _measured(level: Level, rooms: np.ndarray, stored: StoredMap | None) -> tuple[Grid, np.ndarray | None]:
    """An unknown grid that holds the rooms, whose bounds are given, and every obstacle; and its `Ground.cells`."""
    if stored is None or stored.is_empty():
        return _blank(_box(rooms)), None
    ground = Ground(stored.folder)
    ground.refresh()
    elevations = {storey["elevation"] for storey in level.nodes["Storey"]}
    corners = [rooms.reshape(2, 2), *map(stored.tile_corners, elevations)]
    in_sight = np.vstack(corners).clip(rooms[:2] - FURTHEST_OBSTACLE, rooms[2:] + FURTHEST_OBSTACLE)
    box = _box(np.concatenate([in_sight.min(axis=0), in_sight.max(axis=0)]))
    grid = _blank(box)
    return grid, np.bitwise_or.reduce([ground.cells(elevation, box) for elevation in elevations])


def _box(bounds: np.ndarray) -> Box:
    left, bottom = np.floor((bounds[:2] - BORDER) / CELL).astype(int).tolist()
    right, top = np.ceil((bounds[2:] + BORDER) / CELL).astype(int).tolist()
    return bottom, left, top, right


def _blank(box: Box) -> Grid:
    rows, columns = box[2] - box[0], box[3] - box[1]
    if rows * columns > MAX_GRID_CELLS:
        raise InputError(f"{columns * CELL:.0f} x {rows * CELL:.0f} m is too large for one robot's map. Use .geojson.")
    return Grid(np.full((rows, columns), UNKNOWN, np.uint8), np.array([box[1], box[0]]) * CELL)


def _doorway(graph: Graph, door: Node) -> Geometry:
    """Through the wall, from one room's floor to the other's."""
    gaps = [doors.gap(door, footprint(room)) for room in graph.targets(door.uid, "CONNECTS")]
    depth = shapes.opening_placement(graph, door).depth
    return doors.throat(door, max([depth / 2, *gaps]) + 2 * CELL)


def _flights(graph: Graph, level: Level) -> list[Node]:
    arriving = [stair for room in level.nodes["Room"] for stair in graph.sources(room.uid, "CONNECTS", "Stair")]
    return list(filter(is_flight, level.nodes["Stair"] + arriving))
