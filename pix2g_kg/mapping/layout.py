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
from pix2g_kg.mapping.fabric import BESIDE, Fabric
from pix2g_kg.mapping.hierarchy import Hierarchy, nearest_level
from pix2g_kg.mapping.overrides import Overrides, Record
from pix2g_kg.mapping.rooms import Rooms
from pix2g_kg.mapping.shapes import ShapeIndex, wkt
from pix2g_kg.mapping.stitching import stitch
from pix2g_kg.schema.corrections import AddLift
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.transforms import moved, yaw_of
from pix2g_kg.structure.fusion.windows import Window, outline_of
from pix2g_kg.structure.plan import Opening, Plan, RoomShape, StairShape
from pix2g_kg.structure.storeys.floors import Floor
from pix2g_kg.structure.storeys.tracking import lift

UNDERFOOT = 0.5
"""Metres below a floor that still belong to it."""
OVERHEAD = 6.0
"""Metres above a floor that can still be in its rooms."""


@dataclass(frozen=True)
class Touched:
    level: int
    area: Geometry
    rooms: list[str]
    """Those made or rewritten."""


class Layout:
    def __init__(
        self, draft: GraphDraft, checkpoint: Checkpoint, floors: Sequence[Floor], storeys: dict[int, float]
    ) -> None:
        self._draft, self._floors = draft, floors
        self._index = ShapeIndex()
        self._hierarchy = Hierarchy(draft, self._index, floors, storeys)
        self.rooms = Rooms(draft, self._index, checkpoint)
        self._fabric = Fabric(draft, self._index, self.rooms)
        self.overrides = Overrides(draft, self._index, checkpoint)

    def lay(self, window: Window, plan: Plan) -> Touched:
        """Takes a window's rooms and openings. `tie_up` must follow."""
        known = self.rooms.near(window.level, outline_of(window.box))
        rooms, trusted = stitch(plan.rooms, list(known.values()), outline_of(window.box), outline_of(window.core))
        return self._replace(window.level, known, rooms, plan.openings, trusted)

    def reshape(self, level: int, area: Geometry) -> Touched:
        """Applies the operator's merges and splits to the rooms that are there. `tie_up` must follow."""
        known = self.rooms.near(level, area)
        return self._replace(level, known, list(known.values()), (), shapely.Polygon())

    def tie_up(self, touched: Sequence[Touched], regroup: bool) -> None:
        """Derives buildings, storeys, walls and edges. `regroup` looks at the whole site, and so costs more."""
        if regroup:
            self._hierarchy.regroup()
        for part in touched:
            for room in () if regroup else part.rooms:
                if room in self._index:
                    self._hierarchy.house(room)
        for part in touched:
            self._fabric.connect(part.level, part.area, self._elevations(), part.rooms)
            self._fabric.rebuild_walls(part.level, part.area)
            self._fabric.link_adjacent(part.level, part.rooms, part.area)

    def add_stair(self, stair: StairShape, *, is_lift: bool = False) -> str | None:
        """Returns its uid, or None if the storey at its foot is not in the graph yet."""
        level = nearest_level(self._elevations(), stair.path[0, 2])
        storey = self._hierarchy.storey_around(stair.footprint.buffer(2 * BESIDE), level)
        if storey is None:
            return None
        uid = self._fabric.add_stair(stair, level, storey, is_lift)
        self._fabric.connect(level, stair.footprint, self._elevations(), ())
        return uid

    def add_lift(self, correction: AddLift) -> Record:
        """An elevator from each of its storeys to the next. Raises, having changed nothing, if it cannot be made."""
        stops = {}
        for x, y, z in correction.points:
            level = nearest_level(self._elevations(), z) if np.isfinite([x, y, z]).all() and self._floors else None
            if level is None or not self._index.near("Room", level, shapely.Point(x, y), BESIDE):
                raise InputError(f"No room lies at ({x}, {y}, {z}). Give points in or just before the lift.")
            stops[level] = np.array([x, y, self._floors[level].elevation])
        if len(stops) != len(correction.points) or len(stops) < 2:
            raise InputError("A lift needs one point on each of two or more storeys. Its z picks the storey.")
        known = {node.uid for node in self._draft.graph.labelled("Stair")}
        ends = pairwise(sorted(stops.values(), key=lambda stop: stop[2]))
        uids = [self.add_stair(lift(*pair), is_lift=True) for pair in ends]
        return self.overrides.note(correction, {"made": [uid for uid in uids if uid and uid not in known]})

    def remove_lift(self, record: Record) -> None:
        for uid in record.before["made"]:
            self._fabric.retire(uid)

    def holder(self, point: tuple[float, float, float]) -> str:
        """The uid of the room, else the storey, else the site that holds the point."""
        spot = shapely.Point(point[:2])
        heights = [point[2] - floor.height_at(np.array([point]))[0] for floor in self._floors]
        for height, level in sorted((height, level) for level, height in enumerate(heights)):
            if -UNDERFOOT < height < OVERHEAD:
                if rooms := self._index.near("Room", level, spot, BESIDE):
                    return min(rooms, key=lambda uid: rooms[uid].distance(spot))
                if storey := self._hierarchy.storey_around(spot, level):
                    return storey
        return self._draft.graph.labelled("Site")[0].uid

    def strays(self, touched: Sequence[Touched]) -> list[str]:
        """The objects and scenes whose room may have changed."""
        graph = self._draft.graph
        homes = {uid for part in touched for uid in part.rooms if uid in graph.nodes}
        if not homes:
            return []
        homes |= {storey.uid for uid in homes if (storey := graph.parent(uid))} | {graph.labelled("Site")[0].uid}
        things = [n for uid in sorted(homes) for n in graph.targets(uid, "CONTAINS") if n.label in ("Object", "Scene")]
        area = shapely.union_all([part.area for part in touched]).buffer(2 * BESIDE, 1)
        inside = shapely.contains_xy(area, [node["x"] for node in things], [node["y"] for node in things])
        return sorted(node.uid for node, hit in zip(things, inside, strict=True) if hit)

    def carry(self, new_from_old: Callable[[int, float, float], np.ndarray | None]) -> None:
        """Moves each node with the evidence nearest to it, so that it is recognised after a loop closure."""

        def mover(level: int, shape: Geometry) -> Geometry:
            def move(xy: np.ndarray) -> np.ndarray:
                points = np.column_stack([xy, np.full(len(xy), self._floors[level].elevation)])
                return points[:, :2] if shift is None else moved(shift, points)[:, :2]

            shift = None if shape.is_empty else new_from_old(level, *shape.centroid.coords[0])
            return shapely.transform(shape, move)

        self.overrides.shift(mover)
        for node in sorted(self._draft.graph.nodes.values(), key=lambda node: node.uid):
            if node.label != "Building" and node.uid in self._index:
                level = self._index.level_of(node.uid)
                shift = new_from_old(level, *self._index[node.uid].centroid.coords[0])
                if shift is not None:
                    props = dict(zip("xyz", moved(shift, np.array([node.position]))[0], strict=True))
                    for name in node.props.keys() & {"footprint", "axis"}:
                        props[name] = wkt(mover(level, self._index[node.uid]))
                    if "path" in node.props:
                        path = shapely.transform(shapely.from_wkt(node["path"]), lambda p, s=shift: moved(s, p), True)
                        props["path"] = shapely.to_wkt(path, rounding_precision=3)
                    if "yaw" in node.props:
                        props["yaw"] = node["yaw"] + yaw_of(shift)
                    self._draft.amend(node.uid, **props)
                    self._index.add(self._draft.graph.nodes[node.uid], level)

    def _replace(
        self,
        level: int,
        known: dict[str, RoomShape],
        rooms: list[RoomShape],
        openings: Sequence[Opening],
        trusted: Geometry,
    ) -> Touched:
        rooms = self.overrides.reshape(level, rooms)
        changed, turned_over = self.rooms.replace(level, known, rooms)
        self._fabric.replace_openings(level, openings, trusted, list(self.overrides.openings(level, rooms)))
        return Touched(level, shapely.union_all([trusted, *turned_over]), changed)

    def _elevations(self) -> list[float]:
        return [floor.elevation for floor in self._floors]
