"""Finds what is near a point at a cost that does not depend on how much lies elsewhere."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import product

Point3 = tuple[float, float, float]


class Nearby:
    """A spatial hash of numbered points, by their place in plan."""

    def __init__(self, cell: float) -> None:
        self._cell = cell
        self._points: dict[int, Point3] = {}
        self._cells: dict[tuple[int, ...], set[int]] = defaultdict(set)

    def put(self, number: int, point: Point3) -> None:
        self.discard(number)
        self._points[number] = point
        self._cells[self._key(point)].add(number)

    def discard(self, number: int) -> None:
        if point := self._points.pop(number, None):
            self._cells[self._key(point)].discard(number)

    def within(self, point: Point3, radius: float) -> list[int]:
        """In rising order, so that results never depend on the order of insertion."""
        x, y, _ = point
        (left, bottom), (right, top) = self._key((x - radius, y - radius)), self._key((x + radius, y + radius))
        keys = product(range(left, right + 1), range(bottom, top + 1))
        candidates = [number for key in keys for number in self._cells.get(key, ())]
        return sorted([number for number in candidates if math.dist(self._points[number], point) <= radius])

    def _key(self, point: Sequence[float]) -> tuple[int, ...]:
        return int(point[0] // self._cell), int(point[1] // self._cell)
