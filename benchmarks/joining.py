"""Visits find their place: an input is cut into two parts that share 30% of it, and the second is moved at random.

python -m benchmarks.joining [TRIALS FIRST_SEED [NAME...]]
"""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice, permutations

import numpy as np

from benchmarks.measure import DATA, print_table
from pix2g_kg.ingest.placing import placed
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.mapping.intake import GROWTH
from pix2g_kg.mapping.placing import Claim, Placer, sketch
from pix2g_kg.schema.observations import Cloud, Observation
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import moved, planar_pose, yaw_of

PART = 0.65
"""Of the whole, so that two parts share 0.3."""
METRES, DEGREES = 0.1, 1.0
WRONG = 0.5
"""Metres from the truth beyond which a join is in the wrong place, rather than imprecise."""
OUTCOMES = "joined", "imprecise", "refused", "left apart", "wrong"


def inputs() -> Iterator[tuple[str, list[Observation]]]:
    for path in [*sorted(DATA.glob("laser/*.gz")), *sorted(DATA.glob("scans/*/map.laz"))]:
        name = path.parent.name if path.suffix == ".laz" else path.name.partition("-corrected")[0]
        if not sys.argv[3:] or name in sys.argv[3:]:
            yield name, list(open_source(path).observations())


def parts(whole: list[Observation], rng: np.random.Generator) -> list[list[Observation]]:
    """A log is cut in time, and a cloud across a random direction. Either part may come first."""
    if isinstance(whole[0], Cloud):
        points = np.concatenate([chunk.points for chunk in whole])
        along = points[:, :2] @ rng.normal(size=2)
        low, high = np.quantile(along, [1 - PART, PART])
        return [[Cloud(points=points[along < high])], [Cloud(points=points[along > low])]]
    count = round(PART * len(whole))
    return [whole[:count], whole[-count:]][:: rng.choice([1, -1])]


def trial(whole: list[Observation], seed: int, live: bool) -> tuple[str, float]:
    """The outcome, and the CPU seconds that placing took. A live robot is judged again and again as it grows."""
    rng = np.random.default_rng(seed)
    first, second = parts(whole, rng)
    is_cloud = isinstance(whole[0], Cloud)
    positions = second[0].points[::1000] if is_cloud else np.array([each.map_from_sensor[:3, 3] for each in second])
    # A live robot starts at its origin. A file lies anywhere around it, and a cloud also at another height.
    x, y = rng.uniform(-20, 20, 2) * (not live)
    start = positions[0 if live else rng.integers(len(positions))]
    own_from_site = planar_pose(x, y, rng.uniform(-np.pi, np.pi), rng.uniform(-1, 1) * is_cloud)
    own_from_site = own_from_site @ planar_pose(-start[0], -start[1], 0)
    second = [placed(each, own_from_site) for each in second]
    placer, began = Placer(sketch(first, np.eye(4), Settings()), Settings()), time.process_time()
    count, placing = 3 if live else len(second), None
    while placing is None or (placing.map_from_visit is None and count < GROWTH * len(second)):
        read = partial(islice, second, count)
        placing = placer.place(Claim(read, np.eye(4), "robot", None, count >= len(second), is_recorded=not live))
        count = int(GROWTH * count) + 1
    seconds = time.process_time() - began
    if placing.map_from_visit is None:
        return "refused", seconds
    if not placing.note:
        return "left apart" if placing.is_apart else "wrong", seconds
    error = placing.map_from_visit @ own_from_site
    metres = np.median(np.linalg.norm(moved(error, positions) - positions, axis=1))
    is_close = metres <= METRES and abs(np.degrees(yaw_of(error))) <= DEGREES
    return "joined" if is_close else "imprecise" if metres < WRONG else "wrong", seconds


def look_alike_floors(seed: int) -> Counter[str]:
    """Each office floor of `institute` is offered to each other one, at the same height. None should join."""
    points = np.concatenate([chunk.points for chunk in open_source(DATA / "scans/institute/map.laz").observations()])
    floors = [points[abs(points[:, 2] - z - 1.35) < 1.5] - (0, 0, z) for z in (-3, 0, 3, 6)]
    rng, outcomes = np.random.default_rng(seed), Counter[str]()
    for site, other in permutations(floors, 2):
        placer = Placer(sketch([Cloud(points=site)], np.eye(4), Settings()), Settings())
        for own_from_site in (np.eye(4), planar_pose(*rng.uniform(-3, 3, 3))):
            read = partial(list, [Cloud(points=moved(own_from_site, other))])
            placing = placer.place(Claim(read, np.eye(4), "robot", None, is_whole=True, is_recorded=True))
            is_apart = placing.is_apart and not placing.note
            outcomes["refused" if placing.map_from_visit is None else "left apart" if is_apart else "wrong"] += 1
    return outcomes


if __name__ == "__main__":
    trials, first_seed = map(int, sys.argv[1:3]) if sys.argv[2:] else (5, 100)
    rows = []
    for name, whole in inputs():
        for live in (False,) if isinstance(whole[0], Cloud) else (False, True):
            outcomes, seconds = zip(*(trial(whole, first_seed + number, live) for number in range(trials)), strict=True)
            counts = (Counter(outcomes)[outcome] for outcome in OUTCOMES)
            rows.append([f"{name}, live" if live else name, *counts, float(np.median(seconds))])
    if not sys.argv[3:] or "floors" in sys.argv[3:]:
        floors = look_alike_floors(first_seed)
        rows.append(["Look-alike floors of institute", *(floors[outcome] for outcome in OUTCOMES), ""])
    print_table(["Input", *(outcome.capitalize() for outcome in OUTCOMES), "CPU seconds"], rows)
