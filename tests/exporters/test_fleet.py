"""The files for Nav2 and Open-RMF, read back as their loaders read them and held against what was measured."""

import json
import math
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import shapely
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import pix2g_kg
from pix2g_kg.exporters.fleet.centre_lines import CentreLines, FreeFloor
from pix2g_kg.exporters.formats import export
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.observations import OCCUPIED, UNSEEN
from tests.exporters.buildings import awkward_office, change, designed, office
from tests.mapping.floors import cells, hall, write_map

CLASSICAL = {"segmenter": "classical"}


class Map:
    """As `map_server` reads it."""

    def __init__(self, path):
        about = yaml.safe_load(Path(path).read_text())
        darkness = 1 - np.asarray(Image.open(Path(path).with_name(Path(about["image"]).name)).convert("L"))[::-1] / 255
        self.occupied, self.free = darkness > about["occupied_thresh"], darkness < about["free_thresh"]
        self.side, self.origin, self.yaw = about["resolution"], np.array(about["origin"][:2]), about["origin"][2]

    def points(self, mask):
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return (np.argwhere(mask)[:, ::-1] + 0.5) * self.side @ [[cos, sin], [-sin, cos]] + self.origin

    def cell(self, xy):
        return tuple(((np.asarray(xy) - self.origin) // self.side).astype(int)[::-1])

    def joins(self, start, goal, width=0.5):
        parts, _ = ndimage.label(ndimage.distance_transform_edt(self.free) * self.side > width / 2)
        return parts[self.cell(start)] == parts[self.cell(goal)] != 0


def furthest(points, from_points):
    return KDTree(from_points).query(points)[0].max()


def route_graph(path):
    """With the loader's own demands: unique whole ids, edges between known nodes, and no null in the metadata."""
    features, graph = json.loads(path.read_text())["features"], nx.DiGraph()
    assert sorted(feature["properties"]["id"] for feature in features) == list(range(len(features)))
    for feature in features:
        about, place = feature["properties"], feature["geometry"]["coordinates"]
        metadata = about.get("metadata", {})
        assert None not in metadata.values()
        if feature["geometry"]["type"] == "Point":
            graph.add_node(about["id"], xy=place, **metadata)
        else:
            assert place == [graph.nodes[about[end]]["xy"] for end in ("startid", "endid")]
            graph.add_edge(about["startid"], about["endid"], line=shapely.LineString(place), **metadata)
    return graph


def lanes_of(graph):
    return shapely.MultiLineString([line for *_, line in graph.edges(data="line")])


def by_name(graph):
    return {name: node for node, name in graph.nodes(data="name") if name}


def furnished():
    """Three rooms over a corridor, with a pillar, an unseen cupboard, and a tree that was seen outside."""
    world = cells()
    world[90:100, 50:60] = world[110:130, 200:230] = world[150:153, 60:63] = OCCUPIED
    world[112:128, 202:228] = UNSEEN
    return world


@pytest.fixture
def site(tmp_path):
    pix2g_kg.build(write_map(tmp_path / "in", own=furnished()), db=tmp_path / "site", settings=CLASSICAL)
    with pix2g_kg.open(tmp_path / "site") as site:
        yield site


def test_the_map_keeps_every_obstacle_and_frees_only_what_was_seen_free(site, tmp_path):
    source, written = Map(tmp_path / "in/map.yaml"), Map(site.export(tmp_path / "out.yaml")[0])
    assert furthest(source.points(source.occupied), written.points(written.occupied)) < 1e-6
    assert furthest(written.points(written.free), source.points(source.free)) < 1e-6
    assert written.free.sum() > 0.98 * source.free.sum()


@pytest.mark.parametrize("name", ["gdc3", "stata_basement"])
def test_on_real_maps_no_obstacle_is_lost_and_every_lane_is_clear(data, tmp_path, name):
    source = Map(data / f"ros_maps/{name}.yaml")
    pix2g_kg.build(data / f"ros_maps/{name}.yaml", db=tmp_path / "site")
    with pix2g_kg.open(tmp_path / "site") as site:
        written = Map(site.export(tmp_path / "out.yaml")[0])
        graph = route_graph(site.export(tmp_path / "out.graph.geojson")[0])
        rooms = site.graph().labelled("Room")
    obstacles = source.points(source.occupied)
    assert furthest(obstacles, written.points(written.occupied)) < 0.04
    assert KDTree(obstacles).query(shapely.get_coordinates(lanes_of(graph).segmentize(0.02)))[0].min() > 0.25
    outlines = {room["name"]: shapely.from_wkt(room["footprint"]) for room in rooms}
    assert len(by_name(graph)) > 0.7 * len(rooms)
    assert all(outlines[name].dwithin(shapely.Point(graph.nodes[n]["xy"]), 0.01) for name, n in by_name(graph).items())


@pytest.mark.parametrize("told", [False, True], ids=["registered", "given a transform"])
def test_a_second_robot_gets_its_own_frame(tmp_path, told):
    world = furnished()
    world[61:139, 180:260] = np.where(np.arange(78)[:, None] > 40, UNSEEN, world[61:139, 180:260])
    world[100:102, 180:260] = OCCUPIED
    own = write_map(tmp_path / "b", own=world)
    own.write_text(own.read_text().replace("[0.0, 0, 0]", "[3, -2, 0.5]"))
    x, y = Rotation.from_euler("z", -0.5).apply([-3, 2, 0])[:2]
    chosen = {"transforms": {"second": (x, y, 0, math.degrees(-0.5))}} if told else {}
    pix2g_kg.build(write_map(tmp_path / "a", own=world), db=tmp_path / "site", robot="first", settings=CLASSICAL)
    pix2g_kg.build(own, db=tmp_path / "site", append=True, robot="second", settings=chosen)
    with pix2g_kg.open(tmp_path / "site") as site:
        for robot, source in (("first", Map(tmp_path / "a/map.yaml")), ("second", Map(own))):
            written = Map(site.export(tmp_path / "out.yaml", robot=robot)[0])
            assert written.yaw == 0
            assert furthest(source.points(source.occupied), written.points(written.occupied)) < 0.08
            assert furthest(written.points(written.free), source.points(source.free)) < 0.08
            lanes = lanes_of(route_graph(site.export(tmp_path / "out.graph.geojson", robot=robot)[0]))
            assert furthest(shapely.get_coordinates(lanes.segmentize(0.1)), source.points(source.free)) < 0.05
            assert lanes.distance(shapely.MultiPoint(source.points(source.occupied))) > 0.25
        with pytest.raises(NotFoundError, match="first, second"):
            site.export(tmp_path / "out.yaml", robot="third")


@pytest.mark.parametrize("tilt", [8, 90])
def test_a_levelled_cloud_comes_back_in_its_own_frame_if_that_has_z_up(tmp_path, tilt):
    world = furnished()[:145]
    walls, floor = ((np.argwhere(mask)[:, ::-1] + 0.5) * 0.05 for mask in (world == OCCUPIED, world != UNSEEN))
    layers = [(walls, z) for z in np.arange(0, 2.6, 0.1)] + [(floor, 0.0), (floor, 2.6)]
    cloud = np.vstack([np.insert(xy, 2, z, axis=1) for xy, z in layers])
    lean = Rotation.from_euler("zx", [20, tilt], degrees=True)
    np.savetxt(tmp_path / "cloud.xyz", lean.apply(cloud) + np.array([5, -3, 2]), "%.3f")
    pix2g_kg.build(tmp_path / "cloud.xyz", db=tmp_path / "site", settings=CLASSICAL)
    with pix2g_kg.open(tmp_path / "site") as site:
        path = site.export(tmp_path / "out.yaml")[0]
    written = Map(path)
    assert written.free.sum() * 0.05**2 == pytest.approx(63, rel=0.1)
    assert ("graph's frame" in path.read_text()) == (tilt == 90)
    if tilt < 90:
        feet = lean.apply(np.insert(walls, 2, 0, axis=1))[:, :2] + (5, -3)
        assert furthest(feet, written.points(written.occupied)) < 0.08


def test_the_map_and_the_lanes_follow_corrections(site, tmp_path):
    def is_joined(start, goal):
        """By the map, with which the lanes must agree."""
        graph = route_graph(site.export(tmp_path / "out.graph.geojson")[0])
        ends = [by_name(graph).get(name) for name in (start, goal)]
        joined = Map(site.export(tmp_path / "out.yaml")[0]).joins(spots[start], spots[goal])
        assert joined == (None not in ends and nx.has_path(graph, *ends))
        return joined

    def room(name):
        return site.locate(spots[name])["room"]["uid"]

    spots = {"left": [3, 3.8], "middle": [7, 4], "back": [7, 6.3], "right": [11, 4], "corridor": [9, 2]}
    for name, xy in spots.items():
        site.add_place(name, xy)
    left, middle, right = (door.uid for door in sorted(site.graph().labelled("Door"), key=lambda door: door["x"]))
    assert all(is_joined("corridor", name) for name in ("left", "back", "right"))
    site.set_door(left, "locked")
    assert not is_joined("corridor", "left")
    site.add_door([5, 5], 0.9)
    assert is_joined("corridor", "left")
    deletion = site.delete_opening(right)
    assert not is_joined("corridor", "right")
    site.undo(deletion["id"])
    site.merge_rooms([room("right"), room("corridor")])
    assert is_joined("corridor", "right")
    site.split_room(room("middle"), [5, 5.7], [9, 5.7], wall=True)
    assert not is_joined("middle", "back")
    site.set_door(middle, "shut")
    assert not is_joined("corridor", "middle")


def test_lanes_keep_off_furniture_and_out_of_closed_rooms_and_name_what_they_miss(tmp_path):
    plan = change(change(office(storeys=1, objects_per_room=8), "s1:room:4", no_go=True), "s1:door:2", width=0.7)
    path = export(designed(plan), tmp_path / "office.graph.geojson", min_width=0.8)[0]
    graph = route_graph(path)
    assert set(by_name(graph)) == {"Room 1", "Room 3"}
    assert {name for *_, name in graph.edges(data="name")} == {None, "Door 3"}
    assert json.loads(path.read_text())["notes"][0].endswith("Room 2.")
    with pytest.raises(InputError, match="--min-width"):
        export(plan, path, min_width=5)
    assert min(lanes_of(graph).distance(shapely.Point(thing.position)) for thing in plan.labelled("Object")) > 0.6


@pytest.mark.parametrize("has_core", [False, True], ids=["small room", "ring"])
def test_a_site_of_one_room_has_lanes(tmp_path, has_core):
    world = hall(14, 14) if has_core else hall(4, 3)
    if has_core:
        world[np.hypot(*(np.indices(world.shape) - 141.5)) // 35 != 3] = OCCUPIED
    pix2g_kg.build(write_map(tmp_path / "in", own=world), db=tmp_path / "site", settings=CLASSICAL)
    with pix2g_kg.open(tmp_path / "site") as site:
        graph = route_graph(site.export(tmp_path / "out.graph.geojson")[0])
    assert nx.is_strongly_connected(graph) and lanes_of(graph).length > (60 if has_core else 4)


def test_the_building_map_has_doors_a_lift_and_named_places(tmp_path):
    maps = [write_map(tmp_path / str(level), own=furnished()) for level in range(3)]
    pix2g_kg.build(*maps, level=[0, 1, 2], db=tmp_path / "site", settings=CLASSICAL)
    with pix2g_kg.open(tmp_path / "site") as site:
        heights = sorted(storey["elevation"] for storey in site.graph().labelled("Storey"))
        site.add_lift([[12.2, 2 + 0.05 * level, z] for level, z in enumerate(heights)])
        site.add_place("Dock: #1", [7, 6.9, 0], yaw=1.5)
        (path,) = site.export(tmp_path / "depot.building.yaml")
    building, ways = yaml.safe_load(path.read_text()), nx.Graph()
    assert (building["name"], building["coordinate_system"]) == ("depot", "cartesian_meters")
    ((lift_name, lift),) = building["lifts"].items()
    assert list(lift["level_doors"]) == list(building["levels"]) == ["L0", "L1", "L2"]
    cabin = shapely.Point(lift["x"], lift["y"]).buffer((lift["width"] / 2 + 0.05) * math.sqrt(2))
    for name, level in building["levels"].items():
        xy = np.array([vertex[:2] for vertex in level["vertices"]])
        doors, lanes, walls = (shapely.linestrings(xy[[e[:2] for e in level[k]]]) for k in ("doors", "lanes", "walls"))
        ways.add_edges_from(((name, start), (name, end)) for start, end, _ in level["lanes"])
        waypoints = sorted({end for lane in level["lanes"] for end in lane[:2]})
        (inside,) = (row for row in waypoints if cabin.contains(shapely.Point(xy[row])))
        assert level["vertices"][inside][4] == {"lift_cabin": [1, lift_name]}
        ways.add_edge("lift", (name, inside))
        assert [shapely.crosses(lanes, door).sum() for door in doors] == [1, 1, 1]
        assert shapely.distance(shapely.MultiPoint(xy[waypoints]), doors).min() > 0.5
        assert not shapely.intersects(lanes, shapely.multilinestrings(walls)).any()
    assert nx.is_connected(ways)
    (dock,) = (vertex for vertex in building["levels"]["L0"]["vertices"] if vertex[3] == "Dock_1")
    assert dock[4]["is_charger"] == [4, True] and math.dist(dock[:2], (7, 6.9)) < 0.3
    assert "Dock: #1" in building["notes"][0]


def test_names_in_the_building_map_are_plain_and_differ(tmp_path):
    (level,) = yaml.safe_load(export(designed(awkward_office()), tmp_path / "a.building.yaml")[0].read_bytes())[
        "levels"
    ].values()
    names = Counter(
        [vertex[3] for vertex in level["vertices"] if vertex[3]] + [d[2]["name"][1] for d in level["doors"]]
    )
    assert len(names) == names.total() == 7
    assert all(name.replace("_", "").isalnum() for name in names)


def test_the_building_map_uses_only_keys_and_types_of_the_makers_example(data, tmp_path):
    def forms(building):
        level_keys = {key for level in building["levels"].values() for key in level}
        edges = [(key, edge[2]) for level in building["levels"].values() for key in kinds for edge in level[key]]
        return level_keys | {(key, name, value[0]) for key, about in edges for name, value in about.items()}

    kinds = "lanes", "doors", "walls"
    example = yaml.load((data / "fleet_maps/hotel.building.yaml").read_text(), yaml.CSafeLoader)
    assert forms(yaml.safe_load(export(designed(office()), tmp_path / "a.building.yaml")[0].read_text())) <= forms(
        example
    )


@settings(max_examples=30)
@given(st.lists(st.tuples(*[st.integers(0, 79)] * 2, *[st.integers(1, 30)] * 2), max_size=12), st.floats(0.1, 0.4))
def test_centre_lines_are_clear_and_join_all_that_a_slightly_wider_robot_could(boxes, radius):
    free = np.pad(np.ones((78, 78), bool), 1)
    for row, column, height, width in boxes:
        free[row : row + height, column : column + width] = False
    if not free.any():
        return
    lines = CentreLines(FreeFloor(free, radius))
    corners = np.argwhere(~free)[:, ::-1] * 0.05
    blocked = shapely.STRtree(shapely.box(*corners.T, *(corners + 0.05).T))
    assert not blocked.query(shapely.linestrings(lines.points[lines.steps]), "dwithin", radius).size
    parts, count = ndimage.label(ndimage.distance_transform_edt(free) * 0.05 > radius + 0.1)
    graph = nx.Graph(lines.steps.tolist())
    graph.add_nodes_from(range(len(lines.points)))
    part_of_point = parts[tuple((lines.points[:, ::-1] // 0.05).astype(int).T)]
    for part in range(1, count + 1):
        if points := np.flatnonzero(part_of_point == part).tolist():
            assert set(points) <= nx.node_connected_component(graph, points[0])


@pytest.mark.parametrize("shift", [0, 2])
def test_the_building_map_says_if_a_level_has_a_frame_of_its_own(tmp_path, shift):
    pix2g_kg.build(write_map(tmp_path / "a"), db=tmp_path / "site", settings=CLASSICAL)
    moved = {"transforms": {"robot": (shift, 0, 0, 0)}}
    pix2g_kg.build(write_map(tmp_path / "b", 4), db=tmp_path / "site", append=True, level=1, settings=moved)
    with pix2g_kg.open(tmp_path / "site") as site:
        notes = yaml.safe_load(site.export(tmp_path / "out.building.yaml")[0].read_text())["notes"]
    assert any("L1 is in the frame of L0, up to 2.0 m" in note for note in notes) == bool(shift)
