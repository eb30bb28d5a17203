import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pix2g_kg.semantics.boxes import Box
from pix2g_kg.semantics.nearby import Nearby

points = st.tuples(*[st.floats(-20, 20)] * 3)
boxes = st.builds(Box, points, st.tuples(*[st.floats(0.05, 5)] * 3), st.floats(-4, 4))


@given(boxes)
def test_a_box_holds_its_corners_and_nothing_beyond(box):
    assert box.holds(box.corners(), 1e-9).all()
    assert not box.holds(box.centre + 1.01 * (box.corners() - np.array(box.centre))).any()
    assert box.share_within(box) == 1


@given(st.lists(points, max_size=30), points, st.floats(0, 15))
def test_the_hash_finds_what_a_full_search_would(stored, centre, radius):
    nearby = Nearby(cell=4.0)
    for number, point in enumerate(stored):
        nearby.put(number, centre)
        nearby.put(number, point)
    found = nearby.within(centre, radius)
    distances = [math.dist(point, centre) for point in stored]
    assert all((number in found) == (d <= radius) for number, d in enumerate(distances) if abs(d - radius) > 1e-9)
