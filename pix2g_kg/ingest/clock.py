"""Rising times for stamps that may be constant, relative, absent or out of order. File order rules."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

EPOCH_RANGE_S = (1e8, 4.1e9)
"""1973 to 2099. Less is time since a start; more is a counter that wrapped."""
ASSUMED_PERIOD_S = 0.1
JITTER_S = 1.0
"""A stamp that is behind by less than this was only overtaken, so the clock waits for the stamps to catch up."""
NUDGE_S = 0.001
MIN_RISING_SHARE = 0.8


class Clock:
    """For one sensor's stamps as they arrive."""

    def __init__(self) -> None:
        self._time = self._stamp = -math.inf

    def tick(self, stamp: float) -> tuple[float, bool]:
        """The time to use, and whether it is made up."""
        gap, self._stamp = stamp - self._stamp, stamp
        if self._time < stamp < EPOCH_RANGE_S[1] and stamp >= 0:
            self._time = stamp
            return stamp, stamp < EPOCH_RANGE_S[0]
        if self._time == -math.inf:
            self._time = 0.0
        elif gap != 0 and 0 <= self._time - stamp < JITTER_S:
            self._time += NUDGE_S
        else:
            self._time += gap if 0 < gap < JITTER_S else ASSUMED_PERIOD_S
        return self._time, True


def repaired(stamps: Sequence[float]) -> list[tuple[float, bool]]:
    """As `Clock.tick`, for stamps that are all known. If few of them rise, none is believed."""
    if sum(later > earlier for earlier, later in pairwise(stamps)) >= MIN_RISING_SHARE * (len(stamps) - 1):
        return list(map(Clock().tick, stamps))
    start = stamps[0] if EPOCH_RANGE_S[0] < stamps[0] < EPOCH_RANGE_S[1] else 0.0
    return [(start + index * ASSUMED_PERIOD_S, True) for index in range(len(stamps))]
