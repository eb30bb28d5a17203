"""Fits a room's name, type and area inside its outline on the paper."""

from __future__ import annotations

from itertools import product

import shapely
from shapely import LineString, Polygon

from pix2g_kg.exporters.plan.drawing import GREY, INK, Text, one_line, shortened, text_width
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.schema.shapes import polygons

LARGEST, SMALLEST = 2.6, 1.3
"""Millimetres of text height; smaller cannot be read in print."""
LEADING = 1.2
DETAIL = 0.8
"""Size of the lines under the name, as a share of the name's."""

Spot = tuple[float, float, float, float]
"""x and y of a roomy place, and the free width and height about it."""


def room_label(room: Node, outline: Polygon, furniture: shapely.Geometry, shorten: bool = True) -> list[Text]:
    name = one_line(room["name"])
    told = room["type"] == UNKNOWN or room["type"] in name.lower()
    details = [] if told else [one_line(room["type"])]
    details.append(f"{room['area']:.1f} m²" + " · no-go" * room.props.get("no_go", False))
    clear = outline.difference(furniture)
    spots = [_spot(area) for area in ([outline] if furniture.is_empty or clear.is_empty else [clear, outline])]

    def fit(spot: Spot, lines: list[str], upright: bool) -> float:
        across, down = (spot[3], spot[2]) if upright else spot[2:]
        widest = max(text_width(line, DETAIL if row else 1) for row, line in enumerate(lines))
        return min(LARGEST, 0.88 * across / max(widest, 1), 0.9 * down / (LEADING * len(lines)))

    def merit(choice: tuple[Spot, list[str], bool]) -> float:
        """The size of the text. Bare floor, level text and all the lines are each worth a somewhat smaller one."""
        spot, lines, upright = choice
        over_furniture = 1.0 if spot is spots[0] else 0.75
        turned = 0.7 if upright else 1.0
        name_only = 0.6 if len(lines) == 1 else 1.0
        return fit(spot, lines, upright) * over_furniture * turned * name_only

    spot, lines, upright = max(product(spots, [[name, *details], [name]], [False, True]), key=merit)
    size = max(fit(spot, lines, upright), SMALLEST)
    x, y, across, down = spot
    texts = []
    for row, line in enumerate(lines):
        drop = size * (LEADING * (row - (len(lines) - 1) / 2) * 0.92 + 0.35)
        own = size * (DETAIL if row else 1)
        if shorten:
            line = shortened(line, own, max(1.1 * (down if upright else across), text_width("Room 123", own)))
        at = (x + drop, y) if upright else (x, y + drop)
        texts.append(Text(line, *at, own, GREY if row else INK, "middle", not row, upright))
    return texts


def without_overlaps(texts: list[Text]) -> list[Text]:
    """Of two texts that would overlap, a name outranks a detail, and then the larger stays."""
    ranked = sorted(texts, key=lambda text: (not text.bold, -text.size))
    boxes = [text.box().buffer(-0.12 * text.size, join_style="mitre") for text in ranked]
    index, kept = shapely.STRtree(boxes), set[int]()
    for number, box in enumerate(boxes):
        if kept.isdisjoint(index.query(box).tolist()):
            kept.add(number)
    return [ranked[number] for number in sorted(kept)]


def _spot(area: shapely.Geometry) -> Spot:
    radius = shapely.maximum_inscribed_circle(area, 0.3)
    roomy = polygons(area.buffer(-0.8 * radius.length, quad_segs=2))
    centre = roomy[0].centroid if roomy and roomy[0].contains(roomy[0].centroid) else shapely.get_point(radius, 0)
    left, top, right, bottom = area.bounds

    def chord(line: LineString) -> tuple[float, ...]:
        return min(shapely.get_parts(line.intersection(area)), key=centre.distance, default=centre).bounds

    x0, _, x1, _ = chord(LineString([(left, centre.y), (right, centre.y)]))
    _, y0, _, y1 = chord(LineString([(centre.x, top), (centre.x, bottom)]))
    return centre.x, centre.y, 2 * min(centre.x - x0, x1 - centre.x), 2 * min(centre.y - y0, y1 - centre.y)
