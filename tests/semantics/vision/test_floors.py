import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pix2g_kg.schema.settings import Settings
from pix2g_kg.semantics.vision.floors.finder import FloorFinder
from pix2g_kg.semantics.vision.floors.fusion import fuse
from training.floors.render import render
from training.floors.rooms import Room

ROWS, COLUMNS = np.mgrid[:150, :200]
TRUE = (ROWS > 90) & ~((ROWS < 120) & (abs(COLUMNS - 50) < 25))


def drawn_room():
    """A brown floor with a blue cupboard on it, before a white wall."""
    picture = np.where(TRUE[..., None], (150, 100, 50), np.where(ROWS[..., None] > 90, (90, 110, 140), 230))
    return (picture + np.random.default_rng(0).normal(0, 2, picture.shape)).astype(np.uint8)


def iou(found, true):
    return (found & true).sum() / (found | true).sum()


def floor_command(*arguments):
    command = [Path(sys.executable).with_name("pix2g"), "floor", "--method", "classical", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_texture_settles_what_the_branches_leave_in_doubt():
    picture = np.full((150, 200, 3), 128, np.uint8)
    picture[90:, ::2], picture[90:, 1::2] = 120, 136
    floor = ROWS >= 90
    neural = np.where(abs(COLUMNS - 100) < 25, 0.45, floor)
    assert iou(fuse(picture, np.full(floor.shape, 0.5), neural), floor) > 0.93


@pytest.mark.parametrize("method", ["neural", "fused"])
def test_the_floor_of_rooms_that_were_not_trained_on_is_found(method):
    find, generators = FloorFinder(Settings().floor_model, method), map(np.random.default_rng, range(1000, 1003))
    images, floors = zip(*(render(Room(rng), rng) for rng in generators), strict=True)
    assert iou(np.array([find(image) for image in images]), np.array(floors) > 0) > 0.7


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (40, 30)])
def test_a_blank_image_of_any_shape_has_no_floor(shape):
    found = FloorFinder("", "classical")(np.zeros((*shape, 3), np.uint8))
    assert found.shape == shape
    assert not found.any()


def test_the_command_follows_a_phones_rotation_tag_and_writes_a_picture_and_a_mask(tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.fromarray(np.rot90(drawn_room())).save(tmp_path / "room.jpg", exif=tags, quality=95)
    result = floor_command(tmp_path / "room.jpg", "--out", tmp_path / "out.png", "--mask", tmp_path / "mask.png")
    assert "of the image is floor" in result.stdout
    assert iou(np.array(Image.open(tmp_path / "mask.png")) > 0, TRUE) > 0.85
    assert Image.open(tmp_path / "out.png").size == (200, 150)


def test_the_command_never_writes_over_the_photograph(tmp_path):
    (photo := tmp_path / "room.png").write_bytes(b"precious")
    assert "different files" in floor_command(photo, "--out", photo).stderr
    assert photo.read_bytes() == b"precious"
