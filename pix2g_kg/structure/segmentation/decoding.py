"""From the network's beliefs about each cell to numbered rooms.

The floor is first cut wherever the network has any doubt or the way is narrow, and the pieces are then joined unless
it believes in the cut as a whole. One weak cell in a wall or doorway therefore does not merge two rooms.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from pix2g_kg.structure.density import FINEST
from pix2g_kg.structure.raster import clearance, morph
from pix2g_kg.structure.segmentation.encoding import BODY
from pix2g_kg.structure.segmentation.phantoms import without_phantoms
from pix2g_kg.structure.segmentation.pieces import contacts, flood, join
from pix2g_kg.structure.segmentation.trails import find_trails
from pix2g_kg.structure.topdown import CELL, Segmentation, TopDown, band

LIKELY = 128
"""Beliefs run from 0 to 255."""
PLAUSIBLE = 70
"""Enough for a cell that a 2-D map calls free to be floor."""
FLOOR, CEILING = band(-0.15, 0.15), band(2.25, 5.55)
SCAN_LINES = 0.55
"""Metres between the lines of a scan that still count as one surface, in a dense map."""
DOUBT = 6
"""A belief in a divide above this cuts the floor into pieces."""
GRAVE_DOUBT = 40
"""A small or poorly seen room is doubted all over. It is still a piece if it stays under this."""
BLOCKED = 80
"""Added to that belief where a 2-D map shows no way through: alone, just too little to part two rooms."""
CLEAR, CLEAR_WAY = 150, 0.65
"""Taken off in a laser's map where a way of these metres is clear, since clutter there often lines up like a wall."""
SHADOWED = 0.005
"""Share of unseen cells on the floor, above which a 2-D map is a laser's and not a drawing."""
SOLID, BARE = 80, 140
"""Added where a 3-D map shows wall or a post, and taken off where it shows not even a lintel, as at a junction."""
SOLID_HEIGHT = 1.2
"""Metres of a column that a wall or a post fills at least."""
WALL_OR_LINTEL = band(0.95, 2.25)
NECK = 0.65
"""Metres. A narrower way cuts the floor too, so a gap in a poorly seen wall is weighed with the rest of that wall."""
WIDEST_PANE, THICKEST_WALL = 3.6, 0.7
"""Metres. Between two rooms, a wider gap with floor and ceiling running through it is no glass, and parts nothing."""
SLIVER = 0.25
"""Metres. A narrower strip is no floor."""
HALF_WALL = 0.15
"""Metres that pieces reach into walls, so that they meet their neighbours there."""
SMALLEST_PIECE = 0.1
"""Square metres of floor that can start a piece where it is narrower than a neck, as a glimpse through a door is."""


class Beliefs(NamedTuple):
    """uint8 per cell."""

    room: np.ndarray
    """Inside a room, furniture included."""
    divide: np.ndarray
    """On the line where a room ends, be it wall, glass or doorway. A wall that only juts into a room is none."""
    wall: np.ndarray
    doorway: np.ndarray
    window: np.ndarray
    """Glass in a wall. 3-D maps only, like the next."""
    trail: np.ndarray
    """The points at body height were left by somebody passing, or are stray returns."""


def decode(beliefs: Beliefs, view: TopDown) -> Segmentation:
    indoors, divide, flat = cv2.add(beliefs.room, beliefs.doorway), beliefs.divide, not view.columns.any()
    floor = indoors >= LIKELY
    if flat:
        floor |= view.free & (indoors >= PLAUSIBLE)
        # Beams fan out, and leave unseen cells between them that are no obstacle.
        free = morph(view.free, cv2.MORPH_CLOSE, 3 * CELL)
        divide = cv2.add(divide, (view.occupied | ~free) * np.uint8(BLOCKED))
    else:
        seen_wall = (view.columns & BODY != 0) & morph(beliefs.wall >= LIKELY, cv2.MORPH_DILATE, 2 * HALF_WALL)
        wide_open = roofed(view) & (clearance(~seen_wall) > WIDEST_PANE / 2)
        wide_open &= morph(floor, cv2.MORPH_CLOSE, THICKEST_WALL)
        floor, divide = floor | wide_open, divide * ~wide_open
    floor = morph(floor, cv2.MORPH_OPEN, SLIVER)
    count, seeds = find_seeds(floor & (divide < DOUBT), floor & (divide < GRAVE_DOUBT))
    reach = morph(floor, cv2.MORPH_DILATE, 2 * HALF_WALL)
    pieces, crests = flood(seeds, divide, floor, reach)
    trails = np.zeros_like(floor) if flat else find_trails(beliefs.trail, view)
    if flat:
        neighbours = contacts(pieces, cv2.subtract(crests, clear_ways(view, floor) * np.uint8(CLEAR)), floor)
    else:
        solid, bare = solid_and_bare(view, trails)
        crests = cv2.subtract(cv2.add(crests, solid * np.uint8(SOLID)), bare * np.uint8(BARE))
        neighbours = contacts(pieces, crests, floor | bare)
    pieces = pieces * floor
    rooms = join(neighbours, np.bincount(pieces[floor], minlength=count) * CELL**2).take(pieces)
    doorways = (beliefs.doorway >= LIKELY) & ~within_one_room(rooms, beliefs.doorway >= LIKELY)
    rooms[doorways] = 0
    if not flat:
        rooms = without_phantoms(rooms, beliefs.room, doorways, view)
    walls = (beliefs.wall >= LIKELY) & (rooms == 0) & ~doorways
    return Segmentation(rooms, walls, doorways, glazing=beliefs.window >= PLAUSIBLE, trails=trails)


def clear_ways(view: TopDown, floor: np.ndarray) -> np.ndarray:
    """The cells of a laser's map that have nothing near them. None in a drawing, whose wide openings are meant."""
    if np.count_nonzero(floor & ~view.free & ~view.occupied) <= SHADOWED * np.count_nonzero(floor):
        return np.zeros_like(floor)
    return morph(morph(view.free, cv2.MORPH_CLOSE, 3 * CELL) & ~view.occupied, cv2.MORPH_ERODE, CLEAR_WAY)


def solid_and_bare(view: TopDown, trails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells beside a wall or a post, and those with nothing near them that could part two rooms."""
    solid = np.bitwise_count(view.columns & BODY) >= SOLID_HEIGHT / view.spacing
    anything = (view.columns & WALL_OR_LINTEL != 0) & ~trails
    return morph(solid, cv2.MORPH_DILATE, SLIVER), ~morph(anything, cv2.MORPH_DILATE, SLIVER)


def roofed(view: TopDown) -> np.ndarray:
    """Where a scanner's lines show both floor and ceiling."""
    gap = SCAN_LINES * view.spacing / FINEST
    below, above = (morph(view.columns & layers != 0, cv2.MORPH_CLOSE, gap) for layers in (FLOOR, CEILING))
    return below & above


def find_seeds(sure: np.ndarray, possible: np.ndarray) -> tuple[int, np.ndarray]:
    """Numbers the wide parts of the undoubted floor, and whatever possible floor lies away from them."""
    wide = morph(sure, cv2.MORPH_ERODE, NECK)
    rest = possible & ~morph(wide, cv2.MORPH_DILATE, 2 * NECK)
    count, labelled = cv2.connectedComponents((wide | rest).view(np.uint8), connectivity=4)
    seeds = np.asarray(labelled, np.int32)
    numbers = seeds[rest]
    seeds[rest] = numbers * (np.bincount(numbers) * CELL**2 >= SMALLEST_PIECE)[numbers]
    return count, seeds


def within_one_room(rooms: np.ndarray, doorways: np.ndarray) -> np.ndarray:
    """The doorways that have the same room on both sides, which makes them part of its floor."""
    inner = np.zeros_like(doorways)
    for outline in cv2.findContours(doorways.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        centre, size, degrees = cv2.minAreaRect(outline)
        angle = np.radians(degrees + 90 * (size[0] > size[1]))
        reach = (min(size) / 2 + 0.2 / CELL) * np.array([np.cos(angle), np.sin(angle)])
        cols, rows = np.rint([centre - reach, centre + reach]).astype(int).T
        sides = rooms[rows.clip(0, len(rooms) - 1), cols.clip(0, rooms.shape[1] - 1)]
        if sides[0] == sides[1] != 0:
            cv2.drawContours(inner.view(np.uint8), [outline], 0, 1, cv2.FILLED)
    return inner
