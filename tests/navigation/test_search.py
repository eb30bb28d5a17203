import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pix2g_kg.navigation import prior
from pix2g_kg.navigation.chart import BLOCKED, CHECKED, FREE, UNSEEN
from pix2g_kg.navigation.frontier import frontier_move
from pix2g_kg.navigation.guided import guided_move
from pix2g_kg.navigation.robot import Robot, Task
from pix2g_kg.navigation.search import search
from pix2g_kg.navigation.sight import CAMERA_RANGE, LASER_RANGE, STEP, camera_disc
from tests.navigation.flats import EXIT, SEALED, START, flat, is_clear, xy

either = pytest.mark.parametrize("strategy", [guided_move, frontier_move])


def clutter(seed, size=22):
    random = np.random.default_rng(seed)
    floor = random.random((size, size)) > 0.22
    start, exit_ = random.choice(np.argwhere(floor), 2)
    return Task(floor, start, exit_)


@given(st.integers(0, 10_000))
def test_the_laser_shows_only_what_is_there_and_the_camera_only_what_is_in_plain_view(seed):
    task = clutter(seed)
    robot = Robot(task)
    known = robot.chart.crop(-task.start, task.floor.shape)
    assert task.floor[known == FREE].all()
    assert not task.floor[known == BLOCKED].any()
    for cell in task.start + camera_disc()[robot.view()]:
        assert is_clear(task.floor, xy(task.start), xy(cell))


def test_the_sensors_reach_as_far_as_they_should():
    robot = Robot(Task(np.ones((200, 200), bool), np.array([100, 100]), None))
    robot.use_camera()
    for state, reach in ((FREE, LASER_RANGE), (CHECKED, CAMERA_RANGE - STEP)):
        metres = np.hypot(*(np.argwhere(robot.chart.cells == state) + robot.chart.corner).T) * STEP
        assert metres.max() == pytest.approx(reach, abs=0.11)


def test_nothing_slips_through_a_diagonal_wall():
    robot = Robot(Task(~np.eye(20, dtype=bool), np.array([10, 9]), np.array([9, 10])))
    robot.use_camera()
    assert robot.exit is None
    assert not robot.can_step(np.array([-1, 1]))
    assert (robot.chart.crop(np.array([-10, -9]), (20, 20))[np.triu_indices(20, 1)] == UNSEEN).all()


@either
@settings(max_examples=8)
@given(seed=st.integers(0, 10_000))
def test_an_exit_is_found_exactly_when_it_can_be_reached(strategy, seed):
    task = clutter(seed, 14)
    robot = search(task, strategy)
    path = task.start + robot.path
    assert np.array_equal(path[-1], task.exit) or robot.exit is None
    assert (robot.exit is not None) == np.isfinite(task.cells_to_exit()[*task.start])
    assert (np.abs(np.diff(path, axis=0)).max(1) == 1).all()
    assert task.floor[path[1:, 0], path[:-1, 1]].all()
    assert task.floor[path[:-1, 0], path[1:, 1]].all()
    assert task.floor[*path.T].all()


@either
def test_not_found_comes_only_when_all_floor_is_checked(strategy):
    robot = search(Task(flat(), START, SEALED), strategy)
    reachable = np.isfinite(Task(flat(), START, START).cells_to_exit())
    assert robot.exit is None
    assert (robot.chart.crop(-START, reachable.shape)[reachable] == CHECKED).all()


def test_the_prior_finds_an_exit_at_the_end_of_a_corridor_longer_than_its_window():
    floor = np.ones((3, 230), bool)
    assert search(Task(floor, np.array([1, 150]), np.array([1, 0])), guided_move).exit is not None


@either
def test_the_run_does_not_depend_on_the_exit_until_the_camera_sees_it(strategy):
    runs = [search(Task(flat(), START, exit_), strategy) for exit_ in (EXIT, np.array([30, 40]))]
    shared = min(run.camera_steps[-1] for run in runs) + 1
    assert np.array_equal(runs[0].path[:shared], runs[1].path[:shared])


@either
def test_the_run_does_not_depend_on_the_maps_extent_or_on_what_is_hidden(strategy):
    larger = np.pad(flat(), ((7, 30), (51, 2)), constant_values=True)
    larger[*np.add(SEALED, (7, 51))] = False
    plain, other = (
        search(Task(floor, START + shift, EXIT + shift), strategy) for floor, shift in ((flat(), 0), (larger, (7, 51)))
    )
    assert np.array_equal(plain.path, other.path)
    assert plain.camera_steps == other.camera_steps


def test_the_heat_map_is_a_distribution_that_leaves_out_walls_and_checked_floor():
    robot = Robot(Task(flat(), START, EXIT))
    robot.use_camera()
    guess = prior.predict(robot.chart, robot.cell)
    assert guess.exit.sum() == pytest.approx(1, abs=1e-3)
    assert ((guess.exit > 0) == np.isin(guess.cells, (FREE, UNSEEN))).all()
    assert guess.gates.sum() == pytest.approx(guess.exit[guess.cells == UNSEEN].sum(), abs=1e-3)
    assert guess.indoors[guess.cells >= FREE].mean() > 0.7 > 0.4 > guess.indoors[0].mean()
    assert guess.walls[guess.cells == BLOCKED].mean() > guess.walls[guess.cells >= FREE].mean() + 0.2
    assert prior.WEIGHTS.stat().st_size < 3e6
