"""The time of `find` among 10,000 objects with embeddings, over HTTP on a warm server. Needs the `vision` extra.

The objects repeat the crops of the COCO photographs. Each phrase is new to the server.
"""

from __future__ import annotations

import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil

from benchmarks.measure import print_table
from benchmarks.phrases import PHRASES, coco_crops, site_of
from tests.service.rig import serving

OBJECTS = 10_000


def main() -> None:
    crops = list(islice(cycle(crop for crop, _ in coco_crops()), OBJECTS))
    phrases = [*PHRASES["coco"]["present"], *PHRASES["coco"]["absent"]]
    with tempfile.TemporaryDirectory() as scratch, serving(site_of(crops, Path(scratch, "site"))) as server:
        process, times = psutil.Process(server.process.pid), []
        for phrase in "warm up", *phrases:
            start = time.perf_counter(), sum(process.cpu_times()[:2])
            server.http.post("/v1/find", json={"what": phrase}).raise_for_status()
            times.append((time.perf_counter() - start[0], sum(process.cpu_times()[:2]) - start[1]))
    first, *rest = 1000 * np.array(times)
    rows = [("First phrase", *first), ("Median", *np.median(rest, axis=0)), ("p95", *np.percentile(rest, 95, axis=0))]
    print_table([f"{OBJECTS:,} objects", "Milliseconds", "CPU milliseconds"], rows)


if __name__ == "__main__":
    main()
