"""A run as a picture: what the robot knew and expected at its start, on its way, and at its end."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely

from pix2g_kg.exporters.formats import publish
from pix2g_kg.exporters.plan.drawing import GREY, INK, Drawing, Shape, Style, Text, text_width
from pix2g_kg.exporters.plan.png import write_png
from pix2g_kg.exporters.plan.svg import write_svg
from pix2g_kg.navigation.chart import BLOCKED, CHECKED, FREE
from pix2g_kg.navigation.course import Course
from pix2g_kg.navigation.prior import predict
from pix2g_kg.navigation.robot import Robot
from pix2g_kg.navigation.sight import STEP
from pix2g_kg.schema.errors import InputError

WRITERS = {".png": write_png, ".svg": write_svg}
PANEL, MARGIN, HEADING = 110.0, 8.0, 20.0
"""Millimetres. A panel's longer side is `PANEL`."""
RIM = 1.0
"""Metres drawn around the floor that was seen."""
MOMENTS = (0, 1 / 3, 2 / 3, 1)
HEAT = {0.9: Style((254, 226, 170)), 0.7: Style((250, 176, 94)), 0.4: Style((226, 92, 46))}
"""By the share of the chance that each band holds."""
_WHITE, _BLUE = (255, 255, 255), (36, 87, 230)
LEGEND = {
    "not seen": Style((222, 225, 230)),
    "seen by laser": Style(_WHITE, GREY, 0.1),
    "checked by camera": Style((205, 226, 250)),
    "likely exit": HEAT[0.7],
    "start": Style(_WHITE, _BLUE, 0.4),
    "camera used": Style(_BLUE),
    "true exit": Style((18, 128, 92), _WHITE, 0.3),
}


def check_name(path: Path) -> None:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"Cannot tell a picture format from the name {path.name!r}. End it with .png or .svg.")


def write_picture(course: Course, run: Robot, path: Path, *, heat: bool) -> None:
    check_name(path)
    drawing = _draw(course, run, heat)
    publish(path, lambda draft: WRITERS[path.suffix.lower()](drawing, draft))


def _draw(course: Course, run: Robot, heat: bool) -> Drawing:
    known = course.positions(np.argwhere(run.chart.cells) + run.chart.corner)
    low, high = known.min(0) - RIM, known.max(0) + RIM
    scale = PANEL / (high - low).max()
    pitch = (high - low) * scale + (MARGIN, MARGIN + 4)
    outcome = "No exit found" if run.exit is None else "Exit found"
    title = f"{outcome}: {run.steps * STEP:.1f} m walked, camera checks: {len(run.camera_steps)}"
    drawing = Drawing(title, max(MARGIN + 2 * pitch[0], 190), HEADING + 2 * pitch[1] + MARGIN)
    drawing.items.append(Text(title, MARGIN, 11, 5, bold=True))
    for number, robot in enumerate(_replay(course, run)):
        corner = (MARGIN, HEADING) + pitch * (number % 2, number // 2)
        frame = shapely.box(*corner, *(corner + (high - low) * scale))
        drawing.items += [Text(f"After {robot.steps * STEP:.1f} m", corner[0], corner[1] - 1.5, 3.2)]
        drawing.items += [Shape(frame, LEGEND["not seen"])]

        def on_paper(cells: np.ndarray, corner: np.ndarray = corner) -> np.ndarray:
            return corner + (course.positions(cells) - (low[0], high[1])) * (scale, -scale)

        for cells, style in _layers(course, robot, heat and number < len(MOMENTS) - 1):
            shape = shapely.transform(cells, on_paper)
            shape = shape.buffer(1.2) if isinstance(shape, shapely.MultiPoint) else shape
            drawing.items.append(Shape(shapely.clip_by_rect(shape, *frame.bounds), style))
    x, y = MARGIN, drawing.height - MARGIN
    for name, style in LEGEND.items():
        drawing.items += [Shape(shapely.Point(x + 1.5, y - 1).buffer(1.5), style), Text(name, x + 4.5, y, 2.8)]
        x += text_width(name, 2.8) + 6
    return drawing


def _replay(course: Course, run: Robot) -> Iterator[Robot]:
    robot, checks = Robot(course.task), set(run.camera_steps)
    stops = [round(moment * (len(run.path) - 1)) for moment in MOMENTS]
    for number, cell in enumerate(run.path):
        if number:
            robot.step(cell - robot.cell)
        if number in checks:
            robot.use_camera()
        yield from [robot] * stops.count(number)


def _layers(course: Course, robot: Robot, heat: bool) -> Iterator[tuple[shapely.Geometry, Style]]:
    """From the bottom up, with coordinates in cells of the chart."""
    chart, task = robot.chart, course.task
    yield _area(chart.cells >= FREE, chart.corner), Style(_WHITE)
    yield _area(chart.cells == CHECKED, chart.corner), LEGEND["checked by camera"]
    if heat and robot.exit is None:
        prediction = predict(chart, robot.cell)
        yield from ((_area(prediction.likeliest(share), prediction.corner), style) for share, style in HEAT.items())
    yield _area(chart.cells == BLOCKED, chart.corner), Style(INK)
    yield shapely.LineString([*robot.path, robot.cell]), Style(None, _BLUE, 0.45)
    yield shapely.MultiPoint(robot.path[:1]), LEGEND["start"]
    yield shapely.MultiPoint([robot.path[step] for step in robot.camera_steps]), LEGEND["camera used"]
    if task.exit is not None:
        yield shapely.MultiPoint([task.exit - task.start]), LEGEND["true exit"]


def _area(mask: np.ndarray, corner: np.ndarray) -> shapely.Geometry:
    rows, cols = (np.argwhere(np.diff(mask, axis=1, prepend=False, append=False)) + corner - 0.5).T
    return shapely.union_all(shapely.box(rows[::2], cols[::2], rows[::2] + 1, cols[1::2]))
