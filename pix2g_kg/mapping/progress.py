"""The loop's own state, which each checkpoint saves."""

from __future__ import annotations

import numpy as np
from msgspec import Struct

from pix2g_kg.mapping.robots import Whereabouts


class Progress(Struct):
    map_from_input: np.ndarray | None = None
    name: str = "Site"
    crs: str = ""
    times_made_up: bool = False
    is_design: bool = False
    """The graph was read from a design model, and has no map behind it."""
    cursors: dict[str, int] = {}
    """Per stream, the last observation that was mapped, held or set aside."""
    arrivals: int = 0
    """Observations so far. Each is known by its number among them."""
    visits: int = 0
    set_aside: dict[str, int] = {}
    """How many observations were left out for good: `strays` and `refused`."""
    counters: dict[str, int] = {}
    robots: dict[str, Whereabouts] = {}
    now: float = 0.0
    latest: float = 0.0
    effort: float = 0.0
    """Share of the next update that the sweeps since the last have earned."""
    updates: int = 0
