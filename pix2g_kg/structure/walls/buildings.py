"""Buildings are groups of rooms that no open space parts."""

from __future__ import annotations

from collections.abc import Sequence

import shapely
from shapely import Polygon

OPEN_SPACE = 3.0
"""Metres. Rooms further apart than this, with no room between, stand in different buildings."""
OUTER_WALL = 0.25
"""Metres assumed for a wall that was seen from inside only."""
SMALLEST_YARD = 50.0
"""Square metres. A smaller hole among the rooms is a room that nobody entered."""


def group_buildings(footprints: Sequence[Polygon]) -> list[tuple[Polygon, list[int]]]:
    """The outline of each building and the indices of its rooms, in the order of their first rooms."""
    reach = shapely.buffer(footprints, OPEN_SPACE / 2, join_style="mitre", mitre_limit=2)
    tree = shapely.STRtree(footprints)
    buildings = []
    for cluster in shapely.get_parts(shapely.union_all(reach)):
        members = sorted(tree.query(cluster, predicate="intersects").tolist())
        shape = cluster.buffer(OUTER_WALL - OPEN_SPACE / 2, join_style="mitre")
        shape = shapely.union_all([shape, *(footprints[member] for member in members)])
        if not isinstance(shape, Polygon):  # wings that only a gap joins
            shape = shapely.concave_hull(shapely.segmentize(shape, OPEN_SPACE / 3), ratio=0.1)
        yards = [ring for ring in shape.interiors if Polygon(ring).area >= SMALLEST_YARD]
        buildings.append((Polygon(shape.exterior, yards).simplify(OUTER_WALL / 5), members))
    return sorted(buildings, key=lambda building: building[1])
