"""Scores a graph's rooms and doors against the truth of a public case. All shares are in per cent."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import shapely
import yaml
from scipy.optimize import linear_sum_assignment

from benchmarks.agreement import room_ious
from pix2g_kg.api import Site
from pix2g_kg.schema.errors import NotFoundError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.transforms import moved

SPECK = 100
"""Pixels. Bormann et al. (2016) leave out true rooms up to this size."""
NEAR_DOOR = 0.6
"""Metres within which a door of a real map counts as found."""


def score_map(graph: Graph, case: Path) -> dict[str, float]:
    """Overlap counts only on pixels that lie in a true room. Spill is found floor over a metre from any of them."""
    truth = cv2.imread(str(case / "truth.png"), cv2.IMREAD_UNCHANGED)[::-1].astype(np.int64)
    pixel = yaml.safe_load((case / "map.yaml").read_text())["resolution"]
    found = np.zeros_like(truth)
    for number, room in enumerate(graph.labelled("Room"), 1):
        footprint = shapely.transform(shapely.from_wkt(room["footprint"]), lambda xy: xy / pixel - 0.5)
        left, bottom, right, top = np.ceil(footprint.bounds).astype(int).clip(0, truth.shape[::-1] * 2)
        y, x = np.mgrid[bottom:top, left:right]
        found[bottom:top, left:right][shapely.contains_xy(footprint, x, y)] = number
    shape = truth.max() + 1, found.max() + 1
    shared = np.bincount((truth * shape[1] + found).ravel(), minlength=np.prod(shape)).reshape(shape)[1:]
    ious = shared / (shared.sum(1, keepdims=True) + shared.sum(0) - shared).clip(1)
    ious = ious[shared.sum(1) > SPECK, 1:]
    away = cv2.distanceTransform((truth == 0).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * pixel
    return {"mIoU": 100 * matched(ious).sum() / len(ious), "spill": 100 * (away[found > 0] > 1).mean()}


def score_scan(graph: Graph, case: Path) -> dict[str, float]:
    """A room is found at an IoU of a half, and a door within half a metre. Only inner doors must be found."""
    truth = json.loads((case / "truth.json").read_text())
    ious = room_ious([Node("Room", room) for room in truth["rooms"]], graph.labelled("Room"))
    doors = np.array([door.position for door in graph.labelled("Door")]).reshape(-1, 3)
    offsets = np.array([[door["x"], door["y"], door["z"]] for door in truth["doors"]])[:, None] - doors
    near = (np.linalg.norm(offsets[..., :2], axis=2) < 0.5) & (np.abs(offsets[..., 2]) < 0.6)
    hit, inner = matched(near.astype(float)), np.array([door["inner"] for door in truth["doors"]])
    precision, recall = hit.sum() / max(len(doors), 1), hit[inner].mean()
    return {
        "mIoU": 100 * matched(ious).mean(),
        "room F1": 200 * (matched(ious) >= 0.5).sum() / sum(ious.shape),
        "door F1": 200 * precision * recall / max(precision + recall, 1e-9),
    }


def score_real(site: Site, case: Path) -> dict[str, float]:
    """Against a real map's model-labelled truth, which has a level frame of its own and areas that do not count."""
    truth, graph = json.loads((case / "truth.json").read_text()), site.graph()
    map_from_input = np.reshape(graph.labelled("Site")[0]["map_from_input"], (4, 4))
    truth_from_map = truth["level_from_input"] @ np.linalg.inv(map_from_input)
    ignored = shapely.union_all(shapely.from_wkt(truth["ignore"]))
    true_rooms = shapely.from_wkt([room["footprint"] for room in truth["rooms"]])

    def placed(shape: shapely.Geometry, z: float) -> shapely.Geometry:
        return shapely.transform(shape, lambda xy: moved(truth_from_map, np.insert(xy, 2, z, axis=1))[:, :2])

    rooms = graph.labelled("Room")
    whole = shapely.make_valid([placed(shapely.from_wkt(room["footprint"]), room["z"]) for room in rooms])
    found = shapely.difference(whole, ignored)
    on_the_floor = np.abs(moved(truth_from_map, np.array([room.position for room in rooms]))[:, 2]) < 1
    shared = shapely.area(shapely.intersection(true_rooms[:, None], found)) * on_the_floor
    ious = shared / (shapely.area(true_rooms)[:, None] + shapely.area(found) - shared)
    counted = shapely.area(found) > np.maximum(1.5, shapely.area(whole) / 2)

    doors = np.array(
        [placed(shapely.Point(door["x"], door["y"]), door["z"]) for door in graph.labelled("Door")], object
    )
    labelled = shapely.points(np.reshape([(door["x"], door["y"]) for door in truth["doors"]], (-1, 2)))
    near = shapely.dwithin(labelled[:, None], doors, NEAR_DOOR).astype(float)
    sides = shapely.dwithin(labelled[:, None], true_rooms, 0.45)
    inner, stray = sides.sum(axis=1) >= 2, ~shapely.dwithin(ignored, doors, NEAR_DOOR)
    pairs = {tuple(np.flatnonzero(two)) for two, door in zip(sides, truth["doors"], strict=True) if door["open"]}
    pairs = {pair for pair in pairs if len(pair) == 2}

    def has_route(pair: tuple[int, ...]) -> bool:
        with suppress(NotFoundError):
            site.route(*(rooms[ious[room].argmax()].uid for room in pair), min_width=0.4)
            return all(ious[room].max() >= 0.5 for room in pair)
        return False

    return {
        "upright": truth_from_map[2, 2] > np.cos(np.radians(5)),
        "mIoU": 100 * matched(ious).mean(),
        "extra rooms": (counted & (ious.max(axis=0) < 0.5)).sum(),
        "doors found": matched(near)[inner].sum(),
        "doors": inner.sum(),
        "false doors": (stray & (matched(near.T) == 0)).sum() * truth["doors_complete"],
        "routes found": sum(map(has_route, pairs)),
        "routes": len(pairs),
    }


def matched(scores: np.ndarray) -> np.ndarray:
    """Each row's score in the best one-to-one pairing with the columns, or 0."""
    rows, cols = linear_sum_assignment(scores, maximize=True)
    return np.bincount(rows, scores[rows, cols], len(scores))
