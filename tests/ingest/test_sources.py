import subprocess
import sys

import numpy as np
import pytest

from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from tests.ingest.inputs import POINTS, points_of, read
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
