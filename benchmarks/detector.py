"""The converted detector against the stock `transformers` pipeline: time a frame, and recall on COCO photographs."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

import numpy as np
import shapely
from PIL import Image

from benchmarks.measure import print_table
from benchmarks.photos import coco, read_photo
from pix2g_kg.schema.observations import Detection
from pix2g_kg.schema.settings import Settings
from pix2g_kg.semantics.vision.detector import MIN_SCORE, Detector

MIN_OVERLAP = 0.5

Detect = Callable[[np.ndarray], Sequence[Detection]]


def stock_pipeline(name: str) -> Detect:
    from transformers import pipeline

    run = pipeline("object-detection", model=name, device="cpu")
    return lambda colour: [
        Detection(label=found["label"], score=found["score"], box=tuple(found["box"].values()))
        for found in run(Image.fromarray(colour), threshold=MIN_SCORE)
    ]


def count_hits(detections: Sequence[Detection], things: list[dict]) -> int:
    """Each true object is claimed once, by the surest detection of its class that overlaps it enough."""
    unclaimed = [(thing["name"], shapely.box(x, y, x + w, y + h)) for thing in things for x, y, w, h in [thing["bbox"]]]
    for detection in sorted(detections, key=lambda detection: -detection.score):
        box = shapely.box(*detection.box)
        overlaps = [(name == detection.label) * (box & true).area / (box | true).area for name, true in unclaimed]
        if overlaps and max(overlaps) >= MIN_OVERLAP:
            del unclaimed[np.argmax(overlaps)]
    return len(things) - len(unclaimed)


def measure(detect: Detect) -> tuple[float, float, float, float]:
    """Median wall-clock and CPU seconds a frame, recall and precision."""
    times, hits, true, found = [], 0, 0, 0
    for file, segments in coco():
        colour = read_photo(file)
        start = time.perf_counter(), time.process_time()
        detections = detect(colour)
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
        things = [segment for segment in segments if segment["isthing"] and not segment["iscrowd"]]
        hits, true, found = hits + count_hits(detections, things), true + len(things), found + len(detections)
    wall, cpu = np.median(times, axis=0)
    return wall, cpu, hits / true, hits / found


def main() -> None:
    name = Settings().detector
    ours, stock = measure(Detector(name)), measure(stock_pipeline(name))
    print_table(
        [name, "Seconds a frame", "CPU seconds", "Recall", "Precision", "Times faster", "Share of stock recall"],
        [(title, *row, stock[0] / row[0], row[2] / stock[2]) for title, row in (("stock", stock), ("pix2g", ours))],
    )


if __name__ == "__main__":
    main()
