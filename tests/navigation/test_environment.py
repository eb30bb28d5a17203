import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from pix2g_kg.navigation.environment import CAMERA, ExitSearch, Weights
from pix2g_kg.navigation.robot import Task
from pix2g_kg.navigation.sight import STEP
from tests.navigation.flats import EXIT, START, flat

EAST, WEST = 0, 4


def begun(start):
    environment = ExitSearch([Task(flat(), np.array(start), EXIT)], Weights(1, 1, 1, 1))
    return environment, environment.reset(seed=0)[0]


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checker():
    check_env(gymnasium.make("pix2g/ExitSearch-v0", tasks=[Task(flat(), START, EXIT)] * 2).unwrapped)


def test_curiosity_is_the_logarithm_of_the_maps_growth():
    environment, before = begun((19, 40))
    after, reward, *_, info = environment.step(WEST)
    growth = math.log(np.count_nonzero(after["chart"]) / np.count_nonzero(before["chart"]))
    assert growth > 0
    assert info["rewards"] == pytest.approx({"slack": -1, "curiosity": growth, "goal_distance": 0, "goal_in_view": 0})
    assert reward == pytest.approx(growth - 1)


def test_walking_into_a_wall_costs_a_step_and_moves_nothing():
    environment, before = begun((19, 58))
    after, reward, *_ = environment.step(EAST)
    assert reward == -1
    assert np.array_equal(before["chart"], after["chart"])


def test_the_goal_pays_only_once_the_camera_has_seen_it():
    environment, _ = begun(EXIT + np.array([0, 1]))
    observation, _, ended, _, info = environment.step(WEST)
    assert not (ended or observation["exit_seen"][0] or info["rewards"]["goal_distance"])
    environment.step(EAST)
    observation, *_, info = environment.step(CAMERA)
    assert observation["to_exit"] == pytest.approx([-STEP, 0])
    assert info["rewards"]["goal_distance"] == pytest.approx(math.exp(-STEP))
    assert 0 < info["rewards"]["goal_in_view"] < 1
    assert environment.step(CAMERA)[-1]["rewards"]["goal_in_view"] == 0
    assert environment.step(WEST)[2]
