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
from pix2g_kg.exporters.plan.drawing import GREY, INK, Drawing, Shape, Style, Text, one_line, shortened, text_width
from pix2g_kg.exporters.plan.labels import room_label
from pix2g_kg.exporters.plan.linework import linework
from pix2g_kg.schema.graph import Graph, Node

PAPERS = {"A4": (297, 210), "A3": (420, 297), "A2": (594, 420), "A1": (841, 594), "A0": (1189, 841)}
MARGIN, HEADER, FOOTER, CAPTION, PAD = 12.0, 18.0, 24.0, 15.0, 5.0
NARROWEST = 186.0
ROOM_ON_PAPER = 17.0
"""Millimetres that a typical room needs for its label; the paper grows until it has them."""
RULE = Style(stroke=(200, 204, 210))
ROOM_EDGE = (165, 170, 178)
STYLES = {
    "stairs": Style((255, 255, 255), GREY),
    "treads": Style(stroke=GREY),
    "objects": Style((255, 255, 255), (135, 142, 152), 0.12),
    "openings": Style((255, 244, 220), (226, 178, 104), 0.12),
    "doors": Style((244, 168, 74), (196, 116, 22), 0.12),
    "assumed walls": Style((104, 111, 122), (104, 111, 122), 0.1),
    "walls": Style(INK, INK, 0.1),
    "windows": Style((226, 242, 252), (44, 120, 180), 0.12),
    "glass": Style(stroke=(44, 120, 180), width=0.12),
}
KEY = {
    "walls": "wall",
    "assumed walls": "wall, thickness assumed",
    "doors": "door",
    "openings": "opening",
    "windows": "window",
    "objects": "object",
}


class Mark(NamedTuple):
    """Something to point out on top of the plan, in the graph's metres."""

    level: int
    geometry: shapely.Geometry
    style: Style
    meaning: str
    text: str = ""


def draw_plan(graph: Graph, marks: Sequence[Mark] = (), title: str | None = None) -> Drawing:
    site = next(iter(graph.labelled("Site")), None)
    title = one_line(title or (site["name"] if site else "Floor plan"))
    levels = shapes.levels(graph)
    layers = [linework(graph, level) for level in levels]
    rooms = graph.labelled("Room")
    outlines = {room.uid: shapes.footprint(room) for room in rooms}
    drawn = [*outlines.values(), *(m.geometry for m in marks), *(g for la in layers for gs in la.values() for g in gs)]
    drawn = [geometry for geometry in drawn if not geometry.is_empty]
    if not drawn or not levels:
        return Drawing(title, 210, 40, [Text(f"{title}: no rooms have been mapped yet", MARGIN, 22, 4)])
    low, high = shapely.total_bounds(drawn).reshape(2, 2)
    typical = math.sqrt(np.median([room["area"] for room in rooms] or [16.0]))
    paper, scale, columns = _layout(np.maximum(high - low, 1), len(levels), typical)
    per_metre = 1000 / scale
    panel = (high - low) * per_metre + 2 * PAD
    cell = panel + np.array([MARGIN / 2, CAPTION])
    width = max(columns * cell[0], NARROWEST) + 2 * MARGIN
    bottom = MARGIN + HEADER + math.ceil(len(levels) / columns) * cell[1]
    sheet = Drawing(title, width, bottom + FOOTER + MARGIN / 2)

    for index, (level, layer) in enumerate(zip(levels, layers, strict=True)):
        corner = cell * divmod(index, columns)[::-1] + [
            (width - columns * cell[0] + MARGIN / 2) / 2,
            MARGIN + HEADER + 7,
        ]
        view = _View(np.array([low[0], high[1]]), corner + PAD, per_metre)
        storey = level["Storey"][0]
        caption = f"{one_line(storey['name'])}  ·  {round(storey['elevation'], 2) + 0.0:+.2f} m"
        sheet.items.append(Text(shortened(caption, 3.6, panel[0]), corner[0], corner[1] - 2, 3.6, bold=True))
        sheet.items += _frame(view, corner, panel, low, high)
        own_marks = [mark for mark in marks if mark.level == storey["level"]]
        sheet.items += _level(view, level["Room"], outlines, layer, own_marks)

    counts = [(len(graph.labelled(label)), label.lower()) for label in ("Storey", "Room", "Door", "Object")]
    summary = [f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts if count]
    summary += [f"{sum(room['area'] for room in rooms):,.0f} m² of floor"]
    summary += [one_line(site["crs"])] if site and "crs" in site.props else []
    sheet.items += [
        Text(shortened(title, 6, width - 2 * MARGIN), MARGIN, MARGIN + 5, 6, bold=True),
        Text("  ·  ".join(summary), MARGIN, MARGIN + 11, 3, GREY),
        Shape(LineString([(MARGIN, bottom + 1), (width - MARGIN, bottom + 1)]), RULE),
        *_scale_bar(width - MARGIN, bottom + 9, per_metre, f"1:{scale:,.0f} at full size, on {paper}"),
    ]
    key = {mark.meaning: mark.style for mark in marks}
    key |= {meaning: STYLES[name] for name, meaning in KEY.items() if any(layer[name] for layer in layers)}
    key |= {kind: Style(tint_of_type(kind), ROOM_EDGE) for kind in sorted({room["type"] for room in rooms})}
    sheet.items += _key(key, bottom + 7, width - MARGIN - 62)
    return sheet


class _View(NamedTuple):
    top_left: np.ndarray
    on_paper: np.ndarray
    per_metre: float

    def points(self, xy: np.ndarray) -> np.ndarray:
        return (xy - self.top_left) * [self.per_metre, -self.per_metre] + self.on_paper

    def __call__(self, geometry: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(geometry, self.points)


def _round_up(value: float, steps: Sequence[float] = (1, 2, 5, 10)) -> float:
    decade = 10 ** math.floor(math.log10(value))
    return next(step * decade for step in steps if step * decade >= value * (1 - 1e-9))


def _layout(extent: np.ndarray, panels: int, typical_room: float) -> tuple[str, float, int]:
    """Paper, scale and the number of columns."""
    for paper, size in PAPERS.items():  # noqa: B007
        choices = []
        for page in (size, size[::-1]):
            for columns in range(1, panels + 1):
                free = (np.array(page) - [2 * MARGIN, 1.5 * MARGIN + HEADER + FOOTER]) / [
                    columns,
                    -(-panels // columns),
                ]
                free = np.maximum(free - 2 * PAD - [MARGIN / 2, CAPTION], 1)
                choices.append((float((1000 * extent / free).max()), columns))
        tightest, columns = min(choices)
        scale = _round_up(max(tightest, 20), (1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10))
        if typical_room * 1000 / scale >= ROOM_ON_PAPER:
            break
    return paper, scale, columns


def _level(
    view: _View,
    rooms: list[Node],
    outlines: dict[str, shapely.Geometry],
    layers: dict[str, list[shapely.Geometry]],
    marks: list[Mark],
) -> Iterator[Shape | Text]:
    floors = [(room, view(outlines[room.uid])) for room in rooms if not outlines[room.uid].is_empty]
    yield from (Shape(floor, Style(tint_of_type(room["type"]), ROOM_EDGE, 0.12)) for room, floor in floors)
    on_paper = {name: [view(geometry) for geometry in geometries] for name, geometries in layers.items()}
    yield from (Shape(geometry, STYLES[name]) for name in on_paper for geometry in on_paper[name])
    yield from (Shape(view(mark.geometry), mark.style) for mark in marks)
    furniture = shapely.STRtree(on_paper["objects"] + on_paper["stairs"])
    for room, floor in floors:
        yield from room_label(room, floor, shapely.union_all(furniture.geometries[furniture.query(floor)]))
    for mark in marks:
        if mark.text:
            left, top, right, bottom = view(mark.geometry).bounds
            x, y = ((left + right) / 2, top - 2.6) if right - left > bottom - top else (right + 2.6, (top + bottom) / 2)
            yield Shape(shapely.Point(x, y).buffer(2.1), Style((255, 255, 255), mark.style.stroke, 0.3))
            yield Text(mark.text, x, y + 0.8, 2.2, INK, "middle", bold=True)


def _frame(
    view: _View, corner: np.ndarray, size: np.ndarray, low: np.ndarray, high: np.ndarray
) -> Iterator[Shape | Text]:
    """The panel's border, with the graph's x and y marked along it."""
    (left, top), (right, bottom) = corner, corner + size
    yield Shape(box(left, top, right, bottom), RULE)
    step = _round_up(22 / view.per_metre)
    for axis in (0, 1):
        for count in range(math.ceil(low[axis] / step), math.floor(high[axis] / step) + 1):
            at, text = view.points(np.full(2, count * step))[axis], f"{count * step:.10g}"
            tick = [(left, at), (left + 1.5, at)] if axis else [(at, bottom), (at, bottom - 1.5)]
            yield Shape(LineString(tick), RULE)
            yield Text(text, *((left - 1, at) if axis else (at, bottom + 2.8)), 2, GREY, "middle", upright=bool(axis))


def _scale_bar(right: float, y: float, per_metre: float, note: str) -> Iterator[Shape | Text]:
    metres = _round_up(20 / per_metre)
    edges = np.linspace(right - metres * per_metre, right, 6)
    for block in range(5):
        yield Shape(box(edges[block], y, edges[block + 1], y + 1.4), Style((255, 255, 255) if block % 2 else INK, INK))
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
