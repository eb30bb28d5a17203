import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pix2g_kg.exporters.spans import cells_in, spans
from pix2g_kg.structure.topdown import CELL

POINTS = st.lists(st.tuples(st.floats(-2, 2), st.floats(-2, 2)), max_size=6)


@given(POINTS, POINTS, st.floats(0.01, 0.5))
def test_spans_hold_each_cell_whose_middle_is_inside_once(hull, holes, radius):
    area = shapely.MultiPoint(hull).convex_hull.buffer(0.3) ^ shapely.MultiPoint(holes).buffer(radius)
    times = np.bincount(cells_in(spans(area), (-30, -30, 30, 30)), minlength=3600).reshape(60, 60)
    y, x = (np.indices(times.shape) - 29.5) * CELL
    assert (times >= shapely.contains_xy(area.buffer(-1e-6), x, y)).all()
    assert (times <= shapely.contains_xy(area.buffer(1e-6), x, y)).all()
