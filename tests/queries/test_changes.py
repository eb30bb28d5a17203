import time
from datetime import datetime

import pytest

import pix2g_kg
from pix2g_kg.queries.history import changes_between
from pix2g_kg.queries.times import parse_time
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Edge, Node
from pix2g_kg.service.client import Client
from tests.exporters.buildings import change, office, saved
from tests.service.rig import mapped, serving

NOW = datetime(2026, 5, 2, 10, 30).timestamp()


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2h", "2026-05-02T08:30"),
        ("1h30m", "2026-05-02T09:00"),
        (" 10 Minutes ago", "2026-05-02T10:20"),
        ("9:15", "2026-05-02T09:15"),
        ("noon", "2026-05-01T12:00"),
        ("2 pm", "2026-05-01T14:00"),
        ("12am", "2026-05-02T00:00"),
        ("yesterday", "2026-05-01T00:00"),
        ("2026-04-01 08:00", "2026-04-01T08:00"),
        (str(NOW), "2026-05-02T10:30"),
    ],
)
def test_times_are_read_as_people_give_them(text, moment):
    assert parse_time(text, NOW) == datetime.fromisoformat(moment).timestamp()


@pytest.mark.parametrize("text", ["", "soon", "25:00", "13pm", "-2h", "2 fortnights", "9" * 500, "1s" * 60 + "!"])
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="not a time"):
        parse_time(text, NOW)


def said(now):
    return {row["name"]: row["what"] for row in changes_between(office(), now)}


def test_seeing_the_same_things_better_is_no_change():
    graph = office()
    change(graph, "s1:object:1", x=1.7, size_x=1.9, confidence=0.9, sightings=50, colour="brown")
    change(graph, "s1:room:2", area=19.5, explored=0.9, x=2.6, people=0)
    change(graph, "s1:door:2", width=0.95, state="open")
    change(graph, "s1:robot:1", x=9.0)
    graph.remove_node("s1:wall:1")
    graph.remove_node("s1:scene:1")
    lost = graph.nodes["s1:object:3"]
    graph.remove_node(lost.uid)
    graph.put_node(Node("Object", lost.props | {"uid": "s1:object:99", "x": lost["x"] + 0.1}))
    assert said(graph) == {}


def test_what_a_person_would_notice_is_listed_in_words():
    graph = office()
    change(graph, "s1:object:2", x=5.0)
    graph.remove_edge(("s1:room:2", "CONTAINS", "s1:object:2"))
    graph.put_edge(Edge("s1:room:3", "CONTAINS", "s1:object:2"))
    graph.remove_node("s1:object:3")
    change(graph, "s1:door:2", state="locked")
    change(graph, "s1:room:4", name="Canteen", people=3)
    graph.remove_node("s1:room:7")
    change(graph, "s1:room:6", former_uids=["s1:room:7"], area=37.0)
    assert said(graph) == {
        "Canteen": "name 'Room 4' -> 'Canteen'; people unset -> 3",
        "Room 6": "took in 'Room 7'; area 18 -> 37 m2",
        "Door 2": "state unset -> 'locked'",
        "Object 2": "moved 4.0 m from 'Room 2'",
        "Object 3": "gone",
    }


def test_an_age_counts_back_from_the_end_of_an_old_recording(tmp_path):
    with pix2g_kg.open(saved(office(), tmp_path / "site")) as site:
        answer = site.changes("10m", limit=3)
    assert (answer["since"], len(answer["changes"])) == (1.7e9 - 600, 3)
    assert answer["total"] > 40


def test_a_correction_is_a_change_and_the_feed_of_deltas_is_still_there(tmp_path):
    with serving(mapped(tmp_path / "site")) as server, Client(server.url) as client:
        before, start = client.frozen(), time.time()
        client.set_door("door:1", "locked")
        (locked,) = client.changes(start)["changes"]
        assert (locked["name"], locked["after"]) == ("Door 1", {"state": "locked"})
        assert before.changes(start)["changes"] == []
        assert before.changes(time.time())["changes"] == [], "A view that ends earlier is not compared backwards."
        assert "add a unit" in client.changes(3600)["note"]
        assert server.http.get("/v1/changes").json()["snapshot"]
        refused = server.http.post("/v1/route", json={"start": [3, 5], "goal": [7, 5], "avoid": ["door:2"]})
        assert refused.status_code == 404
        assert refused.json()["blocked_by"][0] in {door["uid"] for door in client.query("doors")["rows"]}
