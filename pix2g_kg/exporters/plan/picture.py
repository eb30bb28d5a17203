"""The plan of one room or storey as a small picture, for a screen or a language model."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.plan.drawing import INK, Drawing, Shape, Style, Text, one_line, shortened
from pix2g_kg.exporters.plan.linework import linework
from pix2g_kg.exporters.plan.panel import axes_symbol, draw_level, label_level
from pix2g_kg.exporters.plan.png import write_png
from pix2g_kg.exporters.plan.view import View, building_yaw, turned_bounds
from pix2g_kg.schema.errors import NotFoundError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import footprint

SURROUNDINGS = 1.2
"""Metres shown around the subject: enough for its doors and what they lead to."""
LONG_SIDE = {"Room": 95.0, "Storey": 165.0}
"""Millimetres, which make about 900 and 1,400 pixels."""
MARGIN, HEADING = 6.0, 16.0
SUBJECT = Style(stroke=(36, 87, 230), width=0.4)


def plan_picture(graph: Graph, node: Node) -> bytes:
    """A PNG of a Room or a Storey, turned to the building's axes. A room's objects are labelled with their types."""
    storey = node if node.label == "Storey" else shapes.ancestor(graph, node, "Storey")
    rooms = [node] if node.label == "Room" else graph.targets(node.uid, "CONTAINS", "Room")
    outlines = [outline for outline in map(footprint, rooms) if not outline.is_empty]
    if storey is None or not outlines:
        raise NotFoundError(f"{node['name']} has no floor to draw yet.")
    level = next(level for level in shapes.levels(graph) if level["Storey"][0]["level"] == storey["level"])
    yaw = building_yaw(graph.sources(node.uid, "BOUNDS") or level["Wall"])
    top_left, extent = turned_bounds(shapely.buffer(outlines, SURROUNDINGS, quad_segs=2), yaw)
    per_metre = LONG_SIDE[node.label] / extent.max()
    view = View(yaw, top_left, np.array([MARGIN, HEADING]), extent * per_metre, per_metre)

    level = _in_view(graph, level, view)
    layers = linework(graph, level)
    width = max(view.size[0] + 2 * MARGIN, 60)
    drawing = Drawing(node["name"], width, HEADING + view.size[1] + MARGIN, draw_level(view, level, layers))
    drawing.items.append(Text(shortened(one_line(node["name"]), 4, width - 28), MARGIN, 10, 4, bold=True))
    drawing.items += axes_symbol(view, width - MARGIN - 9, 9.5 - 2 * min(yaw, 0))
    labels = label_level(view, level, layers)
    if node.label == "Room":
        drawing.items.append(Shape(view(outlines[0]), SUBJECT))
        labels += _object_labels(view, graph.targets(node.uid, "CONTAINS", "Object"), labels)
    drawing.items += labels
    write_png(drawing, file := io.BytesIO())
    return file.getvalue()


def _in_view(graph: Graph, level: dict[str, list[Node]], view: View) -> dict[str, list[Node]]:
    shown = shapely.transform(view.frame, view.in_site)
    near = {
        label: [node for node in nodes if shown.intersects(shapes.outline_of(graph, node))]
        for label, nodes in level.items()
    }
    return defaultdict(list, near)


def _object_labels(view: View, things: list[Node], others: list[Text]) -> Iterator[Text]:
    """The largest first. One that would cover another is left out."""
    taken = [text.box() for text in others]
    for thing in sorted(things, key=lambda thing: -thing["size_x"] * thing["size_y"]):
        x, y = view.on_paper(np.array(thing.position[:2]))
        for drop in (0.6, 2.8, -1.6):
            text = Text(shortened(one_line(thing["type"]), 1.9, 20), x, y + drop, 1.9, INK, "middle")
            if not shapely.intersects(text.box(), taken).any():
                taken.append(text.box())
                yield text
                break
