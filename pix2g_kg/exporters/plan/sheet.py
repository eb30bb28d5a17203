"""Lays every level out on one sheet, at a round scale, with a title, coordinates, a key and a scale bar."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from shapely import LineString, box

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.palette import tint_of_type
from pix2g_kg.exporters.plan.drawing import (
    GREY,
    INK,
    WHITE,
    Drawing,
    Shape,
    Style,
    Text,
    one_line,
    shortened,
    text_width,
)
from pix2g_kg.exporters.plan.linework import LAYERS, Linework, linework
from pix2g_kg.exporters.plan.panel import ROOM_EDGE, RULE, axes_symbol, draw_level, label_level, round_up, styles
from pix2g_kg.exporters.plan.view import View, building_yaw, turned_bounds
from pix2g_kg.queries.measured import MeasuredMap
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.schema.shapes import footprint

PAPERS = {"A4": (297, 210), "A3": (420, 297), "A2": (594, 420), "A1": (841, 594), "A0": (1189, 841)}
MARGIN, HEADER, FOOTER, CAPTION, PAD = 12.0, 18.0, 24.0, 15.0, 5.0
NARROWEST = 186.0
ROOM_ON_PAPER = 17.0
"""Millimetres that a typical room needs for its label; the paper grows until it has them."""
_MEASUREMENTS_KEY = {"measured obstacle": Style((20, 22, 30)), "measured floor": Style((232, 243, 255), ROOM_EDGE)}


class Mark(NamedTuple):
    """Something to point out on top of the plan, in the graph's metres."""

    level: int
    geometry: shapely.Geometry
    style: Style
    meaning: str
    text: str = ""


def draw_plan(
    graph: Graph, marks: Sequence[Mark] = (), title: str | None = None, measured: MeasuredMap | None = None
) -> Drawing:
    site = next(iter(graph.labelled("Site")), None)
    title = one_line(title or (site["name"] if site else "Floor plan"))
    levels = shapes.levels(graph)
    layers = [linework(graph, level) for level in levels]
    rooms = graph.labelled("Room")
    drawn = [footprint(room) for room in rooms] + [mark.geometry for mark in marks]
    drawn += [geometry for layer in layers for geometries in layer.values() for geometry in geometries]
    drawn = [geometry for geometry in drawn if not geometry.is_empty]
    if not drawn or not levels:
        return Drawing(title, 210, 40, [Text(f"{title}: no rooms have been mapped yet", MARGIN, 22, 4)])
    yaw = building_yaw(graph.labelled("Wall"))
    top_left, extent = turned_bounds(drawn, yaw)
    typical = math.sqrt(np.median([room["area"] for room in rooms] or [16.0]))
    paper, scale, columns = _layout(np.maximum(extent, 1), len(levels), typical)
    per_metre = 1000 / scale
    top_left += np.array([-PAD, PAD]) / per_metre
    panel = extent * per_metre + 2 * PAD
    pitch = panel + np.array([MARGIN / 2, CAPTION])
    width = max(columns * pitch[0], NARROWEST) + 2 * MARGIN
    bottom = MARGIN + HEADER + math.ceil(len(levels) / columns) * pitch[1]
    first_corner = np.array([(width - columns * pitch[0] + MARGIN / 2) / 2, MARGIN + HEADER + 7])
    sheet = Drawing(title, width, bottom + FOOTER + MARGIN / 2)

    for index, (level, layer) in enumerate(zip(levels, layers, strict=True)):
        row, column = divmod(index, columns)
        corner = first_corner + pitch * [column, row]
        view = View(yaw, top_left, corner, panel, per_metre)
        storey = level["Storey"][0]
        caption = f"{one_line(storey['name'])}  ·  {round(storey['elevation'], 2) + 0.0:+.2f} m"
        own_marks = [mark for mark in marks if mark.level == storey["level"]]
        sheet.items += [
            Text(shortened(caption, 3.6, panel[0]), corner[0], corner[1] - 2, 3.6, bold=True),
            *draw_level(view, level, layer, measured.storey(storey["elevation"]) if measured else None),
            *(Shape(view(mark.geometry), mark.style) for mark in own_marks),
            *label_level(view, level, layer, halo=bool(measured)),
            *_mark_texts(view, own_marks),
        ]

    sheet.items += [
        Text(shortened(title, 6, width - 2 * MARGIN - 18), MARGIN, MARGIN + 5, 6, bold=True),
        Text(_summary(graph, yaw), MARGIN, MARGIN + 11, 3, GREY),
        *(axes_symbol(view, width - MARGIN - 9, MARGIN + 7) if yaw else ()),
        Shape(LineString([(MARGIN, bottom + 1), (width - MARGIN, bottom + 1)]), RULE),
        *_scale_bar(width - MARGIN, bottom + 9, per_metre, f"1:{scale:,.0f} at full size, on {paper}"),
        *_key(_key_entries(graph, marks, layers, bool(measured)), bottom + 7, width - MARGIN - 62),
    ]
    return sheet


def _summary(graph: Graph, yaw: float) -> str:
    counts = [(len(graph.labelled(label)), label.lower()) for label in ("Storey", "Room", "Door", "Object")]
    parts = [f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts if count]
    parts.append(f"{sum(room['area'] for room in graph.labelled('Room')):,.0f} m² of floor")
    parts += [one_line(site["crs"]) for site in graph.labelled("Site") if "crs" in site.props]
    if yaw:
        parts.append(f"turned {abs(math.degrees(yaw)):.1f}° {'clockwise' if yaw > 0 else 'anticlockwise'}")
    return "  ·  ".join(parts)


def _key_entries(graph: Graph, marks: Sequence[Mark], layers: list[Linework], measured: bool) -> dict[str, Style]:
    entries = {mark.meaning: mark.style for mark in marks} | (_MEASUREMENTS_KEY if measured else {})
    for name, style in styles(measured).items():
        if LAYERS[name].meaning and any(layer[name] for layer in layers):
            entries[LAYERS[name].meaning] = style
    for kind in sorted({room["type"] for room in graph.labelled("Room")}):
        entries["room of unknown type" if kind == UNKNOWN else kind] = Style(tint_of_type(kind), ROOM_EDGE)
    return entries


def _layout(extent: np.ndarray, panels: int, typical_room: float) -> tuple[str, float, int]:
    """Paper, scale and the number of columns."""
    for paper, size in PAPERS.items():  # noqa: B007
        choices = []
        for page in (size, size[::-1]):
            printable = np.array(page) - [2 * MARGIN, 1.5 * MARGIN + HEADER + FOOTER]
            for columns in range(1, panels + 1):
                pitch = printable / [columns, math.ceil(panels / columns)]
                free = np.maximum(pitch - 2 * PAD - [MARGIN / 2, CAPTION], 1)
                choices.append((float((1000 * extent / free).max()), columns))
        tightest, columns = min(choices)
        scale = round_up(max(tightest, 20), (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10))
        if typical_room * 1000 / scale >= ROOM_ON_PAPER:
            break
    return paper, scale, columns


def _mark_texts(view: View, marks: list[Mark]) -> Iterator[Shape | Text]:
    for mark in marks:
        if mark.text:
            left, top, right, bottom = view(mark.geometry).bounds
            x, y = ((left + right) / 2, top - 2.6) if right - left > bottom - top else (right + 2.6, (top + bottom) / 2)
            yield Shape(shapely.Point(x, y).buffer(2.1), Style(WHITE, mark.style.stroke, 0.3))
            yield Text(mark.text, x, y + 0.8, 2.2, INK, "middle", bold=True)


def _scale_bar(right: float, y: float, per_metre: float, note: str) -> Iterator[Shape | Text]:
    metres = round_up(20 / per_metre)
    edges = np.linspace(right - metres * per_metre, right, 6)
    for block in range(5):
        yield Shape(box(edges[block], y, edges[block + 1], y + 1.4), Style(WHITE if block % 2 else INK, INK))
    yield Text("0", edges[0], y - 1.2, 2.4)
    yield Text(f"{metres:g} m", right, y - 1.2, 2.4, anchor="end")
    yield Text(note, right, y + 5.5, 2.4, GREY, "end")


def _key(entries: dict[str, Style], y: float, right: float) -> Iterator[Shape | Text]:
    x, last_row = MARGIN, y + FOOTER - 7
    for meaning, style in entries.items():
        text = shortened(one_line(meaning), 2.4, 40)
        if x + 6 + text_width(text, 2.4) > right:
            x, y = MARGIN, y + 4.5
        if y > last_row:
            return
        yield Shape(box(x, y - 2.2, x + 4.5, y + 0.3), style)
        yield Text(text, x + 5.8, y, 2.4)
        x += 9 + text_width(text, 2.4)
