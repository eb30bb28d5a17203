"""Lays a map on a design, or on another map, with no first guess.

The directions of the walls give a few likely turns, correlation gives the likely shifts for each turn and each
pairing of storeys, and point-to-line ICP refines and scores them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy import fft, ndimage

from pix2g_kg.schema.transforms import moved, moved_in_plan, planar_pose
from pix2g_kg.structure.registration.refining import Faces, Fit, Surfaces, refined, voted
from pix2g_kg.structure.topdown import CELL

SAME_FLOOR = 0.8
"""Metres between the levels of a mapped storey and the design's."""
TIE = 0.02
"""Share of the best support within which another fit is as good."""
COARSE_CELL, MOST_CELLS = 0.15, 700
"""Metres, and cells along a side, of the correlation. A large site gets larger cells."""
TURNS, PEAKS, REFINED = 4, 6, 24
"""How many turns are tried, shifts kept for each, and guesses refined in all."""
CLASH = 3.0
"""Cost of a wall that stands on the other map's open floor, where a wall that agrees is worth 1."""


class Hint(NamedTuple):
    """A spot on a mapped level lies in an area of a design level."""

    level: int
    spot: tuple[float, float]
    design_level: int
    area: shapely.Geometry


class OpenFloor(NamedTuple):
    """For each level of both sides, (n, 2) places where it is known that nothing stands."""

    mapped: Sequence[np.ndarray]
    design: Sequence[np.ndarray]


def register(mapped: Sequence[Surfaces], faces: Sequence[Faces], hint: Hint | None = None) -> list[Fit]:
    """The best fit, and then those that tie with it. Empty if there is nothing to fit."""
    if not any(len(level.points) for level in faces) or not any(len(level.posts) for level in mapped):
        return []
    rough = sorted(guesses(mapped, faces, likely_turns(mapped, faces), hint), key=lambda guess: -guess.support)
    fits = [refined(guess, mapped, faces) for guess in rough[:REFINED] if guess.support > 0.75 * rough[0].support]
    if hint:
        spot = np.array([*hint.spot, 0])
        fits = [fit for fit in fits if hint.area.dwithin(shapely.Point(moved(fit.design_from_site, spot)), 0.3)]
    fits = distinct(fits, mapped)
    fits = distinct([voted(fit, mapped, faces) for fit in fits if fit.support > 0.6 * fits[0].support], mapped)
    return [fit for fit in fits if fit.support >= fits[0].support * (1 - TIE)]


def distinct(fits: list[Fit], mapped: Sequence[Surfaces]) -> list[Fit]:
    """Best first, and without those that put everything within half a metre of where a better one does."""
    probes = np.vstack([np.insert(level.posts[::50], 2, 0, axis=1) for level in mapped])
    kept: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: -fit.support):
        if all(np.abs(moved(fit.design_from_site - other.design_from_site, probes)).max() > 0.5 for other in kept):
            kept.append(fit)
    return kept


def likely_turns(mapped: Sequence[Surfaces], faces: Sequence[Faces], count: int = TURNS) -> list[float]:
    """Radians, likeliest first, each followed by its opposite."""

    def spectrum(angles: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return fft.rfft(np.histogram(angles % math.pi, 720, (0, math.pi), weights=weights)[0])

    seen = spectrum(*(np.concatenate([getattr(level, name) for level in mapped]) for name in ("angles", "weights")))
    drawn = spectrum(np.concatenate([level.angles for level in faces]), None)
    likeness = ndimage.gaussian_filter1d(fft.irfft(drawn * seen.conj()), 16, mode="wrap")
    peaks = np.flatnonzero(
        (likeness == ndimage.maximum_filter1d(likeness, 41, mode="wrap")) & (likeness > likeness.mean())
    )
    best = sorted(peaks, key=lambda peak: -likeness[peak])[:count]
    return [_sharpened(peak * math.pi / 720, mapped, faces) + half for peak in best for half in (0, math.pi)]


def _sharpened(turn: float, mapped: Sequence[Surfaces], faces: Sequence[Faces]) -> float:
    """Directions of single posts lean towards the map's grid, so whole walls are lined up instead."""
    angles = np.concatenate([level.angles for level in faces]) % math.pi
    main = float(np.median(angles[np.rint(angles * 90) == np.bincount(np.rint(angles * 90).astype(int)).argmax()]))
    posts = max((level.posts for level in mapped), key=len)
    posts = (posts - posts[0]) @ np.array([1, 1j])

    def crowding(turn: float) -> float:
        across = np.rint((posts * np.exp(1j * (turn - main))).imag / (2 * CELL)).astype(int)
        return float((np.bincount(across - across.min()) ** 2.0).sum())

    return float(max(turn + np.radians(np.arange(-5, 5.01, 0.1)), key=crowding))


def _pairings(mapped: Sequence[Surfaces], faces: Sequence[Faces]) -> list[tuple[tuple[int, int], ...]]:
    rises = np.subtract.outer([level.elevation for level in faces], [level.elevation for level in mapped]).T
    pairings = set()
    for misses in (np.abs(rises - rise) for rise in rises.ravel()):
        pairings.add(tuple((i, int(row.argmin())) for i, row in enumerate(misses) if row.min() < SAME_FLOOR))
    return sorted(pairings)


def guesses(
    mapped: Sequence[Surfaces],
    faces: Sequence[Faces],
    turns: Sequence[float],
    hint: Hint | None = None,
    open_floor: OpenFloor | None = None,
) -> Iterator[Fit]:
    """The best shifts for each turn and each pairing of levels."""
    drawn, seen = np.vstack([level.points for level in faces]), np.vstack([level.posts for level in mapped])
    middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
    radius = float(np.hypot(*(seen - middle).T).max())
    cell = max(COARSE_CELL, (np.ptp(drawn, axis=0).max() + 2 * radius) / MOST_CELLS)
    corner = drawn.min(axis=0) - radius
    shape = tuple(fft.next_fast_len(int(side / cell) + 2, real=True) for side in np.ptp(drawn, axis=0) + 2 * radius)

    def image(xy: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
        cells = np.zeros(shape, np.float32)
        np.maximum.at(cells, tuple((np.rint(xy / cell).astype(int) % shape).T), weights)
        return cells

    def layers(walls: np.ndarray, floor: np.ndarray | None) -> np.ndarray:
        """The spectra of the walls and, where it is known, of the open floor that lies a cell or more from them."""
        if floor is None:
            return fft.rfft2([walls])
        return fft.rfft2([walls, image(floor, 1) * (ndimage.maximum_filter(walls, 3) < 0.5)])

    targets = []
    for number, level in enumerate(faces):
        walls = np.minimum(2 * ndimage.gaussian_filter(image(level.points - corner, 1), 0.8), 1)
        target = layers(walls, open_floor.design[number] - corner if open_floor else None)
        targets.append(np.stack([target[0] - CLASH * target[1], -CLASH / 2 * target[0]]) if open_floor else target)
    pairings = [pairs for pairs in _pairings(mapped, faces) if not hint or (hint.level, hint.design_level) in pairs]
    for turn in turns:
        turned = planar_pose(0, 0, turn) @ planar_pose(-middle[0], -middle[1], 0)
        sources = []
        for number, surfaces in enumerate(mapped):
            walls = image(moved_in_plan(turned, surfaces.posts), surfaces.weights)
            sources.append(
                layers(walls, moved_in_plan(turned, open_floor.mapped[number]) if open_floor else None).conj()
            )
        allowed = np.ones(shape, bool)
        if hint:
            lands = np.moveaxis(np.indices(shape), 0, -1) * cell + corner + moved(turned, np.array([*hint.spot, 0]))[:2]
            allowed = shapely.contains_xy(hint.area.buffer(2 * cell), lands[..., 0], lands[..., 1])
        for pairs in pairings:
            likeness = fft.irfft2(sum((targets[j] * sources[i]).sum(axis=0) for i, j in pairs), shape) * allowed
            rise = float(np.median([faces[j].elevation - mapped[i].elevation for i, j in pairs]))
            for _ in range(PEAKS):
                peak = np.array(np.unravel_index(likeness.argmax(), shape))
                x, y = corner + peak * cell
                yield Fit(planar_pose(x, y, 0, rise) @ turned, pairs, float(likeness[*peak]))
                likeness[*(slice(max(at - 3, 0), at + 4) for at in peak)] = 0
