from dataclasses import replace

import numpy as np
import pytest

from pix2g_kg.structure.segmentation import learned
from pix2g_kg.structure.segmentation.encoding import FREE, OCCUPIED, encode
from pix2g_kg.structure.topdown import CELL, TopDown, band


def cells(left, bottom, right, top):
    return np.s_[round(bottom / CELL) : round(top / CELL), round(left / CELL) : round(right / CELL)]


def room_at(result, x, y):
    return result.rooms[round(y / CELL), round(x / CELL)]


def drawing(size, *floors):
    """A map that is free in the boxes and solid elsewhere."""
    view = TopDown.blank((0, 0), (round(size[1] / CELL), round(size[0] / CELL)), 0.0)
    for floor in floors:
        view.free[cells(*floor)] = True
    view.occupied[:] = ~view.free
    return view


def two_rooms(opening=0.9):
    return drawing((13, 8), (1, 1, 6, 7), (6.2, 1, 12, 7), (6, 4 - opening / 2, 6.2, 4 + opening / 2))


def offices(count):
    floors = [(1, 6.2, 1 + 4 * count, 8.2)]
    for left in 1 + 4 * np.arange(count):
        floors += [(left, 1, left + 3.8, 6), (left, 8.4, left + 3.8, 13), (left + 0.6, 6, left + 1.5, 8.4)]
    return drawing((2 + 4 * count, 14), *floors)


def as_cloud(view):
    """What a scanner sees of a drawing: wall faces, floor and ceiling, with no seen-free evidence."""
    near_floor = sum(np.roll(view.free, step, axis) for step in (-1, 1) for axis in (0, 1)) > 0
    level = band(-0.05, 0.05) | band(2.65, 2.75)
    columns = np.where(view.free, level, near_floor * band(-0.05, 2.75))
    return replace(TopDown.blank((0, 0), columns.shape, 0.0), columns=columns)


@pytest.mark.parametrize("opening", [0.9, 3.0])
@pytest.mark.parametrize("seen_as", [lambda view: view, as_cloud], ids=["map", "cloud"])
def test_an_opening_parts_two_rooms(opening, seen_as):
    result = learned.segment(seen_as(two_rooms(opening)))
    assert {room_at(result, 3, 4), room_at(result, 9, 4)} == {1, 2} and result.rooms.max() == 2
    # With no lintel, a wide gap in a cloud is left for the survey to find.
    assert result.doorways[cells(5.9, 3.9, 6.3, 4.1)].any() or (opening > 2 and seen_as is as_cloud)
    assert (result.rooms == room_at(result, 3, 4)).sum() * CELL**2 == pytest.approx(30, rel=0.04)


def test_a_cupboard_is_part_of_its_room_and_no_wall():
    view = as_cloud(two_rooms())
    view.columns[cells(2, 1, 4, 1.6)] = band(0, 1.9)
    view.columns[cells(2.05, 0.95, 3.95, 1.55)] = band(2.65, 2.75)
    view.columns[cells(2, 0.95, 4, 1)] = band(1.9, 2.75)
    result = learned.segment(view)
    assert room_at(result, 3, 1.3) == room_at(result, 3, 4) > 0
    assert not result.walls[cells(2, 1.2, 4, 1.7)].any()


def test_salt_and_pepper_changes_no_room_and_the_wall_is_restored():
    view, luck = two_rooms(), np.random.default_rng(0).random((160, 260))
    occupied = (view.occupied & (luck > 0.1)) | (luck > 0.995)
    result = learned.segment(replace(view, occupied=occupied, free=view.free & ~occupied))
    assert result.rooms.max() == 2
    assert result.walls[cells(6, 1, 6.2, 3.4)].mean() > 0.95
    assert not result.walls[cells(1.2, 1.2, 5.8, 6.8)].any()


def test_beams_through_a_window_make_no_room_outdoors():
    view = drawing((16, 12), (1, 3, 7, 9))
    view.occupied[:] = False
    view.occupied[cells(0.9, 2.9, 7.1, 9.1)] = ~view.free[cells(0.9, 2.9, 7.1, 9.1)]
    reach = np.arange(2.9, 11, CELL / 2)
    for slope in np.linspace(-0.4, 0.4, 15):
        view.free[((6 + slope * reach) / CELL).astype(int), ((4 + reach) / CELL).astype(int)] = True
    result = learned.segment(replace(view, free=view.free & ~view.occupied))
    assert result.rooms.max() == 1 and not result.rooms[cells(7.3, 0, 16, 12)].any()


def test_a_window_agrees_with_the_whole_map_away_from_its_edge():
    view, part = offices(8), np.s_[:, 133:533]
    window = TopDown((0, 133), 0.0, view.occupied[part], view.free[part], view.columns[part])
    whole, seen = learned.segment(view).rooms[part][:, 100:300], learned.segment(window).rooms[:, 100:300]
    assert ((whole > 0) == (seen > 0)).mean() > 0.998
    both = (whole > 0) & (seen > 0)
    assert len(set(zip(whole[both], seen[both], strict=True))) == len(set(whole[both])) == len(set(seen[both]))


def test_a_corridor_stays_whole_across_tiles():
    assert learned.TILE < 4 * 16
    result = learned.segment(offices(16))
    assert result.rooms.max() == 33
    assert room_at(result, 2, 7) == room_at(result, 52, 7)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (40, 33)])
@pytest.mark.parametrize("occupied", [False, True])
def test_no_evidence_gives_no_rooms(shape, occupied):
    view = TopDown.blank((-7, 10_000_019), shape, 0.0)
    view.occupied[:] = occupied
    result = learned.segment(view)
    assert result.rooms.shape == shape and not result.rooms.any()


def test_an_obstacle_overrules_seen_free_and_every_column_has_a_code():
    view = TopDown.blank((0, 0), (1, 4), 0.0)
    view.free[:], view.occupied[0, 0] = True, True
    view.columns[0, 1:] = band(0.45, 0.65), band(2.45, 2.65), 2**64 - 1
    code = encode(view)[0]
    assert (code & (FREE | OCCUPIED)).tolist() == [OCCUPIED, 0, FREE, 0]
    assert code.max() < 2**15
