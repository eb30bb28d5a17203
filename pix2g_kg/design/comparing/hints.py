"""Reads the `--hint` that picks one of several fits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pix2g_kg.exporters.shapes import LevelNodes, room_number
from pix2g_kg.queries.cypher.mistakes import nearest
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import footprint
from pix2g_kg.structure.registration.search import Hint

BELOW_FLOOR = 0.5
"""Metres by which the z of a hint may lie under the floor that it means."""


def read_hint(text: str, mapped: Sequence[LevelNodes], designed: Sequence[LevelNodes]) -> Hint:
    """It reads 'MAPPED ROOM=DESIGN ROOM', each by name, number or uid, or 'X,Y[,Z]=DESIGN ROOM'."""
    in_site, _, in_design = (part.strip() for part in text.partition("="))
    if not in_site or not in_design:
        raise InputError(f"Cannot read the hint {text!r}. Write MAPPED ROOM=DESIGN ROOM, or X,Y=DESIGN ROOM.")
    design_level, space = _room_called(in_design, designed, "The design")
    level, spot = _spot(in_site, mapped)
    return Hint(level, spot, design_level, footprint(space))


def _spot(text: str, levels: Sequence[LevelNodes]) -> tuple[int, tuple[float, float]]:
    """The level and the place that a room's name or coordinates stand for. With no z, the level is the lowest."""
    try:
        x, y, *z = map(float, text.split(","))
    except ValueError:
        level, room = _room_called(text, levels, "The site")
        return level, room.position[:2]
    if not np.isfinite([x, y, *z]).all() or len(z) > 1:
        raise InputError(f"Cannot read {text!r} as X,Y or X,Y,Z in metres.")
    elevations = [level["Storey"][0]["elevation"] for level in levels]
    below = [number for number, elevation in enumerate(elevations) if z and elevation < z[0] + BELOW_FLOOR]
    return max(below, default=0), (x, y)


def _room_called(word: str, levels: Sequence[LevelNodes], where: str) -> tuple[int, Node]:
    rooms = [(number, room) for number, level in enumerate(levels) for room in level["Room"]]
    for key in (lambda room: room["name"], lambda room: room.uid, room_number):
        found = [(number, room) for number, room in rooms if key(room).casefold() == word.casefold()]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{where} has {len(found)} rooms called {word!r}. Pick another room for the hint.")
    raise NotFoundError(f"{where} has no room {word!r}. {nearest(word, [room['name'] for _, room in rooms])}")
