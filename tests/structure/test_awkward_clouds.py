"""Clouds as users bring them, through the whole build."""

import numpy as np
import pytest
import shapely

import pix2g_kg
from pix2g_kg.schema.errors import InputError
from tests.structure.clouds import HEIGHT, ROOMS, faces, flight, storey, turn, write_ply

POINTS = storey() @ turn("z", 12).T
AREAS = sorted(shapely.box(*room).area for room in ROOMS)


@pytest.fixture
def build(tmp_path):
    def build(points):
        return pix2g_kg.build(write_ply(tmp_path / "cloud.ply", points), db=tmp_path / "site").graph

    return build


def areas(graph):
    return sorted(room["area"] for room in graph.labelled("Room"))


@pytest.mark.parametrize(
    "points",
    [
        pytest.param(POINTS, id="clean"),
        pytest.param(POINTS @ turn("x", 4).T, id="tilted"),
        pytest.param(POINTS @ turn("y", 30).T, id="slanted mount"),
        pytest.param(POINTS @ turn("x", 180).T, id="upside down"),
        pytest.param(POINTS @ turn("x", -90).T, id="y up"),
        pytest.param(POINTS * 1000, id="millimetres"),
        pytest.param(POINTS + np.array([500_000, 5_800_000, 310]), id="far away"),
        pytest.param(np.vstack([POINTS, [[4000, -2500, 1], [-3000, 10, 900], [5, 5, -2000]]]), id="strays"),
        pytest.param(storey(ceiling=False), id="no ceiling"),
        pytest.param(storey(floor=False), id="no floor"),
    ],
)
def test_gives_the_same_rooms_and_doors(build, points):
    graph = build(points)
    assert areas(graph) == pytest.approx(AREAS, rel=0.02)
    assert len(graph.labelled("Storey")) == len(graph.labelled("Building")) == 1
    assert sum(len(graph.targets(door.uid, "CONNECTS")) == 2 for door in graph.labelled("Door")) == 3


def test_half_a_metre_of_drift_is_one_storey(build):
    points = np.vstack([storey() + np.array([13.2 * wing, 0, 0]) for wing in range(3)])
    points[:, 2] += 0.5 * np.sin(points[:, 0] / 39.4 * np.pi)
    graph = build(points)
    assert len(graph.labelled("Storey")) == 1
    assert len(areas(graph)) == 3 * len(ROOMS)
    assert np.ptp([room["floor_z"] for room in graph.labelled("Room")]) > 0.3


def test_one_room_is_one_room(build):
    assert areas(build(storey(ROOMS[:1], ()))) == pytest.approx([4.2 * 4.6], rel=0.02)


@pytest.mark.parametrize(
    ("points", "cause"),
    [(POINTS * (1, 1, 0), "flat"), (faces(0, 0, 9, 9, 0, 3, "FC"), "no walls"), (POINTS[:30], "too few")],
)
def test_a_cloud_without_rooms_says_why(build, points, cause):
    with pytest.raises(InputError, match=cause):
        build(points)


@pytest.mark.parametrize("head", [2.2, HEIGHT], ids=["under a lintel", "up to the ceiling"])
def test_rooms_joined_by_a_three_metre_opening_stay_apart(build, head):
    graph = build(storey([(0, 0, 6, 6), (6.2, 0, 12, 6)], [(6, 1.5, 6.2, 4.5, 0, head)]))
    assert areas(graph) == pytest.approx([34.8, 36], rel=0.02)
    (opening,) = graph.labelled("Door")
    assert (opening["type"], opening["width"]) == ("opening", pytest.approx(3, abs=0.1))


def test_no_room_leaks_outdoors_through_glass(build):
    glazed = storey([(0, 0, 6, 5)], [(0.3, -0.3, 5.7, 0, 0, 2.4)])
    terrace = faces(-2, -7, 8, -0.3, 0, 0, "F")[::3]
    assert areas(build(np.vstack([glazed, terrace]))) == pytest.approx([30], rel=0.03)


def test_a_stair_connects_the_corridors_of_two_storeys(build):
    graph = build(np.vstack([storey(), storey(z=3), flight(6, 5.85, 3)]))
    (stair,) = graph.labelled("Stair")
    assert sorted(round(room["floor_z"]) for room in graph.targets(stair.uid, "CONNECTS")) == [0, 3]


def test_buildings_on_a_slope_have_a_storey_each(build):
    graph = build(np.vstack([storey(), storey(z=1.4) + np.array([0, 30, 0])]))
    assert len(graph.labelled("Building")) == 2
    assert sorted(level["elevation"] for level in graph.labelled("Storey")) == pytest.approx([0, 1.4], abs=0.03)
    assert areas(graph) == pytest.approx(sorted(2 * AREAS), rel=0.02)
