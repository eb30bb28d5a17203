"""Floor IoU of each branch and of their fusion, over all pixels of each set of photographs."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np
from PIL import Image

from benchmarks.measure import print_table
from benchmarks.photos import PHOTOS, coco, read_photo
from pix2g_kg.schema.settings import Settings
from pix2g_kg.semantics.vision.floors.finder import FloorFinder, Method

ADE20K_FLOOR, ADE20K_RUG = 4, 29

Labelled = tuple[Path, np.ndarray, np.ndarray, np.ndarray]
"""A photograph, and which of its pixels are bare floor, are rug or carpet, and have a label at all."""


def ade20k_floors() -> Iterator[Labelled]:
    for file in sorted((PHOTOS / "ade20k" / "images").glob("*.jpg")):
        labels = np.array(Image.open(PHOTOS / "ade20k" / "masks" / f"{file.stem}.png"))
        yield file, labels == ADE20K_FLOOR, labels == ADE20K_RUG, labels > 0


def coco_floors() -> Iterator[Labelled]:
    for file, segments in coco():
        ids = read_photo(PHOTOS / "coco" / "masks" / f"{file.stem}.png") @ np.array([1, 256, 256**2])
        floor, rug = ([part["id"] for part in segments if part["name"].startswith(word)] for word in ("floor", "rug"))
        yield file, np.isin(ids, floor), np.isin(ids, rug), ids > 0


def overlap(found: np.ndarray, true: np.ndarray, labelled: np.ndarray) -> tuple[int, int]:
    return np.count_nonzero(found & true & labelled), np.count_nonzero((found | true) & labelled)


def main(model: str) -> None:
    rows = []
    for method in get_args(Method):
        find, scores, times = FloorFinder(model, method), [], []
        for photos in (ade20k_floors(), coco_floors()):
            counts = []
            for file, floor, rug, labelled in photos:
                colour, start = read_photo(file), time.process_time()
                found = find(colour)
                times.append(time.process_time() - start)
                counts.append([overlap(found, floor | rug, labelled), overlap(found, floor, labelled)])
            shared, joint = np.sum(counts, axis=0).T
            scores.extend(100 * shared / joint)
        rows.append((method, *scores, np.median(times)))
    print_table([model, "ADE20K", "rugs not floor", "COCO", "rugs not floor", "CPU seconds an image"], rows)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else Settings().floor_model)
