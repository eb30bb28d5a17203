"""The default, pretrained models on a few real frames, and the choice of keyframes."""

import io
from itertools import islice

import numpy as np
import pytest
import skimage.data
from msgspec.structs import replace
from PIL import Image

from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.pinhole import project, unproject
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import moved, planar_pose
from pix2g_kg.schema.vocabulary import OUTDOORS, object_type
from pix2g_kg.semantics.vision.keyframes import Keyframes
from pix2g_kg.semantics.vision.perceiver import Perceiver


def walking(speed, seconds=10, **fields):
    return [
        Frame(time=time, map_from_camera=planar_pose(speed * time, 0, 0), intrinsics=np.eye(3), size=(4, 3), **fields)
        for time in np.arange(0, seconds, 1 / 32)
    ]


@pytest.mark.parametrize(("speed", "expected"), [(0, 4), (0.2, 10), (5, 16)])
def test_keyframes_follow_motion_within_the_detectors_pace(speed, expected):
    assert sum(map(Keyframes().take, walking(speed))) == expected


def test_made_up_times_hold_no_new_view_back():
    assert sum(map(Keyframes().take, walking(4, time_made_up=True))) == 107


def test_each_robot_has_keyframes_of_its_own():
    keyframes = Keyframes()
    assert all(keyframes.take(walking(0, robot=robot)[0]) for robot in "ab")


def test_frames_that_need_no_model_load_none():
    perceiver, colour = Perceiver(Settings(detector="never loaded")), np.zeros((3, 4, 3), np.uint8)
    first, second, *_ = walking(0, colour=colour)
    perceiver.skip(first)
    for frame in second, replace(second, time=9, detections=()), replace(second, time=9, colour=None):
        assert perceiver(frame) is frame


@pytest.fixture(scope="module")
def kitchen(data):
    source = open_source(data / "kitchen_rgbd")
    frames = islice(source.observations(), 0, 15, 7)
    return [replace(frame, map_from_camera=source.map_from_input @ frame.map_from_camera) for frame in frames]


def test_the_kitchens_furniture_is_found_and_is_indoors(kitchen):
    seen = Perceiver()(kitchen[0])
    sure = {object_type(found.label): found.box for found in seen.detections if found.score > 0.9}
    assert {"chair", "table", "cup"} <= sure.keys()
    assert sure["cup"] == pytest.approx((376, 156, 418, 197), abs=10)
    assert seen.place[OUTDOORS] < 0.1
    assert seen.ground is None


def test_without_depth_the_rays_to_the_floor_land_where_depth_has_the_floor(kitchen):
    frame = kitchen[-1]
    rays = Perceiver()(replace(frame, depth=None)).ground
    columns, rows = project(frame.intrinsics, rays).round().astype(int).T
    depth = frame.depth[rows, columns]
    heights = moved(frame.map_from_camera, unproject(frame.intrinsics, columns, rows, depth))[depth > 0, 2]
    assert len(heights) > 200
    assert np.mean(heights < 0.1) > 0.9


def stills(colour, settings=None):
    """The second look of a camera that stands still, at which photographs are taken."""
    perceiver, lens = Perceiver(settings), np.array([[500, 0, 256], [0, 500, 256], [0, 0, 1.0]])
    fields = {"size": colour.shape[1::-1], "depth": np.ones(colour.shape[:2], "f4"), "map_from_camera": np.eye(4)}
    return [perceiver(Frame(time=time, colour=colour, intrinsics=lens, **fields)) for time in (0, 5)][-1]


def test_photographs_show_no_people(kitchen):
    colour = kitchen[0].colour.copy()
    colour[30:222, 440:600] = skimage.data.astronaut()[:384:2, 40:360:2]
    seen = stills(colour)
    (person,) = (found for found in seen.detections if found.label == "person")
    assert person.photo is None
    (table,) = (found for found in seen.detections if found.label == "table" and found.photo)
    red, _, blue = np.array(Image.open(io.BytesIO(table.photo.jpeg)), int).transpose(2, 0, 1)
    painted_over = (abs(red - 128) < 4) & (abs(blue - 128) < 4)
    assert painted_over[:10, -50:-40].all()


def test_a_class_that_the_user_names_is_detected_and_outranks_the_fixed_ones():
    seen = stills(skimage.data.coffee(), Settings(classes=("Saucer",)))
    assert "saucer" in seen.classes
    assert {"saucer", "cup"} <= {found.label for found in seen.detections}
    with pytest.raises(InputError, match="cannot find 'saucer'"):
        stills(skimage.data.coffee(), Settings(classes=("saucer",), open_detector=""))
