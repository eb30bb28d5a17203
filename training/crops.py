"""An endless stream of training crops from a pool of buildings that is renewed as it is used."""

from __future__ import annotations

from collections import deque

import numpy as np

from pix2g_kg.structure.segmentation.encoding import FREE, OCCUPIED
from training.building import CLOUD, DRAWING, KINDS, LASER
from training.samples import DOORWAY, Example, Sampler

BATCH = (DRAWING, DRAWING, LASER, LASER, LASER, CLOUD, CLOUD, CLOUD, CLOUD)
"""Every batch has the same mix, which keeps BatchNorm's statistics steady."""
FIRST_POOL, POOL = 100, 1000
"""Maps of each kind."""
STEPS_PER_BUILDING = 5
LOOKALIKES_FROM = 16_000


class Crops:
    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler
        self.pools: list[deque[Example]] = [deque(maxlen=POOL) for _ in KINDS]

    def batch(self, step: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(step)
        lookalikes = step >= LOOKALIKES_FROM
        for kind in KINDS:
            if step == LOOKALIKES_FROM:
                self.pools[kind].clear()
            while len(self.pools[kind]) < FIRST_POOL:
                self.pools[kind].extend(self.sampler(kind, rng.integers(2**40), lookalikes=lookalikes))
        if step % STEPS_PER_BUILDING == 0:
            kind = rng.choice(BATCH)
            self.pools[kind].extend(self.sampler(kind, rng.integers(2**40), lookalikes=lookalikes))
        codes, targets = zip(*(self.crop(kind, size, rng) for kind in BATCH), strict=True)
        return np.stack(codes), np.stack(targets)

    def crop(self, kind: int, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        pool, doorways = self.pools[kind], -1.0
        # Crops with few doorways teach little, so they are mostly passed over.
        while doorways < 0 or rng.random() > 0.2 + doorways / 0.014:
            whole_code, whole_target = pool[rng.integers(len(pool))]
            row, col = (rng.integers(max(extent - size, 0) + 1) for extent in whole_code.shape)
            window = np.s_[row : row + size, col : col + size]
            doorways = np.count_nonzero(whole_target[window] & DOORWAY) / size**2
        padding = [(0, size - extent) for extent in whole_code[window].shape]
        code, target = np.pad(whole_code[window], padding), np.pad(whole_target[window], padding)
        if kind != CLOUD and rng.random() < 0.12:
            salt_and_pepper(code, rng)
        turns, flip = rng.integers(4), rng.choice([-1, 1])
        return np.rot90(code[::flip], turns), np.rot90(target[::flip], turns)


def salt_and_pepper(code: np.ndarray, rng: np.random.Generator) -> None:
    """The paper's corruption: structure is taken away, and added where there is none."""
    cells = code.reshape(-1)
    salt, pepper = (rng.integers(cells.size, size=int(cells.size * rng.uniform(0, most))) for most in (0.15, 0.01))
    cells[salt], cells[pepper] = np.where(cells[salt] == FREE, FREE, 0), OCCUPIED
