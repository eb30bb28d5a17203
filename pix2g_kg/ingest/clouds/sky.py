"""Gaussian splats and photogrammetry paint what is far away on a shell of points around the scene."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

log = logging.getLogger(__name__)

GAP = 2.0
"""A sky is at least this many times as far from the middle as anything nearer."""
SCENE_SHARES = np.arange(300, 1000) / 1000
"""Where the gap may lie. The steps are coarse enough that a few floaters do not bridge it."""
SMALLEST_SCENE = 1.0
"""Radius in the file's unit. Anything smaller is the robot's own body, and the shell around it is a room."""
ROUND = 0.4
"""Narrowest over widest spread. It is 1 for a sphere, 0.5 for a dome, and near 0 for other buildings."""
SAMPLE_POINTS, SAMPLED_CHUNKS = 10_000, 8


def without_sky(name: object, chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Each chunk is judged with those before it, as a file may end with its sky."""
    samples: deque[np.ndarray] = deque(maxlen=SAMPLED_CHUNKS)
    dropped = 0
    for points in chunks:
        samples.append(points[:: len(points) // SAMPLE_POINTS + 1].copy())
        if scene := _scene(np.concatenate(samples)):
            middle, radius = scene
            near = np.linalg.norm(points - middle, axis=1) <= radius
            dropped += int(np.count_nonzero(~near))
            yield points[near]
        else:
            yield points
    if dropped:
        log.warning("Leaving out %d points of %s, which form a sky far around the rest.", dropped, name)


def _scene(points: np.ndarray) -> tuple[np.ndarray, float] | None:
    """The middle and radius of a ball that holds all but the sky, if there is a sky."""
    if len(points) < len(SCENE_SHARES):
        return None
    middle = np.median(points, axis=0)
    distances = np.linalg.norm(points - middle, axis=1)
    steps = np.sort(distances)[(SCENE_SHARES * len(points)).astype(int)]
    for reach in steps[:-1][(steps[1:] > GAP * steps[:-1]) & (steps[:-1] > SMALLEST_SCENE)]:
        far = points[distances > GAP * reach] - middle
        narrowest, _, widest = np.sqrt(abs(np.linalg.eigvalsh(np.cov(far.T, bias=True))))
        surrounds = np.linalg.norm(far.mean(axis=0)) < 2 / 3 * np.linalg.norm(far, axis=1).mean()
        if surrounds and narrowest > ROUND * widest:
            return middle, GAP * reach
    return None
