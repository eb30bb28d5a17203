"""Tells a stray pose from a jump. After a stray the sensor is back on its trajectory, and after a jump it is not."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

LEAP, LEAP_UP = 8.0, 1.5
"""Metres, in plan and in height, that a pose may lie from the last however little time has passed."""
SPEED, SPEED_UP = 5.0, 2.0
"""Metres a second: more than an indoor robot, or a lift."""
STRIDE = 2.5
"""Metres. Poses this close make a trajectory. The stations of a survey lie further apart, and are never strays."""
CONFIRMING = 3
"""Poses after a leap, or at the start, that show where the sensor really is."""


class Fix(Struct):
    arrival: int
    time: float
    """0 where the input has no clock."""
    position: tuple[float, float, float]


class Outcome(NamedTuple):
    strays: list[int]
    """Arrival numbers."""
    after_jump: list[int]


class Trajectory(Struct):
    """Of one sensor. The observations in `doubted` must wait."""

    last: Fix | None = None
    steady: bool = False
    """The last two poses were a stride apart at most."""
    doubted: list[Fix] = []

    def step(self, fix: Fix) -> Outcome:
        if self.last and not _is_leap(self.last, fix):
            strays = _strays(self.doubted, self.last, fix)
            self._trust(self.last, fix)
            return Outcome(strays, [])
        self.doubted.append(fix)
        if len(self.doubted) < CONFIRMING:
            return Outcome([], [])
        *earlier, before, latest = self.doubted
        has_jumped = self.steady and all(_is_stride(*pair) for pair in pairwise(self.doubted))
        outcome = Outcome(_strays(earlier, before, latest), [each.arrival for each in self.doubted if has_jumped])
        if _is_stride(earlier[-1], latest) and _is_leap(before, latest):
            outcome.strays.append(before.arrival)
        self._trust(before, latest)
        return outcome

    def hurry(self) -> None:
        """Trusts what is only in doubt for want of a trajectory to hold it against."""
        if self.doubted and not self.steady:
            self._trust(self.doubted[max(len(self.doubted) - 2, 0)], self.doubted[-1])
            self.steady = False

    def end(self) -> list[int]:
        """Returns the strays: a leap at the very end is never confirmed."""
        self.hurry()
        strays, self.doubted = [fix.arrival for fix in self.doubted], []
        return strays

    def _trust(self, before: Fix, latest: Fix) -> None:
        self.last, self.steady, self.doubted = latest, _is_stride(before, latest), []


def _strays(doubted: list[Fix], one: Fix, other: Fix) -> list[int]:
    """Those far from two poses that lie close together."""
    return [fix.arrival for fix in doubted if _is_stride(one, other) and _is_leap(fix, one) and _is_leap(fix, other)]


def _is_stride(one: Fix, other: Fix) -> bool:
    return math.dist(one.position, other.position) <= STRIDE and not _is_leap(one, other)


def _is_leap(one: Fix, other: Fix) -> bool:
    seconds = abs(one.time - other.time)
    across, up = math.dist(one.position[:2], other.position[:2]), abs(one.position[2] - other.position[2])
    return across > max(LEAP, SPEED * seconds) or up > max(LEAP_UP, SPEED_UP * seconds)
