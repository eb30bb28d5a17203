"""Each parser of ours, given a sound file with a few random edits."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import load_settings
from pix2g_kg.schema.validation import check
from tests.ingest.depth_camera import pan, save, stored
from tests.ingest.inputs import POINTS, read
from tests.ingest.test_clouds import WRITERS, octomap
from tests.ingest.test_ros_map import saved
from tests.ingest.test_scan_folder import images, scans

MATRIX = b"1 0 0 0.5 0 1 0 0 0 0 1 2\n"
FILES = {
    "a.log": b"PARAM laser_front_laser_fov 3.14\nFLASER 3 1 2 3 0 0 0 0 0 0 1e9 h 1\n",
    "robot.log": b"ROBOTLASER1 0 -1 2 1 30 0.1 0 2 1 2 0 1 2 3 1 2 3 0 0 0 0 0 1e9 h 1\n",
    "a.csv": b'title\n"x";y;z (mm)\n1,5;2;3\n4;5;6\n',
    "a.pts": b"2\n1 2 3 9\n2 5 6 9\n2\n3 8 9 9\n4 1 1 9\n",
    "a.pcd": b"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 2\nHEIGHT 1\nPOINTS 2\nDATA ascii\n1 2 3\n4 5 6\n",
    "a.ply": b"ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\nproperty float z\n"
    b"end_header\n1 2 3\n4 5 6\n",
    "a.bt": octomap({(1, 2, 3): True, (1, 2, 4): False}),
    "map.yaml": b"image: map.png\nresolution: 0.05\norigin: [1, 2, 0.5]\nnegate: 0\nfree_thresh: 0.2\nmode: scale\n",
    **dict.fromkeys(("binary.pcd", "packed.pcd", "little.ply", "a.las", "a.laz")),
}
SIDE_FILES = [
    ("scans", "poses.csv", b"time,x,y,z,qx,qy,qz,qw\n1,0,0,0,0,0,0,1\n2,1,0,0,0,0,1,0\n"),
    ("scans", "poses.csv", b"x (mm);y (mm);yaw (deg)\n0;0;10\n1;0;20,5\n"),
    ("scans", "poses.csv", MATRIX * 2),
    ("scans", "times.txt", b"0.5\n0.75\n"),
    ("scans", "calib.txt", b"P2: 40 0 16 0 0 40 12 0 0 0 1 0\nTr: " + MATRIX),
    ("rgbd", "depth.txt", b"# time file\n0.5 depth/0.png\n0.6 depth/1.png\n"),
    ("rgbd", "groundtruth.txt", b"0.5 0 0 0 0 0 0 1\n0.6 0.1 0 0 0 0 0 1\n"),
    ("rgbd", "intrinsics.txt", b"120 0 80\n0 120 60\n0 0 1\n"),
    ("rgbd", "intrinsics.json", b'{"fx": 120, "fy": 120, "cx": 80, "cy": 60, "scale": 5000}'),
]
PIECES = st.sampled_from([b"", b"-1", b"0", b"nan", b"inf", b"1e999", b"9" * 12, b"\n", b" ", b",", b'"', b"\xff"])
EDITS = st.lists(
    st.tuples(st.integers(0, 700), st.integers(0, 3), PIECES | st.binary(max_size=3)), min_size=1, max_size=3
)


def mangled(data, edits):
    for at, length, piece in edits:
        at %= len(data) + 1
        data = data[:at] + piece + data[at + length :]
    return data


def assert_sound_or_refused(file, seed, opened):
    file.write_bytes(seed)
    assert read(opened)

    @settings(max_examples=100)
    @given(EDITS)
    def mangle(edits):
        file.write_bytes(mangled(seed, edits))
        observations = []
        with suppress(InputError):
            observations = read(opened)
        for observation in observations:
            check(observation)

    mangle()


@pytest.mark.parametrize("name", FILES)
def test_a_mangled_file_gives_sound_observations_or_a_message(tmp_path, name):
    saved(tmp_path)
    if FILES[name] is None:
        WRITERS[name](tmp_path / name, POINTS)
    assert_sound_or_refused(tmp_path / name, FILES[name] or (tmp_path / name).read_bytes(), tmp_path / name)


@pytest.mark.parametrize(("kind", "name", "seed"), SIDE_FILES, ids=[name for _, name, _ in SIDE_FILES])
def test_a_mangled_side_file_gives_sound_observations_or_a_message(tmp_path, kind, name, seed):
    for folder, other, content in SIDE_FILES:
        if folder == kind and not (other == "intrinsics.txt" and name == "intrinsics.json"):
            (tmp_path / other).write_bytes(content)
    if kind == "scans":
        scans(tmp_path / "clouds", range(2))
        images(tmp_path / "images", 2)
    else:
        for index in range(2):
            save(stored(pan()[0].depth, 5000), tmp_path / "depth" / f"{index}.png")
    assert_sound_or_refused(tmp_path / name, seed, tmp_path)


@given(edits=EDITS)
def test_mangled_settings_are_sound_or_get_a_message(tmp_path_factory, edits):
    path = tmp_path_factory.getbasetemp() / "settings.toml"
    path.write_bytes(mangled(b'units = "ft"\ndepth_scale = 5000\n[ros]\ntopics = ["/a"]\nmin_range = 0.5\n', edits))
    with suppress(InputError):
        chosen = load_settings(path)
        assert np.min([chosen.depth_scale, chosen.ros.min_range]) >= 0


@pytest.mark.parametrize("text", ["a = " + "[" * 60_000, "a." * 30_000 + "a = 1"], ids=["arrays", "keys"])
def test_deeply_nested_settings_are_refused(tmp_path, text):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match="nested too deeply"):
        load_settings(tmp_path / "a.toml")
