"""What the map shows along one wall, in that wall's own frame."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from pix2g_kg.design.comparing.surfaces import Surfaces
from pix2g_kg.schema.graph import Node

STATION = 0.1
"""Metres along the wall in which evidence counts once."""
NOISE = 0.035
"""Metres by which a post may miss the face that it belongs to."""
TOLERANCE = 0.1
"""Metres by which a wall or door may be off before it is reported."""
SEARCH = 0.45
"""Metres that a wall may have moved. Further off, it is missing here and extra there."""
ALONG = 0.6
"""Sine of the angle up to which a post runs along a wall."""
NARROWEST = 0.5
"""Metres of gap that one can walk through."""


class Gap(NamedTuple):
    start: float
    end: float
    open_floor: bool
    """Floor was seen in it, so it is no mere shadow."""
    reveals: int
    """How many of its ends show the wall's depth."""

    @property
    def width(self) -> float:
        return self.end - self.start


class Strip:
    """Stations run from the start of the axis, and offsets to its left."""

    def __init__(self, surfaces: Surfaces, ends: np.ndarray, thickness: float) -> None:
        self.start, self.length, self.half = ends[0], math.dist(*ends), thickness / 2
        along = (ends[1] - ends[0]) / self.length
        self.axes = np.array([along, [-along[1], along[0]]])
        reach = self.half + SEARCH + NOISE
        centres = self.at(np.arange(0, self.length + reach, reach), 0)
        near = np.unique(np.concatenate([[], *surfaces.post_tree.query_ball_point(centres, 1.5 * reach)])).astype(int)
        bare = np.unique(np.concatenate([[], *surfaces.floor_tree.query_ball_point(centres, 1.5 * reach)])).astype(int)
        self.stations, self.offsets = self.local(surfaces.posts[near]).T
        self.weights = surfaces.weights[near]
        self.parallel = np.abs(np.sin(surfaces.angles[near] - math.atan2(along[1], along[0]))) < ALONG
        self.indices = near
        self.floor = self.local(surfaces.floor[bare])
        self.middles = np.arange(STATION / 2, max(self.length, STATION), STATION)

    def local(self, xy: np.ndarray) -> np.ndarray:
        return (xy - self.start) @ self.axes.T

    def span(self, opening: Node) -> tuple[float, float]:
        middle = float(self.local(np.array(opening.position[:2]))[0])
        return middle - opening["width"] / 2, middle + opening["width"] / 2

    def at(self, stations: np.ndarray, offset: float) -> np.ndarray:
        return self.start + np.outer(stations, self.axes[0]) + offset * self.axes[1]

    def outline(self, start: float, end: float, offset: float = 0.0, margin: float = 0.0) -> shapely.Polygon:
        axis = shapely.LineString(self.at(np.array([start - margin, end + margin]), offset))
        return axis.buffer(self.half + margin, cap_style="flat")

    def faces(self, offsets: np.ndarray, usable: np.ndarray) -> np.ndarray:
        """(offsets, stations) weight of the best usable post that runs along the wall there."""
        hits = (np.abs(self.offsets - offsets[:, None]) < NOISE) & self.parallel & usable
        return self._binned(self.stations, hits * self.weights)

    def on_faces(self, shift: float) -> np.ndarray:
        """Indices of the level's posts that lie along either face."""
        alongside = (self.stations > 0) & (self.stations < self.length) & self.parallel
        return self.indices[alongside & (np.abs(np.abs(self.offsets - shift) - self.half) < NOISE)]

    def floor_under(self, shifts: np.ndarray) -> np.ndarray:
        """(shifts, stations) whether floor was seen where the wall would stand."""
        return self._binned(
            self.floor[:, 0], np.abs(self.floor[:, 1] - shifts[:, None]) < max(self.half - NOISE, NOISE)
        )

    def gaps(self, shift: float) -> Iterator[Gap]:
        """Stretches with no post in the wall. One that runs past an end stops `SEARCH` beyond it."""
        inside = np.abs(self.offsets - shift) < self.half + NOISE
        stations = self.stations[inside & (self.stations > -SEARCH) & (self.stations < self.length + SEARCH)]
        edges = np.concatenate([[-SEARCH], np.sort(stations), [self.length + SEARCH]])
        deep = self.stations[np.abs(self.offsets - shift) < self.half - NOISE]
        floor = self.floor[np.abs(self.floor[:, 1] - shift) < max(self.half, STATION), 0]
        for index in np.flatnonzero(np.diff(edges) > NARROWEST):
            start, end = edges[index : index + 2]
            seen = np.unique(floor[(floor > start) & (floor < end)] // STATION).size * STATION
            reveals = sum(bool((np.abs(deep - jamb) < 2 * NOISE).any()) for jamb in (start, end))
            yield Gap(float(start), float(end), seen > 0.3 * (end - start), reveals)

    def _binned(self, stations: np.ndarray, values: np.ndarray) -> np.ndarray:
        table, bins = np.zeros((len(self.middles), len(values))), np.floor(stations / STATION).astype(int)
        within = (bins >= 0) & (bins < len(self.middles))
        np.maximum.at(table, bins[within], values.T[within].astype(float))
        return table.T
