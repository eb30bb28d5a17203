import numpy as np
import pytest

from pix2g_kg.structure.segmentation.birdseye import birds_eye, column_scores, next_threshold
from pix2g_kg.structure.topdown import band
from tests.structure.clouds import storey, view_of

COLUMNS = np.array([band(0.15, 2.15), band(0.65, 0.75) | band(1.65, 1.75), band(-0.05, 0.05)])


def test_a_score_weighs_density_and_height_difference_and_ignores_the_floor():
    assert column_scores(COLUMNS) == pytest.approx([0.4 * 20 + 0.6 * 19, 0.4 * 2 + 0.6 * 10, 0])


def test_the_threshold_moves_slowly_towards_the_mean_score():
    mean = next_threshold(None, COLUMNS)
    assert mean == pytest.approx((19.4 + 6.8) / 2)
    assert next_threshold(3.0, COLUMNS) == pytest.approx(0.85 * 3 + 0.15 * mean)
    assert next_threshold(3.0, COLUMNS[2:]) == 3.0


def test_walls_show_from_above_and_desks_do_not():
    view = view_of(storey())
    wall, desk = (np.column_stack([np.linspace(9.5, 10.7, 20), np.full(20, y)]) for y in (0.01, 1.6))
    assert birds_eye(view)[view.cells_of(wall)].mean() > 0.9
    assert not birds_eye(view)[view.cells_of(desk)].any()
