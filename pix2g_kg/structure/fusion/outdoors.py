"""White around a building is outdoors. Maps made from a cloud or a simulator's world have no grey to say so."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.schema.observations import FREE, UNSEEN, Grid

SURROUNDING = 0.6
"""Share of a map's edge that is free, if the free space surrounds the building and is not merely cut off."""
WIDEST_GATE = 4.5
"""Metres. The outdoors does not come in through a narrower opening."""
NARROWEST_YARD = 2.0
"""Metres. It does fill a gap between two wings of this width, if nothing wider than a gate lies behind."""
ENCLOSED_WIDTH = 1.0
"""Metres. If no free space this wide is left indoors, the map shows no building from outside."""
BLOCK = 0.1
"""Metres. A finer map is coarsened to this."""


def without_outdoors(grid: Grid) -> np.ndarray:
    """The grid's cells, with the free space around the building made unseen."""
    cells = grid.cells
    edge = np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])
    if np.mean(edge == FREE) < SURROUNDING:
        return cells
    step = max(round(BLOCK / grid.resolution), 1)
    block = step * grid.resolution
    free = cv2.erode((cells == FREE).view(np.uint8), np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
    rim = round(WIDEST_GATE / block) + 2
    clearance = _distance(np.pad(free, rim, constant_values=1)) * block
    outdoors = _swept_from_outside(clearance, WIDEST_GATE / 2, block)
    beyond = _swept_from_outside(clearance, NARROWEST_YARD / 2, block) & ~outdoors
    _, yards = cv2.connectedComponents(beyond.view(np.uint8), connectivity=4)
    outdoors |= beyond & ~np.isin(yards, yards[beyond & (clearance > WIDEST_GATE / 2)])
    if clearance[~outdoors].max(initial=0) < ENCLOSED_WIDTH / 2:
        return cells  # Nothing is enclosed, so the map was cut off at the walls.
    outdoors = outdoors[rim:-rim, rim:-rim].repeat(step, 0).repeat(step, 1)[: cells.shape[0], : cells.shape[1]]
    return np.where(outdoors & (cells == FREE), np.int8(UNSEEN), cells)


def _swept_from_outside(clearance: np.ndarray, radius: float, block: float) -> np.ndarray:
    """All that a disc covers when it is rolled in from beyond the map's edge."""
    _, spaces = cv2.connectedComponents((clearance > radius).view(np.uint8))
    return _distance((spaces != spaces[0, 0]).view(np.uint8)) * block <= radius


def _distance(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
