"""Exit search as a Gymnasium environment, for training policies of one's own."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pix2g_kg.navigation.chart import CHECKED
from pix2g_kg.navigation.robot import Robot, Task
from pix2g_kg.navigation.sight import STEP, camera_disc
from pix2g_kg.schema.errors import InputError, MissingExtraError

try:
    import gymnasium
except ImportError as error:
    raise MissingExtraError("The Gymnasium environment", "gym") from error

MOVES = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])
"""Rows and columns of the first eight actions: along the map's x, then anticlockwise."""
CAMERA = len(MOVES)
"""The ninth action."""
VIEW = 64
"""Cells of the chart on every side of the robot that an observation holds."""
EXIT_RADIUS = 0.45
"""Metres. The camera's picture of the exit is the floor within half a door's width of it."""

Observation = dict[str, np.ndarray]


class Weights(NamedTuple):
    """Set `goal_distance` to 0 for an exploring policy, and `curiosity` to 0 for a greedy one."""

    slack: float = 0.01
    curiosity: float = 1.0
    goal_distance: float = 0.01
    goal_in_view: float = 1.0


class ExitSearch(gymnasium.Env[Observation, np.int64]):
    """Each episode is one of `tasks`, and ends when the robot stands on the exit that its camera saw."""

    def __init__(self, tasks: Sequence[Task], weights: Weights | None = None) -> None:
        if not tasks:
            raise InputError("The environment needs at least one task, such as open_course(map, start, exit).task.")
        self.tasks, self.weights = tasks, weights or Weights()
        self.action_space = gymnasium.spaces.Discrete(CAMERA + 1)
        self.observation_space: gymnasium.Space[Any] = gymnasium.spaces.Dict(
            chart=gymnasium.spaces.Box(0, CHECKED, (2 * VIEW + 1,) * 2, np.uint8),
            exit_seen=gymnasium.spaces.MultiBinary(1),
            to_exit=gymnasium.spaces.Box(-VIEW * STEP, VIEW * STEP, (2,), np.float32),
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, dict]:
        super().reset(seed=seed)
        self.task = self.tasks[int(self.np_random.integers(len(self.tasks)))]
        self.robot = Robot(self.task)
        return self._observation(), {}

    def step(self, action: np.int64 | int) -> tuple[Observation, float, bool, bool, dict]:
        robot, news, in_view, nearness = self.robot, 0, 0.0, 0.0
        known = np.count_nonzero(robot.chart.cells)
        if action == CAMERA:
            seen_before = robot.exit is not None
            robot.use_camera()
            # Paid once, or a policy would stand by the exit and take pictures for ever.
            if robot.exit is not None and not seen_before:
                apart = np.hypot(*(robot.cell + camera_disc()[robot.view()] - robot.exit).T)
                in_view = np.count_nonzero(apart * STEP <= EXIT_RADIUS) / len(camera_disc())
        else:
            news = robot.step(MOVES[action])
        if robot.exit is not None:
            nearness = math.exp(-math.dist(robot.cell, robot.exit) * STEP)
        terms = Weights(-1.0, math.log1p(news / known), nearness, in_view)
        rewards = {name: weight * term for name, weight, term in zip(Weights._fields, self.weights, terms, strict=True)}
        arrived = robot.exit is not None and np.array_equal(robot.cell, robot.exit)
        return self._observation(), float(sum(rewards.values())), arrived, False, {"rewards": rewards}

    def _observation(self) -> Observation:
        robot = self.robot
        to_exit = np.zeros(2) if robot.exit is None else (robot.exit - robot.cell).clip(-VIEW, VIEW)[::-1]
        return {
            "chart": robot.chart.crop(robot.cell - VIEW, (2 * VIEW + 1,) * 2),
            "exit_seen": np.array([robot.exit is not None], np.int8),
            "to_exit": (to_exit * STEP).astype(np.float32),
        }


gymnasium.register("pix2g/ExitSearch-v0", f"{__name__}:ExitSearch", max_episode_steps=1000)
