import itertools
import json
import subprocess

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pix2g_kg
from pix2g_kg.queries.routes import ordering
from pix2g_kg.schema.errors import InputError, NotFoundError
from tests.exporters.buildings import change, office, saved
from tests.service.rig import PIX2G


def length(metres, order, round_trip):
    return sum(metres[step] for step in itertools.pairwise([0, *order, *[0] * round_trip]))


@given(st.integers(0, 10**6), st.integers(1, 6), st.booleans())
def test_a_few_stops_come_in_the_best_order_even_where_ways_differ_by_direction(seed, count, round_trip):
    metres = np.random.default_rng(seed).uniform(1, 100, (count + 1, count + 1))
    order = ordering.shortest_order(metres, round_trip=round_trip)
    best = min(length(metres, each, round_trip) for each in itertools.permutations(range(1, count + 1)))
    assert sorted(order) == list(range(1, count + 1))
    assert length(metres, order, round_trip) == pytest.approx(best)


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.booleans())
def test_the_local_search_comes_close_to_the_exact_order(seed, round_trip):
    points = np.random.default_rng(seed).uniform(0, 100, (14, 2))
    metres = np.linalg.norm(points[:, None] - points, axis=2)
    order = ordering.shortest_order(metres, round_trip=round_trip)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ordering, "MOST_SOLVED_EXACTLY", 13)
        best = ordering.shortest_order(metres, round_trip=round_trip)
    assert sorted(order) == sorted(best)
    assert length(metres, order, round_trip) <= 1.01 * length(metres, best, round_trip)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    graph = change(office(rooms_per_storey=9), "s1:room:13", no_go=True)
    with pix2g_kg.open(saved(graph, tmp_path_factory.mktemp("s") / "site")) as site:
        yield site


def test_a_tour_is_as_short_as_any_order_of_its_routes_and_its_legs_join_up(site):
    stops = ["Room 9", "Room 12", [14, 6, 0], "Room 2", "Room 17"]
    tour = site.tour("Room 5", stops)
    metres = np.array([[site.route(a, b)["length"] for b in ["Room 5", *stops]] for a in ["Room 5", *stops]])
    assert tour["length"] <= min(length(metres, order, False) for order in itertools.permutations(range(1, 6))) + 0.1
    assert tour["length"] == pytest.approx(
        length(metres, [stop["given"] + 1 for stop in tour["stops"]], False), abs=0.1
    )
    assert all(a["waypoints"][-1] == b["waypoints"][0] for a, b in itertools.pairwise(tour["legs"]))


def test_a_plural_means_all_and_leaves_out_what_cannot_be_reached(site):
    tour = site.tour("Robot 1", ["the offices"], round_trip=True)
    assert len(tour["stops"]) == len(tour["legs"]) - 1 == 11
    assert tour["legs"][-1]["waypoints"][-1] == tour["legs"][0]["waypoints"][0]
    assert sum(len(leg["stairs"]) for leg in tour["legs"]) == 2
    assert "Room 13 is marked no-go" in tour["warnings"][0]
    assert [stop["name"] for stop in site.tour("Robot 1", ["office"])["stops"]] == ["Room 2"]
    assert len(site.tour("Robot 1", ["every kitchen on Storey 1"])["stops"]) == 3


def test_a_named_stop_that_cannot_be_reached_and_too_many_stops_are_refused(site):
    with pytest.raises(NotFoundError, match="Room 13 is marked no-go"):
        site.tour("Room 2", ["Room 3", "Room 13"])
    for stops in ([], ["every object"] * 4):
        with pytest.raises(InputError, match="1 to 200 stops"):
            site.tour("Room 2", stops)


def test_the_command_prints_the_order(site):
    line = [PIX2G, "tour", "Room 2", "Room 9", "Room 4", "--db", site.reader.folder.path]
    text = subprocess.check_output(line, text=True)
    assert text.index("Room 4") < text.index("Room 9") < text.index("for a robot 0.5 m wide")
    assert json.loads(subprocess.check_output([*line, "--poses"]))["legs"][0]["legs"][0]["level"] == 0


def test_a_room_that_is_named_for_its_type_does_not_hide_the_others(tmp_path):
    graph = change(office(rooms_per_storey=9), "s1:room:2", name="Office")
    with pix2g_kg.open(saved(graph, tmp_path / "site")) as site:
        assert len(site.tour("Robot 1", ["every office"])["stops"]) == 12
        assert len(site.tour("Robot 1", ["office"])["stops"]) == 1


def test_a_whole_storey_can_be_avoided(site):
    upstairs = site.route("Room 2", "Room 12")["rooms"][-1]
    storey = site.locate(upstairs["position"])["storey"]["name"]
    with pytest.raises(NotFoundError, match="is to be avoided"):
        site.route("Room 2", "Room 12", avoid=[storey])
    assert site.route("Room 2", "Room 3", avoid=[storey])["length"]


def test_a_string_in_place_of_a_list_is_not_read_as_letters(site):
    with pytest.raises(InputError, match=r"`stops` is a list, such as \['kitchen'\]"):
        site.tour("Room 2", "kitchen")
    with pytest.raises(InputError, match="`avoid` is a list"):
        site.route("Room 2", "Room 3", avoid="Room 4")
    with pytest.raises(InputError, match="`steps` is a list"):
        site.check_plan("go to Room 2")


def test_a_mistyped_option_is_not_taken_for_a_stop(site):
    line = [PIX2G, "tour", "Room 2", "Room 4", "--roundtrip", "--db", site.reader.folder.path]
    assert "There is no option --roundtrip" in subprocess.run(line, text=True, capture_output=True, check=False).stderr
