"""Exit search with the learned prior against frontier search, on flats that training never saw."""

from __future__ import annotations

import argparse
import time
from typing import NamedTuple

import numpy as np

from benchmarks.measure import DATA, print_table
from pix2g_kg.navigation.chart import Chart
from pix2g_kg.navigation.frontier import frontier_move
from pix2g_kg.navigation.guided import guided_move
from pix2g_kg.navigation.robot import Task
from pix2g_kg.navigation.search import Strategy, search
from pix2g_kg.navigation.ways import Move
from training.exit_flats import Split, Style, draw, read_plans

OBSTACLES = 8


class Score(NamedTuple):
    found: bool
    steps: float
    shortest: float
    checks: int
    decisions: list[float]


def tasks(split: Split, style: Style) -> list[Task]:
    random = np.random.default_rng(0)
    flats = [draw(plan, style, random) for plan in read_plans(DATA / "plans" / "flats.tar.gz", split)]
    return [Task(flat.floor, random.choice(flat.starts), flat.exit) for flat in flats if flat]


def score(task: Task, strategy: Strategy) -> Score:
    decisions = []

    def timed(chart: Chart, robot: np.ndarray) -> Move | None:
        started = time.perf_counter()
        move = strategy(chart, robot)
        decisions.append(time.perf_counter() - started)
        return move

    robot = search(task, timed)
    found = np.array_equal(task.start + robot.cell, task.exit)
    return Score(found, robot.steps, task.cells_to_exit()[*task.start], len(robot.camera_steps), decisions)


def row(scores: list[Score]) -> list[object]:
    found, steps, shortest, checks = np.mean([each[:4] for each in scores], axis=0)
    decisions = 1000 * np.concatenate([each.decisions for each in scores])
    excess = steps - shortest
    figures = [f"{found:.0%}", steps, shortest, excess, f"{excess / shortest:.0%}", f"{checks:.2f}"]
    return [len(scores), *figures, *np.quantile(decisions, [0.5, 0.99])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("validation", "test"), default="test")
    parser.add_argument("--flats", type=int, default=100, help="at most so many of the split")
    arguments = parser.parse_args()
    header = "Obstacles", "Strategy", "Runs", "Found", "Steps", "Shortest", "Beyond it", "Share", "Camera checks"
    cases = {count: tasks(arguments.split, Style(obstacles=count))[: arguments.flats] for count in (0, OBSTACLES)}
    print_table(
        [*header, "Decision, median ms", "99th percentile"],
        (
            [count, name, *row([score(task, strategy) for task in some])]
            for count, some in cases.items()
            for name, strategy in (("frontier", frontier_move), ("prior", guided_move))
        ),
    )


if __name__ == "__main__":
    main()
