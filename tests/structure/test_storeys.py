import numpy as np
import pytest

from pix2g_kg.schema.packing import pack, unpack
from pix2g_kg.structure.storeys.floors import Floor, find_floors, split_by_floor
from pix2g_kg.structure.storeys.stairs import find_stairs
from tests.structure.clouds import HEIGHT, ROOMS, faces, flight, storey


def elevations(points):
    return [floor.elevation for floor in find_floors(points)]


@pytest.mark.parametrize("slab", [0.18, 0.4, 1.3])
def test_ceilings_and_desks_are_not_floors(slab):
    levels = [-3 + number * (HEIGHT + slab) for number in range(3)]
    assert elevations(np.vstack([storey(z=z) for z in levels])) == pytest.approx(levels, abs=0.01)


def test_each_storey_gets_its_own_points_whatever_the_chunks():
    lower, upper = storey(), storey(z=3)
    floors = unpack(pack(find_floors(np.vstack([lower, upper]))), list[Floor])
    assert [len(part) for part in split_by_floor(lower, floors)] == [len(lower), 0]
    assert [len(part) for part in split_by_floor(upper, floors)] == [0, len(upper)]


def test_drift_is_followed_and_taken_out():
    level = np.vstack([storey() + np.array([13.2 * wing, 0, 0]) for wing in range(3)])
    points = level + np.outer(0.5 * np.sin(level[:, 0] / 39.4 * np.pi), (0, 0, 1))
    (floor,) = find_floors(points)
    (flattened,) = split_by_floor(points, [floor])
    assert np.quantile(np.abs(flattened[:, 2] - floor.elevation - level[:, 2]), 0.95) < 0.04


def test_a_split_level_is_part_of_its_storey():
    (floor,) = find_floors(np.vstack([storey(), storey(z=0.7) + np.array([13.2, 0, 0])]))
    assert floor.height_at(np.array([[6, 3], [20, 3]])) == pytest.approx([0, 0.7], abs=0.03)


def test_neighbouring_buildings_keep_their_own_floors():
    near, far = np.vstack([storey(), storey(z=3)]), storey(z=1.4) + np.array([0, 30, 0])
    floors = find_floors(np.vstack([near, far]))
    assert [floor.elevation for floor in floors] == pytest.approx([0, 1.4, 3], abs=0.02)
    assert [len(part) for part in split_by_floor(far, floors)] == [0, len(far), 0]
    assert [len(part) for part in split_by_floor(near, floors)] == [len(near) / 2, 0, len(near) / 2]


def test_a_hall_two_storeys_high_has_no_upper_floor():
    hall = storey([(13.2, 0, 27, 6.9)], (), height=5.7)
    floors = find_floors(np.vstack([storey(), storey(z=3), hall]))
    assert [len(part) for part in split_by_floor(hall[hall[:, 0] > 19], floors)][1:] == [0]


def test_a_roof_with_a_parapet_is_no_storey():
    assert len(find_floors(np.vstack([storey(), faces(0, 0, 13, 6.9, 3, 3.8, "LRBTF")]))) == 1


def test_a_stair_runs_from_floor_to_floor():
    points = np.vstack([storey(), storey(z=3), flight(6, ROOMS[3][3] - 1.05, 3)])
    (stair,) = find_stairs(points, find_floors(points))
    assert stair.path[[0, -1], 2] == pytest.approx([0, 3], abs=0.02)
    assert np.allclose(stair.path[[0, -1], :2], [(5.7, 6.35), (11, 6.35)], atol=0.5)
    assert stair.width == pytest.approx(1, abs=0.21)


def test_furniture_is_no_stair():
    points = np.vstack([storey(), storey(z=3)])
    assert find_stairs(points, find_floors(points)) == []
