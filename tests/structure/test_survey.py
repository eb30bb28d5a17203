import itertools
import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from shapely import affinity

from pix2g_kg.structure.storeys.floors import Floor
from pix2g_kg.structure.survey import survey
from pix2g_kg.structure.topdown import Segmentation, TopDown
from tests.structure.clouds import DOORS, HEIGHT, ROOMS, WINDOW, cells_in, faces, plan_of, storey, turn, view_of

YAW = 27


@pytest.fixture(scope="module")
def plan():
    return plan_of(storey() @ turn("z", YAW).T)


def straightened(shape):
    return affinity.rotate(shape, -YAW, (0, 0))


def segmented(rooms, walls, doorways):
    return Segmentation(rooms, walls, doorways, glazing=~walls, trails=np.zeros_like(walls))


def surveyed(labels, occupied=None):
    labels, nothing = labels.astype(np.int32), np.zeros(labels.shape, bool)
    occupied = labels == 0 if occupied is None else occupied
    view = TopDown((0, 0), 0.0, occupied, labels > 0, np.zeros(labels.shape, np.uint64))
    return survey(view, segmented(labels, occupied, nothing), None, Floor.flat(0))


def labelled(points, *shapes):
    """What the survey makes of a cloud whose rooms a segmenter took to be these shapes."""
    view = view_of(points)
    labels = np.zeros(view.free.shape, np.int32)
    for number, shape in enumerate(shapes, 1):
        labels[cells_in(affinity.translate(shape, *-view.origin), labels.shape)] = number
    return survey(view, segmented(labels, labels < 0, labels < 0), points, Floor.flat(0))


def areas(plan):
    return sorted(room.footprint.area for room in plan.rooms)


def test_footprints_have_four_corners_and_lie_on_the_faces_more_finely_than_a_cell(plan):
    found = [straightened(room.footprint) for room in plan.rooms]
    assert [len(shape.exterior.coords) - 1 for shape in found] == [4] * len(ROOMS)
    for room in ROOMS:
        assert min(shapely.hausdorff_distance(found, shapely.box(*room))) < 0.03


def test_rooms_have_measured_heights_and_spots_clear_of_the_desk(plan):
    desks = shapely.union_all([shapely.box(x + 1.2, y + 1.2, x + 2.7, y + 2) for x, y, _, _ in ROOMS[:3]])
    for room in plan.rooms:
        assert room.height_measured
        assert (room.floor_z, room.height) == pytest.approx((0, HEIGHT), abs=0.02)
        assert room.explored > 0.95
        assert shapely.contains_xy(room.footprint, *room.spot)
        assert straightened(shapely.Point(room.spot)).distance(desks) > 0.4


def rooms_at(plan, opening):
    return sum(room.footprint.dwithin(shapely.Point(opening.centre), 0.4) for room in plan.rooms)


def test_doors_are_measured_between_their_jambs_and_under_their_lintels(plan):
    doors = [door for door in plan.openings if rooms_at(plan, door) == 2]
    centres = sorted(straightened(shapely.Point(door.centre)).coords[0] for door in doors)
    assert np.allclose(centres, [(x + 0.45, 4.67) for x, *_ in DOORS], atol=0.05)
    for door in doors:
        assert (door.kind, door.height_measured) == ("door", True)
        assert (door.width, door.height, door.yaw) == pytest.approx((0.9, 2.1, math.radians(YAW)), abs=0.07)


def test_holes_in_outer_walls_are_doors_or_windows_by_their_sills(plan):
    outer = {opening.kind: opening for opening in plan.openings if rooms_at(plan, opening) == 1}
    assert len(plan.openings) == len(DOORS) + 2
    assert (outer["window"].width, outer["window"].bottom_z, outer["window"].height) == pytest.approx(
        (1.5, 0.9, 1.3), abs=0.11
    )
    assert outer["door"].width == pytest.approx(1.0, abs=0.08)


def test_the_shadow_of_a_cupboard_is_no_door():
    points = storey(ROOMS[:1], ())
    hidden = (points[:, 0] > 4.1) & (np.abs(points[:, 1] - 1.5) < 0.5) & (points[:, 2] < 2)
    points = np.vstack([points[~hidden], faces(3.75, 1, 4.2, 2, 0, 2, "LBT")])
    plan = labelled(points, shapely.box(*ROOMS[0]))
    assert len(plan.rooms) == 1
    assert not plan.openings


def test_a_height_that_was_not_seen_says_so():
    plan = plan_of(storey(ceiling=False))
    assert [room.height_measured for room in plan.rooms] == [False] * len(ROOMS)


@given(st.floats(0, 90), st.floats(2, 9), st.floats(2, 9))
def test_a_rectangle_at_any_angle_keeps_four_corners(degrees, length, width):
    shape = affinity.rotate(shapely.box(7 - length / 2, 7 - width / 2, 7 + length / 2, 7 + width / 2), degrees)
    (room,) = surveyed(cells_in(shape)).rooms
    assert len(room.footprint.exterior.coords) == 5
    assert room.footprint.hausdorff_distance(shape) < 0.08


def test_a_curved_wall_stays_curved():
    shape = shapely.Point(7, 7).buffer(5, 64) & shapely.box(0, 5, 14, 14)
    (room,) = surveyed(cells_in(shape)).rooms
    assert room.footprint.hausdorff_distance(shape) < 0.12
    assert len(room.footprint.exterior.coords) < 20


def test_ragged_cells_give_a_square_room_that_reaches_behind_the_clutter():
    clutter = shapely.buffer(shapely.points([(x, y) for x in np.arange(1.3, 6, 0.7) for y in (1, 5)]), 0.17)
    (room,) = surveyed(cells_in(shapely.box(1, 1, 6, 5) - shapely.union_all(clutter))).rooms
    assert len(room.footprint.exterior.coords) == 5
    assert room.footprint.hausdorff_distance(shapely.box(1, 1, 6, 5)) < 0.06


@given(st.integers(0, 10_000), st.sampled_from([1, 3, 8, 20]))
def test_any_labels_give_valid_rooms_that_do_not_overlap(seed, grain):
    rng = np.random.default_rng(seed)
    labels = np.kron(rng.integers(0, 5, (100 // grain, 100 // grain)), np.ones((grain, grain), int))
    plan = surveyed(labels)
    for room in plan.rooms:
        assert room.footprint.is_valid
        assert shapely.contains_xy(room.footprint, *room.spot)
        assert 0 <= room.explored <= 1
    for one, other in itertools.combinations(plan.rooms, 2):
        assert (one.footprint & other.footprint).area < 1e-6


def test_where_the_map_ends_is_a_frontier():
    labels = cells_in(shapely.box(1, 1, 5, 5))
    (room,) = surveyed(labels, occupied=cells_in(shapely.box(0.8, 0.8, 5, 5.2)) & ~labels).rooms
    assert room.frontier.length == pytest.approx(4, abs=0.3)
    assert room.frontier.bounds[0] == pytest.approx(5, abs=0.05)
    assert room.explored == pytest.approx(0.75, abs=0.03)


def test_an_empty_window_has_an_empty_plan():
    assert surveyed(np.zeros((40, 40))).rooms == ()


def test_a_corridor_cut_where_there_is_no_frame_is_joined_again():
    plan = labelled(storey([(0, 0, 12, 2)], ()), shapely.box(0, 0, 5, 2), shapely.box(5, 0, 12, 2))
    assert areas(plan) == pytest.approx([24], rel=0.01)
    assert not plan.openings


def test_a_clear_way_between_rooms_is_a_door_though_nobody_marked_it():
    labels = cells_in(shapely.box(1, 1, 5, 5)) + 2 * cells_in(shapely.box(5.15, 1, 9, 5))
    free, nothing = (labels > 0) | cells_in(shapely.box(5, 2, 5.15, 2.9)), labels < 0
    view = TopDown((0, 0), 0.0, ~free, free, np.zeros(labels.shape, np.uint64))
    (door,) = survey(view, segmented(labels.astype(np.int32), ~free, nothing), None, Floor.flat(0)).openings
    assert (*door.centre, door.width) == pytest.approx((5.075, 2.45, 0.9), abs=0.04)


def test_a_room_in_two_pieces_loses_neither():
    assert areas(surveyed(cells_in(shapely.box(1, 1, 3, 3) | shapely.box(5, 1, 8, 3)))) == pytest.approx(
        [4, 6], abs=0.1
    )


@given(st.lists(st.tuples(st.floats(0.4, 2.5), st.floats(0.3, 1.5)), min_size=2, max_size=6), st.floats(0, 90))
def test_completing_a_room_with_no_walls_seen_never_cuts_a_part_off(bands, degrees):
    tops = np.cumsum([0] + [depth for _, depth in bands])
    boxes = [shapely.box(6 - half, 3 + tops[k], 7, 3 + tops[k + 1]) for k, (half, _) in enumerate(bands)]
    shape = affinity.rotate(shapely.union_all([*boxes, shapely.box(5.5, 2, 7, 3)]), degrees)
    labels = cells_in(shape)
    (room,) = surveyed(labels, np.zeros_like(labels)).rooms
    assert (room.footprint & shape).area > 0.92 * shape.area


def two_rooms_with(points, doorway=(0, 0, 0, 0), glazing=True):
    view = view_of(points)
    first, second, marked = (
        cells_in(affinity.translate(shapely.box(*box), *-view.origin), view.free.shape) for box in (*ROOMS[:2], doorway)
    )
    rooms = (first + 2 * second).astype(np.int32)
    segmentation = Segmentation(rooms, ~(first | second | marked), marked, np.full(rooms.shape, glazing), rooms < 0)
    return survey(view, segmentation, points, Floor.flat(0)).openings


def test_a_doorway_keeps_its_width_though_a_leaf_hides_a_part_of_it():
    points = np.vstack([storey(ROOMS[:2], [(4.2, 1, 4.34, 1.9, 0, 2.1)]), faces(4.25, 1, 4.29, 1.4, 0, 2.1, "L")])
    (door,) = two_rooms_with(points, (4.2, 1, 4.34, 1.9))
    assert (*door.centre, door.width) == pytest.approx((4.27, 1.45, 0.9), abs=0.06)


def test_a_stretch_of_wall_that_was_not_seen_is_no_door():
    points = storey(ROOMS[:2], ())
    unseen = (np.abs(points[:, 0] - 4.27) < 0.15) & (np.abs(points[:, 1] - 3) < 0.45) & (points[:, 2] < 2.1)
    assert not two_rooms_with(points[~unseen])


@pytest.mark.parametrize("glazing", [False, True])
def test_a_hole_is_a_window_only_where_the_segmenter_sees_glass(glazing):
    assert len(two_rooms_with(storey(ROOMS[:2], [WINDOW]), glazing=glazing)) == glazing
