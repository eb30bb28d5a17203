"""From a segmented window to measured rooms and openings."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
import shapely
from shapely import MultiLineString, Polygon

from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.structure.bands import UP_TO_LINTEL
from pix2g_kg.structure.density import THIN_CLOUD
from pix2g_kg.structure.openings.finding import WIDEST_DOOR, find_gaps
from pix2g_kg.structure.openings.jambs import JambFinder
from pix2g_kg.structure.openings.proposals import Gap, propose
from pix2g_kg.structure.openings.state import door_state
from pix2g_kg.structure.plan import Opening, Plan, Point2, RoomShape
from pix2g_kg.structure.raster import corner_of, label_boxes
from pix2g_kg.structure.rooms import interiors
from pix2g_kg.structure.rooms.enclosure import Enclosure, enclose
from pix2g_kg.structure.rooms.faces import CellMeans
from pix2g_kg.structure.rooms.footprints import find_footprints, in_site_frame
from pix2g_kg.structure.rooms.open_plan import open_plan
from pix2g_kg.structure.rooms.open_sides import join_open_sides
from pix2g_kg.structure.rooms.probes import Sides, WallProbes
from pix2g_kg.structure.storeys.floors import Floor
from pix2g_kg.structure.topdown import CELL, Segmentation, TopDown

USUAL_HEIGHT, USUAL_HEAD = 2.6, 2.1
"""Metres assumed for a ceiling and a lintel that were not seen."""
MILLIMETRE = 3
_SAMPLED = 37
"""One in this many of a room's cells gives the height of its floor."""
_NO_FRONTIER = MultiLineString()


def survey(view: TopDown, segmentation: Segmentation, points: np.ndarray | None, floor: Floor) -> Plan:
    """`points` are the window's, flattened as by `split_by_floor`. Heights in the plan are true ones again."""
    view = _without_trails(view, segmentation.trails)
    local = _local(view, points)
    means, labels = CellMeans(local, view.columns.shape), segmentation.rooms * ~segmentation.doorways
    proposals = list(propose(labels, segmentation.doorways))
    if means and view.spacing < THIN_CLOUD:
        labels, proposals = open_plan(labels, proposals, view.columns)
        labels = join_open_sides(labels, view.columns)
    labels, footprints = find_footprints(labels, means, view)
    if not footprints:
        return Plan((), ())
    jamb_finder = JambFinder(view, segmentation.doorways, means)
    probes = WallProbes.along(Sides.of(footprints))
    gaps = find_gaps(view, segmentation, labels, jamb_finder, probes, proposals)
    enclosure = enclose(view, segmentation, labels, probes, gaps)
    rooms = _rooms(view, labels, in_site_frame(footprints, view.origin), local, enclosure, floor)
    return Plan(tuple(rooms), tuple(_opening(gap, view, rooms) for gap in gaps))


def _without_trails(view: TopDown, trails: np.ndarray) -> TopDown:
    return replace(view, columns=np.where(trails, view.columns & ~UP_TO_LINTEL, view.columns)) if trails.any() else view


def _rooms(
    view: TopDown, labels: np.ndarray, footprints: list[Polygon], points: np.ndarray, enclosure: Enclosure, floor: Floor
) -> list[RoomShape]:
    seen, origin = interiors.seen_cells(view), view.origin
    standing = interiors.standing_room(view, labels, seen)
    floors, ceilings = interiors.floors_and_ceilings(labels, points, np.append(0, shapely.area(footprints)))
    heights = (ceilings - floors)[1:]
    usual = round(float(np.nanmedian(heights)), 1) if np.isfinite(heights).any() else USUAL_HEIGHT
    rooms = []
    for index, box in enumerate(label_boxes(labels).values()):
        mask, measured = labels[box] == index + 1, math.isfinite(heights[index])
        spot = interiors.free_spot(standing[box] * mask, origin + corner_of(box), footprints[index])
        floor_z = floors[index + 1] + _median_height(floor, mask, origin + corner_of(box))
        frontier = [ends + origin for ends in enclosure.frontiers[index]]
        rooms.append(
            RoomShape(
                footprint=footprints[index],
                spot=spot,
                floor_z=round(float(floor_z), MILLIMETRE),
                height=round(float(heights[index]), 2) if measured else usual,
                height_measured=measured,
                explored=round(
                    float(np.count_nonzero(seen[box] & mask) / np.count_nonzero(mask) * enclosure.seen[index]), 2
                ),
                frontier=MultiLineString(frontier) if frontier else _NO_FRONTIER,
            )
        )
    return rooms


def _median_height(floor: Floor, mask: np.ndarray, corner: np.ndarray) -> float:
    """Of the floor under these cells."""
    if floor.heights is None:
        return floor.elevation
    rows, cols = np.divmod(np.flatnonzero(mask)[::_SAMPLED], mask.shape[1])
    return float(np.median(floor.height_at(np.column_stack([cols, rows]) * CELL + corner)))


def _local(view: TopDown, points: np.ndarray | None) -> np.ndarray:
    """(3, n) float32 from the window's corner on the floor, without the points outside the window."""
    if points is None:
        return np.empty((3, 0), np.float32)
    local = np.empty((3, len(points)), np.float32)
    np.subtract(points.T, np.append(view.origin, view.floor_z)[:, None], out=local, casting="same_kind")
    top, right = (np.array(view.columns.shape) - 0.01) * CELL
    inside = (local[0] >= 0) & (local[0] < right) & (local[1] >= 0) & (local[1] < top)
    return local if inside.all() else local.compress(inside, axis=1)


def _point(xy: np.ndarray) -> Point2:
    return round(float(xy[0]), MILLIMETRE), round(float(xy[1]), MILLIMETRE)


def _opening(gap: Gap, view: TopDown, rooms: list[RoomShape]) -> Opening:
    centre, beside = gap.centre + view.origin, [rooms[room] for room in gap.rooms]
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
        UNKNOWN if gap.window else door_state(gap, view),
    )
