"""A row of rooms along a corridor, as a grid and as a laser's scans, and the rules that every graph keeps."""

import cv2
import numpy as np
import shapely

from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.model import COMMON, LABELS, RELATIONSHIPS
from pix2g_kg.schema.observations import FREE, OCCUPIED, UNSEEN, Grid, Scan
from pix2g_kg.schema.transforms import planar_pose, yaw_of

RESOLUTION = 0.05


def cells(rooms=3):
    """Rooms of 4 by 4 m from x = 1 and y = 3, over a corridor from y = 1 to 3, with a door to each."""
    grid = np.full((160, 40 + 80 * rooms), UNSEEN, np.int8)
    grid[19:141, 19 : 21 + 80 * rooms] = OCCUPIED
    grid[21:59, 21 : 19 + 80 * rooms] = FREE
    for left in range(20, 20 + 80 * rooms, 80):
        grid[61:139, left + 1 : left + 79] = grid[59:61, left + 31 : left + 49] = FREE
    return grid


def hall(width, depth):
    """One room of that many metres, from the origin."""
    return np.pad(np.full((20 * depth, 20 * width), FREE, np.int8), 2, constant_values=OCCUPIED)


def grid(rooms=3, x=0.0, **fields):
    return Grid(cells=cells(rooms), resolution=RESOLUTION, map_from_grid=planar_pose(x, 0, 0), **fields)


def write_map(folder, rooms=3, x=0.0, own=None):
    folder.mkdir(exist_ok=True)
    own = (cells(rooms) if own is None else own)[::-1]
    cv2.imwrite(str(folder / "map.png"), np.select([own == FREE, own == OCCUPIED], [254, 0], 205).astype(np.uint8))
    keys = f"resolution: {RESOLUTION}\norigin: [{x}, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    (folder / "map.yaml").write_text(f"image: map.png\n{keys}")
    return folder / "map.yaml"


def tour(visited):
    stops = [(3 + 4 * room, y) for room in visited for y in (2, 5, 2)]
    line = shapely.LineString(stops)
    return shapely.get_coordinates(line.interpolate(np.arange(0, line.length, 0.2)))


def scan(world, x, y, **fields):
    angles, ranges = np.radians(np.arange(360)), np.arange(0.1, 15, 0.02)
    rays = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    rows = ((np.outer(rays[:, 1], ranges) + y) / RESOLUTION).astype(np.int32).clip(0, world.shape[0] - 1)
    cols = ((np.outer(rays[:, 0], ranges) + x) / RESOLUTION).astype(np.int32).clip(0, world.shape[1] - 1)
    hit = world.ravel().take(rows * world.shape[1] + cols) == OCCUPIED
    points = (rays * ranges[hit.argmax(1), None])[hit.any(1)]
    return Scan(points=points.astype(np.float32), map_from_sensor=planar_pose(x, y, 0, 0.3), planar=True, **fields)


def scans(rooms=3, visited=None, robot="robot", stream="run", start=1000.0):
    world, stops = cells(rooms), tour(range(rooms) if visited is None else visited)
    return [scan(world, *xy, robot=robot, stream=stream, seq=k, time=start + k / 5) for k, xy in enumerate(stops, 1)]


def write_log(path, run):
    """As a CARMEN log, whose laser sees half a turn: each scan facing ahead, and then back."""
    lines = []
    for each in run:
        ranges, (x, y) = np.full(360, 81.9), each.map_from_sensor[:2, 3]
        beams = np.rint(np.degrees(np.arctan2(each.points[:, 1], each.points[:, 0]))).astype(int)
        ranges[beams] = np.linalg.norm(each.points, axis=1)
        for turn in (0, 180):
            half = " ".join(f"{metres:.2f}" for metres in np.roll(ranges, 90 - turn)[:180])
            pose = f"{x:.3f} {y:.3f} {yaw_of(each.map_from_sensor) + np.radians(turn):.5f}"
            lines.append(f"FLASER 180 {half} {pose} {pose} {each.time + turn / 1800:.2f} robot 0\n")
    path.write_text("".join(lines))
    return path


def room_at(graph, x, y):
    (room,) = (r for r in graph.labelled("Room") if shapely.contains_xy(shapely.from_wkt(r["footprint"]), x, y))
    return room


def contents_of(graph: Graph):
    """For comparing two sites, whose ids differ."""
    site = graph.labelled("Site")[0]["site"]
    rows = [(node.label, sorted(node.props.items())) for node in graph.nodes.values()]
    rows += [(edge.key, sorted(edge.props.items())) for edge in graph.edges.values()]
    return sorted(repr(row).replace(site, "") for row in rows)


def assert_sound(graph: Graph):
    for node in graph.nodes.values():
        assert (
            COMMON.keys() - {"former_uids", "note", "tags"} <= node.props.keys() <= LABELS[node.label].properties.keys()
        )
        assert len(graph.sources(node.uid, "CONTAINS")) == (node.label not in ("Site", "Robot")), node
        assert not graph.nodes.keys() & set(node.props.get("former_uids", ()))
    for edge in graph.edges.values():
        assert (graph.nodes[edge.start].label, graph.nodes[edge.end].label) in RELATIONSHIPS[edge.type].ends
        if edge.type in ("LEADS_TO", "ADJACENT_TO"):
            assert (edge.end, edge.type, edge.start) in graph.edges
        if edge.type == "LEADS_TO":
            assert {room.uid for room in graph.targets(edge.props["via"], "CONNECTS")} == {edge.start, edge.end}
    for room in graph.labelled("Room"):
        footprint = shapely.from_wkt(room["footprint"])
        assert footprint.is_valid
        assert shapely.contains_xy(footprint, room["x"], room["y"]), room
    for door in graph.labelled("Door"):
        assert graph.targets(door.uid, "CONNECTS")
