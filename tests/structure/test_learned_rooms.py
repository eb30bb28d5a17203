import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pix2g_kg.structure.segmentation.decoding import Beliefs, decode
from pix2g_kg.structure.topdown import CELL, TopDown, band


def open_floor(shape=(100, 200)):
    view = TopDown.blank((0, 0), shape, 0.0)
    view.free[:] = True
    beliefs = Beliefs(*np.zeros((6, *shape), np.uint8))
    beliefs.room[:] = 255
    return beliefs, view


def test_a_weak_spot_in_a_divide_does_not_merge_rooms():
    beliefs, view = open_floor()
    beliefs.divide[:, 98:102] = 240
    beliefs.divide[40:46] = 0
    rooms = decode(beliefs, view).rooms
    assert {rooms[50, 20], rooms[50, 180]} == {1, 2}


def test_a_doubted_doorway_becomes_floor():
    beliefs, view = open_floor()
    beliefs.divide[:, 98:102] = 60
    beliefs.doorway[40:60, 98:102], beliefs.room[40:60, 98:102] = 140, 100
    result = decode(beliefs, view)
    assert (result.rooms == 1).all() and not result.doorways.any()


def test_a_doubted_divide_counts_where_the_map_shows_no_way_through():
    beliefs, view = open_floor()
    beliefs.divide[:, 98:102] = 60
    view.occupied[:, 99:101], view.free[:, 99:101] = True, False
    assert decode(beliefs, view).rooms.max() == 2


@given(arrays(np.uint8, st.tuples(st.just(6), st.integers(1, 6), st.integers(1, 6))), st.integers(1, 25))
def test_any_beliefs_give_each_cell_one_role(coarse, size):
    beliefs = Beliefs(*coarse.repeat(size, 1).repeat(size, 2))
    result = decode(beliefs, open_floor(beliefs.room.shape)[1])
    assert ((result.rooms > 0).astype(int) + result.walls + result.doorways).max() <= 1


@pytest.mark.parametrize(("belief", "rooms"), [(250, 2), (170, 1)])
def test_a_room_of_a_cloud_that_the_network_doubts_is_left_out(belief, rooms):
    beliefs, view = open_floor()
    view.columns[:, 100] = band(0.15, 2.45)
    beliefs.divide[:, 98:102], beliefs.room[:, 100:] = 255, belief
    assert decode(beliefs, view).rooms.max() == rooms


@pytest.mark.parametrize(("gap", "rooms"), [(2.5, 2), (6, 1)])
def test_a_gap_too_wide_for_a_pane_parts_nothing(gap, rooms):
    beliefs, view = open_floor((200, 200))
    view.columns[:] = band(-0.05, 0.05) | band(2.45, 2.55)
    view.columns[:40, 100] = view.columns[40 + round(gap / CELL) :, 100] = band(-0.05, 2.55)
    beliefs.divide[:, 98:102] = beliefs.wall[:, 98:102] = 255
    beliefs.room[:, 98:102] = 0
    assert decode(beliefs, view).rooms.max() == rooms


def test_a_level_surface_is_no_trail_whatever_the_network_believes():
    beliefs, view = open_floor()
    beliefs.trail[:] = 255
    view.columns[20:40, 20:60] = band(0.45, 0.55)
    view.columns[60:66, 20:60] = np.uint64(1) << np.random.default_rng(0).integers(12, 25, (6, 40)).astype(np.uint64)
    trails = decode(beliefs, view).trails
    assert trails[60:66, 20:60].all() and not trails[:50].any()
