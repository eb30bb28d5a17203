"""The floor plan as a file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pix2g_kg.exporters.plan.png import write_png
from pix2g_kg.exporters.plan.sheet import Mark, draw_plan
from pix2g_kg.exporters.plan.svg import write_svg
from pix2g_kg.queries.measured import MeasuredMap
from pix2g_kg.schema.graph import Graph


def write_plan(
    graph: Graph,
    path: Path,
    marks: Sequence[Mark] = (),
    title: str | None = None,
    *,
    measured: MeasuredMap | None = None,
) -> None:
    write = write_png if path.suffix.lower() == ".png" else write_svg
    write(draw_plan(graph, marks, title, measured), path)
