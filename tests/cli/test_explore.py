import json
import math
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from pix2g_kg.cli.app import app
from pix2g_kg.navigation.sight import CAMERA_RANGE, STEP
from pix2g_kg.schema.errors import InputError
from tests.navigation.flats import EXIT, START, finer, flat, is_clear, write_map, xy


def explore(path, start, exit_, *options):
    points = [text if isinstance(text, str) else "{},{}".format(*text) for text in (start, exit_)]
    arguments = ["explore", path, "--start", points[0], "--exit", points[1], "--format", "json", *options]
    return json.loads(CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout)


@pytest.mark.parametrize(
    ("strategy", "resolution"), [("prior", STEP), ("frontier", STEP), ("prior", 0.05), ("prior", 0.1)]
)
def test_the_robot_walks_over_free_floor_to_the_exit_that_its_camera_saw(tmp_path, strategy, resolution):
    floor = finer(flat(), resolution)
    run = explore(write_map(tmp_path, floor, resolution), xy(START), xy(EXIT), "--strategy", strategy)
    assert run["found"]
    assert math.dist(run["path"][0], xy(START)) < resolution
    assert math.dist(run["path"][-1], xy(EXIT)) < STEP
    assert all(math.dist(a, b) < 1.5 * STEP and is_clear(floor, a, b, resolution) for a, b in pairwise(run["path"]))
    assert all(spot in run["path"] for spot in run["camera_at"])
    assert math.dist(run["camera_at"][-1], xy(EXIT)) <= CAMERA_RANGE
    assert is_clear(floor, run["camera_at"][-1], xy(EXIT), resolution)


def test_the_path_is_in_the_frame_of_a_moved_and_turned_map(tmp_path):
    def placed(points):
        return np.asarray(points) @ [[0, 1], [-1, 0]] + (-20, -30)

    plain = explore(write_map(tmp_path, flat()), xy(START), xy(EXIT))
    turned = explore(write_map(tmp_path, flat(), origin=(-20, -30, math.pi / 2)), placed(xy(START)), placed(xy(EXIT)))
    assert np.allclose(turned["path"], placed(plain["path"]), atol=1e-3)


def test_points_against_the_walls_of_a_fine_map_stay_on_their_side(tmp_path):
    floor = np.ones((40, 41), bool)
    floor[:, 20] = False
    path = write_map(tmp_path, floor, 0.05)
    assert explore(path, xy((0, 19), 0.05), xy((39, 0), 0.05))["found"]
    assert not explore(path, xy((0, 19), 0.05), xy((5, 21), 0.05))["found"]


def test_an_exit_off_the_floor_is_searched_for_and_not_found(tmp_path, caplog):
    run = explore(write_map(tmp_path, np.ones((20, 20), bool)), "1,1", "-5,100")
    assert not run["found"]
    assert run["camera_at"]
    assert "not on free floor" in caplog.text


@pytest.mark.parametrize(
    ("start", "complaint"),
    [("0.05,0.05", "not on free floor"), ("1e300,1", "spans x 0.00 to 8.40"), ("1,5,2,5", "X,Y"), ("nan,1", "X,Y")],
)
def test_a_bad_start_is_explained(tmp_path, start, complaint):
    with pytest.raises(InputError, match=complaint):
        explore(write_map(tmp_path, flat()), start, xy(EXIT))


def test_a_missing_map_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.yaml"):
        explore(tmp_path / "absent.yaml", "1,1", "2,2")


def test_the_run_is_drawn(tmp_path):
    path = write_map(tmp_path, flat())
    for name in ("run.png", "run.svg"):
        explore(path, xy(START), xy(EXIT), "--picture", tmp_path / name)
    assert (np.asarray(Image.open(tmp_path / "run.png")) == (226, 92, 46)).all(2).any()
    assert "Exit found" in "".join(ElementTree.parse(tmp_path / "run.svg").getroot().itertext())
    with pytest.raises(InputError, match=r"\.png or \.svg"):
        explore(path, xy(START), xy(EXIT), "--picture", tmp_path / "run.gif")
