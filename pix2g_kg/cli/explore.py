"""pix2g explore"""

from __future__ import annotations

import itertools
import json
import math
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pix2g_kg.cli.progress import progress
from pix2g_kg.schema.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from pix2g_kg.navigation.chart import Chart
    from pix2g_kg.navigation.ways import Move


def explore(
    ros_map: Annotated[Path, typer.Argument(metavar="MAP.yaml", help="A ROS map. The robot has to discover it.")],
    start: Annotated[str, typer.Option(metavar="X,Y", help="Where the robot starts, in metres in the map's frame.")],
    exit_: Annotated[
        str | None, typer.Option("--exit", metavar="X,Y", help="The floor at the exit. Without it, there is none.")
    ] = None,
    strategy: Annotated[Literal["prior", "frontier"], typer.Option(help="With the learned prior, or none.")] = "prior",
    run_format: Annotated[Literal["text", "json"], typer.Option("--format", help="How to print it.")] = "text",
    picture: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the run, as .png or .svg.")] = None,
) -> None:
    """Simulate a robot that searches a flat for its exit, with a laser and a short-range camera."""
    from pix2g_kg.navigation.course import open_course
    from pix2g_kg.navigation.frontier import frontier_move
    from pix2g_kg.navigation.guided import guided_move
    from pix2g_kg.navigation.picture import check_name, write_picture
    from pix2g_kg.navigation.search import search
    from pix2g_kg.navigation.sight import STEP

    if picture:
        check_name(picture)
    course = open_course(ros_map, _point("--start", start), None if exit_ is None else _point("--exit", exit_))
    decisions = itertools.count(1)
    with progress() as report:

        def decide(chart: Chart, cell: np.ndarray) -> Move | None:
            report("Searching, decision", next(decisions), None)
            return (guided_move if strategy == "prior" else frontier_move)(chart, cell)

        robot = search(course.task, decide)
    if picture:
        write_picture(course, robot, picture, heat=strategy == "prior")
    found, length, path = robot.exit is not None, robot.steps * STEP, course.positions(robot.path).round(4).tolist()
    camera_at = [path[step] for step in robot.camera_steps]
    if run_format == "json":
        typer.echo(json.dumps({"found": found, "length": round(length, 2), "path": path, "camera_at": camera_at}))
    else:
        outcome = "Exit found" if found else "Exit not found: all floor that the robot can reach is checked"
        typer.echo(f"{outcome}.\nWalked: {length:.1f} m in {len(path) - 1} steps\nCamera checks: {len(camera_at)}")


def _point(option: str, text: str) -> tuple[float, float]:
    with suppress(ValueError):
        x, y = map(float, text.strip("()[] ").split(","))
        if math.isfinite(x + y):
            return x, y
    raise InputError(f"{option} takes X,Y in metres, such as 1.5,-2, and not {text[:40]!r}.")
