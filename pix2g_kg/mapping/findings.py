"""What a build tells its user beyond the graph: how the input was turned and scaled, and what floor it left out."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from pix2g_kg.mapping.evidence import Evidence
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.settings import METRES
from pix2g_kg.structure.bands import CEILING, UNDERFOOT
from pix2g_kg.structure.fusion.tiles import TileView
from pix2g_kg.structure.fusion.voxels import TILE, corner_of
from pix2g_kg.structure.storeys.shapes import nearest_level
from pix2g_kg.structure.topdown import CELL, band

SQUARE = 0.4
"""Metres. Floor is counted in squares of this edge, so that a thin cloud has as much of it as a dense one."""
HEAD_HEIGHT = band(1.45, 1.95)
"""What is high and has points here too is the top of a wall, and no ceiling."""
WALL = 0.3
"""Metres around a room that are its walls and thresholds."""
SCRAPS = 0.25
"""If the rooms hold less than this share of the scanned floor, they are not the building."""


class Coverage(NamedTuple):
    """Square metres."""

    scanned: float
    in_no_room: float


def findings(graph: Graph, evidence: Evidence) -> list[str]:
    """Sentences for the user. Raises `InputError` if the rooms are mere scraps of what was scanned."""
    (site,) = graph.labelled("Site")
    scanned, in_no_room = coverage(graph, evidence, shows_floor)
    left_out = f"{in_no_room:,.0f} of the {scanned:,.0f} m2 of scanned floor ({in_no_room / max(scanned, 1):.0%})"
    if in_no_room > (1 - SCRAPS) * scanned and not _holds_what_is_roofed(graph, evidence):
        raise InputError(
            f"Found only scraps of a building: {left_out} lie in no room. If the input is mostly outdoors, give --crop "
            "with a box around the building. Otherwise check its scale and which way is up (--units, --up)."
        )
    return [*changes_of_frame(np.reshape(site["map_from_input"], (4, 4))), f"{left_out} lie in no room."]


def _holds_what_is_roofed(graph: Graph, evidence: Evidence) -> bool:
    """Then the floor that was left out is outdoors, however much of it there is."""
    roofed, in_no_room = coverage(graph, evidence, _shows_ceiling)
    in_rooms = roofed - in_no_room
    return in_rooms > max(SCRAPS * roofed, SCRAPS * sum(room["area"] for room in graph.labelled("Room")))


def changes_of_frame(map_from_input: np.ndarray) -> list[str]:
    scale = float(np.linalg.norm(map_from_input[:3, 0]))
    up = map_from_input[2, :3] / scale
    axis = int(np.abs(up).argmax())
    unit = min(METRES, key=lambda unit: abs(METRES[unit] - scale))
    up_axis = "-" * int(up[axis] < 0) + "xyz"[axis]
    tilt = math.degrees(math.acos(min(abs(up[axis]), 1)))
    sentences = []
    if unit != "m":
        sentences.append(f"Scaled the input from {unit} to metres. If that is wrong, give --units.")
    if up_axis != "z":
        sentences.append(f"Turned the input upright: its {up_axis} axis points up. If that is wrong, give --up.")
    if tilt > 0.05:
        sentences.append(f"Levelled the input, which was tilted by {tilt:.1f} degrees.")
    return sentences


def coverage(graph: Graph, evidence: Evidence, squares_of: Callable[[TileView], np.ndarray]) -> Coverage:
    elevations = [floor.elevation for floor in evidence.floors]
    rooms = graph.labelled("Room")
    levels = np.array([nearest_level(elevations, (graph.parent(room.uid) or room)["z"]) for room in rooms])
    footprints = shapely.buffer(shapely.from_wkt([room["footprint"] for room in rooms]), WALL, quad_segs=1)
    shapely.prepare(footprints)
    index = shapely.STRtree(footprints)
    scanned = in_rooms = 0
    for key in evidence.map.keys():  # noqa: SIM118 (a sparse map is no dict)
        if view := evidence.view(key):
            left, bottom, _ = corner_of(key[1:])
            rows, cols = np.nonzero(squares_of(view))
            near = index.query(shapely.box(left, bottom, left + TILE, bottom + TILE))
            near = near[levels[near] == key[0]]
            inside = shapely.contains_xy(
                footprints[near, None], left + (cols + 0.5) * SQUARE, bottom + (rows + 0.5) * SQUARE
            )
            scanned, in_rooms = scanned + len(rows), in_rooms + int(inside.any(axis=0).sum())
    return Coverage(scanned * SQUARE**2, (scanned - in_rooms) * SQUARE**2)


def shows_floor(view: TileView) -> np.ndarray:
    """The squares where rays passed, or where floor or ceiling was measured."""
    return (_share(view.free) > 0.5) | (_share(view.columns & (UNDERFOOT | CEILING) != 0) > 0)


def _shows_ceiling(view: TileView) -> np.ndarray:
    return (_share(view.columns & CEILING != 0) > 0) & (_share(view.columns & HEAD_HEIGHT != 0) == 0)


def _share(cells: np.ndarray) -> np.ndarray:
    return cv2.resize(cells.astype(np.float32), None, fx=CELL / SQUARE, fy=CELL / SQUARE, interpolation=cv2.INTER_AREA)
