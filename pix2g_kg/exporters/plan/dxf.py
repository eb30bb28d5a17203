"""The plan for CAD: true coordinates in metres, and a set of layers for each level."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import shapely
from ezdxf import units, zoom
from ezdxf.enums import TextEntityAlignment
from ezdxf.filemanagement import new
from ezdxf.layouts import Modelspace

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.plan.drawing import Shape, Style, Text
from pix2g_kg.exporters.plan.labels import room_label
from pix2g_kg.exporters.plan.linework import linework
from pix2g_kg.schema.graph import Graph, Node

LAYERS = {
    "rooms": ("ROOMS", 3),
    "names": ("ROOM-NAMES", 7),
    "walls": ("WALLS", 7),
    "assumed walls": ("WALLS-ASSUMED", 8),
    "doors": ("DOORS", 30),
    "openings": ("OPENINGS", 40),
    "windows": ("WINDOWS", 4),
    "glass": ("WINDOWS", 4),
    "stairs": ("STAIRS", 9),
    "treads": ("STAIRS", 9),
    "objects": ("OBJECTS", 5),
}
"""Name and AutoCAD colour index."""
PAPER_PER_METRE = 10.0
"""Labels are sized for a plot at 1:100."""
CAPITALS = 0.7
"""DXF measures text by its capitals, not by its line."""


def write_dxf(graph: Graph, path: Path) -> None:
    document = new("R2013", units=units.M)
    space = document.modelspace()
    for index, level in enumerate(shapes.levels(graph)):
        drawn = linework(graph, level) | {"rooms": [shapes.footprint(room) for room in level["Room"]]}
        for kind, (name, colour) in LAYERS.items():
            layer = f"L{level['Storey'][0]['level']}-{name}"
            if layer not in document.layers:
                # Levels lie on top of each other, so only the lowest shows at first. A negative colour means off.
                document.layers.add(layer, color=colour).dxf.color = -colour if index else colour
            for runs, closed in (part for each in drawn.get(kind, []) for part in Shape(each, Style()).outlines()):
                for run in runs:
                    space.add_lwpolyline(
                        run[: len(run) - closed].tolist(), "xy", close=closed, dxfattribs={"layer": layer}
                    )
            if kind == "names":
                for text in _labels(level["Room"]):
                    _add_text(space, text, layer)
    if rooms := [shapes.footprint(room) for room in graph.labelled("Room")]:
        low, high = shapely.total_bounds(rooms).reshape(2, 2)
        zoom.window(space, (low - 1).tolist(), (high + 1).tolist())
    document.saveas(path)


def _labels(rooms: list[Node]) -> Iterator[Text]:
    for room in rooms:
        outline = shapely.transform(shapes.footprint(room), lambda xy: xy * [PAPER_PER_METRE, -PAPER_PER_METRE])
        if not outline.is_empty:
            yield from room_label(room, outline, shapely.Polygon(), shorten=False)


def _add_text(space: Modelspace, text: Text, layer: str) -> None:
    # These three begin control codes in DXF text.
    words = text.text.replace("^", "^ ").replace("%%", "%%%%%%").replace("\\U+", "\\U+005CU+")
    height = text.size * CAPITALS / PAPER_PER_METRE
    entity = space.add_text(words, height=height, rotation=90 * text.upright, dxfattribs={"layer": layer})
    entity.set_placement((text.x / PAPER_PER_METRE, -text.y / PAPER_PER_METRE), align=TextEntityAlignment.CENTER)
