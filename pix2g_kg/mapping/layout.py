"""The structural layers of the graph: takes the plans of windows, and leaves rooms, doors and walls in the draft."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from shapely import Geometry

from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.mapping.elements import BESIDE, BuildingElements
from pix2g_kg.mapping.hierarchy import Hierarchy
from pix2g_kg.mapping.links import nearest_room
from pix2g_kg.mapping.passages import link_neighbours
from pix2g_kg.mapping.rooms import Rooms
from pix2g_kg.mapping.shapes import ShapeIndex, wkt
from pix2g_kg.mapping.stitching import stitch
from pix2g_kg.schema.model import CONTENTS
from pix2g_kg.schema.transforms import moved, yaw_of
from pix2g_kg.structure.fusion.windows import Window, outline_of
from pix2g_kg.structure.plan import Plan, StairShape
from pix2g_kg.structure.storeys.floors import Floor
from pix2g_kg.structure.storeys.shapes import lift, nearest_level

UNDERFOOT = 0.5
"""Metres below a floor that still belong to it."""
OVERHEAD = 6.0
"""Metres above a floor that can still be in its rooms."""

ShiftNear = Callable[[int, float, float], np.ndarray | None]
"""Gives the move of the evidence nearest to a level, x and y."""


@dataclass(frozen=True)
class ChangedArea:
    level: int
    area: Geometry
    rooms: list[str]
    """Those made or rewritten."""


class Layout:
    def __init__(
        self, draft: GraphDraft, checkpoint: Checkpoint, floors: Sequence[Floor], storeys: dict[int, float]
    ) -> None:
        self._draft, self._floors = draft, floors
        self.index = ShapeIndex()
        self.hierarchy = Hierarchy(draft, self.index, floors, storeys)
        self.rooms = Rooms(draft, self.index, checkpoint)
        self.elements = BuildingElements(draft, self.index, self.rooms)

    def lay(self, window: Window, plan: Plan) -> ChangedArea:
        """Takes a window's rooms and openings. `derive_relations` must follow."""
        known = self.rooms.near(window.level, outline_of(window.box))
        rooms, trusted = stitch(plan.rooms, list(known.values()), outline_of(window.box), outline_of(window.core))
        changed, turned_over = self.rooms.replace(window.level, known, rooms)
        self.elements.replace_openings(window.level, plan.openings, trusted)
        return ChangedArea(window.level, shapely.union_all([trusted, *turned_over]), changed)

    def derive_relations(self, changed_areas: Sequence[ChangedArea], regroup: bool) -> None:
        """Derives buildings, storeys, walls and edges. `regroup` looks at the whole site, and so costs more."""
        if regroup:
            self.hierarchy.regroup()
        for part in changed_areas:
            for room in () if regroup else part.rooms:
                if room in self.index:
                    self.hierarchy.assign_storey(room)
        for part in changed_areas:
            self.elements.connect(part.level, part.area, self.elevations(), part.rooms)
            self.elements.rebuild_walls(part.level, part.area)
            self.elements.link_adjacent(part.level, part.rooms, part.area)

    def add_stair(self, stair: StairShape, *, is_lift: bool = False) -> str | None:
        """Returns its uid, or None if the storey at its foot is not in the graph yet."""
        level = nearest_level(self.elevations(), stair.path[0, 2])
        storey = self.hierarchy.storey_around(stair.footprint.buffer(2 * BESIDE), level)
        if storey is None:
            return None
        uid = self.elements.add_stair(stair, level, storey, is_lift)
        for room in sorted(self.elements.link_stair(uid, self.elevations())):
            link_neighbours(self._draft, room)
        return uid

    def add_lift(self, stops: Sequence[Sequence[float]]) -> None:
        """An elevator from each stop to the one above it."""
        for lower, upper in pairwise(np.array(stops)):
            self.add_stair(lift(lower, upper), is_lift=True)

    def elevations(self) -> list[float]:
        return [floor.elevation for floor in self._floors]

    def level_under(self, z: float) -> int:
        """The highest floor below that height, or else the lowest of all."""
        elevations = self.elevations()
        below = [elevation for elevation in elevations if elevation < z + UNDERFOOT]
        return elevations.index(max(below, default=min(elevations))) if elevations else 0

    def holder(self, point: tuple[float, float, float]) -> str:
        """The uid of the room, else the storey, else the site that holds the point."""
        spot = shapely.Point(point[:2])
        heights = [point[2] - floor.height_at(np.array([point]))[0] for floor in self._floors]
        for height, level in sorted((height, level) for level, height in enumerate(heights)):
            if -UNDERFOOT < height < OVERHEAD:
                if room := nearest_room(self.index, level, spot, BESIDE):
                    return room
                if storey := self.hierarchy.storey_around(spot, level):
                    return storey
        return self._draft.graph.labelled("Site")[0].uid

    def displaced_contents(self, changed_areas: Sequence[ChangedArea]) -> list[str]:
        """The objects and scenes whose room may have changed."""
        graph = self._draft.graph
        homes = {uid for part in changed_areas for uid in part.rooms if uid in graph.nodes}
        if not homes:
            return []
        homes |= {storey.uid for uid in homes if (storey := graph.parent(uid))} | {graph.labelled("Site")[0].uid}
        things = [n for uid in sorted(homes) for n in graph.targets(uid, "CONTAINS") if n.label in CONTENTS]
        area = shapely.union_all([part.area for part in changed_areas]).buffer(2 * BESIDE, 1)
        inside = shapely.contains_xy(area, [node["x"] for node in things], [node["y"] for node in things])
        return sorted(node.uid for node, hit in zip(things, inside, strict=True) if hit)

    def carried(self, new_from_old: ShiftNear, level: int, shape: Geometry) -> Geometry:
        """A shape in plan after a loop closure, moved with the evidence nearest to it."""
        shift = None if shape.is_empty else new_from_old(level, *shape.centroid.coords[0])
        if shift is None:
            return shape
        z = self._floors[level].elevation
        return shapely.transform(shape, lambda xy: moved(shift, np.insert(xy, 2, z, axis=1))[:, :2])

    def carry(self, new_from_old: ShiftNear) -> None:
        """Moves each node with the evidence nearest to it, so that it is recognised after a loop closure."""
        for node in sorted(self._draft.graph.nodes.values(), key=lambda node: node.uid):
            if node.label != "Building" and node.uid in self.index:
                level = self.index.level_of(node.uid)
                shift = new_from_old(level, *self.index[node.uid].centroid.coords[0])
                if shift is not None:
                    props = dict(zip("xyz", moved(shift, np.array([node.position]))[0], strict=True))
                    for name in node.props.keys() & {"footprint", "axis"}:
                        props[name] = wkt(self.carried(new_from_old, level, self.index[node.uid]))
                    if "path" in node.props:
                        path = shapely.transform(shapely.from_wkt(node["path"]), lambda p, s=shift: moved(s, p), True)
                        props["path"] = shapely.to_wkt(path, rounding_precision=3)
                    if "yaw" in node.props:
                        props["yaw"] = node["yaw"] + yaw_of(shift)
                    self._draft.amend(node.uid, **props)
                    self.index.add(self._draft.graph.nodes[node.uid], level)
