"""Colours that the plans, clouds and 3-D views share."""

from __future__ import annotations

import colorsys
import zlib

from pix2g_kg.schema.model import UNKNOWN

Colour = tuple[int, int, int]

_ROOM_TYPES: dict[str, Colour] = {
    UNKNOWN: (243, 240, 233),
    "corridor": (231, 233, 236),
    "office": (214, 229, 245),
    "meeting room": (228, 218, 241),
    "lobby": (238, 232, 214),
    "stairwell": (222, 224, 229),
    "kitchen": (252, 229, 196),
    "dining room": (250, 240, 195),
    "living room": (218, 237, 208),
    "bedroom": (246, 219, 224),
    "bathroom": (203, 236, 234),
    "storage room": (229, 219, 205),
    "garage": (214, 216, 205),
}
_GOLDEN_TURN = 0.6180339887


def _hue(turns: float, saturation: float, value: float) -> Colour:
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(turns % 1, saturation, value))
    return red, green, blue


def tint_of_type(kind: str) -> Colour:
    """Pale enough to print text on."""
    return _ROOM_TYPES.get(kind) or _hue(zlib.crc32(kind.encode()) / 2**32, 0.15, 0.95)


def colour_of(name: str) -> Colour:
    """A strong colour that a uid or a type keeps from export to export. Consecutive uids differ most."""
    number = name.rpartition(":")[2]
    return _hue((int(number) if number.isdecimal() else zlib.crc32(name.encode())) * _GOLDEN_TURN, 0.62, 0.9)
