"""Phrases on a site that has no images."""

import pytest

from pix2g_kg.queries.finder import Finder
from pix2g_kg.queries.questions import Questions
from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import InputError
from tests.exporters.buildings import change, office, saved


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    graph = office()
    change(graph, "s1:object:1", type="sofa", name="Sofa 1", colour="red", note="A spring is broken")
    change(graph, "s1:object:4", type="refrigerator", name="Refrigerator 4", tags=["staff only"])
    change(graph, "s1:object:7", type="apple", name="Apple 7", tags=["juggle"])
    change(graph, "s1:door:2", state="locked")
    change(graph, "s1:room:3", type="bathroom", people=0, people_seen=5.0)
    change(graph, "s1:room:8", name="Staff canteen", number="1.04", people=2, people_seen=9.0)
    with Reader(saved(graph, tmp_path_factory.mktemp("s") / "site")) as reader:
        yield reader


def found(reader, phrase):
    return [node.uid.partition(":")[2] for node in Finder(reader).matching(reader.graph(), phrase)]


@pytest.mark.parametrize(
    ("phrase", "uids"),
    [
        ("the red couch", ["object:1"]),
        ("green couch", []),
        ("something red", ["object:1"]),
        ("broken sofa", ["object:1"]),
        ("springs", ["object:1"]),
        ("Staff-only", ["object:4"]),
        ("somewhere to chill a drink", ["object:4"]),
        ("something to eat", ["object:7"]),
        ("1.04", ["room:8"]),
        ("ROOM:8", ["room:8"]),
        ("staff canteen", ["room:8"]),
        ("people", ["room:8"]),
        ("anyone in the restroom", []),
        ("water cooler", []),
        ("Where is the fridge?", ["object:4"]),
        ("find me a couch, please", ["object:1"]),
        ("I am hungry", ["object:7", "room:4", "room:8"]),
        ("sofas and apples", ["object:1", "object:7"]),
        ("a room with a fridge", ["room:3"]),
        ("chair next to the fridge", ["object:6"]),
        ("a sofa that is not red", []),
        ("Room A", []),
        ("something to juggle", ["object:7"]),
        ("locked doors", ["door:2"]),
        ("closed doors", []),
        ("sofa cushion", []),
        ("", []),
        ("?!", []),
    ],
)
def test_a_phrase_finds_what_it_means(reader, phrase, uids):
    assert found(reader, phrase) == uids


@pytest.mark.parametrize("label", ["Door", "Window", "Wall", "Stair", "Storey", "Robot", "Building"])
def test_every_label_is_found(reader, label):
    assert len(found(reader, f"{label}s")) == len(reader.graph().labelled(label)) > 0


def test_a_phrase_may_say_where(reader):
    graph = reader.graph()
    doors = graph.sources("s1:room:8", "CONNECTS", "Door")
    assert Finder(reader).matching(graph, "the door in Staff canteen") == doors != []
    assert found(reader, "door of staff canteen") == found(reader, "canteen door") != []
    assert found(reader, "a mug in the garage") == []
    assert found(reader, "mugs on the fridge") == ["object:5"]


def test_what_could_not_be_checked_is_said(reader):
    search = Finder(reader).search(reader.graph(), "blue wooden table")
    assert search.nodes
    assert search.unchecked == "blue wooden"
    assert found(reader, "blue wooden table") == found(reader, "office 77") == found(reader, "Room 99") == []


@pytest.mark.parametrize(
    ("phrase", "reason"),
    [
        ("green couch", "'couch' alone finds 1"),
        ("a cat", "not recorded"),
        ("piano", "annot see"),
        ("garage", "has been seen"),
    ],
)
def test_not_seen_is_told_from_cannot_see(reader, phrase, reason):
    assert reason in Finder(reader).why_not(reader.graph(), phrase)


def test_nothing_is_sought_within_a_door(reader):
    with pytest.raises(InputError, match="give it as `near`"):
        Questions(reader).find("cup", within="door:2")
