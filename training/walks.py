"""Where a robot stood while it scanned a building, and how wrong its poses are."""

from __future__ import annotations

import numpy as np

from pix2g_kg.structure.topdown import CELL
from training.building import CLOUD, Building
from training.partition import distance_to
from training.solids import span


def walk(building: Building, per_square_metre: float, visited: float, error: float) -> np.ndarray:
    """Poses as x, y, heading and their errors. Some rooms are entered, some glanced into, and some only passed."""
    rng = building.rng
    blocked = (building.solid | building.things) & np.uint64(span(0.1, 1.0)) != 0
    clear = distance_to(blocked | building.shell)
    entered = rng.random(building.count) < visited
    entered[list(building.halls)] |= rng.random(len(building.halls)) < 0.97
    entered[0] = building.kind == CLOUD and rng.random() < 0.08
    small = 1 + 4 / (np.bincount(building.spaces.ravel()) * CELL**2 + 1)
    weight = (
        (entered * small * rng.uniform(0.4, 1, building.count))[building.spaces] * (clear > 0.25) * np.minimum(clear, 1)
    )
    if rng.random() < 0.3:
        # The edge of what has been explored.
        rows, cols = np.ogrid[: len(clear), : clear.shape[1]]
        weight *= np.hypot(rows - rng.uniform(0, len(clear)), cols - rng.uniform(0, clear.shape[1])) < 280
    weight = weight[::3, ::3].ravel() + 1e-9 * (building.inside[::3, ::3].ravel() > 0)
    count = int(np.count_nonzero(weight > 1e-6) * (3 * CELL) ** 2 * per_square_metre) + 2
    cells = np.unravel_index(rng.choice(len(weight), count, p=weight / weight.sum()), clear[::3, ::3].shape)
    spots = [(np.column_stack(cells[::-1]) * 3 + rng.random((count, 2))) * CELL]
    for stretch, middle in building.doors:
        if stretch.other and entered[stretch.other] and rng.random() < (0.6 if entered[stretch.room] else 0.35):
            spots.append(stretch.at(middle + rng.normal(0, 0.1), rng.uniform(-0.9, 0.6))[None])
    points = np.vstack(spots)
    errors = rng.normal(0, error, (len(points), 3)) * (1, 1, 0.15)
    if rng.random() < 0.15:
        # A second lap that did not quite close doubles the walls.
        errors[rng.random(len(points)) < 0.4, :2] += rng.normal(0, 0.06, 2)
    return np.column_stack([points, rng.uniform(0, 2 * np.pi, len(points)), errors])
