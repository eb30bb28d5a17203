from pathlib import Path

import numpy as np
import pytest

from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.settings import Settings, load_settings
from pix2g_kg.simulation import recording as ros
from tests.ingest.inputs import INTRINSICS, SIZE, START, bag, driving, mounted, sweeps
from tests.ingest.test_bags import laser, odometry

PROFILES = sorted((Path(__file__).parents[2] / "ingest" / "profiles").glob("*.toml"))


@pytest.mark.parametrize("profile", PROFILES, ids=lambda path: path.stem)
def test_each_profile_loads_and_reads_a_bag(tmp_path, profile):
    settings = load_settings(profile)
    assert settings != Settings()
    when, camera = START + 0.5, "/camera/camera"
    sensors = [
        *(sweeps([0.5], topic)[0] for topic in ("/velodyne_points", "/ouster/points")),
        *sweeps([0.5], "/cloud_registered", "camera_init"),
        laser(),
        mounted("camera", np.eye(4)),
        (f"{camera}/color/camera_info", when, ros.camera_info(when, "camera", INTRINSICS, SIZE)),
        (f"{camera}/color/image_raw", when, ros.image(when, "camera", "rgb8", np.zeros((24, 32, 3), "u1"))),
        (
            f"{camera}/aligned_depth_to_color/image_raw",
            when,
            ros.image(when, "camera", "16UC1", np.ones((24, 32), "u2")),
        ),
    ]
    path = bag(tmp_path, driving(parent="camera_init"), odometry(), sensors)
    assert len(list(open_source(path, settings).observations())) == (1 if settings.ros.topics else 2)
