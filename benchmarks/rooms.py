"""Rooms of the public maps and scans, through the whole build, beside the classical segmenter.

`--all` adds the other rows of the paper's table I, and takes twice as long.
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

import pix2g_kg
from benchmarks.measure import DATA, print_table
from benchmarks.rooms_scores import score_map, score_scan
from pix2g_kg.structure.segmentation import classical, learned
from pix2g_kg.structure.segmentation.birdseye import birds_eye
from pix2g_kg.structure.segmentation.learned import segment
from pix2g_kg.structure.topdown import Segmentation, TopDown

Segmenter = Callable[[TopDown], Segmentation]


def without_denoiser(view: TopDown) -> Segmentation:
    """The wall head goes unused. The trunk that it shares was still trained with it."""
    return replace(segment(view), walls=birds_eye(view))


def in_series(view: TopDown) -> Segmentation:
    """As in the paper: the segmenter sees only the denoiser's clean plan."""
    first = segment(view)
    free = (first.rooms > 0) | first.doorways
    return segment(replace(view, occupied=first.walls, free=free, columns=np.zeros_like(view.columns)))


def measure(segmenter: Segmenter, case: Path) -> dict[str, float]:
    spent = []

    def timed(view: TopDown) -> Segmentation:
        start = time.perf_counter()
        result = segmenter(view)
        spent.append(time.perf_counter() - start)
        return result

    is_scan = (case / "map.laz").exists()
    with tempfile.TemporaryDirectory() as db, patch.object(learned, "segment", timed):
        pix2g_kg.build(case / ("map.laz" if is_scan else "map.yaml"), db=db)
        with pix2g_kg.open(db) as site:
            return (score_scan if is_scan else score_map)(site.graph(), case) | {"segmenting, s": sum(spent)}


def main() -> None:
    methods: dict[str, Segmenter] = {"classical": classical.segment, "learned (default)": segment}
    if "--all" in sys.argv:
        methods |= {"learned, without the denoiser": without_denoiser, "denoiser, then segmenter": in_series}
    for cases in ("rooms/plain", "rooms/furnished", "rooms/slam", "scans"):
        rows = []
        for name, segmenter in methods.items():
            scores = defaultdict(list)
            for case in sorted((DATA / cases).iterdir()):
                for figure, value in measure(segmenter, case).items():
                    scores[figure].append(value)
            rows.append([name, *map(np.mean, scores.values()), min(scores["mIoU"])])
        print_table([cases, *scores, "worst mIoU"], rows)


if __name__ == "__main__":
    main()
