"""From the network's beliefs about each cell to numbered rooms.

The floor is first cut wherever the network has any doubt or the way is narrow, and the pieces are then joined unless
it believes in the cut as a whole. One weak cell in a wall or doorway therefore does not merge two rooms.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from pix2g_kg.structure.raster import cell_counts, morph, relabelled
from pix2g_kg.structure.segmentation.borders import Borders, borders_in_cloud, borders_in_grid
from pix2g_kg.structure.segmentation.phantoms import without_phantoms
from pix2g_kg.structure.segmentation.pieces import contacts, flood, join
from pix2g_kg.structure.segmentation.trails import find_trails
from pix2g_kg.structure.topdown import CELL, Segmentation, TopDown

LIKELY = 128
"""Beliefs run from 0 to 255."""
PLAUSIBLE = 70
"""Enough for a cell that a 2-D map calls free to be floor, and for a hole in a wall to be a window."""
SURE_DOORWAY, FAINT_DOORWAY = 150, 90
"""A doorway of a cloud needs the first belief somewhere, and reaches as far as the second."""
SURE_UNSEEN, UNSEEN_GAP = 200, 9
"""Needed for floor in a gap of over so many point spacings. Less leaves ragged tails where a cloud thins out."""
DOUBT_IN_GRID, DOUBT_IN_CLOUD = 6, 5
"""A belief in a divide above this cuts the floor into pieces."""
GRAVE_DOUBT = 40
"""A small or poorly seen room is doubted all over. It is still a piece if it stays under this."""
NECK = 0.65
"""Metres. A narrower way cuts the floor too, so a gap in a poorly seen wall is weighed with the rest of that wall."""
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
    indoors, is_cloud = cv2.add(beliefs.room, beliefs.doorway), view.is_cloud
    floor = indoors >= LIKELY
    if is_cloud:
        trails = find_trails(beliefs.trail, view)
        borders = borders_in_cloud(view, floor, beliefs.divide, beliefs.wall >= LIKELY, trails)
    else:
        trails = np.zeros_like(floor)
        borders = borders_in_grid(view, floor | (view.free & (indoors >= PLAUSIBLE)), beliefs.divide)
    rooms = number_rooms(borders, DOUBT_IN_CLOUD if is_cloud else DOUBT_IN_GRID)
    doorways = with_faint_ends(beliefs.doorway) if is_cloud else beliefs.doorway >= LIKELY
    doorways &= ~within_one_room(rooms, doorways)
    rooms.put(np.flatnonzero(doorways), 0)
    if is_cloud:
        rooms = without_phantoms(rooms, beliefs.room, doorways, view)
        rooms *= (indoors >= SURE_UNSEEN) | morph(view.has_points(), cv2.MORPH_CLOSE, UNSEEN_GAP * view.spacing)
    walls = (beliefs.wall >= LIKELY) & (rooms == 0) & ~doorways
    return Segmentation(rooms, walls, doorways, glazing=beliefs.window >= PLAUSIBLE, trails=trails)


def with_faint_ends(doorway: np.ndarray) -> np.ndarray:
    """A shut door, or one in a thin cloud, is believed in only in part."""
    plausible = doorway >= FAINT_DOORWAY
    count, patches = cv2.connectedComponents(plausible.view(np.uint8))
    is_sure = np.bincount(patches[doorway >= SURE_DOORWAY], minlength=count) > 0
    return relabelled(patches, is_sure)


def number_rooms(borders: Borders, doubt: int) -> np.ndarray:
    floor, divide = morph(borders.floor, cv2.MORPH_OPEN, SLIVER), borders.divide
    count, pieces = find_seeds(floor & (divide < doubt), floor & (divide < GRAVE_DOUBT))
    reach = morph(floor, cv2.MORPH_DILATE, 2 * HALF_WALL)
    pieces, crests = flood(pieces, divide, floor, reach)
    neighbours = contacts(pieces, crests, borders.weight, floor | borders.passable)
    pieces = pieces * floor
    return relabelled(pieces, join(neighbours, cell_counts(pieces, count) * CELL**2))


def find_seeds(sure: np.ndarray, possible: np.ndarray) -> tuple[int, np.ndarray]:
    """Numbers the wide parts of the undoubted floor, and whatever possible floor lies away from them."""
    wide = morph(sure, cv2.MORPH_ERODE, NECK)
    rest = possible & ~morph(wide, cv2.MORPH_DILATE, 2 * NECK)
    count, labelled = cv2.connectedComponents((wide | rest).view(np.uint8), connectivity=4)
    seeds = np.asarray(labelled, np.int32)
    cells = np.flatnonzero(rest)
    numbers = seeds.take(cells)
    is_too_small = np.bincount(numbers) * CELL**2 < SMALLEST_PIECE
    seeds.put(cells[is_too_small[numbers]], 0)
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
