"""The loop's own state, which each checkpoint saves."""

from __future__ import annotations

import numpy as np
from msgspec import Struct, field

from pix2g_kg.mapping.robots import Whereabouts
from pix2g_kg.schema.settings import Settings


class Progress(Struct):
    settings: Settings = field(default_factory=Settings)
    map_from_input: np.ndarray | None = None
    name: str = "Site"
    crs: str = ""
    times_made_up: bool = False
    cursors: dict[str, int] = {}
    """Per stream, the last observation taken."""
    inputs: list[str] = []
    """Fingerprints of the files that this site is built from."""
    is_design: bool = False
    """The graph was read from a design model, and has no map behind it."""
    finished: list[str] = []
    counters: dict[str, int] = {}
    robots: dict[str, Whereabouts] = {}
    now: float = 0.0
    latest: float = 0.0
    effort: float = 0.0
    updates: int = 0
