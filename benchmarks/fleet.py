"""Robots with a VLP-16 and detections on one mapper, in real time. Their workers are not counted.

python -m benchmarks.fleet [ROBOTS]
"""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.measure import print_table
from benchmarks.speed import mapper
from pix2g_kg import Sender
from pix2g_kg.mapping.pacing import Pacer
from pix2g_kg.schema.observations import Observation
from pix2g_kg.simulation.mission import START, walk
from pix2g_kg.simulation.office import make_office

MISSION = 40.0
"""Seconds."""
FIRST_LOOK = 10.0
"""Seconds after which the lag counts. Until then, the mapper loads its libraries and finds the floor."""


def missions(robots: int) -> list[list[Observation]]:
    """What each worker keeps. At a walking pace, that is as many sweeps of a LiDAR at 5 Hz as of one at 10 Hz."""
    world, kept = make_office(7, 2, 4 * robots), []
    for number in range(robots):
        options = {"robot": f"robot-{number}", "share": (number, robots), "duration": MISSION}
        seen = walk(world, 7, scan_rate=5, frame_rate=15, **options)
        kept.append([replace(each, placed=True) for each in filter(Pacer().keeps, seen)])
    return kept


def drive(url: str, home: Path, start: float, mission: Sequence[Observation]) -> list[float]:
    """Sends each observation at its time. Returns, for each, the age of the oldest that the site had not yet saved."""
    lags, sent_at = [], []
    with Sender(url, robot=mission[0].robot, spool=home / mission[0].robot) as sender:
        for observation in mission:
            due = start + observation.time - START
            time.sleep(max(due - time.monotonic(), 0))
            sender.send(observation)
            sent_at.append(due)
            if due > start + FIRST_LOOK:
                lags.append(time.monotonic() - sent_at[-max(sender.spool.count, 1)])
        sender.drain()
    return lags


def main(robots: int) -> None:
    kept = missions(robots)
    with mapper() as (url, home, used), ThreadPoolExecutor(robots) as threads:
        before = used()
        lags = np.concatenate(list(threads.map(partial(drive, url, home, time.monotonic()), kept)))
        shares = 100 * (np.array(used()[: len(before)]) - before) / MISSION
    print_table(
        ["Robots", "% of a core", "In the busiest process", "Median lag, s", "p95"],
        [[robots, shares.sum(), shares.max(), *np.percentile(lags, [50, 95])]],
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
