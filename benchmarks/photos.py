"""The public photographs and their makers' labels."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import DATA

PHOTOS = DATA / "photos"


def read_photo(file: Path) -> np.ndarray:
    return np.array(Image.open(file).convert("RGB"))


def coco() -> Iterator[tuple[Path, list[dict]]]:
    """Each photograph with its panoptic segments, which also carry their category's `name` and `isthing`."""
    segments = {}
    for file in (PHOTOS / "coco" / "annotations").glob("*.json"):
        labels = json.loads(file.read_bytes())
        categories = {category["id"]: category for category in labels["categories"]}
        for image in labels["annotations"]:
            segments[image["image_id"]] = [categories[part["category_id"]] | part for part in image["segments_info"]]
    for file in sorted((PHOTOS / "coco" / "images").glob("*.jpg")):
        yield file, segments[int(file.stem)]
