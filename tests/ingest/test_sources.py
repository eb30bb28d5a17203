import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pix2g_kg.ingest.pose_files import read_trajectory
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.validation import check
from tests.ingest.inputs import POINTS, points_of, read
from tests.ingest.test_clouds import octomap
from tests.ingest.test_ros_map import saved


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("gone.pcd", None, "no file"),
        ("empty.laz", b"", "empty"),
        ("plan.dwg", b"AC1032", r"no format.*\.pcd"),
        ("map.pgm", b"P5", "YAML"),
        ("text.las", b"hello", "text.las"),
        ("text.bag", b"hello", "text.bag"),
        ("text.db3", b"hello", "text.db3"),
        ("text.mcap", b"hello", "text.mcap"),
        ("text.log.gz", b"hello", "text.log.gz"),
        ("", None, "holds no"),
    ],
)
def test_a_bad_input_fails_on_opening_with_a_message(tmp_path, name, content, words):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=words):
        open_source(tmp_path / name)


def test_the_fingerprint_follows_content_and_robot_but_not_the_name(tmp_path):
    for name, points in (("a.xyz", POINTS), ("b.xyz", POINTS), ("c.xyz", POINTS[::-1])):
        np.savetxt(tmp_path / name, points)
    a, b, c = (open_source(tmp_path / f"{name}.xyz").fingerprint for name in "abc")
    assert c != a == b != open_source(tmp_path / "a.xyz", robot="other").fingerprint
    assert read(tmp_path / "a.xyz")[0].stream == a


def test_a_given_transform_moves_only_its_own_robot(tmp_path):
    np.savetxt(path := tmp_path / "a.xyz", POINTS)
    transforms = {"scout": [10, 0, 1, 90]}
    assert np.allclose(
        points_of(path, robot="scout", transforms=transforms), POINTS[:, [1, 0, 2]] * (-1, 1, 1) + (10, 0, 1)
    )
    assert np.allclose(points_of(path, transforms=transforms), POINTS)
    with pytest.raises(InputError, match=r"transforms\.scout"):
        read(path, robot="scout", transforms={"scout": [1, 2]})


def test_a_map_loads_no_other_formats_library(tmp_path):
    script = f"import sys, pix2g_kg.ingest.sources as s; s.open_source({str(saved(tmp_path))!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"laspy", "pye57", "pypcd4", "rosbags", "mcap", "websockets", "scipy"} & set(loaded)


SEEDS = {
    "a.log": b"PARAM laser_front_laser_fov 3.14\nFLASER 3 1 2 3 0 0 0 0 0 0 1e9 h 1\n"
    b"ROBOTLASER1 0 -1 2 1 30 0.1 0 2 1 2 0 1 2 3 1 2 3 0 0 0 0 0 1e9 h 1\n",
    "a.csv": b'title\n"x";y;z (mm)\n1,5;2;3\n4;5;6\n',
    "a.pcd": b"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 2\nHEIGHT 1\nPOINTS 2\nDATA ascii\n1 2 3\n4 5 6\n",
    "a.ply": b"ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\nproperty float z\n"
    b"end_header\n1 2 3\n4 5 6\n",
    "a.bt": octomap({(1, 2, 3): True, (1, 2, 4): False}),
    "poses.csv": b"time,x,y,z,qx,qy,qz,qw\n1,0,0,0,0,0,0,1\n2,1,0,0,0,0,1,0\n",
}
PIECES = st.sampled_from([b"", b"-1", b"0", b"nan", b"inf", b"1e999", b"9" * 12, b"\n", b" ", b",", b'"']) | st.binary(
    max_size=3
)


@pytest.mark.parametrize("name", SEEDS)
@settings(max_examples=120)
@given(edits=st.lists(st.tuples(st.integers(0, 150), st.integers(0, 3), PIECES), min_size=1, max_size=3))
def test_a_mangled_file_gives_sound_observations_or_a_message(tmp_path_factory, name, edits):
    data = SEEDS[name]
    for at, length, piece in edits:
        at %= len(SEEDS[name])
        data = data[:at] + piece + data[at + length :]
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(data)
    observations = []
    with suppress(InputError):
        if name == "poses.csv":
            assert np.isfinite(read_trajectory(path).poses).all()
        else:
            observations = read(path)
    for observation in observations:
        check(observation)
