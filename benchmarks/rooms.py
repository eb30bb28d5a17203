"""Rooms of the public maps and scans, through the whole build, beside the classical segmenter.

`--all` adds the other rows of the paper's table I, and takes twice as long.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

import pix2g_kg
from benchmarks.measure import DATA, print_table
from benchmarks.rooms_scores import score_map, score_real, score_scan
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.structure.segmentation import classical, learned
from pix2g_kg.structure.segmentation.birdseye import birds_eye
from pix2g_kg.structure.segmentation.learned import segment
from pix2g_kg.structure.topdown import Segmentation, TopDown

Segmenter = Callable[[TopDown], Segmentation]
VOXEL = 0.2
"""Metres, of the voxel filter that SLAM systems commonly save their maps with."""
SETS = [
    *((f"rooms/{kind}", 0.0) for kind in ("plain", "furnished", "slam", "campus")),
    ("scans", 0.0),
    ("scans", VOXEL),
]


def without_denoiser(view: TopDown) -> Segmentation:
    """The wall head goes unused. The trunk that it shares was still trained with it."""
    return replace(segment(view), walls=birds_eye(view))


def in_series(view: TopDown) -> Segmentation:
    """As in the paper: the segmenter sees only the denoiser's clean plan."""
    first = segment(view)
    free = (first.rooms > 0) | first.doorways
    return segment(replace(view, occupied=first.walls, free=free, columns=np.zeros_like(view.columns)))


def voxel_filtered(cloud: Path, edge: float, folder: Path) -> Path:
    """The cloud as a SLAM system saves it: one centroid for each voxel."""
    points = np.vstack([chunk.points for chunk in open_source(cloud).observations()])
    cubes = np.floor(points / edge).astype(np.int64) @ (1 << 42, 1 << 21, 1)
    _, cube, counts = np.unique(cubes, return_inverse=True, return_counts=True)
    np.savetxt(folder / "thinned.xyz", np.column_stack([np.bincount(cube, axis) / counts for axis in points.T]), "%.3f")
    return folder / "thinned.xyz"


def measure(case: Path, voxel: float = 0.0) -> dict[str, float]:
    """Builds a case with default settings, and scores it in the way of its kind."""
    kind = case.parent.name
    if kind == "real":
        source = case / json.loads((case / "truth.json").read_text())["file"]
    else:
        source = case / ("map.laz" if kind == "scans" else "map.yaml")
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "site")
        pix2g_kg.build(voxel_filtered(source, voxel, Path(folder)) if voxel else source, db=db)
        with pix2g_kg.open(db) as site:
            if kind == "real":
                return score_real(site, case)
            return (score_scan if kind == "scans" else score_map)(site.graph(), case)


def main() -> None:
    for voxel in (0.0, VOXEL):
        cases = sorted((DATA / "real").iterdir())
        scores = [measure(case, voxel) for case in cases]
        rows = [[case.name, *map(float, score.values())] for case, score in zip(cases, scores, strict=True)]
        print_table([f"real, voxel {voxel}", *scores[0]], rows)
    methods: dict[str, Segmenter] = {"classical": classical.segment, "learned (default)": segment}
    if "--all" in sys.argv:
        methods |= {"learned, without the denoiser": without_denoiser, "denoiser, then segmenter": in_series}
    for folder, voxel in SETS:
        rows = []
        for name, segmenter in methods.items():
            with patch.object(learned, "segment", segmenter):
                scores = [measure(case, voxel) for case in sorted((DATA / folder).iterdir())]
            means = np.mean([list(score.values()) for score in scores], axis=0)
            rows.append([name, *means, min(score["mIoU"] for score in scores)])
        print_table([f"{folder}, voxel {voxel}" if voxel else folder, *scores[0], "worst mIoU"], rows)


if __name__ == "__main__":
    main()
