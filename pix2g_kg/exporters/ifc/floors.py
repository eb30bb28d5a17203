"""Slabs, and the stairs between them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import shapely
from shapely import Polygon

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.ifc.model import ELEMENT_PSET, Container, Model, boolean, label, length
from pix2g_kg.exporters.ifc.solids import profiles
from pix2g_kg.exporters.ifc.step import UNSET, unset
from pix2g_kg.exporters.wall_joints import JoinedWall
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import footprint, polygons

ASSUMED_SLAB = 0.2
"""Metres, where there is no storey underneath."""
THINNEST, THICKEST = 0.05, 2.0
"""Metres from a ceiling to the floor above that can be one floor's build-up, a suspended ceiling included."""
HALF_GAP = 0.4
"""Half the widest gap between rooms, in metres, that the slab runs on under."""
COURTYARD = 9.0
"""Square metres. A smaller hole among the rooms is an unseen corner or a shaft, and gets a floor."""
WAIST = 0.15
"""Metres of stair under each step."""
SMALLEST_STEP = 0.01
"""Metres of going and of height below which a step is not drawn."""


def add_slab(model: Model, storey: Node, floor: Container, walls: Sequence[JoinedWall], below: Node | None) -> None:
    key = f"{storey.uid}/slab"
    parts = profiles(_slab_outline(model, storey, floor, walls, below))
    if not parts:
        return
    thickness, measured = _thickness(model, storey, below)
    placement = model.solids.placement(floor.placement, z=-thickness)
    shape = model.solids.shape([model.solids.prism(part, 0, thickness, "slab") for part in parts])
    slab = model.rooted("IfcSlab", key, f"Floor of {storey['name']}", UNSET, placement, shape, UNSET, ".FLOOR.")
    model.contain(floor, slab)
    model.give_layered_type(key, slab, "Slab", "Floor", thickness)
    model.properties(key, slab, ELEMENT_PSET, {"Type": label("floor"), "ThicknessMeasured": boolean(measured)})
    area, perimeter = sum(part.area for part in parts), sum(part.exterior.length for part in parts)
    model.quantities(key, slab, "Slab", Width=thickness, Perimeter=perimeter, NetArea=area, NetVolume=area * thickness)


def _slab_outline(
    model: Model, storey: Node, floor: Container, walls: Sequence[JoinedWall], below: Node | None
) -> shapely.Geometry:
    """Under the rooms, the walls and the gaps between them, and open over courtyards and the stairs from below."""
    rooms = [footprint(room) for room in shapes.children(model.graph, storey, "Room")]
    covered = [shapes.shifted(area, floor.origin) for area in rooms + [wall.outline() for wall in walls]]
    grown = shapely.union_all(shapely.buffer(covered, HALF_GAP, join_style="mitre"))
    parts = []
    for part in polygons(grown.buffer(-HALF_GAP, join_style="mitre")):
        courtyards = [hole for hole in part.interiors if Polygon(hole).area > COURTYARD]
        parts.append(Polygon(part.exterior, courtyards))
    stairs = shapes.children(model.graph, below, "Stair") if below else []
    stairwells = shapely.union_all([footprint(stair) for stair in stairs])
    return shapely.union_all(parts).difference(shapes.shifted(stairwells, floor.origin))


def _thickness(model: Model, storey: Node, below: Node | None) -> tuple[float, bool]:
    """From the usual ceiling below to this floor, so that the storeys touch; and whether that ceiling was seen."""
    rooms = shapes.children(model.graph, below, "Room") if below else []
    measured = [room for room in rooms if room.props.get("height_measured")]
    if below and rooms:
        usual_height = float(np.median([room["height"] for room in measured or rooms]))
        thickness = round(storey["elevation"] - below["elevation"] - usual_height, 2)
        if THINNEST <= thickness <= THICKEST:
            return thickness, bool(measured)
    return ASSUMED_SLAB, False


def add_stair(model: Model, stair: Node, floor: Container) -> None:
    """Even steps along the walking line. Its course and rise are measured; the number of steps is not."""
    solids = model.solids
    placement, width = solids.placement(floor.placement), length(stair["width"])
    if stair["type"] == "elevator":
        shaft = profiles(shapes.shifted(footprint(stair), floor.origin))
        shape = solids.shape([solids.prism(part, 0, stair["rise"], "stair") for part in shaft])
        capacities = () if model.ifc4 else unset(2)
        model.element("IfcTransportElement", stair, floor, placement, shape, ".ELEVATOR.", *capacities, Width=width)
        return
    points = shapes.steps(stair) - floor.origin
    lowest = min(points[0, 2], 0)
    boxes = []
    for start, end in pairwise(points.tolist()):
        bottom = max(min(start[2], end[2]) - WAIST, lowest)
        run, rise = math.dist(start[:2], end[:2]), max(start[2], end[2]) - bottom
        if min(run, rise) > SMALLEST_STEP:
            foot = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2, bottom
            yaw = math.atan2(end[1] - start[1], end[0] - start[0])
            boxes.append(solids.box(foot, (run, stair["width"], rise), "stair", yaw))
    shape = solids.shape(boxes, solids.polyline(points[:, :2].tolist()) if boxes else None)
    model.element("IfcStair", stair, floor, placement, shape, ".NOTDEFINED.", Width=width)
