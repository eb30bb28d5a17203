import numpy as np
import pytest

from benchmarks.exits import score, tasks
from pix2g_kg.navigation.frontier import frontier_move
from pix2g_kg.navigation.guided import guided_move
from pix2g_kg.navigation.sight import STEP
from training.exit_flats import Plan, Style, draw, read_plans


def test_a_plan_is_drawn_at_80_square_metres_with_inner_doors_open_and_outer_doors_shut():
    corners = [(0, 0), (200, 0), (200, 100), (0, 100)]
    walls = np.array([*zip(corners, np.roll(corners, 1, 0), strict=True), [(90, 0), (90, 100)]], float)
    doors = np.array([[(90, 40), (90, 55)], [(0, 40), (0, 55)]], float)
    flat = draw(Plan(walls, doors, np.zeros((0, 2)), np.array([10.0, 48])), Style(), np.random.default_rng(0))
    assert np.ptp(np.argwhere(flat.walls), axis=0).prod() * STEP**2 == pytest.approx(80, rel=0.03)
    assert flat.floor.sum() * STEP**2 == pytest.approx(76, abs=2)
    assert np.hypot(*(flat.starts - flat.exit).T).min() * STEP >= 4


def test_no_flat_is_in_two_splits(data):
    splits = [read_plans(data / "plans" / "flats.tar.gz", split) for split in ("training", "validation", "test")]
    distinct = [{plan.walls.tobytes() for plan in plans} for plans in splits]
    assert len(set.union(*distinct)) == sum(map(len, distinct))
    assert len(distinct[2]) > 100


def test_the_prior_beats_frontier_search_on_flats_that_it_never_saw(data):
    some = tasks("validation", Style(obstacles=4))[:12]
    guided, blind = ([score(task, strategy) for task in some] for strategy in (guided_move, frontier_move))
    assert all(run.found for run in guided + blind)
    # Medians, since one odd flat would decide the mean of a dozen.
    ours, theirs = (np.median([(run.steps - run.shortest, run.checks) for run in runs], 0) for runs in (guided, blind))
    assert (ours < theirs / 5).all()
