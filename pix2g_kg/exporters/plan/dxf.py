"""The plan for CAD: true coordinates in metres, and a set of layers for each level."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from ezdxf import units, zoom
from ezdxf.document import Drawing
from ezdxf.enums import TextEntityAlignment
from ezdxf.filemanagement import new
from ezdxf.layouts import Modelspace

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.plan.drawing import Shape, Style, Text, one_line
from pix2g_kg.exporters.plan.labels import room_label
from pix2g_kg.exporters.plan.linework import LAYERS, PLACE_SIZE, linework
from pix2g_kg.queries.measured import TALL, MeasuredMap, MeasuredStorey, shades
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import footprint
from pix2g_kg.structure.fusion.voxels import TILE_CELLS
from pix2g_kg.structure.topdown import CELL

PAPER_PER_METRE = 10.0
"""Labels are sized for a plot at 1:100."""
CAPITALS = 0.7
"""DXF measures text by its capitals, not by its line."""


def write_dxf(graph: Graph, path: Path, *, measured: MeasuredMap | None = None) -> None:
    document = new("R2013", units=units.M)
    space = document.modelspace()
    for index, level in enumerate(shapes.levels(graph)):
        storey = level["Storey"][0]
        # Levels lie on top of each other, so only the lowest shows at first.
        layer = partial(_layer, document, storey["level"], shown=index == 0)
        if measured:
            _add_points(space, measured.storey(storey["elevation"]), layer("MEASURED", 9))
        _add_outlines(space, [footprint(room) for room in level["Room"]], layer("ROOMS", 3))
        names = layer("ROOM-NAMES", 7)
        for text in _labels(level["Room"]):
            _add_text(space, text, names)
        for kind, geometries in linework(graph, level).items():
            _add_outlines(space, geometries, layer(LAYERS[kind].in_cad, LAYERS[kind].cad_colour))
        for place in level["Place"]:
            x, y = place["x"] * PAPER_PER_METRE, (PLACE_SIZE - place["y"]) * PAPER_PER_METRE
            _add_text(space, Text(one_line(place["name"]), x, y + 2.5, 2), layer("PLACES", 6))
    if rooms := [footprint(room) for room in graph.labelled("Room")]:
        low, high = shapely.total_bounds(rooms).reshape(2, 2)
        zoom.window(space, (low - 1).tolist(), (high + 1).tolist())
    document.saveas(path)


def _layer(document: Drawing, level: int, name: str, colour: int, *, shown: bool) -> str:
    name = f"L{level}-{name}"
    if name not in document.layers:
        document.layers.add(name, color=colour).dxf.color = colour if shown else -colour
    return name


def _add_outlines(space: Modelspace, geometries: list[shapely.Geometry], layer: str) -> None:
    for geometry in geometries:
        for runs, closed in Shape(geometry, Style()).outlines():
            for run in runs:
                corners = run[:-1] if closed else run
                space.add_lwpolyline(corners.tolist(), "xy", close=closed, dxfattribs={"layer": layer})


def _add_points(space: Modelspace, measured: MeasuredStorey, layer: str) -> None:
    """One in the middle of each cell in which something tall was measured."""
    for place in sorted(measured.versions):
        cells = np.argwhere(measured.tile(place, shades, 0) >= TALL) + np.multiply(place, TILE_CELLS)
        for y, x in ((cells + 0.5) * CELL).round(3).tolist():
            space.add_point((x, y), dxfattribs={"layer": layer})


def _labels(rooms: list[Node]) -> Iterator[Text]:
    for room in rooms:
        outline = shapely.transform(footprint(room), lambda xy: xy * [PAPER_PER_METRE, -PAPER_PER_METRE])
        if not outline.is_empty:
            yield from room_label(room, outline, shapely.Polygon(), shorten=False)


def _add_text(space: Modelspace, text: Text, layer: str) -> None:
    # These three begin control codes in DXF text.
    words = text.text.replace("^", "^ ").replace("%%", "%%%%%%").replace("\\U+", "\\U+005CU+")
    height = text.size * CAPITALS / PAPER_PER_METRE
    entity = space.add_text(words, height=height, rotation=90 * text.upright, dxfattribs={"layer": layer})
    entity.set_placement((text.x / PAPER_PER_METRE, -text.y / PAPER_PER_METRE), align=TextEntityAlignment.CENTER)
