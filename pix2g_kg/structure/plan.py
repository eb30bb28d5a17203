"""The measured geometry of a storey, before it has identities. Coordinates are metres in the graph's frame."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from shapely import MultiLineString, Polygon

from pix2g_kg.schema.model import UNKNOWN

SMALLEST_ROOM = 1.2
"""Square metres: a toilet. Anything smaller is a cupboard."""

Point2 = tuple[float, float]


@dataclass(frozen=True)
class RoomShape:
    footprint: Polygon
    spot: Point2
    """A free place inside the footprint."""
    floor_z: float
    height: float
    height_measured: bool
    explored: float
    frontier: MultiLineString = field(default_factory=MultiLineString)
    """The stretches of the outline where the map ends and no wall was seen."""


@dataclass(frozen=True)
class Opening:
    """A door, a wide opening or a window."""

    kind: str
    """'door', 'opening' or 'window'."""
    centre: Point2
    yaw: float
    """Along the wall."""
    width: float
    bottom_z: float
    height: float
    height_measured: bool
    state: str = UNKNOWN
    """'open' or 'shut', where the map shows it."""


@dataclass(frozen=True)
class WallShape:
    start: Point2
    end: Point2
    thickness: float
    thickness_measured: bool
    exterior: bool
    rooms: tuple[int, ...]
    """Indices of the footprints in which the wall has a face."""


@dataclass(frozen=True)
class StairShape:
    footprint: Polygon
    path: np.ndarray
    """(n, 3) walking line, from a point on the lower floor to a point on the upper."""
    width: float


@dataclass(frozen=True)
class Plan:
    rooms: tuple[RoomShape, ...]
    openings: tuple[Opening, ...]
