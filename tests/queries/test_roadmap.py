import itertools

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pix2g_kg.queries.routes.roadmap import Roadmap


@given(st.integers(0, 10**6), st.floats(0, 0.7))
def test_a_roadmap_joins_exactly_the_cells_that_the_grid_does(seed, blocked):
    rng = np.random.default_rng(seed)
    clearance = rng.integers(1, 41, (32, 64), np.uint8) * (rng.random((32, 64)) >= blocked)
    cells, roadmap = np.argwhere(clearance), Roadmap(clearance, lambda values: 1 + 1 / values)
    truth, parts = cv2.connectedComponents(clearance, connectivity=4)[1][*cells.T], roadmap.parts(cells)
    assert len(set(zip(truth, parts, strict=True))) == len(set(truth)) == len(set(parts))
    start, goal = rng.choice(cells[truth == np.bincount(truth).argmax()], 2)
    path = roadmap.path(start, goal)
    assert (path[[0, -1]] == [start, goal]).all()
    assert all(np.abs(a - b).max() <= roadmap.side for a, b in itertools.pairwise(path))
