"""What is known about one object."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from pix2g_kg.schema.vocabulary import COLOURS, ObjectClass
from pix2g_kg.semantics.boxes import Box
from pix2g_kg.semantics.fitting import agreed_points, fit_box, own_points
from pix2g_kg.semantics.lifting import Sighting
from pix2g_kg.semantics.priors import prior_of

KEPT_SIGHTINGS = 16
"""Bounds the cost and the size of a track. The most alike give way to new ones."""
FIRST_FITS, REFIT_EVERY = 4, 3
"""Sightings. After the first few, one more seldom moves a box, so it is fitted again only now and then."""
PROBES = 24
MIN_SIGHTINGS = 3
"""One stray detection makes no node, and nor do two."""
MIN_HIT_RATE = 0.3
"""A real object is detected in at least this share of the keyframes that show it plainly."""
COLOUR_MARGIN = 0.05
"""Share of an object's pixels by which a new colour must lead."""


class Track(Struct):
    number: int
    first_seen: float
    last_seen: float
    sightings: list[Sighting]
    box: Box
    probes: np.ndarray
    """A few points of its surface, for testing whether it is in view and still there."""
    votes: dict[str, float]
    """Summed scores, by label."""
    hits: int = 1
    misses: int = 0
    missed_in_a_row: int = 0
    seen_through: list[float] = []
    """Times of the latest run of keyframes in which rays passed through its place."""
    apart: dict[int, int] = {}
    """How often one frame showed it and another track as two things, less how often as one."""
    uid: str | None = None

    @classmethod
    def of(cls, number: int, sighting: Sighting) -> Track:
        points = sighting.points
        box = fit_box([sighting], points, prior_of(sighting.label))
        votes = {sighting.label: sighting.score}
        return cls(number, sighting.time, sighting.time, [sighting], box, points[:: 1 + len(points) // PROBES], votes)

    @property
    def label(self) -> str:
        return max(self.votes, key=self.votes.__getitem__)

    @property
    def prior(self) -> ObjectClass:
        return prior_of(self.label)

    @property
    def confidence(self) -> float:
        """The detector's mean belief in the winning label, held back by misses and while sightings are few."""
        return self.votes[self.label] / (self.hits + self.misses / 3 + 0.5)

    @property
    def believed(self) -> bool:
        """Once a node, it takes worse evidence to withdraw it, so that it does not flicker."""
        rate = MIN_HIT_RATE / 2 if self.uid else MIN_HIT_RATE
        return self.hits >= MIN_SIGHTINGS and self.hits >= rate * (self.hits + self.misses)

    @property
    def colours(self) -> np.ndarray | None:
        known = [sighting.colours for sighting in self.sightings if sighting.colours is not None]
        return np.mean(known, axis=0) if known else None

    def main_colour(self, before: str | None) -> str | None:
        """The name that it had `before` stays until another clearly outweighs it."""
        known = [sighting.colour_shares for sighting in self.sightings if sighting.colour_shares is not None]
        if not known:
            return before
        shares = dict(zip(COLOURS, np.mean(known, axis=0).tolist(), strict=True))
        return max(COLOURS, key=lambda name: shares[name] + COLOUR_MARGIN * (name == before))

    def absorb(self, other: Track, neighbours: Sequence[Track]) -> None:
        self.first_seen, self.last_seen = min(self.first_seen, other.first_seen), max(self.last_seen, other.last_seen)
        self.hits += other.hits
        self.missed_in_a_row = min(self.missed_in_a_row, other.missed_in_a_row)
        for label, votes in other.votes.items():
            self.votes[label] = self.votes.get(label, 0.0) + votes
        self.sightings = [*self.sightings, *other.sightings]
        if other.hits > 1 or self.hits <= FIRST_FITS or self.hits % REFIT_EVERY == 0:
            self.refit(self.sightings, neighbours)

    def refit(self, sightings: Iterable[Sighting], neighbours: Sequence[Track]) -> None:
        self.sightings = sorted(sightings, key=lambda sighting: sighting.time)
        if len(self.sightings) > KEPT_SIGHTINGS:
            self.sightings = _most_varied(self.sightings)
        standing = [other for other in neighbours if other.hits > 1 and other.prior.stands == "floor"]
        clutter = [other.box for other in standing if not other.prior.stretches]
        points = own_points(agreed_points(self.sightings), self.prior, clutter, all(s.dense for s in self.sightings))
        tables = [other.box for other in standing if (self.label, other.label) == ("chair", "table")]
        self.box = fit_box(self.sightings, points, self.prior, tables)
        self.probes = points[:: 1 + len(points) // PROBES].copy()


def likeness(first: np.ndarray | None, second: np.ndarray | None) -> float:
    """Of two histograms of colour, 0 to 1. Without pictures nothing speaks against a match."""
    return 1.0 if first is None or second is None else float(np.sqrt(first * second).sum())


def _most_varied(sightings: list[Sighting]) -> list[Sighting]:
    """Again and again, drops the older of the two that show most nearly the same part from the same place."""
    eyes = np.array([sighting.eye for sighting in sightings])
    middles = eyes + [sighting.offsets[len(sighting.offsets) // 2] for sighting in sightings]
    places = np.hstack([eyes / 3, middles])
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    distances[np.tri(len(places), dtype=bool)] = math.inf
    dropped: set[int] = set()
    while len(sightings) - len(dropped) > KEPT_SIGHTINGS:
        dropped.add(older := int(distances.argmin()) // len(places))
        distances[older] = distances[:, older] = math.inf
    return [sighting for index, sighting in enumerate(sightings) if index not in dropped]
