"""What deserves an operator's look: where the model is unlikely, or disagrees with the measurements."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NotRequired, get_args

import numpy as np
import shapely
from scipy.cluster.hierarchy import DisjointSet
from typing_extensions import TypedDict

from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.corrections.kinds import AddWall, DeleteOpening, DeleteRoom, DeleteWall, Split
from pix2g_kg.mapping.corrections.record import Record
from pix2g_kg.mapping.findings import SQUARE, WALL, shows_floor
from pix2g_kg.queries.measured import FLOOR, SOLID, TALL, MeasuredMap, MeasuredStorey
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import OPENINGS
from pix2g_kg.schema.shapes import footprint, parsed, polygons, shape_of
from pix2g_kg.store.folder import SiteFolder
from pix2g_kg.structure.fusion.voxels import TILE
from pix2g_kg.structure.topdown import CELL

NARROWEST_DOOR = 0.55
"""Metres. People do not build narrower doors, and a usual robot would not pass one."""
LITTLE_SEEN = 0.5
"""The share of a room that was seen, below which its outline is mostly a guess."""
SMALLEST_PATCH = 3.0
"""Square metres of floor in no room. Less is a niche, or a glimpse through a window."""
NARROWEST_PATCH = 1.2
NARROWEST_GAP = 0.6
"""Metres along a wall with nothing measured in it, from which a door may have been missed."""
SHORTEST_SIDE = 0.8
"""Metres of a room's edge with no wall. Less is a ragged corner."""
FACE_TOLERANCE = 0.15
"""Metres by which a wall's measured face may lie off the straight wall."""
SAME_STOREY = 1.8
"""Metres above or under a floor."""
DOORWAY_DEPTH = 0.25
"""Metres to each side of a threshold in which an obstacle stands in the door."""
MOSTLY = 0.8
"""The share of a door's width that must be blocked. Its jambs and an open leaf take some of it."""

Kind = Literal[
    "unreachable",
    "wall gap",
    "blocked door",
    "shut door",
    "narrow door",
    "one-sided door",
    "open side",
    "little seen",
    "loose floor",
]


class Doubt(TypedDict):
    """`uids` are the nodes in question. `outline` is WKT, for a spot that is no node."""

    kind: Kind
    title: str
    detail: str
    uids: list[str]
    position: list[float]
    outline: NotRequired[str]
    width: NotRequired[float]
    """Of a gap in a wall."""
    start: NotRequired[list[float]]
    end: NotRequired[list[float]]
    """Of a side with no wall."""


def review(graph: Graph, measured: MeasuredMap | None = None) -> list[Doubt]:
    """The gravest kinds first. What an operator has decided raises no doubt: a no-go room, a door that was added
    or set, a wall that was drawn, and the spot where a door, wall or room was deleted."""
    levels: dict[int, list[Node]] = defaultdict(list)
    for storey in graph.labelled("Storey"):
        levels[storey["level"]].append(storey)
    doubts = [*_unreachable(graph), *_doubtful_doors(graph), *_little_seen(graph)]
    corrected = list(_decided(measured.folder)) if measured else []
    for storeys in levels.values():
        elevation = storeys[0]["elevation"]
        if measured and (measurements := measured.storey(elevation)).versions:
            held = [node for storey in storeys for node in graph.targets(storey.uid, "CONTAINS")]
            decided = [shape for shape, z in corrected if abs(z - elevation) < SAME_STOREY]
            doubts += _wall_gaps(graph, held, decided, measurements)
            doubts += _open_sides(held, decided)
            doubts += _blocked_doors(graph, held, measurements)
            doubts += _loose_floor([node for node in held if node.label == "Room"], decided, measurements, elevation)
    return sorted(doubts, key=lambda doubt: get_args(Kind).index(doubt["kind"]))


def _decided(folder: SiteFolder) -> Iterator[tuple[shapely.Geometry, float]]:
    """Where corrections have overruled the measurements, each with its z."""
    for record in Checkpoint(folder).values("corrections/record/", Record):
        correction, anchors = record.correction, record.anchors.values()
        if isinstance(correction, DeleteOpening | DeleteRoom | DeleteWall):
            yield from ((parsed(anchor.shape), anchor.z) for anchor in anchors if anchor.shape)
        elif isinstance(correction, AddWall):
            yield shapely.LineString([correction.start, correction.end]), correction.start[2]
        elif isinstance(correction, Split) and correction.wall:
            yield from ((shapely.LineString([correction.start, correction.end]), anchor.z) for anchor in anchors)


def _about(kind: Kind, nodes: list[Node], detail: str) -> Doubt:
    others = f" and {len(nodes) - 1} more" if len(nodes) > 1 else ""
    return {
        "kind": kind,
        "title": nodes[0]["name"] + others,
        "detail": detail,
        "uids": [node.uid for node in nodes],
        "position": list(nodes[0].position),
    }


def _names(nodes: list[Node]) -> str:
    return " and ".join(sorted(node["name"] for node in nodes))


def _unreachable(graph: Graph) -> Iterator[Doubt]:
    """Groups of rooms that no door or stair joins to the group that has most of their building's rooms."""
    joined = DisjointSet(room.uid for room in graph.labelled("Room"))
    for passage in graph.labelled("Door") + graph.labelled("Stair"):
        rooms = graph.targets(passage.uid, "CONNECTS")
        for room in rooms[1:]:
            joined.merge(rooms[0].uid, room.uid)
    for building in graph.labelled("Building"):
        storeys = graph.targets(building.uid, "CONTAINS")
        rooms = [room for storey in storeys for room in graph.targets(storey.uid, "CONTAINS", "Room")]
        groups: dict[str, list[Node]] = defaultdict(list)
        for room in sorted(rooms, key=lambda room: -room["area"]):
            groups[joined[room.uid]].append(room)
        by_size = sorted(groups.values(), key=len, reverse=True)
        for group in by_size[1:]:
            if not all(room.props.get("no_go") for room in group):
                yield _about("unreachable", group, f"{sum(room['area'] for room in group):,.0f} m²")


def _doubtful_doors(graph: Graph) -> Iterator[Doubt]:
    doors = [door for door in graph.labelled("Door") if not door.props.get("corrected")]
    sides = {door.uid: graph.targets(door.uid, "CONNECTS") for door in doors}
    for door in doors:
        if door.props.get("state") == "shut":
            yield _about("shut door", [door], _names(sides[door.uid]))
    for door in doors:
        if door["width"] < NARROWEST_DOOR:
            yield _about("narrow door", [door], f"{door['width']:.2f} m wide · {_names(sides[door.uid])}")
    for door in doors:
        if len(sides[door.uid]) < 2:
            yield _about("one-sided door", [door], _names(sides[door.uid]))


def _little_seen(graph: Graph) -> Iterator[Doubt]:
    for room in graph.labelled("Room"):
        if room["explored"] < LITTLE_SEEN and not (room.props.get("no_go") or room.props.get("design_id")):
            yield _about("little seen", [room], f"{room['explored']:.0%} seen")


def _open_sides(held: list[Node], decided: list[shapely.Geometry]) -> Iterator[Doubt]:
    """Straight stretches of a room's outer edge with no wall, opening or other room beside them."""
    shapes = [shape_of(node) for node in held] + decided
    reach = [node.props.get("thickness", 0) / 2 + WALL for node in held] + [WALL] * len(decided)
    beside = shapely.STRtree(shapely.buffer(shapes, reach, quad_segs=1))
    for number, room in enumerate(held):
        if room.label != "Room" or room["explored"] < LITTLE_SEEN:
            continue
        edge = shapely.MultiLineString([part.exterior.coords for part in polygons(shapes[number])])
        others = [other for other in beside.query(edge) if other != number]
        bare = shapely.line_merge(edge - shapely.union_all([shapely.Polygon(), *beside.geometries[others]]))
        for run in shapely.get_parts(bare.simplify(FACE_TOLERANCE)):
            for first, last in pairwise(shapely.get_coordinates(run)):
                length = math.dist(first, last)
                if length + 2 * WALL >= SHORTEST_SIDE:
                    # What stands at its ends was grown above, so the stretch is longer by as much.
                    overhang = (last - first) / length * WALL
                    yield _open_side(room, shapely.LineString([first - overhang, last + overhang]))


def _open_side(room: Node, line: shapely.LineString) -> Doubt:
    start, end = ([round(x, 2), round(y, 2), room["floor_z"]] for x, y in line.coords)
    outline = line.buffer(FACE_TOLERANCE, cap_style="flat")
    spot = _spot("open side", room["name"], f"{line.length:.1f} m long", outline, room["floor_z"])
    return spot | {"start": start, "end": end}


def _across(line: shapely.LineString, reach: float) -> np.ndarray:
    """(stations, offsets, 2) points, a cell apart, along a straight line and up to `reach` to each side of it."""
    start, end = shapely.get_coordinates(line)[[0, -1]]
    along = (end - start) / line.length
    stations, offsets = np.arange(0, line.length, CELL), np.arange(-reach, reach, CELL)
    return start + stations[:, None, None] * along + offsets[:, None] * [-along[1], along[0]]


def _wall_gaps(
    graph: Graph, held: list[Node], decided: list[shapely.Geometry], measured: MeasuredStorey
) -> Iterator[Doubt]:
    """Stretches of wall between two rooms where floor was measured and nothing tall, with no door or window."""
    thresholds = shapely.STRtree([shape_of(node) for node in held if node.label in OPENINGS])
    for wall in (node for node in held if node.label == "Wall"):
        line, rooms = shape_of(wall), graph.targets(wall.uid, "BOUNDS")
        if len(rooms) < 2 or line.length < NARROWEST_GAP:
            continue
        reach = wall["thickness"] / 2 + FACE_TOLERANCE
        points = _across(line, reach)
        cells, middles = measured.shades_at(points), points.mean(axis=1)
        is_clear = cells.max(axis=1) < TALL
        # A door may reach over several short walls, of which only one hosts it.
        in_an_opening, _ = thresholds.query(shapely.points(middles), "dwithin", reach)
        is_clear[in_an_opening] = False
        for first, end in np.flatnonzero(np.diff(is_clear, prepend=False, append=False)).reshape(-1, 2).tolist():
            width = round((end - first) * CELL, 2)
            has_floor = (cells[first:end] == FLOOR).any(axis=1).mean() > 0.5
            if width >= NARROWEST_GAP and has_floor:
                outline = shapely.LineString(middles[[first, end - 1]]).buffer(reach, cap_style="flat")
                sides = [room for room in rooms if footprint(room).intersects(outline)]
                if len(sides) > 1 and not shapely.intersects(outline, decided).any():
                    yield _spot("wall gap", _names(sides), f"{width:.1f} m long", outline, wall["z"]) | {"width": width}


def _blocked_doors(graph: Graph, held: list[Node], measured: MeasuredStorey) -> Iterator[Doubt]:
    """Doors that are taken to be open, though something solid was measured nearly all the way across."""
    for door in held:
        if door.props.get("state") == "open" and not door.props.get("corrected"):
            is_solid = measured.shades_at(_across(shape_of(door), DOORWAY_DEPTH)).max(axis=1) == SOLID
            if is_solid.mean() > MOSTLY:
                yield _about("blocked door", [door], _names(graph.targets(door.uid, "CONNECTS")))


def _loose_floor(
    rooms: list[Node], decided: list[shapely.Geometry], measured: MeasuredStorey, elevation: float
) -> Iterator[Doubt]:
    """Patches of scanned floor that lie in no room, the largest first. Only tiles with such floor become shapes."""
    floors = [footprint(room) for room in rooms]
    covered = shapely.STRtree(shapely.buffer([*floors, *decided], WALL, quad_segs=1))
    pieces = []
    for place in measured.versions:
        corner = np.array(place[::-1]) * TILE
        is_loose = measured.tile(place, shows_floor, 0).astype(np.uint8)
        rows, columns = np.nonzero(is_loose)
        x, y = corner[0] + (columns + 0.5) * SQUARE, corner[1] + (rows + 0.5) * SQUARE
        near = covered.geometries[covered.query(shapely.box(*corner, *(corner + TILE)))]
        shapely.prepare(near)
        is_loose[rows, columns] = ~shapely.contains_xy(near[:, None], x, y).any(axis=0)
        row, column = np.argwhere(np.diff(is_loose, axis=1, prepend=0, append=0)).T + corner[::-1, None] / SQUARE
        pieces += list(shapely.box(*np.rint([column[::2], row[::2], column[1::2], row[::2] + 1])))
    # In squares, whose whole numbers join without cracks. Shrinking and growing takes away thin strips.
    radius = NARROWEST_PATCH / SQUARE / 2 - 0.1
    wide = shapely.union_all(pieces).buffer(-radius, join_style="mitre").buffer(radius, join_style="mitre")
    patches = shapely.get_parts(shapely.transform(wide, lambda squares: squares * SQUARE))
    for patch in sorted(patches, key=lambda patch: -patch.area):
        if patch.area >= SMALLEST_PATCH:
            beside = f"Near {rooms[shapely.distance(patch, floors).argmin()]['name']}" if rooms else ""
            yield _spot("loose floor", f"{patch.area:,.0f} m² of floor", beside, patch, elevation)


def _spot(kind: Kind, title: str, detail: str, outline: shapely.Geometry, z: float) -> Doubt:
    inside = outline.point_on_surface()
    return {
        "kind": kind,
        "title": title,
        "detail": detail,
        "uids": [],
        "position": [round(inside.x, 2), round(inside.y, 2), z],
        "outline": shapely.to_wkt(outline, rounding_precision=2),
    }
