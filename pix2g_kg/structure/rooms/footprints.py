"""From numbered cells to footprints that lie on the wall faces and do not overlap."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from shapely import Polygon

from pix2g_kg.schema.shapes import largest_polygon
from pix2g_kg.structure.plan import SMALLEST_ROOM
from pix2g_kg.structure.raster import corner_of, label_boxes, relabelled
from pix2g_kg.structure.rooms.corners import polygon, tidied
from pix2g_kg.structure.rooms.faces import CellMeans, place_faces
from pix2g_kg.structure.rooms.glazing import pull_in_to_lintels
from pix2g_kg.structure.rooms.outline import trace
from pix2g_kg.structure.topdown import CELL, TopDown

NARROWEST_ROOM = 0.7
"""Metres."""
GRAIN = 0.001
"""Metres to which coordinates are rounded."""


def find_footprints(labels: np.ndarray, means: CellMeans, view: TopDown) -> tuple[np.ndarray, list[Polygon]]:
    """The rooms numbered from 1, and their outlines in metres from the window's corner."""
    labels, boxes = _in_one_piece(labels)
    traced = trace([(labels[box] == number, corner_of(box)) for number, box in boxes.items()])
    if means and any(ring for rings in traced for ring in rings):
        moved = pull_in_to_lintels([side for rings in traced for ring in rings for side in ring], view.columns)
        traced = [[tidied(ring) if moved & set(map(id, ring)) else ring for ring in rings] for rings in traced]
        place_faces([side for rings in traced for ring in rings for side in ring], means)
    shapes = {n: shape for n, rings in zip(boxes, traced, strict=True) if _is_room(shape := polygon(rings))}
    numbers = np.zeros(max(boxes, default=0) + 1, np.int32)
    numbers[list(shapes)] = np.arange(len(shapes)) + 1
    return relabelled(labels, numbers), list(shapes.values())


def _in_one_piece(labels: np.ndarray) -> tuple[np.ndarray, dict[int, tuple[slice, slice]]]:
    """Gives a number of its own to each further piece of a room that is large enough to be one."""
    boxes, result = label_boxes(labels), labels
    for number, box in boxes.items():
        mask = (labels[box] == number).view(np.uint8)
        pieces = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        for piece in sorted(pieces, key=cv2.contourArea)[:-1]:
            if cv2.contourArea(piece) * CELL**2 >= 2 * SMALLEST_ROOM:
                inside = cv2.drawContours(np.zeros_like(mask), [piece], 0, (1,), cv2.FILLED)
                result = result.copy()
                result[box][(inside & mask) > 0] = result.max() + 1
    return result, boxes if result is labels else label_boxes(result)


def _is_room(shape: Polygon) -> bool:
    # A large shape is seldom a sliver, and is slow to shrink.
    return shape.area >= SMALLEST_ROOM and (
        shape.area > 5 * SMALLEST_ROOM or not shape.buffer(-NARROWEST_ROOM / 2).is_empty
    )


def in_site_frame(footprints: Sequence[Polygon], origin: np.ndarray) -> list[Polygon]:
    """In the graph's frame, rounded. Where straightening made two rooms overlap, the larger gives way."""
    shapes = [
        largest_polygon(s) for s in shapely.set_precision(shapely.transform(footprints, lambda xy: xy + origin), GRAIN)
    ]
    for first, second in shapely.STRtree(shapes).query(shapes, "intersects").T.tolist():
        if first < second and not shapes[first].touches(shapes[second]):
            small, large = sorted((first, second), key=lambda index: shapes[index].area)
            rest = largest_polygon(shapes[large].difference(shapes[small].buffer(2 * GRAIN, join_style="mitre")))
            shapes[large] = shapes[large] if rest.is_empty else rest
    return list(shapely.set_precision(shapes, 0))
