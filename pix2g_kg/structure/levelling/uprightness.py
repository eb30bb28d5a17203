"""Whether a levelled cloud is the right way up: furniture stands on floors, and a robot sees more of what is low."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pix2g_kg.structure.grouping import distinct

HEADROOM = (2.0, 4.5)
"""Metres from floor to ceiling in all but halls."""
LEGS, TOPS = (0.15, 0.45), (0.65, 1.2)
"""Metres above a floor that furniture fills. Under a ceiling, beams fill only the first and ducts only the second."""
COLUMN = 0.2
"""Metres."""
LINTEL_REACH = 3
"""Columns. What hangs this near a wall may be the lintel of a door."""


@dataclass(frozen=True)
class Load:
    """What the floors, or the ceilings, carry."""

    filled: int = 0
    """Voxels at the height of furniture, walls included."""
    attached: int = 0
    """Columns away from the walls that are filled from the plane to that height."""

    def outweighs(self, other: Load) -> bool:
        if self.attached > 3 * other.attached + self.filled / 400:
            return self.filled > other.filled
        if self.attached > other.attached + self.filled / 400:
            return self.filled > 1.1 * other.filled
        return self.attached >= other.attached and self.filled > 1.2 * other.filled


def loads(levelled: np.ndarray, planes: np.ndarray) -> tuple[Load, Load]:
    """What stands on the large level planes at these heights, and what hangs under them."""
    z = levelled[:, 2].copy()
    cells = np.floor(levelled[:, :2] / COLUMN).astype(np.int64)
    column = (cells[:, 0] << 20) + cells[:, 1]
    around = (np.arange(-LINTEL_REACH, LINTEL_REACH + 1)[:, None] << 20) + np.arange(-LINTEL_REACH, LINTEL_REACH + 1)
    totals = np.zeros((2, 2), int)
    for floor, ceiling in pairwise(np.unique([*np.quantile(z, [0.005, 0.995]), *planes])):
        if not HEADROOM[0] < ceiling - floor < HEADROOM[1]:
            continue
        voxels, legs = [], []
        for height in (z - floor, ceiling - z):
            tops = (height > TOPS[0]) & (height < TOPS[1])
            voxels.append(distinct(column[tops] * 8 + ((height[tops] - TOPS[0]) / 0.1).astype(np.int64)))
            legs.append(distinct(column[(height > LEGS[0]) & (height < LEGS[1])]))
        walls = np.intersect1d(distinct(voxels[0] >> 3), distinct(voxels[1] >> 3), assume_unique=True)
        by_walls = distinct(np.add.outer(walls, around).ravel())
        for end in range(2):
            attached = np.intersect1d(distinct(voxels[end] >> 3), legs[end], assume_unique=True)
            totals[end] += len(voxels[end]), (~np.isin(attached, by_walls, assume_unique=True)).sum()
    return Load(*totals[0].tolist()), Load(*totals[1].tolist())
