import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely import Point, Polygon, box, from_wkt

from pix2g_kg.mapping import mapper
from pix2g_kg.mapping.identities import match_uids
from pix2g_kg.mapping.shapes import wkt
from pix2g_kg.mapping.stitching import stitch
from pix2g_kg.structure.plan import Opening, Plan, RoomShape
from tests.mapping.floors import grid


def room(footprint):
    return RoomShape(footprint, footprint.centroid.coords[0], 0.0, 2.6, False, 1.0)


@given(st.lists(st.integers(2, 40), min_size=1, max_size=5), st.integers(-5, 60))
def test_seeing_the_same_rooms_through_any_window_changes_nothing(lengths, left):
    edges = [0, *itertools.accumulate(lengths)]
    known = [room(box(a + 0.1, 0, b - 0.1, 3)) for a, b in itertools.pairwise(edges)]
    window, core = box(left - 3, -5, left + 15, 8), box(left, -2, left + 12, 5)
    found = [room(part) for r in known if (part := r.footprint & window).area > 0]
    rooms, _ = stitch(found, known, window, core)
    assert sorted(r.footprint.area for r in rooms) == pytest.approx(sorted(r.footprint.area for r in known), abs=0.1)


def test_a_new_wall_parts_a_corridor_that_runs_out_of_the_window_both_ways():
    found = [room(box(17, 0, 25.9, 2)), room(box(26.1, 0, 35, 2))]
    rooms, _ = stitch(found, [room(box(0, 0, 60, 2))], box(17, -5, 35, 8), box(20, -2, 32, 5))
    assert sorted(round(r.footprint.area) for r in rooms) == [52, 68]


def test_the_largest_part_keeps_the_uid_in_a_split_and_in_a_merge():
    small, large, whole = box(0, 0, 2, 4), box(2, 0, 9, 4), box(0, 0, 9, 4)
    assert match_uids({"a": whole}, [small, large]) == ([None, "a"], {})
    assert match_uids({"a": small, "b": large}, [whole]) == (["b"], {"a": 0})


@given(st.lists(st.tuples(st.floats(1, 9), st.floats(1, 9)), min_size=3, max_size=8))
def test_an_outline_that_crosses_itself_is_stored_as_a_valid_polygon(tangle):
    stray_hole = [(20, 20), (21, 20), (21, 21)]
    stored = from_wkt(wkt(Polygon([(0, 0), (10, 0), (10, 10), *tangle, (0, 10)], [stray_hole])))
    assert stored.is_valid and stored.geom_type == "Polygon" and stored.covers(box(1, 0.1, 9, 0.9))


def test_a_room_keeps_its_uid_when_a_cut_leaves_its_corners_a_hair_off_its_old_edges():
    known = Polygon([(-0.947, -16.234), (-1.017, -12.69), (-6.45, -12.796), (-6.38, -16.341)])
    cut = [(-1.0148273137697517, -12.8), (-0.9470000000000001, -16.234), (-6.38, -16.341), (-6.44992101551481, -12.8)]
    assert match_uids({"a": known}, [Polygon(cut)]) == (["a"], {})


def test_an_open_doorway_with_one_room_on_both_sides_becomes_floor_and_not_wall(open_mapper, monkeypatch):
    around_a_partition = room(box(1, 1, 11, 6) - box(4.9, 2, 5.1, 6))
    doorway = Opening("door", (5, 4), 1.5708, 1.0, 0, 2.1, False, "open")
    monkeypatch.setattr(mapper, "survey_window", lambda *_: Plan((around_a_partition,), (doorway,)))
    site = open_mapper()
    site.observe(grid())
    (only,) = site.graph.labelled("Room")
    assert from_wkt(only["footprint"]).contains(Point(5, 4)) and not site.graph.labelled("Door")
    assert all(from_wkt(wall["axis"]).distance(Point(5, 4)) > 0.3 for wall in site.graph.labelled("Wall"))
