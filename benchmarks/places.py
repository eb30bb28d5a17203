"""The kind of place in single photographs: from the image, from the objects in it, and from both."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import print_table
from benchmarks.photos import PHOTOS, read_photo
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.vocabulary import OUTDOORS, PLACES, object_type, place_type
from pix2g_kg.semantics.places import kind_of_place
from pix2g_kg.semantics.vision.detector import Detector
from pix2g_kg.semantics.vision.models import Model
from pix2g_kg.semantics.vision.places import PlaceClassifier

SURE = 0.9
"""One photograph has no second sighting to confirm an object, so only sure detections count."""


def rooms() -> Iterator[tuple[Path, str]]:
    for file in sorted((PHOTOS / "rooms").glob("*.jpg")):
        yield file, file.stem.partition("_")[2]


def ade20k() -> Iterator[tuple[Path, str]]:
    classes = dict(map(str.split, (PHOTOS / "ade20k" / "sceneCategories_validation.txt").read_text().splitlines()))
    for file in sorted((PHOTOS / "ade20k" / "images").glob("*.jpg")):
        if (kind := place_type(classes[file.stem].removesuffix("_home").removesuffix("_indoor"))) in PLACES:
            yield file, kind


def main() -> None:
    detect, classify = Detector(Settings().detector), PlaceClassifier(Model("images", Settings().place_model))
    rows, misses = [], []
    for name, photos in (("rooms", list(rooms())), ("ade20k", list(ade20k()))):
        hits = []
        for file, kind in photos:
            colour = read_photo(file)
            objects, place = [object_type(found.label) for found in detect(colour, SURE)], classify(colour)
            answers = (
                kind_of_place(objects, {})[0],
                max(place, key=place.__getitem__),
                kind_of_place(objects, place)[0],
            )
            hits.append([*(answer == kind for answer in answers), answers[-1] != OUTDOORS])
            if answers[-1] != kind:
                misses.append((file.name, kind, answers[-1]))
        rows.append((name, len(photos), *(100 * sum(column) / len(hits) for column in zip(*hits, strict=True))))
    print_table(["Photographs", "Count", "Objects alone, %", "Image alone, %", "Both, %", "Indoors, %"], rows)
    print_table(["Missed", "Is", "Taken for"], misses)


if __name__ == "__main__":
    main()
