"""A map for Nav2's `map_server` and a mask for its keep-out filter, one pair for each level."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import shapely
import yaml
from PIL import Image

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.spans import ranges, spans
from pix2g_kg.exporters.wall_joints import join_walls
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.queries.routes import ground
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.observations import MAX_GRID_CELLS
from pix2g_kg.structure.topdown import CELL

FREE, UNKNOWN, OCCUPIED = 254, 205, 0
BORDER = 1.0
"""Metres of unknown space around the rooms."""
HEADROOM = 1.5
"""Metres. A robot passes under an object whose underside is higher."""


class _Canvas:
    def __init__(self, bounds: np.ndarray, shade: int) -> None:
        self.corner = np.floor((bounds[:2] - BORDER) / CELL)
        columns, rows = (np.ceil((bounds[2:] + BORDER) / CELL) - self.corner).astype(int)
        if rows * columns > MAX_GRID_CELLS:
            raise InputError(f"{columns * CELL:.0f} x {rows * CELL:.0f} m is too large for one Nav2 map. Use .geojson.")
        self.cells = np.full((rows, columns), shade, np.uint8)

    @property
    def box(self) -> tuple[int, int, int, int]:
        """First row and column in the site's grid, and those past the last."""
        left, bottom = self.corner.astype(int).tolist()
        return bottom, left, bottom + self.cells.shape[0], left + self.cells.shape[1]

    def paint(self, areas: Iterable[shapely.Geometry], shade: int) -> None:
        (left, bottom), (height, width) = self.corner.astype(int), self.cells.shape
        for rows, first, end in map(spans, areas):
            inside = (rows >= bottom) & (rows < bottom + height)
            first, end = ((rows - bottom) * width + np.clip(columns - left, 0, width) for columns in (first, end))
            self.cells.ravel()[ranges(first[inside], end[inside])] = shade

    def save(self, path: Path) -> None:
        image = path.with_suffix(".pgm")
        Image.fromarray(self.cells[::-1]).save(image)
        origin = [*(self.corner * CELL).round(3).tolist(), 0.0]
        fields = {"image": image.name, "mode": "trinary", "resolution": CELL, "origin": origin, "negate": 0}
        fields |= {"occupied_thresh": 0.65, "free_thresh": 0.196}
        path.write_text(yaml.safe_dump(fields, sort_keys=False, default_flow_style=None))


def write_nav2(graph: Graph, path: Path, stored: StoredMap | None) -> None:
    measured = ground.Ground(stored.folder) if stored else None
    if measured:
        measured.refresh()
    levels = [level for level in shapes.levels(graph) if level["Room"]]
    if not levels:
        raise InputError("The graph has no rooms, so a Nav2 map would be blank. Map the site first.")
    for level in levels:
        stem = path.stem if level is levels[0] else f"{path.stem}_level{level['Storey'][0]['level']}"
        floors = [shapes.footprint(room) for room in level["Room"]]
        bounds = shapely.total_bounds(floors)
        canvas = _draw_map(graph, level, floors, _Canvas(bounds, UNKNOWN))
        if measured and measured.is_mapped:
            _overlay(canvas, measured.cells(level["Storey"][0]["elevation"], canvas.box))
        canvas.save(path.with_stem(stem))
        mask = _Canvas(bounds, FREE)
        mask.paint(_kept_out(graph, level), OCCUPIED)
        mask.save(path.with_stem(f"{stem}_keepout"))


def _draw_map(graph: Graph, level: dict[str, list[Node]], floors: list[shapely.Geometry], canvas: _Canvas) -> _Canvas:
    walls = join_walls(level["Wall"])
    # Walls are straight and outlines ragged, so each wall is widened to reach the rooms that it bounds.
    canvas.paint((wall.outline().buffer(2 * CELL, join_style="mitre") for wall in walls), OCCUPIED)
    canvas.paint(floors, FREE)
    canvas.paint(
        (shapely.LineString(shapes.axis(w.node)).buffer(0.71 * CELL, cap_style="flat") for w in walls), OCCUPIED
    )
    for door in level["Door"]:
        outline = shapes.opening_outline(graph, door)
        gaps = [outline.centroid.distance(shapes.footprint(room)) for room in graph.targets(door.uid, "CONNECTS")]
        centre, yaw, depth = shapes.seat(graph, door)
        reach = min(max([depth / 2, *gaps]), BORDER) + 2 * CELL
        canvas.paint([shapes.rectangle(centre, yaw, door["width"], 2 * reach)], FREE)
    return canvas


def _overlay(canvas: _Canvas, measured: np.ndarray) -> None:
    """Keeps every obstacle that was measured, and of the rooms' floor leaves free only what was seen."""
    canvas.cells[(canvas.cells == FREE) & ~ground.seen_floor(measured)] = UNKNOWN
    canvas.cells[measured & ground.BLOCKED > 0] = OCCUPIED


def _kept_out(graph: Graph, level: dict[str, list[Node]]) -> list[shapely.Geometry]:
    """Closed rooms, stairs going up or down, and furniture, of which a laser may see only the legs."""
    closed = [room for room in level["Room"] if room.props.get("no_go")]
    stairs = level["Stair"] + [
        stair for room in level["Room"] for stair in graph.sources(room.uid, "CONNECTS", "Stair")
    ]
    floor = level["Storey"][0]["elevation"]
    low = [thing for thing in level["Object"] if thing["z"] - thing["size_z"] / 2 - floor < HEADROOM]
    return [shapes.outline_of(graph, node) for node in closed + stairs + low]
