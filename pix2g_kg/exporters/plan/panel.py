"""One level inside its frame: floors, measurements, linework, labels and coordinates."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import shapely
from shapely import LineString

from pix2g_kg.exporters.palette import tint_of_type
from pix2g_kg.exporters.plan.drawing import GREY, WHITE, Item, Raster, Shape, Style, Text, one_line, shortened
from pix2g_kg.exporters.plan.labels import room_label, without_overlaps
from pix2g_kg.exporters.plan.linework import LAYERS, Linework
from pix2g_kg.exporters.plan.view import View
from pix2g_kg.queries.measured import FURTHEST_ZOOM, MeasuredStorey
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import footprint
from pix2g_kg.structure.fusion.voxels import TILE
from pix2g_kg.structure.topdown import CELL

RULE = Style(stroke=(200, 204, 210))
ROOM_EDGE = (165, 170, 178)
SEE_THROUGH_WALLS = {
    "walls": Style((150, 176, 232), (52, 96, 200), 0.12),
    "assumed walls": Style((206, 218, 243), (122, 150, 214), 0.12),
}
"""Pale, so that the measurements show in them."""
_DOTS_PER_MM = 8.0
_MOST_DOTS = 12e6
_TICK_SPACING = 22.0
"""Millimetres, at least."""


def styles(measured: bool) -> dict[str, Style]:
    return {name: layer.style for name, layer in LAYERS.items()} | (SEE_THROUGH_WALLS if measured else {})


def draw_level(
    view: View, level: dict[str, list[Node]], layers: Linework, measured: MeasuredStorey | None = None
) -> list[Item]:
    """Everything but the labels, cut to the frame."""
    fills = [(footprint(room), Style(tint_of_type(room["type"]), ROOM_EDGE, 0.12)) for room in level["Room"]]
    fills += [(geometry, style) for name, style in styles(bool(measured)).items() for geometry in layers[name]]
    frame = view.frame.bounds
    items: list[Item] = [Shape(shapely.clip_by_rect(view(geometry), *frame), style) for geometry, style in fills]
    if measured:
        items.append(_measurements(view, measured))
    return [*items, *_frame(view)]


def label_level(view: View, level: dict[str, list[Node]], layers: Linework, *, halo: bool = False) -> list[Text]:
    places = [_place_name(view, place) for place in level["Place"]]
    texts = [name for name in places if shapely.contains_xy(view.frame, name.x, name.y)]
    standing = [view(geometry) for name in ("objects", "stairs", "places") for geometry in layers[name]]
    in_the_way = shapely.STRtree(standing + [text.box() for text in texts])
    for room in level["Room"]:
        floor = view(footprint(room)) & view.frame
        if floor.area:
            texts += room_label(room, floor, shapely.union_all(in_the_way.geometries[in_the_way.query(floor)]))
    return [text._replace(halo=halo) for text in without_overlaps(texts)]


def round_up(value: float, steps: Sequence[float] = (1, 2, 5, 10)) -> float:
    decade = 10 ** math.floor(math.log10(value))
    return next(step * decade for step in steps if step * decade >= value * (1 - 1e-9))


def _place_name(view: View, place: Node) -> Text:
    x, y = view.on_paper(np.array(place.position[:2]))
    below = y + 0.3 * view.per_metre + 2
    return Text(shortened(one_line(place["name"]), 2, 30), x, below, 2, LAYERS["places"].style.stroke or GREY, "middle")


def _measurements(view: View, measured: MeasuredStorey) -> Raster:
    dots = min(_DOTS_PER_MM, math.sqrt(_MOST_DOTS / view.size.prod()))
    cells_per_dot = 1 / (dots * view.per_metre * CELL)
    # A dot is never wider than a pixel of the map, or thin walls would fall between the dots.
    zoom = min(max(math.ceil(math.log2(cells_per_dot)), 0), FURTHEST_ZOOM)
    corners = view.in_site(shapely.get_coordinates(view.frame))
    first, end = np.floor(corners.min(axis=0) / TILE).astype(int), np.ceil(corners.max(axis=0) / TILE).astype(int)
    cells = measured.shades((first[1], first[0]), (end[1], end[0]), zoom)

    width, height = np.ceil(view.size * dots).astype(int).tolist()
    three_dots = np.array([[0, 0], [width, 0], [0, height]])
    in_site = view.in_site(view.corner + three_dots / [width, height] * view.size)
    three_cells = (in_site - first * TILE) / (CELL * 2**zoom)
    # OpenCV counts from the middle of a pixel.
    cell_from_dot = cv2.getAffineTransform(*np.array([three_dots, three_cells], np.float32) - 0.5)
    turned = cv2.warpAffine(cells, cell_from_dot, (width, height), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    return Raster(turned, *view.corner, *view.size)


def _frame(view: View) -> Iterator[Shape | Text]:
    """The border, with a tick where a round x crosses its bottom edge or a round y its left edge."""
    yield Shape(view.frame, RULE)
    left, top, right, bottom = view.frame.bounds
    step = round_up(_TICK_SPACING / view.per_metre)
    x_axis, y_axis = view.directions
    for axis, far_end, inwards in ((0, (right, bottom), y_axis), (1, (left, top), x_axis)):
        edge = np.array([(left, bottom), far_end])
        low, high = view.in_site(edge)[:, axis]
        for count in range(math.ceil(low / step), math.floor(high / step) + 1):
            x, y = at = edge[0] + (count * step - low) / (high - low) * (edge[1] - edge[0])
            yield Shape(LineString([at, at + 1.5 * inwards]), RULE)
            place = (x - 1, y) if axis else (x, y + 2.8)
            yield Text(f"{count * step:.10g}", *place, 2, GREY, "middle", upright=bool(axis))


def axes_symbol(view: View, x: float, y: float) -> Iterator[Shape | Text]:
    """Which way the graph's x and y point on a plan that was turned."""
    origin = np.array([x, y])
    for name, direction in zip("xy", view.directions, strict=True):
        tip, across = origin + 5 * direction, direction[::-1] * [0.5, -0.5]
        yield Shape(LineString([origin, tip]), Style(stroke=GREY, width=0.2))
        yield Shape(shapely.Polygon([tip + across, tip + 1.3 * direction, tip - across]), Style(GREY))
        beyond = tip + 2.8 * direction
        yield Text(name, beyond[0], beyond[1] + 0.7, 2.4, GREY, "middle")
    yield Shape(shapely.Point(origin).buffer(0.5), Style(WHITE, GREY))
