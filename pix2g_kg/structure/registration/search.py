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
from pix2g_kg.structure.registration.refining import Fit, LevelPairs, Levels, refined, slid_to_most_faces
from pix2g_kg.structure.registration.wall_points import WallPoints, as_complex
from pix2g_kg.structure.topdown import CELL

SAME_FLOOR = 0.8
"""Metres between the elevations of two levels that can lie on each other."""
SAME_FIT = 0.5
"""Metres. Two fits that put every point closer together than this are one."""
WORTH_REFINING, WORTH_SLIDING = 0.75, 0.6
"""Shares of the best support that a fit needs to go on to each of the costlier steps."""
TIE = 0.02
"""Share of the best support within which another fit is as good."""
HINT_SLACK = 0.3
"""Metres by which a hint's spot may miss its area."""
COARSE_CELL, MOST_CELLS = 0.15, 700
"""Metres, and cells along a side, of the correlation. A large site gets larger cells."""
TURNS, PEAKS, REFINED = 4, 6, 24
"""How many turns are tried, shifts kept for each, and guesses refined in all."""
PEAK_RADIUS = 3
"""Cells around a peak of the correlation that belong to it."""
CLASH = 3.0
"""Cost of a wall that stands on the other map's open floor, where a wall that agrees is worth 1."""
BINS_PER_DEGREE = 4
"""Of the histograms of wall directions."""
DIRECTION_NOISE, TURNS_APART = 4, 5
"""Degrees by which those histograms are smoothed, and that must lie between two likely turns."""


class Hint(NamedTuple):
    """Says that a spot on a level of the source lies in an area on a level of the target."""

    source_level: int
    spot: tuple[float, float]
    target_level: int
    area: shapely.Geometry

    def spot_after(self, pose: np.ndarray) -> np.ndarray:
        return moved_in_plan(pose, np.array(self.spot))

    def allows(self, fit: Fit) -> bool:
        return self.area.dwithin(shapely.Point(self.spot_after(fit.target_from_source)), HINT_SLACK)


def register(source: Levels, target: Levels, hint: Hint | None = None) -> list[Fit]:
    """The best fit, and then those that tie with it. Empty if there is nothing to fit."""
    if not any(len(level.points) for level in target) or not any(len(level.points) for level in source):
        return []
    rough = guesses(source, target, likely_turns(source, target), hint)
    fits = [refined(fit, source, target) for fit in rough[:REFINED] if fit.support > WORTH_REFINING * rough[0].support]
    fits = distinct([fit for fit in fits if not hint or hint.allows(fit)], source)
    fits = [slid_to_most_faces(fit, source, target) for fit in fits if fit.support > WORTH_SLIDING * fits[0].support]
    fits = distinct(fits, source)
    return [fit for fit in fits if fit.support >= fits[0].support * (1 - TIE)]


def distinct(fits: list[Fit], source: Levels) -> list[Fit]:
    """Best first, and without those that are the same as a better one."""
    samples = np.vstack([np.insert(level.points[::50], 2, 0, axis=1) for level in source])
    kept: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: -fit.support):
        differences = (moved(fit.target_from_source - other.target_from_source, samples) for other in kept)
        if all(np.abs(difference).max() > SAME_FIT for difference in differences):
            kept.append(fit)
    return kept


def likely_turns(source: Levels, target: Levels, count: int = TURNS) -> list[float]:
    """Radians, likeliest first, each followed by its opposite. They line up the two sides' directions of walls."""
    spectrum = _direction_spectrum(target) * _direction_spectrum(source).conj()
    correlation = ndimage.gaussian_filter1d(fft.irfft(spectrum), DIRECTION_NOISE * BINS_PER_DEGREE, mode="wrap")
    highest_nearby = ndimage.maximum_filter1d(correlation, 2 * TURNS_APART * BINS_PER_DEGREE + 1, mode="wrap")
    peaks = np.flatnonzero((correlation == highest_nearby) & (correlation > correlation.mean()))
    turns = []
    for peak in sorted(peaks, key=lambda peak: -correlation[peak])[:count]:
        turn = _sharpened(peak * math.pi / len(correlation), source, target)
        turns += [turn, turn + math.pi]
    return turns


def _direction_spectrum(levels: Levels) -> np.ndarray:
    angles = np.concatenate([level.angles for level in levels]) % math.pi
    weights = np.concatenate([level.weights for level in levels])
    histogram, _ = np.histogram(angles, 180 * BINS_PER_DEGREE, (0, math.pi), weights=weights)
    return fft.rfft(histogram)


def _sharpened(turn: float, source: Levels, target: Levels) -> float:
    """The nearby turn that best lines up whole walls. The directions of single points lean towards the map's grid."""
    angles = np.concatenate([level.angles for level in target]) % math.pi
    bins = np.rint(angles * 90).astype(int)
    main_direction = float(np.median(angles[bins == np.bincount(bins).argmax()]))
    points = max((level.points for level in source), key=len)
    points = as_complex(points - points[0])

    def sharpness(turn: float) -> float:
        """Highest when each wall that runs in the main direction falls into one row."""
        across = (points * np.exp(1j * (turn - main_direction))).imag
        rows = np.rint(across / (2 * CELL)).astype(int)
        return float((np.bincount(rows - rows.min()) ** 2.0).sum())

    return float(max(turn + np.radians(np.arange(-TURNS_APART, TURNS_APART + 0.01, 0.1)), key=sharpness))


def guesses(
    source: Levels, target: Levels, turns: Sequence[float], hint: Hint | None = None, *, use_floor: bool = False
) -> list[Fit]:
    """The best shifts for each turn and each pairing of levels, best first.

    With `use_floor`, a wall that stands on the other side's open floor counts against a shift.
    """
    source_points = np.vstack([level.points for level in source])
    middle = (source_points.min(axis=0) + source_points.max(axis=0)) / 2
    radius = float(np.hypot(*(source_points - middle).T).max())
    grid = _Grid(np.vstack([level.points for level in target]), radius, use_floor)
    target_spectra = [grid.target_spectra(level) for level in target]
    pairings = _pairings(source, target)
    if hint:
        pairings = [pairs for pairs in pairings if (hint.source_level, hint.target_level) in pairs]

    fits = []
    for turn in turns:
        turned = planar_pose(0, 0, turn) @ planar_pose(-middle[0], -middle[1], 0)
        source_spectra = [grid.source_spectra(level.moved(turned)) for level in source]
        allowed = grid.shifts_into(hint.area, hint.spot_after(turned)) if hint else True
        for pairs in pairings:
            spectrum = sum((target_spectra[j] * source_spectra[i]).sum(axis=0) for i, j in pairs)
            rise = median_rise(source, target, pairs)
            for (x, y), support in grid.peaks(fft.irfft2(spectrum, grid.shape) * allowed):
                fits.append(Fit(planar_pose(x, y, 0, rise) @ turned, pairs, support))
    return sorted(fits, key=lambda fit: -fit.support)


def median_rise(source: Levels, target: Levels, pairs: LevelPairs) -> float:
    """Metres by which the source must be raised to bring its levels to those that they are paired with."""
    return float(np.median([target[j].elevation - source[i].elevation for i, j in pairs]))


def level_pairs(source: Levels, target: Levels, reach: float, rise: float = 0.0) -> LevelPairs:
    """Each level of the source, raised by `rise`, with the target's nearest if that is within `reach` metres."""
    pairs = []
    for number, level in enumerate(source):
        gaps = [abs(other.elevation - level.elevation - rise) for other in target]
        if min(gaps, default=math.inf) < reach:
            pairs.append((number, int(np.argmin(gaps))))
    return tuple(pairs)


def _pairings(source: Levels, target: Levels) -> list[LevelPairs]:
    """Each way in which the source can be raised or lowered so that its levels lie on the target's."""
    rises = {other.elevation - level.elevation for level in source for other in target}
    return sorted({level_pairs(source, target, SAME_FLOOR, rise) for rise in rises})


class _Grid:
    """The images that are correlated. They cover the target, and a margin in which the source can lie."""

    def __init__(self, target_points: np.ndarray, margin: float, use_floor: bool) -> None:
        size = np.ptp(target_points, axis=0) + 2 * margin
        self._cell = max(COARSE_CELL, size.max() / MOST_CELLS)
        self._corner = target_points.min(axis=0) - margin
        self._use_floor = use_floor
        self.shape = tuple(fft.next_fast_len(int(side / self._cell) + 2, real=True) for side in size)

    def source_spectra(self, level: WallPoints) -> np.ndarray:
        """Of a level that is centred on the origin: its walls and, if it is used, its open floor."""
        walls = self._image(level.points, level.weights)
        return self._spectra(walls, level.floor).conj()

    def target_spectra(self, level: WallPoints) -> np.ndarray:
        """What the source's walls and its open floor are each worth at every place."""
        blurred = ndimage.gaussian_filter(self._image(level.points - self._corner, 1), 0.8)
        spectra = self._spectra(np.minimum(2 * blurred, 1), level.floor - self._corner)
        if not self._use_floor:
            return spectra
        walls, floor = spectra
        return np.stack([walls - CLASH * floor, -CLASH / 2 * walls])

    def shifts_into(self, area: shapely.Geometry, spot: np.ndarray) -> np.ndarray:
        """Which shifts take the spot into the area."""
        shifted = np.moveaxis(np.indices(self.shape), 0, -1) * self._cell + self._corner + spot
        return shapely.contains_xy(area.buffer(2 * self._cell), shifted[..., 0], shifted[..., 1])

    def peaks(self, correlation: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        """The shift and the height of each of the highest peaks. They are erased from `correlation`."""
        for _ in range(PEAKS):
            peak = np.array(np.unravel_index(correlation.argmax(), self.shape))
            yield self._corner + peak * self._cell, float(correlation[*peak])
            rows, cols = (slice(max(at - PEAK_RADIUS, 0), at + PEAK_RADIUS + 1) for at in peak)
            correlation[rows, cols] = 0

    def _spectra(self, walls: np.ndarray, floor: np.ndarray) -> np.ndarray:
        if not self._use_floor:
            return fft.rfft2([walls])
        clear_of_walls = ndimage.maximum_filter(walls, 3) < 0.5
        return fft.rfft2([walls, self._image(floor, 1) * clear_of_walls])

    def _image(self, xy: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
        """Points with negative coordinates wrap around, as a correlation by FFT does."""
        image = np.zeros(self.shape, np.float32)
        cells = np.rint(xy / self._cell).astype(int) % self.shape
        np.maximum.at(image, tuple(cells.T), weights)
        return image
