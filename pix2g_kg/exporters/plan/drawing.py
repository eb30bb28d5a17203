"""A sheet of paper as a list of shapes and texts. Millimetres, from the top left corner."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import shapely

from pix2g_kg.exporters.palette import Colour

INK: Colour = (38, 43, 51)
GREY: Colour = (110, 117, 128)
WHITE: Colour = (255, 255, 255)
ANCHORS = {"start": 0, "middle": 0.5, "end": 1}
"""The share of a text that lies before its position."""


class Style(NamedTuple):
    fill: Colour | None = None
    stroke: Colour | None = None
    width: float = 0.15


class Shape(NamedTuple):
    geometry: shapely.Geometry
    style: Style

    def outlines(self) -> list[tuple[list[np.ndarray], bool]]:
        """Each part's (n, 2) runs of points, and whether they are the rings of an area."""
        parts = [part for part in shapely.get_parts(self.geometry) if part.length > 0]
        return [
            (
                [shapely.get_coordinates(run) for run in (shapely.get_rings(part) if part.area else [part])],
                part.area > 0,
            )
            for part in parts
        ]


class Text(NamedTuple):
    """`x` and `y` lie on the baseline. Upright text reads from the bottom up."""

    text: str
    x: float
    y: float
    size: float
    colour: Colour = INK
    anchor: Literal["start", "middle", "end"] = "start"
    bold: bool = False
    upright: bool = False
    halo: bool = False
    """A white rim, which keeps it legible on a busy ground."""

    def box(self) -> shapely.Polygon:
        """About what the text covers."""
        width = text_width(self.text, self.size)
        before = width * ANCHORS[self.anchor]
        if self.upright:
            return shapely.box(self.x - self.size, self.y + before - width, self.x, self.y + before)
        return shapely.box(self.x - before, self.y - self.size, self.x - before + width, self.y)


class Raster(NamedTuple):
    """The measured map's shades, stretched over a rectangle."""

    shades: np.ndarray
    x: float
    y: float
    width: float
    height: float


Item = Shape | Text | Raster


@dataclass
class Drawing:
    title: str
    width: float
    height: float
    items: list[Item] = field(default_factory=list)


def one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def text_width(text: str, size: float) -> float:
    """A little generous, since the reader's font is not known."""
    return size * sum(1.0 if unicodedata.east_asian_width(c) in "WF" else 0.57 for c in text)


def shortened(text: str, size: float, room: float) -> str:
    """A number at the end stays, since it tells "Meeting room 12" from "Meeting room 14"."""
    if text_width(text, size) <= room:
        return text
    number = re.search(r" \S{0,5}\d\S{0,2}$", text)
    ending = "…" + (number[0] if number else "")
    start = text[: min(number.start() if number else len(text), int(room / size * 2))]
    while start and text_width(start + ending, size) > room:
        start = start[:-1]
    return start.rstrip() + ending
