import math

import pytest
import shapely
from msgspec.structs import replace as altered

from pix2g_kg.schema.graph import Edge, Graph, Node
from pix2g_kg.semantics.places import chance_of
from pix2g_kg.semantics.room_types import type_room
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from tests.semantics.rig import Rig, look, room_with

SQUARE = shapely.box(0, 0, 4, 4)


def typed(objects="", footprint=SQUARE, doors=1):
    room = Node("Room", {"uid": "room", "footprint": footprint.wkt})
    things = [Node("Object", {"uid": f"o{i}", "type": kind, "z": 0.5}) for i, kind in enumerate(objects.split())]
    openings = [Node("Door", {"uid": f"d{i}"}) for i in range(doors)]
    edges = [Edge("room", "CONTAINS", t.uid) for t in things] + [Edge(d.uid, "CONNECTS", "room") for d in openings]
    return type_room(Graph([room, *things, *openings], edges), room)


@pytest.mark.parametrize(
    ("objects", "kind"),
    [
        ("table monitor", "office"),
        ("table chair table chair shelf", "office"),
        ("table chair tv keyboard", "office"),
        ("table laptop chair cup", "office"),
        ("table chair monitor " * 20, "office"),
        ("table tv " + "chair " * 8, "meeting room"),
        ("table bowl cup cup " + "chair " * 4, "dining room"),
        ("refrigerator sink", "kitchen"),
        ("toilet", "bathroom"),
        ("bed", "bedroom"),
        ("sofa tv", "living room"),
        ("shelf shelf box", "storage room"),
        ("car car bicycle", "garage"),
    ],
)
def test_objects_give_the_type(objects, kind):
    found, confidence = typed(objects)
    assert found == kind and 0.35 < confidence <= 1


@pytest.mark.parametrize("objects", ["", "chair", "bin plant", "pallet"])
def test_without_evidence_the_type_is_unknown(objects):
    assert typed(objects) == ("unknown", 0.0)


def test_an_untyped_room_is_a_likelier_place_for_a_thing_than_a_room_of_the_wrong_type():
    assert 1 > chance_of("oven", "kitchen") > chance_of("oven", "unknown") > chance_of("oven", "office") > 0


def test_a_corridor_is_known_by_its_shape_and_doors():
    bent = shapely.box(0, 0, 12, 2) | shapely.box(0, 0, 2, 9)
    assert typed("sofa printer", bent, doors=5)[0] == "corridor"
    assert typed("", bent, doors=1)[0] == typed("", shapely.box(0, 0, 30, 8), doors=5)[0] == "unknown"
    assert typed("", SQUARE, doors=4)[0] == "unknown"
    partitioned = shapely.box(0, 0, 9, 8) - shapely.box(1.5, 0, 1.6, 5) - shapely.box(7.4, 3, 7.5, 8)
    assert typed("", partitioned, doors=4)[0] == "unknown"


def looking_at(place):
    frames = look(room_with(), [(0, 0, 0), (0, 0, math.pi)], depth=True)
    return Rig(room_with()).feed(altered(frame, place=place) for frame in frames).graph


def test_a_scene_classifier_types_an_empty_room():
    graph = looking_at({"lecture_room": 0.8, "office": 0.2})
    (scene,), (room,) = graph.labelled("Scene"), graph.labelled("Room")
    assert (scene["type"], scene["indoor"], room["type"]) == ("classroom", True, "classroom")


def test_a_scene_can_be_outdoors():
    (scene,) = looking_at({"street": 0.9, "garage": 0.1}).labelled("Scene")
    assert (scene["type"], scene["indoor"]) == ("outdoors", False)


def test_what_shows_through_a_door_does_not_type_the_corridor():
    world = make_office(2, 1, 5)
    rig = Rig(world).feed(walk(world, 2, scan_rate=1, azimuths=600))
    scenes = rig.graph.targets(next(iter(rig.rooms)), "CONTAINS", "Scene")
    assert any(rig.graph.targets(scene.uid, "OBSERVED") for scene in scenes)
    assert {scene["type"] for scene in scenes} == {"unknown"}
    assert [rig.graph.nodes[uid]["type"] for uid in rig.rooms][2:] == [room.type for room in world.rooms[2:]]
