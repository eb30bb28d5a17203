"""The loop: predict, choose an interim goal in known space, walk and scan, and use the camera when it is worth it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pix2g_kg.navigation.chart import Chart
from pix2g_kg.navigation.robot import Robot, Task
from pix2g_kg.navigation.sight import STEP
from pix2g_kg.navigation.ways import Move, Ways

Strategy = Callable[[Chart, np.ndarray], Move | None]
"""From the chart and the robot's cell to the next move, or None when there is nowhere left to look."""

THINK_AGAIN = 0.4
"""Metres after which a move is chosen afresh, provided that the laser has shown something new."""


def search(task: Task, strategy: Strategy) -> Robot:
    """The robot at the end of its run: on the exit, or with `exit` None if it can reach none.

    A move is only given up for news, and each move that is finished brings some, so the loop ends on any map.
    """
    robot = Robot(task)
    while robot.exit is None and (move := strategy(robot.chart, robot.cell)):
        news = 0
        for walked, step in enumerate(np.diff(move.path, axis=0), 1):
            news += robot.step(step)
            if news and walked * STEP >= THINK_AGAIN:
                break
        if move.camera and not news:
            robot.use_camera()
    if robot.exit is not None:
        corner, shape = robot.chart.extent()
        ways = Ways(robot.chart.crop(corner, shape), corner, robot.cell)
        for step in np.diff(ways.move(ways.nearest((ways.cells == robot.exit).all(1)), camera=False).path, axis=0):
            robot.step(step)
    return robot
