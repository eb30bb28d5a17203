"""Colours, photographs and people: what the camera branch keeps besides boxes."""

import dataclasses
import math

import numpy as np
import pytest
import shapely
from msgspec.structs import replace

from pix2g_kg.mapping.contents import Contents
from pix2g_kg.schema.observations import Frame, Photo, Scan
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.schema.vocabulary import COLOURS
from pix2g_kg.semantics.colours import colour_shares, without_image
from pix2g_kg.store import records
from tests.semantics.rig import CHAIR, Rig, look, room_with, thing

SPOTS = [(x, 0.0, math.pi / 2) for x in np.linspace(-0.8, 0.8, 12)]
ROOM = room_with(CHAIR)
PEOPLE = [thing("person", x, 3.0, (0.5, 0.3, 1.7)) for x in (-0.7, 0.7)]


def with_frames(observations, change):
    return [change(o) if isinstance(o, Frame) else o for o in observations]


def photographed(observations, jpeg, quality, embedding):
    photo = Photo(jpeg=jpeg, quality=quality, embedding=np.array(embedding, "f4"), model="model")
    return with_frames(
        observations, lambda frame: replace(frame, detections=tuple(replace(d, photo=photo) for d in frame.detections))
    )


class Restarting(Rig):
    """Is restored from its saved state after each batch."""

    def __init__(self):
        super().__init__()
        self.saved = {}

    def restart(self):
        self.saved = {key: data for key, data in (self.saved | self.contents.unsaved()).items() if data}
        self.contents = Contents(self.draft, self.saved.items())
        return self

    def look_of(self, node):
        stored = records.decode(self.saved[records.look_name(node.uid)], records.Look)
        return records.decode(self.saved[records.photo_name(stored.photo)], bytes), stored.embedding

    def assert_nothing_is_left_over(self):
        looks = [records.decode(data, records.Look) for key, data in self.saved.items() if "/look/" in key]
        assert {key for key in self.saved if key.startswith("photo/")} == {f"photo/{each.photo}" for each in looks}
        assert len({each.track for each in looks}) == len(looks)
        assert all(f"contents/track/{each.track}" in self.saved for each in looks)


def test_the_best_photograph_is_kept_and_the_embeddings_are_averaged():
    rig = Restarting()
    for start, jpeg, quality, embedding in (0, b"far", 1, [1, 0]), (50, b"near", 3, [0, 1]), (99, b"dim", 1, [1, 0]):
        rig.feed(photographed(look(ROOM, SPOTS, start=start), jpeg, quality, embedding)).restart()
    (chair,) = rig.objects()
    jpeg, embedding = rig.look_of(chair)
    assert jpeg == b"near"
    assert embedding == pytest.approx([0.4, 0.6], abs=0.1)
    rig.assert_nothing_is_left_over()


def test_a_photograph_follows_its_object_when_that_moves_and_leaves_with_it():
    rig = Restarting().feed(photographed(look(ROOM, SPOTS), b"here", 1, [1, 0])).restart()
    (chair,) = rig.objects()
    rig.feed(photographed(look(ROOM.with_moved(0, 1.2, 2.5), SPOTS, start=100), b"there", 1, [1, 0])).restart()
    assert rig.look_of(chair)[0] == b"there"
    rig.feed(look(ROOM.without(0), SPOTS, start=200)).restart()
    assert records.look_name(chair.uid) not in rig.saved
    rig.assert_nothing_is_left_over()


def test_doubles_that_a_loop_closure_joins_keep_the_better_photograph():
    drift = planar_pose(0, -4.0, 0)

    def drifted(o):
        field = "map_from_sensor" if isinstance(o, Scan) else "map_from_camera"
        return replace(o, **{field: drift @ getattr(o, field)})

    rig = Restarting().feed(photographed(look(ROOM, SPOTS), b"first", 1, [1, 0])).restart()
    rig.feed(map(drifted, photographed(look(ROOM, SPOTS, start=100), b"second", 2, [0, 1]))).restart()
    rig.contents.shift("robot", lambda time: np.linalg.inv(drift) if time >= 100 else np.eye(4))
    (chair,) = rig.publish().restart().objects()
    assert rig.look_of(chair)[0] == b"second"
    rig.assert_nothing_is_left_over()


@pytest.mark.parametrize(
    ("rgb", "name"),
    [((20, 20, 22), "black"), ((235, 230, 215), "white"), ((110, 70, 35), "brown"), ((240, 220, 40), "yellow")],
)
def test_pixels_get_their_everyday_names(rgb, name):
    assert COLOURS[colour_shares(np.array([rgb], np.uint8)).argmax()] == name


def test_an_object_has_its_colour_even_if_the_image_stays_on_the_robot():
    observations = look(ROOM, SPOTS, colour=(200, 30, 30))
    for sent in observations, with_frames(observations, without_image):
        assert [chair["colour"] for chair in Rig().feed(sent).objects()] == ["red"]
    assert "colour" not in Rig().feed(look(ROOM, SPOTS)).objects()[0].props


def test_no_pixel_of_a_person_leaves_with_a_frame():
    frames = with_frames(look(room_with(*PEOPLE), SPOTS, colour=(200, 150, 120)), without_image)
    people = [d for frame in frames if isinstance(frame, Frame) for d in frame.detections if d.label == "person"]
    assert people
    assert all(person.swatch is None for person in people)


@pytest.mark.parametrize("depth", [False, True])
def test_people_are_counted_until_they_are_seen_to_have_left_or_long_unseen(depth):
    world, turned_away = room_with(*PEOPLE), [(x, y, -yaw) for x, y, yaw in SPOTS]

    def count(rig, world, spots, start):
        (room,) = rig.feed(look(world, spots, depth=depth, start=start)).graph.labelled("Room")
        return room["people"]

    rig = Rig(world)
    assert count(rig, world, SPOTS, 0) == 2
    assert count(rig, world.without(0), SPOTS, 12) == 1
    assert count(rig, world.without(0), turned_away, 24) == 1
    assert count(rig, world.without(0), turned_away, 100) == 0
    assert rig.graph.labelled("Room")[0]["people_seen"] >= 100


def test_a_detector_that_is_not_known_to_see_people_counts_none():
    silent = with_frames(look(ROOM, SPOTS), lambda frame: replace(frame, detections=()))
    assert "people" not in Rig(ROOM).feed(silent).graph.labelled("Room")[0].props
    told = with_frames(silent, lambda frame: replace(frame, classes=("chair", "Person")))
    assert Rig(ROOM).feed(told).graph.labelled("Room")[0]["people"] == 0


def test_an_object_is_in_the_room_that_holds_its_centre_though_it_was_seen_from_the_next():
    rig = Rig(ROOM)
    ((near, room),) = rig.rooms.items()
    far = rig.draft.new_uid("Room")
    for uid, outline in (near, shapely.box(-5, -5, 5, 2.38)), (far, shapely.box(-5, 2.38, 5, 5)):
        rig.draft.put("Room", uid, x=0, y=0, z=0, footprint=outline.wkt, floor_z=0.0, height=3.0)
        rig.rooms[uid] = dataclasses.replace(room, footprint=outline)
    (chair,) = rig.feed(look(ROOM, SPOTS)).objects()
    assert rig.graph.parent(chair.uid).uid == far


def test_a_robot_whose_detector_lacks_a_class_does_not_retire_such_objects():
    world = room_with(thing("exit sign", 0, 2.5, (0.4, 0.1, 0.3), z=0.9))
    rig = Rig().feed(look(world, SPOTS, depth=True))

    def silent(classes, start):
        observations = look(world, SPOTS * 2, depth=True, start=start)
        return with_frames(observations, lambda frame: replace(frame, detections=(), classes=classes))

    assert rig.feed(silent(("chair",), 100)).objects("exit sign")
    assert not rig.feed(silent(("chair", "Exit_Sign"), 200)).objects("exit sign")
