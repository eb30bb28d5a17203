import numpy as np
import pytest
from msgspec.structs import replace

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Cloud, Detection, Finished, Frame, Grid, Photo, PoseCorrection, Scan
from pix2g_kg.schema.validation import check

POSE = np.eye(4)
CHAIR = Detection(label="chair", score=0.5, box=(0, 0, 2, 2))
PHOTO = Photo(jpeg=b"\xff\xd8\xff", quality=1, embedding=np.ones(1), model="model")
SCAN = Scan(points=np.ones((2, 3)), map_from_sensor=POSE)
FRAME = Frame(map_from_camera=POSE, intrinsics=np.eye(3), size=(4, 3), depth=np.ones((3, 4), "f4"), detections=(CHAIR,))
GRID = Grid(cells=np.zeros((2, 2), "i1"), resolution=0.05, map_from_grid=POSE)
CLOUD = Cloud(points=np.full((1, 3), 5.8e6))
LOOP = PoseCorrection(times=np.array([1.0, 2]), map_from_sensor=np.array([POSE, POSE]))


@pytest.mark.parametrize(
    ("sound", "field", "wrong"),
    [
        (SCAN, "points", np.ones((3, 2))),
        (SCAN, "points", [[1, 2, 3]]),
        (SCAN, "points", np.full((1, 3), np.nan)),
        (SCAN, "points", np.full((1, 3), 1e6)),
        (SCAN, "map_from_sensor", 2 * POSE),
        (SCAN, "map_from_sensor", np.diag([1.0, 1, -1, 1])),
        (SCAN, "map_from_sensor", POSE + np.eye(4, k=-3)),
        (SCAN, "time", 1.75e18),
        (SCAN, "robot", "two\nlines"),
        (Finished(), "seq", -1),
        (FRAME, "depth", np.ones((4, 3), "f4")),
        (FRAME, "depth", np.ones((3, 4), "u2")),
        (FRAME, "colour", np.ones((3, 4, 3))),
        (FRAME, "size", (100_000, 100_000)),
        (FRAME, "intrinsics", np.zeros((3, 3))),
        (FRAME, "detections", (replace(CHAIR, score=80),)),
        (FRAME, "detections", (replace(CHAIR, box=(2, 0, 1, 2)),)),
        (FRAME, "detections", (replace(CHAIR, swatch=np.ones((2, 2, 3), "u1")),)),
        (FRAME, "detections", (replace(CHAIR, photo=replace(PHOTO, jpeg=b"<svg>")),)),
        (FRAME, "detections", (replace(CHAIR, photo=replace(PHOTO, quality=0)),)),
        (FRAME, "detections", (replace(CHAIR, photo=replace(PHOTO, embedding=np.full(1, np.nan))),)),
        (FRAME, "classes", ("two\nlines",)),
        (FRAME, "place", {"office": float("nan")}),
        (GRID, "cells", np.full((2, 2), 50, "i1")),
        (GRID, "resolution", 0),
        (CLOUD, "free", np.ones(3)),
        (LOOP, "times", np.array([2.0, 1])),
        (LOOP, "map_from_sensor", POSE[None]),
    ],
)
def test_the_field_that_is_wrong_is_named(sound, field, wrong):
    check(sound)
    with pytest.raises(InputError, match=rf"{type(sound).__name__}\.{field}\S* must be"):
        check(replace(sound, **{field: wrong}))
