import math

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely import affinity

from pix2g_kg.structure.plan import Opening
from pix2g_kg.structure.walls.buildings import group_buildings
from pix2g_kg.structure.walls.finding import find_walls
from tests.structure.clouds import PARTITION, ROOMS

FOOTPRINTS = [shapely.box(*room) for room in ROOMS]


def axis(wall):
    return shapely.LineString([wall.start, wall.end])


@given(st.floats(0, 360), st.sampled_from([0, 5_800_000]))
def test_walls_run_on_past_partitions_and_meet_on_their_axes(degrees, far):
    walls = find_walls([affinity.translate(affinity.rotate(f, degrees, (0, 0)), far, far) for f in FOOTPRINTS], [])
    inner = [wall for wall in walls if not wall.exterior]
    assert sorted(wall.rooms for wall in inner) == [(0, 1), (0, 1, 2, 3), (1, 2)]
    assert [wall.thickness for wall in inner] == pytest.approx([PARTITION] * 3)
    assert [wall.thickness_measured for wall in walls] == [not wall.exterior for wall in walls]
    assert len(walls) == 7
    for wall in walls:
        others = shapely.union_all([axis(other) for other in walls if other is not wall])
        assert max(shapely.distance(shapely.points([wall.start, wall.end]), others)) < 0.005


@pytest.mark.parametrize(
    ("kind", "lintel", "walled"), [("door", False, True), ("opening", True, True), ("opening", False, False)]
)
def test_a_wall_runs_through_an_opening_only_if_there_is_wall_above(kind, lintel, walled):
    opening = Opening(kind, (4.27, 2.3), math.pi / 2, 2.5, 0, 2.1, lintel)
    walls = find_walls(FOOTPRINTS, [opening])
    assert any(axis(wall).distance(shapely.Point(opening.centre)) < 0.01 for wall in walls) == walled


def test_a_wall_that_juts_into_a_room_is_measured():
    walls = find_walls([shapely.box(0, 0, 6, 4) - shapely.box(3, 0, 3.2, 2)], [])
    assert [wall.thickness for wall in walls if wall.thickness_measured] == [0.2]
    assert len(walls) == 5


def test_no_wall_stands_where_the_map_merely_ends():
    walls = find_walls(FOOTPRINTS[:1], [], frontiers=[shapely.MultiLineString([[(4.2, 0), (4.2, 4.6)]])])
    assert len(walls) == 3


def test_the_walls_within_an_area_are_whole():
    (wall,) = find_walls(FOOTPRINTS, [], within=shapely.box(2, 4.5, 3, 5))
    assert wall in find_walls(FOOTPRINTS, [])
    assert axis(wall).length > 13


def test_open_space_parts_buildings_and_walls_do_not():
    across_the_yard = [affinity.translate(footprint, 0, 15) for footprint in FOOTPRINTS]
    buildings = group_buildings([*FOOTPRINTS, *across_the_yard, FOOTPRINTS[0]])
    assert [members for _, members in buildings] == [[0, 1, 2, 3, 8], [4, 5, 6, 7]]
    assert buildings[0][0].bounds == pytest.approx((-0.25, -0.25, 13.25, 7.15), abs=0.01)


def test_no_rooms_have_no_walls_and_no_building():
    assert find_walls([], []) == group_buildings([]) == []
