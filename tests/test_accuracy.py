"""Holds the accuracy on a few public cases of each kind. Each bound lies a little under the measured figure."""

import pytest

from benchmarks.rooms import VOXEL, measure


@pytest.mark.parametrize(
    ("case", "least"),
    [
        ("plain/Freiburg52_scan", 97),
        ("plain/office_e", 97),
        ("furnished/office_a", 95),
        ("furnished/office_g", 95),
        ("slam/fr052", 90),
        ("slam/fr079_step09", 85),
        ("campus/gdc1", 80),
    ],
)
def test_rooms_of_2d_maps(data, case, least):
    scores = measure(data / "rooms" / case)
    assert scores["mIoU"] >= least
    assert scores["spill"] < 2


@pytest.mark.parametrize(
    ("case", "voxel", "least"), [("house", 0, 97), ("office", VOXEL, 92), ("institute", VOXEL, 92)]
)
def test_rooms_and_doors_of_simulated_scans(data, case, voxel, least):
    scores = measure(data / "scans" / case, voxel)
    assert min(scores["mIoU"], scores["room F1"], scores["door F1"]) >= least


@pytest.mark.parametrize(
    ("case", "voxel", "least"),
    [
        ("office_wing", 0, 94),
        ("office_wing", VOXEL, 90),
        ("long_corridor", 0, 90),
        ("geb079", 0, 90),
        ("office_upside_down", 0, 90),
        ("lobby", VOXEL, 90),
    ],
)
def test_rooms_doors_and_routes_of_real_maps(data, case, voxel, least):
    scores = measure(data / "real" / case, voxel)
    assert scores["upright"] and scores["mIoU"] >= least
    assert scores["extra rooms"] <= 1 and scores["false doors"] <= 2
    assert scores["doors found"] >= 0.8 * scores["doors"]
    assert scores["routes found"] >= 0.8 * scores["routes"]


@pytest.mark.parametrize("case", ["hall_and_room_y_up", "garage", "theatre", "lab"])
def test_a_real_map_with_an_unusual_floor_stands_upright_and_whole(data, case):
    scores = measure(data / "real" / case)
    assert scores["upright"] and scores["mIoU"] >= 90
