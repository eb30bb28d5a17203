"""Stairs between the floors of a cloud."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pix2g_kg.structure.plan import StairShape
from pix2g_kg.structure.storeys import Floor


def find_stairs(points: np.ndarray, floors: Sequence[Floor]) -> list[StairShape]:
    return []
