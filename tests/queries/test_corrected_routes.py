"""What an operator says of doors and walls outranks what the map shows."""

import json
import math

import pytest
import shapely
from msgspec.structs import replace

from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import NotFoundError
from pix2g_kg.schema.observations import OCCUPIED, UNSEEN
from pix2g_kg.schema.settings import Settings
from pix2g_kg.service.operations import Operations
from pix2g_kg.store.folder import SiteFolder
from tests.mapping.floors import cells, grid, room_at
from tests.queries.test_routes import line_of

CORRIDOR, FIRST_ROOM, SECOND_ROOM = [2, 2], [3, 6], [7, 6]


@pytest.fixture
def operator(tmp_path):
    with SiteFolder.open(tmp_path, write=True) as folder:
        mapper = Mapper(folder, Settings(segmenter="classical"), online=False)
        mapper.observe(grid())
        mapper.flush()
        yield mapper


@pytest.fixture
def site(operator, tmp_path):
    with Reader(tmp_path) as reader:
        site = Operations(reader)
        site.route(CORRIDOR, FIRST_ROOM)  # What it has worked out must not outlast a correction.
        yield site


def door_at(operator, x, y):
    return min(operator.graph.labelled("Door"), key=lambda door: math.dist(door.position[:2], (x, y))).uid


@pytest.mark.parametrize("optimistic", [False, True])
def test_a_locked_door_is_never_passed_and_is_named(operator, site, optimistic):
    locking = operator.set_door(door := door_at(operator, 3, 3), "locked")
    with pytest.raises(NotFoundError, match=r"0.5 m wide: Door \d+ into Room \d+ is locked\.$") as refusal:
        site.route(CORRIDOR, FIRST_ROOM, optimistic=optimistic)
    assert refusal.value.blocked_by == [door]
    assert "[locked] between room:" in site.outline()["text"]
    assert "is locked" in site.check_plan([f"open {door}"], CORRIDOR)["reason"]
    operator.undo(locking["id"])
    assert site.route(CORRIDOR, FIRST_ROOM)["doors"][0]["uid"] == door


def test_a_door_that_is_set_shut_is_passed_only_on_request_or_once_a_plan_opens_it(operator, site):
    operator.set_door(door := door_at(operator, 3, 3), "shut")
    with pytest.raises(NotFoundError, match=r"is shut\. There may be one"):
        site.route(CORRIDOR, FIRST_ROOM)
    assert "not seen to be open" in site.route(CORRIDOR, FIRST_ROOM, optimistic=True)["warnings"][0]
    assert "open it first" in site.check_plan(["go to 3,6"], CORRIDOR)["reason"]
    assert site.check_plan([f"open {door}", "go to 3,6", f"close {door}", "go to 2,2"], CORRIDOR)["step"] == 4


def test_an_added_door_is_passed_though_the_map_shows_a_wall(operator, site):
    operator.add_door([5, 6])
    route = site.route(FIRST_ROOM, SECOND_ROOM)
    assert (len(route["doors"]), route["warnings"]) == (1, [])
    assert route["length"] == pytest.approx(4, abs=0.2)


def test_a_door_that_is_set_open_is_passed_though_the_map_shows_it_shut(operator, site):
    plan = cells()
    plan[59:61, 51:69] = OCCUPIED
    operator.observe(replace(grid(), cells=plan))
    operator.flush()
    operator.add_door([3, 3])
    operator.set_door(door_at(operator, 3, 3), "open")
    assert site.route(CORRIDOR, FIRST_ROOM)["warnings"] == []


def test_a_deleted_door_is_a_wall(operator, site):
    operator.delete_opening(door_at(operator, 3, 3))
    with pytest.raises(NotFoundError, match="no door or stair"):
        site.route(CORRIDOR, FIRST_ROOM, optimistic=True)


def test_a_split_is_crossed_unless_it_is_a_wall_and_then_only_by_its_door(operator, site):
    corridor = room_at(operator.graph, *CORRIDOR).uid
    opening = operator.split_room(corridor, [9, 1], [9, 3])
    assert site.route(CORRIDOR, [12, 2])["length"] == pytest.approx(10, abs=0.2)
    operator.split_room(room_at(operator.graph, *FIRST_ROOM).uid, [1, 5], [5, 5])
    assert site.route([1.9, 4], [1.9, 6])["length"] < 2.1
    operator.undo(opening["id"])
    operator.split_room(corridor, [9, 1], [9, 3], wall=True)
    with pytest.raises(NotFoundError, match="no door or stair"):
        site.route(CORRIDOR, [12, 2], optimistic=True)
    operator.add_door([9, 2.4], 0.8)
    assert line_of(site.route([8, 1.4], [10, 1.4])).distance(shapely.LineString([(9, 1), (9, 2)])) > 0.2


def test_merged_rooms_are_crossed_where_their_door_was_and_not_through_the_measured_wall(operator, site):
    operator.merge_rooms([room_at(operator.graph, *point).uid for point in (CORRIDOR, FIRST_ROOM)])
    route = site.route([1.5, 2], [1.5, 6])
    assert (len(route["rooms"]), route["doors"]) == (1, [])
    assert line_of(route).distance(shapely.LineString([(1, 3), (2.55, 3)])) > 0.2


def test_a_place_is_a_start_a_goal_and_a_stop_and_has_its_heading(operator, site):
    operator.add_place("dock", [7.01, 6.01], 1.5)
    assert "place:1 dock 'dock' in room:" in site.outline()["text"]
    pose = site.goal_pose("the dock")
    assert (pose["position"], pose["yaw"]) == ([7.01, 6.01, 0], 1.5)
    assert site.route("dock", CORRIDOR)["length"] == pytest.approx(site.route(CORRIDOR, "dock")["length"], abs=0.2)
    tour = site.tour(CORRIDOR, [[12, 2], "dock"])
    assert (tour["stops"][0]["name"], tour["legs"][0]["yaw"]) == ("dock", 1.5)


@pytest.mark.parametrize("correction", ["lock", "delete", "wall"])
def test_exploring_does_not_go_where_an_operator_has_closed_the_way(operator, site, correction):
    plan = cells()
    plan[100:, 181:] = UNSEEN
    operator.observe(replace(grid(), cells=plan))
    operator.flush()
    assert site.next_goal("coverage", CORRIDOR)["position"][0] > 9
    if correction == "wall":
        operator.split_room(room_at(operator.graph, *CORRIDOR).uid, [9, 1], [9, 3], wall=True)
    elif correction == "lock":
        operator.set_door(door_at(operator, 11, 3), "locked")
    else:
        operator.delete_opening(door_at(operator, 11, 3))
    goal = site.next_goal("coverage", CORRIDOR)
    assert goal["action"] == "stop", json.dumps(goal)


def test_a_place_at_round_coordinates_gets_exactly_its_pose(operator, site):
    operator.add_place("dock", [7.5, 6], 1.5)
    assert site.goal_pose("dock")["position"] == [7.5, 6, 0]


def test_no_pose_lies_in_a_no_go_room_though_no_start_is_given(operator, site):
    room = site.locate(FIRST_ROOM)["room"]["uid"]
    operator.mark_no_go(room, True)
    for target in (room, FIRST_ROOM):
        with pytest.raises(NotFoundError, match="is marked no-go") as refusal:
            site.goal_pose(target)
        assert refusal.value.blocked_by == [room]
    assert site.goal_pose(door_at(operator, 3, 3))["room"]["uid"] != room
