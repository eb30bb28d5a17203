"""Gives stalls, booths and niches back to the room that they are part of."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure.raster import clearance, label_boxes, morph, nearest_label
from pix2g_kg.structure.topdown import CELL, band

LARGEST_STALL = 8.0
"""Square metres."""
FOOT, SIDE, LINTEL = band(0.05, 0.35), band(0.55, 1.45), band(1.95, 2.25)
"""A wall has a foot, which a stall's partition lacks, and it runs on over a door."""
NEXT_DOOR = 0.4
"""Metres between rooms that share a border."""
OPEN_BORDER = 1.15
"""Metres without wall or lintel: more than a door whose lintel was not seen."""
WELL_SEEN = 0.8
"""Share of its other walls that a room must show, for a missing one to mean anything."""


def without_stalls(labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
    pad = round(NEXT_DOOR / CELL) + 1
    for room, tight in label_boxes(labels).items():
        if np.count_nonzero(labels[tight] == room) * CELL**2 > LARGEST_STALL:
            continue
        box = tuple(slice(max(part.start - pad, 0), part.stop + pad) for part in tight)
        mask = labels[box] == room
        host = _host(mask, labels[box] * ~mask, columns[box])
        if host:
            labels = labels.copy()
            both = mask | (labels[box] == host)
            seam = morph(both, cv2.MORPH_CLOSE, NEXT_DOOR)
            labels[box][mask | (seam & (labels[box] == 0) & ((columns[box] & FOOT) == 0))] = host
    return labels


def _host(mask: np.ndarray, others: np.ndarray, columns: np.ndarray) -> int:
    """The neighbour that the room is mostly open to, or 0."""
    rim = np.vstack(cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])[:, 0, ::-1].T
    neighbour, away = (image[*rim] for image in nearest_label(others))
    neighbour = neighbour * (away * CELL <= NEXT_DOOR)
    foot, side, lintel = (clearance((columns & layers) == 0)[*rim] <= 3 * CELL for layers in (FOOT, SIDE, LINTEL))
    border = np.bincount(neighbour)
    bare = np.bincount(neighbour, ~(foot & side) & ~lintel)
    host = int((bare * (np.arange(len(bare)) > 0)).argmax())
    is_open = bare[host] * CELL >= OPEN_BORDER and bare[host] > 0.45 * border[host]
    return host if is_open and side[neighbour != host].sum() > WELL_SEEN * (neighbour != host).sum() else 0
