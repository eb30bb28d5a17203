import math
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pix2g_kg.queries.routes.grid_paths import Lattice, least_along, straightened

seeds = st.integers(0, 10_000)


def maze(seed):
    passable = np.random.default_rng(seed).random((12, 15)) > 0.25
    passable[0, 0] = True
    return passable


@given(seeds)
def test_distances_are_those_of_networkx_without_cut_corners(seed):
    passable, reference = maze(seed), nx.Graph()
    cells = {tuple(cell) for cell in np.argwhere(passable).tolist()}
    for a in cells:
        for b in cells:
            if math.dist(a, b) < 1.5 and {(a[0], b[1]), (b[0], a[1])} <= cells:
                reference.add_edge(a, b, weight=math.dist(a, b))
    lattice = Lattice(np.argwhere(passable))
    expected = nx.single_source_dijkstra_path_length(reference, (0, 0))
    assert lattice.spread(0)[0] == pytest.approx([expected.get(tuple(cell), math.inf) for cell in lattice.cells])


@given(seeds)
def test_a_straightened_path_keeps_its_ends_and_enters_no_blocked_cell(seed):
    passable = maze(seed)
    lattice = Lattice(np.argwhere(passable))
    costs, before = lattice.spread(0)
    path = lattice.trace(before, np.where(np.isfinite(costs), costs, -1).argmax())
    corners = straightened(path, passable.astype(np.uint8), 1)
    blocked = shapely.union_all([shapely.box(*(cell - 0.49), *(cell + 0.49)) for cell in np.argwhere(~passable)])
    assert corners[[0, -1]].tolist() == path[[0, -1]].tolist()
    assert not any(blocked.intersects(shapely.LineString(leg)) for leg in pairwise(corners))


def test_a_line_notices_the_one_cell_whose_corner_it_clips():
    values = np.ones((3, 11))
    values[1, 3] = 0
    assert least_along(values, (0, 0), (2, 10)) == 0
    assert least_along(values, (0, 0), (0, 10)) == 1


def test_cells_off_the_grid_are_not_passable():
    lattice = Lattice(np.argwhere(np.ones((2, 2))))
    assert lattice.index_of(np.array([[1, 1], [1, -3], [0, 3], [5, 0], [-1, 0]])).tolist() == [3, -1, -1, -1, -1]
