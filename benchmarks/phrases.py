"""`find` on the phrases of phrases.toml: among crops of the COCO photographs, and in the mapped kitchen.

Needs the `vision` extra.
"""

from __future__ import annotations

import math
import tempfile
import tomllib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pix2g_kg
from benchmarks.measure import DATA, print_table
from benchmarks.photos import coco, read_photo
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.queries.answers import Match
from pix2g_kg.schema.graph import GraphDelta, Node
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.schema.observations import Detection, Frame, Photo
from pix2g_kg.schema.pinhole import unproject
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import moved
from pix2g_kg.schema.vocabulary import COLOURS, object_type
from pix2g_kg.semantics.colours import colour_shares, swatch_of
from pix2g_kg.semantics.lifting import overlap
from pix2g_kg.semantics.vision.models import Model
from pix2g_kg.semantics.vision.objects import ObjectFinder
from pix2g_kg.semantics.vision.photographer import Photographer
from pix2g_kg.store import records
from pix2g_kg.store.folder import SiteFolder

PHRASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
SMALLEST_SIDE = 32
AT_A_SPOT = 0.2
"""Metres from a listed spot to the centre of the object that lies there."""


class Crop(NamedTuple):
    type: str
    confidence: float
    colour: str
    photo: Photo


def crop_of(
    colour: np.ndarray, box: tuple[float, ...], detections: Sequence[Detection], photographer: Photographer
) -> Crop:
    """Its type is what the detectors say, never the true class. With no depth, its middle gives its colour."""
    fitting = [found for found in detections if overlap(found.box, box) > 0.5]
    best = max(fitting, key=lambda found: found.score, default=Detection(label=UNKNOWN, score=0.5, box=box))
    frame = Frame(colour=colour, size=colour.shape[1::-1], intrinsics=np.eye(3), map_from_camera=np.eye(4))
    middle = swatch_of(Detection(label="", score=1.0, box=box), frame)[3:-3, 3:-3]
    photo = photographer.photo(colour, Detection(label="", score=1.0, box=box), np.zeros(colour.shape[:2], bool))
    return Crop(object_type(best.label), best.score, COLOURS[colour_shares(middle.reshape(-1, 3)).argmax()], photo)


def site_of(crops: Sequence[Crop], path: Path) -> Path:
    """Crop N is the object whose uid ends in N."""
    with SiteFolder.open(path, fresh=True) as folder:
        common = {"site": folder.site, "x": 0.0, "y": 0.0, "z": 0.0, "first_seen": 0.0, "last_seen": 0.0}
        nodes, state = [Node("Site", common | {"uid": f"{folder.site}:site:1", "name": "Site", "type": UNKNOWN})], {}
        for number, (kind, confidence, colour, photo) in enumerate(crops):
            uid = f"{folder.site}:object:{number}"
            own = {"uid": uid, "name": f"{kind.capitalize()} {number}", "type": kind, "colour": colour}
            nodes.append(Node("Object", common | own | {"confidence": confidence}))
            name = records.look_name(uid)
            look = records.Look(number, name, photo.model, photo.embedding.astype(np.float16), 1.0, 1.0, number)
            state[name] = records.encode(name, look)
        folder.commit([GraphDelta(site=folder.site, seq=1, time=0.0, nodes=tuple(nodes))], state)
    return path


def coco_crops() -> Iterator[tuple[Crop, set[str]]]:
    """Each with the names by which phrases.toml may list it."""
    detect, photographer = ObjectFinder(Settings()), Photographer(Model("images", Settings().phrase_model))
    for file, segments in coco():
        colour = read_photo(file)
        detections = detect(colour).detections
        for segment in segments:
            x, y, width, height = segment["bbox"]
            if segment["isthing"] and not segment["iscrowd"] and min(width, height) >= SMALLEST_SIDE:
                crop = crop_of(colour, (x, y, x + width, y + height), detections, photographer)
                yield crop, {segment["name"], f"{int(file.stem)}:{segment['id']}"}


def kitchen_spots(map_from_input: np.ndarray) -> dict[str, np.ndarray]:
    frames = [frame for frame in open_source(DATA / "kitchen_rgbd").observations() if isinstance(frame, Frame)]
    spots = {}
    for name, (number, column, row) in PHRASES["kitchen"]["spots"].items():
        frame = frames[number // 5]
        depth = frame.depth[row - 4 : row + 5, column - 4 : column + 5]
        point = unproject(frame.intrinsics, np.array([column]), np.array([row]), np.median(depth[depth > 0]))
        spots[name] = moved(map_from_input @ frame.map_from_camera, point)[0]
    return spots


def judge(path: Path, phrases: dict, names_of: Callable[[Match], set[str]]) -> tuple[list[int], list[tuple]]:
    """The counts of phrases that came out right and of all, for present and for absent things; and the misses."""
    misses = []
    with pix2g_kg.open(path) as site:
        for phrase, right in [*phrases["present"].items(), *((phrase, None) for phrase in phrases["absent"])]:
            first = next(iter(site.find(phrase, limit=1)["matches"]), None)
            if (first is not None) if right is None else not (first and names_of(first).intersection(right)):
                misses.append((phrase, "absent" if right is None else "present", first["name"] if first else "nothing"))
    counts = []
    for kind in "present", "absent":
        counts += [len(phrases[kind]) - sum(miss[1] == kind for miss in misses), len(phrases[kind])]
    return counts, misses


def main() -> None:
    crops, names = zip(*coco_crops(), strict=True)
    untyped = [crop._replace(type=UNKNOWN) for crop in crops]
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for title, chosen in ("COCO crops", crops), ("COCO crops, with no types", untyped):
            path = site_of(chosen, Path(scratch, "crops"))
            results[title] = judge(path, PHRASES["coco"], lambda match: names[int(match["uid"].rpartition(":")[2])])
        pix2g_kg.build(DATA / "kitchen_rgbd", db=(path := Path(scratch, "kitchen")))
        with pix2g_kg.open(path) as site:
            spots = kitchen_spots(np.reshape(site.graph().labelled("Site")[0]["map_from_input"], (4, 4)))

        def kitchen_names(match: Match) -> set[str]:
            return {match["type"], *(n for n, spot in spots.items() if math.dist(spot, match["position"]) < AT_A_SPOT)}

        results["Kitchen"] = judge(path, PHRASES["kitchen"], kitchen_names)
    header = ["Objects", "First match right", "of", "Absent with no match", "of"]
    print_table(header, [(title, *counts) for title, (counts, _) in results.items()])
    missed = [(title, *miss) for title in ("COCO crops", "Kitchen") for miss in results[title][1]]
    print_table(["Objects", "Missed phrase", "Is", "First match"], missed)


if __name__ == "__main__":
    main()
