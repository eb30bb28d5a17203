"""A sheet of paper as a list of shapes and texts. Millimetres, from the top left corner."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import shapely

from pix2g_kg.exporters.palette import Colour

INK: Colour = (38, 43, 51)
GREY: Colour = (110, 117, 128)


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


@dataclass
class Drawing:
    title: str
    width: float
    height: float
    items: list[Shape | Text] = field(default_factory=list)


def one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def text_width(text: str, size: float) -> float:
    """A little generous, since the reader's font is not known."""
    return size * sum(1.0 if unicodedata.east_asian_width(c) in "WF" else 0.57 for c in text)


def shortened(text: str, size: float, room: float) -> str:
    if text_width(text, size) <= room:
        return text
    text = text[: int(room / size * 2)]
    while text and text_width(text + "…", size) > room:
        text = text[:-1]
    return text + "…"
