import math

import numpy as np
import pytest
from msgspec.structs import replace as altered

from pix2g_kg.mapping.contents import Contents
from pix2g_kg.schema.observations import Frame, Scan
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.scoring import match_objects
from tests.semantics.rig import CHAIR, Rig, look, room_with, thing

SPOTS = [(x, 0.0, math.pi / 2) for x in np.linspace(-0.8, 0.8, 12)]
ROOM = room_with(CHAIR)


@pytest.mark.parametrize("depth", [False, True])
@pytest.mark.parametrize("x", [0.35, 1.2])
def test_a_moved_chair_moves_and_keeps_its_uid(x, depth):
    rig = Rig().feed(look(ROOM, SPOTS, depth=depth))
    (before,) = rig.objects()
    (after,) = rig.feed(look(ROOM.with_moved(0, x, 2.5), SPOTS, start=100, depth=depth)).objects()
    assert (after.uid, after["first_seen"]) == (before.uid, before["first_seen"])
    assert after["x"] == pytest.approx(x, abs=0.12)


def test_a_chair_of_another_colour_is_another_chair():
    rig = Rig().feed(look(ROOM, SPOTS, colour=(200, 30, 30)))
    (red,) = rig.objects()
    (blue,) = rig.feed(look(ROOM.with_moved(0, 1.2, 2.5), SPOTS, start=100, colour=(30, 30, 200))).objects()
    assert blue.uid != red.uid


@pytest.mark.parametrize("depth", [False, True])
def test_a_removed_chair_is_retired(depth):
    rig = Rig().feed(look(ROOM, SPOTS, depth=depth))
    assert rig.objects()
    assert not rig.feed(look(ROOM.without(0), SPOTS, start=100, depth=depth)).objects()
    assert not [edge for edge in rig.graph.edges.values() if edge.type == "OBSERVED"]


def test_a_hidden_chair_stays():
    screened = room_with(CHAIR, thing("cabinet", 0, 1.5, (3.0, 0.4, 2.0)))
    assert Rig().feed(look(ROOM, SPOTS)).feed(look(screened, SPOTS * 2, start=100)).objects("chair")


def test_a_chair_that_the_detector_stops_finding_stays_while_its_points_do():
    blind = [altered(o, detections=()) if isinstance(o, Frame) else o for o in look(ROOM, SPOTS * 2, start=100)]
    assert Rig().feed(look(ROOM, SPOTS)).feed(blind).objects("chair")


def test_two_robots_make_no_doubles():
    behind = [(x, 4.6, -math.pi / 2) for x, _, _ in SPOTS]
    rig = Rig().feed(look(ROOM, SPOTS, robot="a"))
    scenes = len(rig.graph.labelled("Scene"))
    assert len(rig.feed(look(ROOM, SPOTS, robot="b")).graph.labelled("Scene")) == scenes
    assert len(rig.feed(look(ROOM, behind, robot="b", start=50)).objects()) == 1


def test_a_loop_closure_joins_the_double_that_drift_made():
    drift = planar_pose(0, -4.0, 0)

    def drifted(o):
        field = "map_from_sensor" if isinstance(o, Scan) else "map_from_camera"
        return altered(o, **{field: drift @ getattr(o, field)})

    rig = Rig().feed(look(ROOM, SPOTS)).feed(map(drifted, look(ROOM, SPOTS, start=100)))
    first, double = rig.objects()
    rig.contents.shift("robot", lambda time: np.linalg.inv(drift) if time >= 100 else np.eye(4))
    (chair,) = rig.publish().objects()
    assert (chair.uid, chair["former_uids"]) == (first.uid, [double.uid])
    assert math.dist(chair.position, CHAIR.centre) < 0.1
    assert all(scene["y"] > -1 for scene in rig.graph.labelled("Scene"))


def test_objects_follow_their_room():
    rig = Rig(ROOM)
    rooms, rig.rooms = rig.rooms, {}
    (chair,) = rig.feed(look(ROOM, SPOTS)).objects()
    rig.rooms = rooms
    assert rig.contents.publish(rig.holder, [chair.uid]) == {rig.site, *rooms}
    assert rig.graph.parent(chair.uid).label == "Room"


def test_a_mission_restored_at_every_step_ends_as_an_unbroken_one():
    world = make_office(3, 1, 5)
    observations = list(walk(world, 3, azimuths=600, scan_rate=1))
    steps = [observations[start : start + 25] for start in range(0, len(observations), 25)]
    unbroken, broken, saved = Rig(world), Rig(world), {}
    for step in steps:
        unbroken.feed(step)
        saved |= broken.feed(step).contents.unsaved()
        broken.contents = Contents(broken.draft, [(key, data) for key, data in sorted(saved.items()) if data])
    assert (broken.graph.nodes, broken.graph.edges) == (unbroken.graph.nodes, unbroken.graph.edges)
    assert broken.contents.unsaved() == {}
    assert len(match_objects(world, unbroken.graph)) > 0.85 * max(len(world.objects), len(unbroken.objects()))
