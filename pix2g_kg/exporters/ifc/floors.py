"""Slabs, and the stairs between them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import shapely
from shapely import Polygon

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.ifc.model import IDENTITY, Container, Model, boolean, label
from pix2g_kg.exporters.ifc.solids import profiles
from pix2g_kg.exporters.ifc.step import UNSET
from pix2g_kg.exporters.wall_joints import JoinedWall
from pix2g_kg.schema.graph import Node

ASSUMED_SLAB = 0.2
"""Metres, where there is no storey underneath."""
THINNEST, THICKEST = 0.05, 2.0
"""Metres from a ceiling to the floor above that can be one floor's build-up, a suspended ceiling included."""
CRACK = 0.4
"""Half the widest gap between rooms, in metres, that the slab runs on under."""
COURTYARD = 9.0
"""Square metres. A smaller hole among the rooms is an unseen corner or a shaft, and gets a floor."""
WAIST = 0.15
"""Metres of stair under each step."""


def add_slab(model: Model, storey: Node, floor: Container, walls: Sequence[JoinedWall], below: Node | None) -> None:
    graph, key = model.graph, f"{storey.uid}/slab"
    covered = [shapes.footprint(room) for room in shapes.children(graph, storey, "Room")]
    covered = [shapes.shifted(area, floor.origin) for area in covered + [wall.outline() for wall in walls]]
    closed = shapely.union_all(shapely.buffer(covered, CRACK, join_style="mitre")).buffer(-CRACK, join_style="mitre")
    filled = shapely.union_all(
        [
            Polygon(part.exterior, [hole for hole in part.interiors if Polygon(hole).area > COURTYARD])
            for part in shapes.polygons(closed)
        ]
    )
    wells = [shapes.footprint(stair) for stair in shapes.children(graph, below, "Stair")] if below else []
    parts = profiles(filled.difference(shapes.shifted(shapely.union_all(wells), floor.origin)))
    if not parts:
        return
    thickness, measured = _thickness(model, storey, below)
    placement = model.solids.placement(floor.placement, z=-thickness)
    shape = model.solids.shape([model.solids.prism(part, 0, thickness, "slab") for part in parts])
    slab = model.rooted("IfcSlab", key, f"Floor of {storey['name']}", UNSET, placement, shape, UNSET, ".FLOOR.")
    model.contain(floor, slab)
    model.give_layer(key, slab, "Slab", "Floor", thickness)
    model.properties(key, slab, IDENTITY, {"Type": label("floor"), "ThicknessMeasured": boolean(measured)})
    area, perimeter = sum(part.area for part in parts), sum(part.exterior.length for part in parts)
    model.quantities(key, slab, "Slab", Width=thickness, Perimeter=perimeter, NetArea=area, NetVolume=area * thickness)


def _thickness(model: Model, storey: Node, below: Node | None) -> tuple[float, bool]:
    """From the usual ceiling below to this floor, so that the storeys touch; and whether that ceiling was seen."""
    rooms = shapes.children(model.graph, below, "Room") if below else []
    seen = [room for room in rooms if room.props.get("height_measured")]
    if below and rooms:
        gap = round(
            storey["elevation"] - below["elevation"] - float(np.median([r["height"] for r in seen or rooms])), 2
        )
        if THINNEST <= gap <= THICKEST:
            return gap, bool(seen)
    return ASSUMED_SLAB, False


def add_stair(model: Model, stair: Node, floor: Container) -> None:
    """Even steps along the walking line. Its course and rise are measured; the number of steps is not."""
    solids = model.solids
    placement = solids.placement(floor.placement)
    if stair["type"] == "elevator":
        shaft = profiles(shapes.shifted(shapes.footprint(stair), floor.origin))
        shape = solids.shape([solids.prism(part, 0, stair["rise"], "stair") for part in shaft])
        rest = [".ELEVATOR.", *[UNSET] * (0 if model.ifc4 else 2)]
        model.element("IfcTransportElement", stair, floor, placement, shape, *rest)
        return
    points = shapes.steps(stair) - floor.origin
    boxes = []
    for start, end in pairwise(points.tolist()):
        bottom = max(min(start[2], end[2]) - WAIST, min(points[0, 2], 0))
        run, rise = math.dist(start[:2], end[:2]), max(start[2], end[2]) - bottom
        if run > 0.01 and rise > 0.01:
            foot = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2, bottom
            yaw = math.atan2(end[1] - start[1], end[0] - start[0])
            boxes.append(solids.box(foot, (run, stair["width"], rise), "stair", yaw))
    shape = solids.shape(boxes, solids.polyline(points[:, :2].tolist()) if boxes else None)
    model.element("IfcStair", stair, floor, placement, shape, ".NOTDEFINED.")
