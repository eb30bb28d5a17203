import pytest

import pix2g_kg
from pix2g_kg.schema.errors import InputError
from tests.exporters.buildings import change, office, saved


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Rooms 2 and 3 each have a table with a cup on it and two chairs. In Room 4, a bottle stands in a fridge."""
    graph = office(objects_per_room=4)
    change(graph, "s1:object:11", type="refrigerator", z=0.9, size_x=0.6, size_y=0.6, size_z=1.8)
    change(graph, "s1:object:12", type="bottle", x=11.5, y=0.5, z=1.0, size_x=0.1, size_y=0.1, size_z=0.3)
    change(graph, "s1:object:8", type="clock", z=2.3, size_x=0.3, size_y=0.1, size_z=0.3)
    with pix2g_kg.open(saved(graph, tmp_path_factory.mktemp("s") / "site")) as site:
        yield site


@pytest.mark.parametrize(
    ("plan", "step", "reason"),
    [
        ("go to Room 2; pick up the mug; go to Room 3; put it down on the table", None, "Every step"),
        ("goto(Room 2); pick_up(cup); goto(Room 3); put_down(cup, table)", None, "Every step"),
        ("go to Room 2; pick up cup; go to Room 1; put down; go to Room 2; pick up cup", 6, "Go first to: Room 1"),
        ("go to Room 2; pick up cup; go to Room 1; put down cup; pick up Object 2", None, "Every step"),
        ("go to Room 2; pick up cup; go to Room 3; pick up cup", 4, "already hold Object 2"),
        ("go to Room 2; put down cup on table", 2, "not be holding cup"),
        ("go to Room 2; pick up table", 2, "too large"),
        ("go to Room 2; pick up door", 2, "not a thing that can be carried"),
        ("go to Room 3; pick up clock", 2, "out of reach"),
        ("go to Room 2; open table", 2, "no door or lid"),
        ("go to fridge; pick up bottle", 2, "would be shut"),
        ("go to fridge; open fridge; pick up bottle; close fridge; put bottle in fridge", 5, "would be shut"),
        ("go to Room 4; pick up cup; open fridge; put cup in fridge; close fridge; take cup", 6, "would be shut"),
        ("go to Room 2; open Door 3", 2, "Go there first"),
        ("go to Room 2; close the door; go to Room 1", 3, "is shut. Go to Door 2 and open it first"),
        ("go to Room 2; close the door; open it; walk to Room 1", None, "Every step"),
        ("go to fridge; open it; pick up bottle", None, "Every step"),
        ("go to Object 2; pick it up; go to Room 1; put it down here", None, "Every step"),
        ("go to Room 2; pick the cup up; put it on the door", 3, "Nothing can be put down on Door 2"),
        ("go to Room 2; take the cup from the table", None, "Every step"),
        ("go to fridge; open it; take the bottle from the fridge", None, "Every step"),
        ("pick up", 1, "A step reads"),
    ],
)
def test_a_plan_is_followed_through_what_it_picks_up_puts_down_and_opens(site, plan, step, reason):
    check = site.check_plan(plan.split(";"))
    assert check["step"] == step, check["reason"]
    assert reason in check["reason"]


def test_a_robot_with_a_tray_carries_more(site):
    assert site.check_plan(["go to Room 2", "pick up cup", "go to Room 3", "pick up cup"], carries=2)["possible"]


def sides(answer):
    return {neighbour["name"]: neighbour["side"] for neighbour in answer["neighbours"]}


def test_left_and_right_depend_on_where_one_looks_from(site):
    from_north = sides(site.beside("Object 3", seen_from=[0.6, 4, 0]))
    assert (from_north["Object 4"], from_north["Object 2"], from_north["Door 2"]) == ("left", "behind", "in front")
    assert sides(site.beside("Object 3", seen_from=[0.6, 0.3, 0]))["Object 4"] == "right"
    assert sides(site.beside("Room 3", seen_from=[6, 7, 0])) == {
        "Room 4": "left",
        "Room 2": "right",
        "Room 1": "in front",
    }


def test_what_is_next_to_a_thing_is_told_from_what_is_on_it_or_far_off(site):
    answer = site.beside("table")
    assert (answer["target"]["name"], sides(answer)["Object 2"]) == ("Object 1", "on")
    assert {each["name"] for each in answer["neighbours"] if each["next_to"]} == {"Object 3", "Object 4"}
    with pytest.raises(InputError, match="no left or right"):
        site.beside("Object 1", seen_from="Object 1")
