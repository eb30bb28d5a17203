"""From a segmented window to measured rooms and openings."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import compress

import numpy as np
import shapely
from shapely import MultiLineString, Polygon

from pix2g_kg.structure import interiors, outline
from pix2g_kg.structure.apertures import find_apertures
from pix2g_kg.structure.corners import largest_part, polygon
from pix2g_kg.structure.doorways import Gap, propose
from pix2g_kg.structure.enclosure import Enclosure, enclose
from pix2g_kg.structure.faces import CellMeans, place_faces
from pix2g_kg.structure.leaks import split_at_walls, without_terraces
from pix2g_kg.structure.open_plan import open_plan
from pix2g_kg.structure.openings import WIDEST_DOOR, find_gaps
from pix2g_kg.structure.plan import Opening, Plan, Point2, RoomShape
from pix2g_kg.structure.raster import label_boxes
from pix2g_kg.structure.reveals import pull_in_to_lintels, without_reveals
from pix2g_kg.structure.stalls import without_stalls
from pix2g_kg.structure.stations import Sides, Stations
from pix2g_kg.structure.storeys import Floor
from pix2g_kg.structure.thresholds import DEEPEST, Thresholds
from pix2g_kg.structure.topdown import CELL, Segmentation, TopDown

SMALLEST_ROOM = 1.2
"""Square metres: a toilet. Anything smaller is a cupboard."""
USUAL_HEIGHT, USUAL_HEAD = 2.6, 2.1
"""Metres assumed for a ceiling and a lintel that were not seen."""
MILLIMETRE = 3


def survey(view: TopDown, segmentation: Segmentation, points: np.ndarray | None, floor: Floor) -> Plan:
    """`points` are the window's, flattened as by `split_by_floor`. Heights in the plan are true ones again."""
    local = _local(view, points)
    means, labels = CellMeans(local, view.columns.shape), segmentation.rooms * ~segmentation.doorways
    proposals = list(propose(labels, segmentation.doorways))
    if len(means.count) > 1:
        labels = split_at_walls(labels, segmentation.doorways, view.columns)
        labels, proposals = open_plan(labels, proposals, view.columns)
        labels = without_terraces(without_stalls(labels, view.columns), view.columns)
    labels, footprints = _footprints(labels, means, view.columns)
    if not footprints:
        return Plan((), ())
    gaps, enclosure = _examine(view, segmentation, labels, footprints, means, proposals)
    if enclosure.phantom.any():
        real = ~enclosure.phantom
        phantoms = shapely.union_all(list(compress(footprints, enclosure.phantom)))
        proposals = [gap for gap in proposals if not phantoms.dwithin(shapely.Point(gap.centre), DEEPEST)]
        labels, footprints = np.append(0, real.cumsum() * real).take(labels), list(compress(footprints, real))
        gaps, enclosure = _examine(view, segmentation, labels, footprints, means, proposals)

    seen = interiors.seen_cells(view)
    standing = interiors.standing_room(view, labels, seen)
    floors, ceilings = interiors.floors_and_ceilings(labels, local, np.append(0, shapely.area(footprints)))
    heights = (ceilings - floors)[1:]
    usual = round(float(np.nanmedian(heights)), 1) if np.isfinite(heights).any() else USUAL_HEIGHT
    rooms = []
    for index, box in enumerate(label_boxes(labels).values()):
        mask, measured = labels[box] == index + 1, bool(np.isfinite(heights[index]))
        spot = view.origin + interiors.free_spot(standing[box] * mask, _corner(box), footprints[index])
        rooms.append(
            RoomShape(
                shapely.transform(footprints[index], lambda xy: xy + view.origin),
                _point(spot),
                round(float(floor.height_at(spot[None])[0] + floors[index + 1]), MILLIMETRE),
                round(float(heights[index]), 2) if measured else usual,
                measured,
                round(float(seen[box][mask].mean() * enclosure.seen[index]), 2),
                MultiLineString([ends + view.origin for ends in enclosure.frontiers[index]]),
            )
        )
    rooms = _apart(rooms)
    return Plan(tuple(rooms), tuple(_opening(gap, view.origin, rooms) for gap in gaps))


def _local(view: TopDown, points: np.ndarray | None) -> np.ndarray:
    """(3, n) float32 from the window's corner on the floor, without the points outside the window."""
    if points is None:
        return np.empty((3, 0), np.float32)
    local = np.empty((3, len(points)), np.float32)
    np.subtract(points.T, np.append(view.origin, view.floor_z)[:, None], out=local, casting="same_kind")
    top, right = (np.array(view.columns.shape) - 0.01) * CELL
    inside = (local[0] >= 0) & (local[0] < right) & (local[1] >= 0) & (local[1] < top)
    return local if inside.all() else local.compress(inside, axis=1)


def _corner(box: tuple[slice, slice]) -> Point2:
    return box[1].start * CELL, box[0].start * CELL


def _point(xy: np.ndarray) -> Point2:
    return round(float(xy[0]), MILLIMETRE), round(float(xy[1]), MILLIMETRE)


def _footprints(labels: np.ndarray, means: CellMeans, columns: np.ndarray) -> tuple[np.ndarray, list[Polygon]]:
    """The rooms numbered from 1, and their outlines in metres from the window's corner."""
    boxes = label_boxes(labels)
    traced = dict(
        zip(boxes, outline.trace([(labels[box] == n, _corner(box)) for n, box in boxes.items()]), strict=True)
    )
    if len(means.count) > 1:
        traced = {n: [without_reveals(ring, columns) for ring in rings] for n, rings in traced.items()}
        if sides := [side for rings in traced.values() for ring in rings for side in ring]:
            pull_in_to_lintels(sides, columns)
            place_faces(sides, means)
    shapes = {n: shape for n, rings in traced.items() if (shape := polygon(rings)).area >= SMALLEST_ROOM}
    numbers = np.zeros(max(traced, default=0) + 1, np.int32)
    numbers[list(shapes)] = np.arange(len(shapes)) + 1
    return numbers.take(labels), list(shapes.values())


def _examine(
    view: TopDown,
    segmentation: Segmentation,
    labels: np.ndarray,
    footprints: list[Polygon],
    means: CellMeans,
    proposals: list[Gap],
) -> tuple[list[Gap], Enclosure]:
    stations = Stations.along(Sides.of(footprints))
    apertures = find_apertures(stations, view.columns) if len(means.count) > 1 else []
    gaps = find_gaps(
        Thresholds(view, segmentation.doorways, means), stations.sides, [replace(gap) for gap in proposals], apertures
    )
    return gaps, enclose(view, segmentation, labels, stations, gaps, shapely.area(footprints))


def _opening(gap: Gap, origin: np.ndarray, rooms: list[RoomShape]) -> Opening:
    centre, beside = gap.centre + origin, [rooms[room] for room in gap.rooms]
    ceiling = min(room.height for room in beside)
    measured = gap.head is not None and gap.head < ceiling - 2 * CELL
    kind = "window" if gap.window else "door" if gap.width <= WIDEST_DOOR else "opening"
    head = gap.head if measured and gap.head else ceiling if kind == "opening" else min(USUAL_HEAD, ceiling)
    return Opening(
        kind,
        _point(centre),
        round(math.atan2(gap.along[1], gap.along[0]) % math.pi, 4),
        round(gap.width, 2),
        round(max(room.floor_z for room in beside) + gap.sill, MILLIMETRE),
        round(head - gap.sill, 2),
        measured,
        tuple(_just_inside(room, centre, gap.across) for room in beside),
    )


def _just_inside(room: RoomShape, centre: np.ndarray, across: np.ndarray) -> Point2:
    tries = centre + np.outer([0.4, -0.4, 0.25, -0.25, 0.7, -0.7], across)
    inside = shapely.contains_xy(room.footprint, *tries.T)
    return _point(tries[inside.argmax()]) if inside.any() else room.spot


def _apart(rooms: list[RoomShape]) -> list[RoomShape]:
    """Rounds to millimetres. Where straightening made two rooms overlap, the larger gives way."""
    shapes = [largest_part(s) for s in shapely.set_precision([room.footprint for room in rooms], 0.001)]
    for first, second in shapely.STRtree(shapes).query(shapes, "intersects").T.tolist():
        if first < second and not shapes[first].touches(shapes[second]):
            small, large = sorted((first, second), key=lambda index: shapes[index].area)
            rest = largest_part(shapes[large].difference(shapes[small].buffer(0.002, join_style="mitre")))
            shapes[large] = shapes[large] if rest.is_empty else rest
    return [
        replace(
            room,
            footprint=shape,
            spot=room.spot if shapely.contains_xy(shape, *room.spot) else shape.representative_point().coords[0],
        )
        for room, shape in zip(rooms, shapely.set_precision(shapes, 0), strict=True)
    ]
