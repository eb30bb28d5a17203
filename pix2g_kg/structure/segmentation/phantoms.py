"""Leaves out the rooms of a 3-D map that are reflections, yards, or glimpses through glass."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure.bands import UNDERFOOT, UP_TO_LINTEL
from pix2g_kg.structure.raster import cell_counts, morph, relabelled
from pix2g_kg.structure.topdown import CELL, TopDown

SURE, SURE_WITH_A_DOOR = 222, 212
"""Least mean belief over a room, of 255. The network takes most phantoms for rooms only by a narrow margin."""
SURE_IF_ENTERED, FLOOR_SEEN = 192, 0.25
"""Enough for the main room, and for one with a door of whose floor this share was seen."""
WALLED, WALLED_WITH_A_DOOR = 0.5, 0.2
"""Least share of a room's own outline that has points beside it. A yard has only its neighbours' walls."""
AMONG_ROOMS = 0.3
"""A room with no more outline of its own than this share is enclosed by its neighbours."""
BESIDE = 0.5
"""Metres across which a wall or a doorway counts as beside a cell."""


def without_phantoms(rooms: np.ndarray, belief: np.ndarray, doorways: np.ndarray, view: TopDown) -> np.ndarray:
    count, inside = rooms.max(initial=0) + 1, rooms > 0

    def cells_of_each(which: np.ndarray) -> np.ndarray:
        return np.bincount(rooms.take(np.flatnonzero(which)), minlength=count)

    cells = cell_counts(rooms, count)
    mean_belief = np.bincount(rooms[inside], belief[inside], count) / cells.clip(1)
    has_door = cells_of_each(morph(doorways, cv2.MORPH_DILATE, BESIDE)) > 0
    floor_seen = cells_of_each(view.has_points(UNDERFOOT)) * view.spacing**2 > FLOOR_SEEN * cells * CELL**2
    believed = mean_belief >= np.select([has_door & floor_seen, has_door], [SURE_IF_ENTERED, SURE_WITH_A_DOOR], SURE)

    outline = inside & ~morph(inside, cv2.MORPH_ERODE, 3 * CELL)
    own_outline = outline & ~_beside_another(rooms)
    by_points = morph(view.has_points(UP_TO_LINTEL), cv2.MORPH_DILATE, BESIDE)
    least_walled = np.where(has_door, WALLED_WITH_A_DOOR, WALLED)
    walled = cells_of_each(own_outline & by_points) >= least_walled * cells_of_each(own_outline)
    walled |= cells_of_each(own_outline) < AMONG_ROOMS * cells_of_each(outline)
    # A room that the window cuts may have its walls outside it.
    walled[np.concatenate([rooms[0], rooms[-1], rooms[:, 0], rooms[:, -1]])] = True

    kept = believed & walled
    # A lone hall has no door, and glass or distance may hide most of its walls.
    main = cells_of_each(outline & by_points).argmax()
    kept[main] |= mean_belief[main] >= SURE_IF_ENTERED
    kept[0] = False
    return relabelled(rooms, (np.cumsum(kept) * kept).astype(np.int32))


def _beside_another(rooms: np.ndarray) -> np.ndarray:
    numbers, square = rooms.astype(np.uint16), np.ones((2 * round(BESIDE / CELL) + 1,) * 2, np.uint8)
    highest = cv2.dilate(numbers, square)
    lowest = cv2.erode(np.where(rooms > 0, numbers, highest.max()), square)
    return highest != lowest
