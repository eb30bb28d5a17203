"""How far each cell lies from the nearest thing in a robot's way, in pieces that can be worked out apart."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from shapely import Geometry

from pix2g_kg.queries.routes.ground import BLOCKED, Ground, seen_floor, strays
from pix2g_kg.structure import raster
from pix2g_kg.structure.fusion.voxels import TILE_CELLS
from pix2g_kg.structure.fusion.windows import Box, outline_of
from pix2g_kg.structure.topdown import CELL

COMFORT = 0.4
"""Metres from the robot's middle that a path keeps from things where there is room."""
LEAST_RADIUS = 0.05
"""Metres. A gap of under twice this is noise in a wall, not a way through."""
SHADOW = 0.3
"""Metres. The body may overhang an unseen patch in which no disc of this radius fits; its middle may not."""
BRUSHES_STRAYS = 1
"""The clearance of a cell where the body would touch stray points of a cloud, and nothing else."""
_PIECE_CELLS = 4 * TILE_CELLS
_SUBCELL_BITS = 4


class Body(NamedTuple):
    radius: float
    optimistic: bool
    """Takes floor that was not seen for free."""


class Outlines(NamedTuple):
    inside: Geometry
    """Where the robot's middle may be."""
    around: Geometry
    """Where its body may be."""
    opened: Geometry
    """Where an operator has said that the way is free, whatever the map shows."""


class Piece(NamedTuple):
    """All that the clearance in `box` depends on, but for the map."""

    box: Box
    window: Box
    elevation: float
    body: Body
    outlines: tuple[bytes, ...]
    """The `Outlines` within the window, as WKB."""


def pieces_of(outlines: Outlines, elevation: float, body: Body) -> list[Piece]:
    """A large area is cut along the map's tiles, so that a change at one end of a corridor leaves the rest alone."""
    # Filling takes in each cell that an edge touches, which this takes back.
    outlines = outlines._replace(around=outlines.around.buffer(-CELL / 2, join_style="mitre"))
    if outlines.inside.is_empty or outlines.around.is_empty:
        return []
    margin = math.ceil(max(body.radius, COMFORT, 2 * SHADOW) / CELL) + 1
    limits = box_of(outlines.around, 2)
    result = []
    for box in _cut(box_of(outlines.inside, 0)):
        window = overlap((box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin), limits)
        box = overlap(box, window)
        if box[0] < box[2] and box[1] < box[3]:
            left, bottom, right, top = outline_of(window).bounds
            clipped = shapely.clip_by_rect(outlines, left - CELL, bottom - CELL, right + CELL, top + CELL)
            if not clipped[0].is_empty:
                result.append(Piece(box, window, elevation, body, tuple(shapely.to_wkb(clipped))))
    return result


def box_of(shape: Geometry, margin: int) -> Box:
    left, bottom, right, top = (math.floor(value / CELL) for value in shape.bounds)
    return bottom - margin, left - margin, top + 1 + margin, right + 1 + margin


def clearance_of(piece: Piece, ground: Ground) -> np.ndarray:
    """uint8 centimetres within the piece's box, and 0 where the robot's middle may not be."""
    box, window, radius = piece.box, piece.window, piece.body.radius
    standing, floor, opened = (filled(shape, window) for shape in shapely.from_wkb(piece.outlines))
    roomy, doubtful = floor.copy(), None
    if ground.is_mapped:
        cells = ground.cells(piece.elevation, window)
        blocked = (cells & BLOCKED > 0) & ~opened
        if not piece.body.optimistic:
            seen = seen_floor(cells) | opened
            if (roomy & ~(seen | blocked)).any():
                standing &= seen | blocked
                roomy &= raster.closed(seen | blocked | ~roomy, SHADOW)
        if (doubtful := strays(cells, floor)) is not None:
            blocked &= ~doubtful
        roomy &= ~blocked
    centimetres = _centimetres(roomy, radius) * standing
    if doubtful is not None:
        centimetres = np.minimum(centimetres, np.maximum(_centimetres(~doubtful | opened, radius), BRUSHES_STRAYS))
    return centimetres[box[0] - window[0] : box[2] - window[0], box[1] - window[1] : box[3] - window[1]]


def filled(shapes: Geometry | Sequence[Geometry], window: Box) -> np.ndarray:
    """bool: the cells of the window that any of the polygons touches."""
    mask = np.zeros((window[2] - window[0], window[3] - window[1]), np.uint8)
    if isinstance(shapes, Geometry) and shapes.is_empty:
        return mask.view(bool)
    rings, polygon_of_ring = shapely.get_rings(shapely.get_parts(shapes), return_index=True)
    if len(rings):
        xy = shapely.get_coordinates(rings) / CELL - (window[1] + 0.5, window[0] + 0.5)
        corners = np.rint(xy * (1 << _SUBCELL_BITS)).astype(np.int32)
        outlines = np.split(corners, shapely.get_num_coordinates(rings).cumsum()[:-1])
        # OpenCV takes what two rings of one call share for a hole, so each polygon is drawn by itself.
        for _, own in itertools.groupby(zip(polygon_of_ring.tolist(), outlines, strict=True), lambda pair: pair[0]):
            cv2.fillPoly(mask, [outline for _, outline in own], 1, shift=_SUBCELL_BITS)
    return mask.view(bool)


def _centimetres(roomy: np.ndarray, radius: float) -> np.ndarray:
    """To the edge of the nearest cell outside the mask, up to `COMFORT`. 0 where a disc of the radius does not fit."""
    cells = cv2.distanceTransform(roomy.view(np.uint8), cv2.DIST_L2, 5)
    fits = cells >= (radius - 1e-3) / CELL + 0.5
    centimetres = cv2.convertScaleAbs(cells, alpha=100 * CELL, beta=-50 * CELL)
    return cv2.threshold(centimetres, round(100 * COMFORT), 0, cv2.THRESH_TRUNC)[1] * fits


def _cut(box: Box) -> Iterator[Box]:
    if max(box[2] - box[0], box[3] - box[1]) <= _PIECE_CELLS:
        yield box
        return
    for row in range(box[0] // _PIECE_CELLS * _PIECE_CELLS, box[2], _PIECE_CELLS):
        for col in range(box[1] // _PIECE_CELLS * _PIECE_CELLS, box[3], _PIECE_CELLS):
            yield overlap((row, col, row + _PIECE_CELLS, col + _PIECE_CELLS), box)


def overlap(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
