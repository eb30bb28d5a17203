"""Small rooms with chosen furniture, seen through the simulated sensors."""

import math
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as altered

from pix2g_kg.schema.observations import Detection, Frame, Scan
from pix2g_kg.schema.transforms import planar_pose
from tests.semantics.rig import CHAIR, Rig, look, room_with, thing

SPOTS = [(x, 0.0, math.pi / 2) for x in np.linspace(-0.8, 0.8, 8)]


def frames_changed(observations, change):
    return [change(o) if isinstance(o, Frame) else o for o in observations]


@pytest.mark.parametrize("depth", [False, True])
def test_one_chair_seen_fifty_times_is_one_node(depth):
    circle = [(2 * math.cos(a), 2.5 + 2 * math.sin(a), a + math.pi) for a in np.linspace(0, 6.2, 50)]
    (chair,) = Rig().feed(look(room_with(CHAIR), circle, depth=depth, noise=0.04)).objects()
    assert chair["type"] == "chair"
    assert math.dist(chair.position, CHAIR.centre) < 0.1
    assert chair["sightings"] > 30


@pytest.mark.parametrize("depth", [False, True])
def test_two_chairs_side_by_side_are_two_nodes(depth):
    pair = [thing("chair", x, 2.5, (0.48, 0.48, 0.9)) for x in (-0.27, 0.27)]
    chairs = Rig().feed(look(room_with(*pair), SPOTS * 2, depth=depth)).objects("chair")
    assert sorted(chair["x"] for chair in chairs) == pytest.approx([-0.27, 0.27], abs=0.1)


@pytest.mark.parametrize("depth", [False, True])
def test_a_long_table_seen_in_parts_is_one_node(depth):
    table = thing("table", 0, 1.5, (5.0, 0.9, 0.75))
    spots = [(x, 0.0, math.pi / 2) for x in np.linspace(-2.5, 2.5, 24)]
    (node,) = Rig().feed(look(room_with(table), spots, depth=depth)).objects("table")
    assert node["size_x"] == pytest.approx(5.0, abs=0.5)
    assert abs(math.sin(node["yaw"])) < 0.1


def test_a_box_is_turned_as_its_object_is():
    cabinet = replace(thing("cabinet", 0, 2.5, (1.2, 0.5, 1.2)), yaw=0.5)
    (node,) = Rig().feed(look(room_with(cabinet), SPOTS)).objects("cabinet")
    assert node["yaw"] == pytest.approx(0.5, abs=0.1)
    assert [node["size_x"], node["size_y"], node["size_z"]] == pytest.approx(cabinet.size, abs=0.15)


def test_one_stray_detection_makes_no_node():
    observations = look(room_with(CHAIR), SPOTS)
    hit = next(o for o in observations if isinstance(o, Frame) and o.detections)
    assert (
        not Rig().feed(frames_changed(observations, lambda f: f if f is hit else altered(f, detections=()))).objects()
    )


def test_people_are_never_stored():
    assert not Rig().feed(look(room_with(thing("person", 0, 2.5, (0.5, 0.3, 1.7))), SPOTS * 2)).objects()


def test_a_cup_rests_on_its_table():
    table, cup = thing("table", 0, 1.7, (1.4, 0.8, 0.75)), thing("cup", 0.2, 1.5, (0.1, 0.1, 0.13), z=0.75)
    rig = Rig().feed(look(room_with(table, cup), SPOTS * 2, depth=True))
    (node,) = rig.objects("cup")
    assert rig.graph.targets(node.uid, "RESTS_ON") == rig.objects("table")


@pytest.mark.parametrize(("label", "stored"), [("Swivel_Chair", "chair"), ("Pallet jack", "pallet jack")])
def test_names_follow_the_vocabulary_or_else_the_detector(label, stored):
    def rename(frame):
        return altered(frame, detections=tuple(altered(d, label=label) for d in frame.detections if d.label == "chair"))

    (node,) = Rig().feed(frames_changed(look(room_with(CHAIR), SPOTS), rename)).objects()
    assert node["type"] == stored
    assert math.dist(node.position, CHAIR.centre) < 0.25


def test_a_mask_picks_its_object_out_of_a_shared_box():
    left, right = thing("box", -0.4, 2.0, (0.5, 0.4, 0.6)), thing("box", 0.4, 2.0, (0.5, 0.4, 0.6))
    both = Detection(label="box", score=0.9, box=(45, 64, 115, 106), mask=np.array([[False, True]]))
    observations = look(room_with(left, right), [(0, 0, math.pi / 2)] * 4, depth=True)
    (node,) = Rig().feed(frames_changed(observations, lambda frame: altered(frame, detections=(both,)))).objects()
    assert node["x"] == pytest.approx(0.4, abs=0.1)


@pytest.mark.parametrize("blank", [0.0, np.nan, np.inf, 65.535])
def test_holes_in_the_depth_image_change_nothing(blank):
    def perforate(frame):
        return altered(frame, depth=np.where(np.arange(160) % 3, frame.depth, np.float32(blank)))

    (chair,) = Rig().feed(frames_changed(look(room_with(CHAIR), SPOTS, depth=True), perforate)).objects()
    assert math.dist(chair.position, CHAIR.centre) < 0.1


def test_senseless_detections_are_ignored():
    boxes = [(10, 10, 10, 10), (50, 50, 20, 20), (np.nan, 0, 5, 5), (0, 0, np.inf, 9), (-900, -900, -800, -800)]
    junk = tuple(Detection(label="chair", score=0.9, box=box) for box in boxes)
    observations = frames_changed(look(room_with(CHAIR), SPOTS), lambda f: altered(f, detections=f.detections + junk))
    assert len(Rig().feed(observations).objects()) == 1


def test_frames_without_range_points_make_scenes_and_one_warning(caplog):
    rig = Rig().feed(o for o in look(room_with(CHAIR), SPOTS * 4) if isinstance(o, Frame))
    assert not rig.objects()
    assert ["range points" in record.message for record in caplog.records] == [True]
    assert {scene["type"] for scene in rig.graph.labelled("Scene")} == {"unknown"}


def test_far_coordinates_give_the_same_object():
    far = planar_pose(500_000, 5_800_000, 0, 300)

    def shift(o):
        field = "map_from_sensor" if isinstance(o, Scan) else "map_from_camera"
        return altered(o, **{field: far @ getattr(o, field)})

    observations = look(room_with(CHAIR), SPOTS)
    (near_chair,), (far_chair,) = Rig().feed(observations).objects(), Rig().feed(map(shift, observations)).objects()
    assert np.subtract(far_chair.position, far[:3, 3]) == pytest.approx(near_chair.position, abs=0.02)


LINK_FROM_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])


@pytest.mark.parametrize("mistake", [lambda pose: pose @ LINK_FROM_OPTICAL.T, np.linalg.inv], ids=["link", "inverted"])
def test_a_camera_pose_in_the_wrong_convention_is_put_right_and_reported(mistake, caplog):
    observations = look(room_with(replace(CHAIR, centre=(2.5, 0, 0.45))), [(0, x, 0.1) for x, _, _ in SPOTS])
    observations = frames_changed(observations, lambda f: altered(f, map_from_camera=mistake(f.map_from_camera)))
    (chair,) = Rig().feed(observations).objects()
    assert math.dist(chair.position, (2.5, 0, 0.45)) < 0.1
    assert len(caplog.records) == 1


@pytest.mark.parametrize("first_row", [0, 1, 2])
def test_a_depth_image_with_only_a_few_rows_of_readings_is_lifted(first_row):
    def rings(frame):
        depth = np.zeros((480, 640), np.float32)
        depth[first_row::16] = frame.depth.repeat(4, axis=0).repeat(4, axis=1)[first_row::16]
        detections = tuple(altered(d, box=tuple(4 * edge for edge in d.box)) for d in frame.detections)
        lens = np.diag([4, 4, 1]) @ frame.intrinsics
        return altered(frame, depth=depth, size=(640, 480), intrinsics=lens, detections=detections)

    (chair,) = Rig().feed(frames_changed(look(room_with(CHAIR), SPOTS, depth=True), rings)).objects("chair")
    assert math.dist(chair.position, CHAIR.centre) < 0.15
