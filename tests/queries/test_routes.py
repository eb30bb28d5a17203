import json
import math
import subprocess

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import pix2g_kg
from pix2g_kg.schema.errors import InputError, NotFoundError, SiteError
from pix2g_kg.schema.observations import FREE, OCCUPIED, UNSEEN, Cloud, Grid
from pix2g_kg.schema.transforms import moved, planar_pose
from pix2g_kg.service.operations import Operations
from pix2g_kg.store.feed import sync
from tests.exporters.buildings import change, office, saved
from tests.mapping.floors import RESOLUTION, cells, grid, hall
from tests.service.rig import PIX2G, mapped


def cluttered():
    """The first room has a screen in front of its door and an unseen patch, and the corridor a crate."""
    plan = cells()
    plan[84:87, 45:75] = OCCUPIED
    plan[100:112, 70:84] = UNSEEN
    plan[36:44, 120:128] = OCCUPIED
    return plan


def squares(mask):
    return shapely.union_all([shapely.box(c, r, c + 1, r + 1) for r, c in np.argwhere(mask).tolist()])


def line_of(route):
    return shapely.LineString(np.array(route["waypoints"] * 2)[: max(len(route["waypoints"]), 2), :2])


def names(nodes):
    return [node["name"] for node in nodes]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with pix2g_kg.open(mapped(tmp_path_factory.mktemp("s") / "site", replace(grid(), cells=cluttered()))) as site:
        yield site


@pytest.fixture(scope="module")
def in_the_way():
    plan = cluttered()
    return [shapely.transform(squares(plan == kind), lambda xy: xy * RESOLUTION) for kind in (OCCUPIED, UNSEEN)]


@pytest.fixture
def designed(tmp_path):
    """A site with no map, as from a design model."""
    return lambda graph: pix2g_kg.open(saved(graph, tmp_path / "designed"))


points = st.tuples(st.floats(1.2, 12.8), st.floats(1.2, 6.8))


@given(points, points, st.floats(0.1, 0.75))
def test_the_whole_walk_keeps_to_seen_floor_and_clear_of_obstacles(site, in_the_way, start, goal, width):
    route = site.route(start, goal, width)
    walls, unseen = in_the_way
    assert line_of(route).distance(walls) > width / 2 - RESOLUTION
    assert not line_of(route).intersects(unseen.buffer(-0.002))
    assert route["length"] == pytest.approx(line_of(route).length, abs=0.02)
    assert len(route["doors"]) == len(route["rooms"]) - 1


def test_a_route_is_not_much_longer_than_the_straight_lines_between_its_doors(site):
    route = site.route([7, 5], [11, 5])
    assert 8 < route["length"] < 9.5
    assert len(route["waypoints"]) <= 8


def test_a_robot_wider_than_the_door_is_told_which_door(site):
    with pytest.raises(NotFoundError, match=r"Door \d+ into .* m wide, under 1.2 m"):
        site.route([3, 6], [11, 5], 1.2)


@pytest.mark.parametrize("width", [-1, math.nan, 1e6])
def test_an_impossible_width_is_refused(site, width):
    with pytest.raises(InputError, match="in metres"):
        site.route([3, 6], [11, 5], width)


def test_a_point_on_an_obstacle_is_moved_and_the_answer_says_so(site):
    assert "nearest free floor" in site.route([11, 5], [6.2, 2], 0.4)["warnings"][0]


def test_a_point_outside_the_map_is_refused(site):
    with pytest.raises(NotFoundError, match="no room that was mapped so far"):
        site.route([11, 5], [50, 50])


def test_a_route_follows_the_map_when_it_changes(tmp_path):
    plan = cells()
    with pix2g_kg.open(mapped(tmp_path / "site")) as site:
        assert len(site.route([2, 2], [12, 2], 0.5)["waypoints"]) == 2
        plan[36:44, 120:128] = OCCUPIED
        mapped(tmp_path / "site", replace(grid(), cells=plan))
        assert line_of(site.route([2, 2], [12, 2], 0.5)).distance(shapely.box(6, 1.8, 6.4, 2.2)) > 0.2


@settings(max_examples=3)
@given(st.floats(0.1, 1.4))
def test_a_turned_map_far_from_the_origin_gives_the_same_route(tmp_path_factory, yaw):
    pose = planar_pose(500_000, 5_800_000, yaw)
    db = mapped(tmp_path_factory.mktemp("far") / "site", Grid(cells=cells(), resolution=RESOLUTION, map_from_grid=pose))
    start, goal = moved(pose, np.array([[3.0, 5, 0], [11, 5, 0]])).tolist()
    with pix2g_kg.open(db) as site:
        route = site.route(start, goal, 0.6)
    assert route["length"] == pytest.approx(13.2, abs=0.7)
    assert math.dist(route["waypoints"][-1], goal) < 0.05


def cloud(floor_gap=None):
    """Walls, lintels, floor and ceiling with no rays. The floor has one point every 10 cm."""
    plan = cells()

    def layer(mask, z):
        return np.column_stack([(np.argwhere(mask)[:, ::-1] + 0.5) * RESOLUTION, np.full(mask.sum(), z)])

    sparse = np.zeros(plan.shape, bool)
    sparse[::2, ::2] = plan[::2, ::2] == FREE
    ceiling = layer(sparse, 2.6)
    pit = np.zeros(plan.shape, bool)
    if floor_gap:
        sparse[floor_gap], pit[floor_gap] = False, True
    lintels = np.zeros(plan.shape, bool)
    lintels[59:61, 20:260] = True
    walls = [layer((plan == OCCUPIED) | (lintels & (z > 2.1)), z) for z in np.arange(0, 2.6, 0.08)]
    return np.vstack([layer(sparse, 0.0), ceiling, layer(pit, -0.6), *walls])


def test_a_pit_in_a_static_cloud_is_not_crossed(tmp_path):
    with pix2g_kg.open(mapped(tmp_path / "site", Cloud(points=cloud(np.s_[20:60, 170:196])))) as site:
        assert len(site.route([3, 5], [7, 5], 0.6)["doors"]) == 2
        with pytest.raises(NotFoundError, match="ask with `optimistic`"):
            site.route([3, 5], [11, 5], 0.6)
        assert "not seen" in site.route([3, 5], [11, 5], 0.6, optimistic=True)["warnings"][-1]


def test_a_levelled_site_gives_waypoints_in_the_frame_of_its_input_too(tmp_path):
    cos, sin = math.cos(0.08), math.sin(0.08)
    tilt = np.array([[cos, 0, sin, 0], [0, 1, 0, 0], [-sin, 0, cos, 0], [0, 0, 0, 1]])
    with pix2g_kg.open(mapped(tmp_path / "site", Cloud(points=moved(tilt, cloud())))) as site:
        first, *_, last = sorted(site.graph().labelled("Room"), key=lambda room: room["x"])
        route = site.route(first.uid, last.uid)
    untilted = moved(np.linalg.inv(tilt), np.array(route["waypoints_in_input"]))
    assert np.abs(untilted[:, 2]).max() < 0.06
    assert (cells()[tuple((untilted[:, 1::-1] / RESOLUTION).astype(int).T)] == FREE).all()


def test_a_design_model_is_crossed_by_its_stair_and_around_its_furniture(designed):
    graph = office(objects_per_room=8)
    with designed(graph) as site:
        route = site.route("Room 2", "Room 8", 0.5)
        assert names(route["rooms"]) == ["Room 2", "Room 1", "Room 5", "Room 8"]
        assert names(route["stairs"]) == ["Stair 1"]
        assert [route["waypoints"][end][2] for end in (0, -1)] == [0, 3]
        for thing in graph.targets("s1:room:2", "CONTAINS", "Object"):
            downstairs = shapely.LineString([point[:2] for point in route["waypoints"] if point[2] == 0])
            assert downstairs.distance(shapely.Point(thing.position[:2])) > 0.2 + thing["size_y"] / 2
        with pytest.raises(NotFoundError, match="Stair 1, and stairs are ruled out"):
            site.route("Room 2", "Room 8", stairs=False)
        assert site.route("Room 8", "Stair 1")["stairs"] == []
        with pytest.raises(InputError, match="Add a z"):
            site.route([2, 3], "Room 8")


def test_no_go_rooms_are_never_entered_but_may_be_left(designed):
    with designed(change(office(), "s1:room:2", no_go=True)) as site:
        assert names(site.route("Room 2", "Room 3")["rooms"]) == ["Room 2", "Room 1", "Room 3"]
        with pytest.raises(NotFoundError, match="Room 2 is marked no-go"):
            site.route("Room 3", "Room 2")
        with pytest.raises(NotFoundError, match="Room 1 is to be avoided"):
            site.route("Room 3", "Room 4", avoid=["corridor"])


def test_a_blocked_corridor_is_passed_through_the_rooms_beside_it(tmp_path):
    plan = cells()
    plan[92:110, 99:101] = FREE
    plan[21:59, 96:104] = UNSEEN
    with pix2g_kg.open(mapped(tmp_path / "site", replace(grid(), cells=plan))) as site:
        route = site.route([2, 2], [12, 2], 0.5)
    assert len(route["doors"]) == 3
    assert max(y for _, y, _ in route["waypoints"]) > 4.5


def test_a_goal_pose_stands_clear_of_its_object_and_faces_it(designed):
    with designed(office()) as site:
        pose = site.goal_pose("Object 4", start="Robot 1", min_width=0.5)
        assert site.locate(pose["position"])["room"] == pose["room"]
    (x, y, _), (far_x, far_y, _) = pose["position"], pose["object"]["position"]
    assert 0.25 < shapely.box(4.4, 0.6, 6.0, 1.4).distance(shapely.Point(x, y)) < 1.2
    assert pose["yaw"] == pytest.approx(math.atan2(far_y - y, far_x - x), abs=0.01)


def test_the_command_prints_one_json_object_and_takes_negative_points(tmp_path):
    db = mapped(tmp_path / "site", grid(x=-20.0))
    done = subprocess.run([PIX2G, "route", "-17,5", "-9,5", "--db", db, "--format", "json"], capture_output=True)
    route = json.loads(done.stdout)
    assert (len(route["rooms"]), len(route["doors"]), len(route["waypoints"][0])) == (3, 2, 3)
    done = subprocess.run([PIX2G, "route", "Rom 1", "-9,5", "--db", db], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("pix2g: Nothing that was seen so far is called 'Rom 1'. Did you mean")


def test_neo4j_alone_gives_rooms_and_doors(site, empty_neo4j):
    sync(site.reader.folder.path, empty_neo4j.uri)
    with pix2g_kg.open(neo4j=empty_neo4j.uri) as remote:
        route = remote.route([3, 6], [11, 5])
        assert "--db" in remote.unexplored()["note"]
        assert [stop["given"] for stop in remote.tour([3, 6], [[11, 5], [7, 5]])["stops"]] == [1, 0]
        assert remote.find("room", near=[3, 6])["matches"][-1]["distance"] > 8
        assert "Did you mean 'door'" in Operations(remote.reader).query("MATCH (d {type: 'Door'}) RETURN d")["note"]
        for needs_the_folder in (lambda: remote.goal_pose([3, 6]), lambda: remote.changes("2h")):
            with pytest.raises(SiteError, match="--db"):
                needs_the_folder()
    assert route["doors"] == site.route([3, 6], [11, 5])["doors"]
    assert route["waypoints"] == []
    assert "--db" in route["warnings"][0]


def test_the_robot_is_half_a_metre_wide_unless_told_and_the_answer_says_so(designed):
    with designed(change(office(), "s1:door:2", width=0.45)) as site:
        assert site.route("Room 1", "Room 3")["min_width"] == 0.5
        with pytest.raises(NotFoundError, match=r"for a robot 0\.5 m wide: Door 2") as refusal:
            site.route("Room 1", "Room 2")
        assert refusal.value.blocked_by == ["s1:door:2"]
        assert site.route("Room 1", "Room 2", 0.3)["doors"]


def test_nearest_is_by_walking_and_not_through_a_wall(designed):
    """The cup of Room 3 lies just behind the wall, and the robot's own room has one in its far corner."""
    graph = change(change(office(), "s1:object:5", x=4.3, y=4.0), "s1:object:2", x=0.4, y=0.4)
    with designed(graph) as site:
        start = [3.5, 3.5, 0]
        found = site.find("cup", near=start, limit=30)["matches"]
        assert [match["name"] for match in found[:2]] == ["Object 2", "Object 5"]
        for match in found:
            assert match["distance"] == pytest.approx(site.route(start, match["uid"])["length"], abs=0.06)
        assert site.goal_pose("cup", start)["object"]["name"] == site.route(start, "cup")["goal"]["name"] == "Object 2"


def test_a_goal_pose_stands_in_a_room_or_before_the_near_side_of_a_door(designed):
    with designed(office()) as site:
        assert site.goal_pose("Room 2")["position"] == pytest.approx([2, 2.5, 0], abs=0.3)
        for start, y, yaw in (("Room 2", 4.25, math.pi / 2), ("Room 3", 5.75, -math.pi / 2)):
            pose = site.goal_pose("Door 2", start)
            assert (*pose["position"][:2], pose["yaw"]) == pytest.approx((1.5, y, yaw), abs=0.12)


def test_a_route_through_a_hall_of_racks_is_nearly_as_short_as_can_be(tmp_path):
    plan = hall(40, 30)
    for row in range(80, 560, 80):
        plan[row : row + 20, 60:380] = plan[row : row + 20, 440:760] = OCCUPIED
    with pix2g_kg.open(mapped(tmp_path / "site", replace(grid(), cells=plan))) as site:
        route = site.route([1, 1], [39, 29])
    racks = squares(plan[::20, ::20] == OCCUPIED) & shapely.box(2, 2, 39, 29.5)
    assert line_of(route).distance(racks) > 0.2
    assert route["length"] < 1.06 * shapely.LineString([(1, 1), (19, 4), (22, 25), (39, 29)]).length


def test_lone_points_in_a_cloud_are_passed_with_a_warning_but_thin_posts_are_not(tmp_path):
    across = np.arange(1.3, 3, 0.45)
    specks = [(9, y, 0.9) for y in across]
    posts = [(9, y, z) for y in across for z in np.arange(0.1, 0.9, 0.08)]
    with pix2g_kg.open(mapped(tmp_path / "specks", Cloud(points=np.vstack([cloud(), specks, (5, 2, 0.9)])))) as site:
        assert "lone points" in site.route([7, 2], [12, 2])["warnings"][0]
        round_one = site.route([3, 2], [7, 2])
        assert (round_one["warnings"], line_of(round_one).distance(shapely.Point(5, 2)) > 0.2) == ([], True)
    site = pix2g_kg.open(mapped(tmp_path / "posts", Cloud(points=np.vstack([cloud(), posts]))))
    with site, pytest.raises(NotFoundError):
        site.route([7, 2], [12, 2])


def test_a_corner_that_is_cut_off_does_not_pass_for_its_room(tmp_path):
    """A screen cuts off the end of the corridor, and with it the door of the third room."""
    plan = cells()
    plan[21:59, 196:198] = OCCUPIED
    with pix2g_kg.open(mapped(tmp_path / "site", replace(grid(), cells=plan))) as site:
        site.merge_rooms([site.locate([x, 2])["room"]["uid"] for x in (2, 12)])
        corridor = site.locate([12, 2])["room"]
        assert "no nearer than" in site.route([11, 5], corridor["uid"])["warnings"][0]
        with pytest.raises(NotFoundError):
            site.goal_pose([12.5, 2])
