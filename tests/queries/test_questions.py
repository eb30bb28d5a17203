import json

import pytest
from msgspec.structs import replace

import pix2g_kg
from pix2g_kg.queries.description import EXAMPLES
from pix2g_kg.queries.outline import tokens_in
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.observations import UNSEEN
from pix2g_kg.service.operations import Operations
from tests.exporters.buildings import AWKWARD, awkward_office, change, office, saved
from tests.mapping.floors import cells, grid
from tests.service.rig import mapped


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    graph = office()
    change(graph, "s1:object:1", type="sofa")
    change(graph, "s1:object:4", type="refrigerator")
    change(graph, "s1:room:3", type="bathroom", explored=0.4, former_uids=["s1:room:99"])
    change(graph, "s1:room:8", no_go=True, name="Staff kitchen", number="1.04")
    with pix2g_kg.open(saved(graph, tmp_path_factory.mktemp("s") / "site")) as site:
        yield site


@pytest.mark.parametrize(
    ("words", "uid"),
    [
        ("couch", "s1:object:1"),
        ("the Fridge", "s1:object:4"),
        ("restrooms", "s1:room:3"),
        ("staff", "s1:room:8"),
        ("1.04", "s1:room:8"),
        ("room:8", "s1:room:8"),
    ],
)
def test_things_are_found_by_everyday_words(site, words, uid):
    assert [match["uid"] for match in site.find(words)["matches"]] == [uid]


def test_the_nearest_come_first_and_another_storey_last(site):
    found = site.find("mug", near=[9, 1, 0], limit=4)
    assert [match["room"]["name"] for match in found["matches"]] == ["Room 4", "Room 3", "Room 2", "Room 7"]
    assert found["total"] == 6
    assert site.find("mug", within="Storey 2")["total"] == 3


def test_not_seen_is_never_reported_as_not_there(site, tmp_path):
    found = site.find("piano")
    assert found["matches"] == []
    assert "does not show that there is none" in found["note"]
    assert "1 partly explored" in found["note"]
    with pix2g_kg.open(mapped(tmp_path / "site")) as blind:
        assert "No camera has looked" in blind.find("chair")["note"]


def test_a_point_is_placed_in_its_room_on_its_storey(site):
    assert site.locate([2, 2, 3.8])["room"]["name"] == "Room 6"
    assert site.locate("2, 2, 0")["storey"]["name"] == "Storey 1"
    outside = site.locate([-5, 2, 0])
    assert (outside["room"], outside["nearest_room"]["name"]) == (None, "Room 2")
    assert "not seen yet" in outside["note"]


def test_a_retired_uid_leads_to_its_successor(site):
    assert site.route("Room 2", "s1:room:99")["rooms"][-1]["uid"] == "s1:room:3"


def test_a_word_that_fits_several_lists_them(site):
    with pytest.raises(InputError, match=r"fits 3 nodes.*Room 2 \(s1:room:2\)"):
        site.route("office", "Room 4")
    with pytest.raises(NotFoundError, match="Did you mean 'kitchen'"):
        site.route("Room 2", "kitchn")


def test_unexplored_lists_partly_seen_rooms_and_doors_to_nowhere(site):
    left = site.unexplored()
    assert left["rooms"][0]["uid"] == "s1:room:3"
    assert [(frontier["kind"], frontier["position"]) for frontier in left["frontiers"]] == [("door", [0, 5.8, 0])]


def test_a_frontier_lies_where_the_map_ends(tmp_path):
    plan = cells()
    plan[:, 240:] = UNSEEN
    with pix2g_kg.open(mapped(tmp_path / "site", replace(grid(), cells=plan))) as site:
        frontiers = site.unexplored(near=[11, 2])["frontiers"]
    assert frontiers[0]["kind"] == "edge"
    assert frontiers[0]["position"][:2] == pytest.approx([12, 2], abs=0.4)


@pytest.mark.parametrize(
    ("steps", "step", "reason"),
    [
        (["go to Room 2", "inspect couch", "goto(kitchen)", "inspect sink"], None, "Every step"),
        (["go to Room 2", "inspect fridge", "go to nowhere"], 2, "Go first to: Room 3"),
        (["inspect Object 4"], 1, "Object 4 is in Room 3, but the robot would be in Room 1"),
        (["go to Room 2", "go to Staff kitchen"], 2, "no-go"),
        (["go to the piano"], 1, "seen so far"),
        (["go to Room 2", "fly"], 2, "'go to PLACE'"),
    ],
)
def test_a_plan_check_names_the_first_impossible_step(site, steps, step, reason):
    check = site.check_plan(steps)
    assert (check["possible"], check["step"]) == (step is None, step)
    assert reason in check["reason"]


def test_a_plan_check_heeds_the_width_of_the_robot(site):
    assert "0.90 m wide" in site.check_plan(["go to Room 2"], min_width=1.0)["reason"]


@pytest.fixture(scope="module")
def hundred_rooms(tmp_path_factory):
    graph = office(rooms_per_storey=24, storeys=4, objects_per_room=8)
    with pix2g_kg.open(saved(graph, tmp_path_factory.mktemp("s") / "site")) as site:
        yield site


def test_a_hundred_rooms_fit_in_2000_tokens(hundred_rooms):
    text = hundred_rooms.outline()["text"]
    assert tokens_in(text) < 2000
    assert all(f"room:{number} " in text for number in range(1, 101))


@pytest.mark.parametrize("budget", [100, 300, 800, 10_000])
def test_an_outline_keeps_to_its_budget_and_says_if_it_is_folded(hundred_rooms, budget):
    outline = hundred_rooms.outline(budget=budget)
    assert tokens_in(outline["text"]) <= budget
    assert outline["complete"] == (budget == 10_000)


def test_an_outline_unfolds_node_by_node(hundred_rooms):
    assert "room:27 office, 18 m2: 6 chair, 1 table, 1 cup; to room:26" in hundred_rooms.outline("storey:2")["text"]
    assert "object:2 cup at 1.0,1.0,0.8 on object:1" in hundred_rooms.outline("room:2")["text"]
    assert "carries object:2 cup" in hundred_rooms.outline("object:1")["text"]


def test_a_name_cannot_add_lines_to_an_outline(tmp_path):
    with pix2g_kg.open(saved(awkward_office(), tmp_path / "site")) as site:
        text = site.outline()["text"]
    assert repr(AWKWARD) in text
    assert "\n#1" not in text


@pytest.mark.parametrize("title", EXAMPLES)
def test_the_examples_of_the_schema_find_something(hundred_rooms, title):
    assert hundred_rooms.query(EXAMPLES[title])


@pytest.mark.parametrize(
    ("cypher", "params", "note"),
    [
        ("MATCH (r:Room {type: 'Office'}) RETURN r", {}, "No Room has the type 'Office'. Did you mean 'office'?"),
        ("MATCH (o:Object) WHERE o.type = 'desk' RETURN count(o)", {}, "Did you mean 'table'?"),
        ("MATCH (r) WHERE r.type IN ['rest_room', 'Wash_Room', 'hallway'] RETURN r", {}, "Did you mean 'corridor'?"),
        ("MATCH (r:Room) WHERE $kind = r.type RETURN r", {"kind": "kitchn"}, "Did you mean 'kitchen'?"),
        ("MATCH (r:Room {type: 'cup'}) RETURN r", {}, "Did you mean (:Object {type: 'cup'})?"),
        ("find_objects", {"type": "Fridges"}, "Did you mean 'refrigerator'?"),
        ("MATCH (r:Room {type: 'office'}) WHERE r.area > 1000 RETURN r", {}, ""),
        ("MATCH (o:Object {type: 'piano'}) RETURN o", {}, ""),
    ],
)
def test_a_query_that_finds_nothing_says_which_type_was_meant(site, cypher, params, note):
    answer = Operations(site.reader).query(cypher, params)
    assert note in answer["note"] if note else "note" not in answer


def test_the_brief_schema_names_everything_in_under_half_the_space(site):
    operations = Operations(site.reader)
    full, brief = operations.schema(), operations.schema(brief=True)["text"]
    names = [*full["labels"], *full["relationships"], *full["named_queries"]]
    names += [name for label in full["labels"].values() for name in label["properties"]]
    assert [name for name in [*names, "'refrigerator' 1"] if name not in brief] == []
    assert len(brief) < len(json.dumps(full)) / 2


def test_frontiers_come_nearest_by_walking_with_their_distance(site):
    assert site.unexplored(near="Room 4")["frontiers"][0]["distance"] > 12


def test_where_no_walk_can_start_the_order_is_by_straight_line_and_the_note_says_why(site, tmp_path):
    assert "by straight line. Several storeys lie at (9, 1). Add a z" in site.find("mug", near=[9, 1])["note"]
    assert "straight line" not in site.find("mug", near=[9, 1, 0])["note"]
    graph = change(change(office(), "s1:room:2", explored=0.2), "s1:room:4", explored=0.5)
    with pix2g_kg.open(saved(graph, tmp_path / "site")) as partly_seen:
        found = partly_seen.unexplored(near=[30, 2, 0])
    assert found["rooms"][0]["name"] == "Room 4"
    assert "lies in no room" in found["note"]
