"""Scores a graph's rooms and doors against the truth of a public case. All shares are in per cent."""

from __future__ import annotations

import json
from pathlib import Path

import cv2
import numpy as np
import shapely
import yaml
from scipy.optimize import linear_sum_assignment

from benchmarks.agreement import room_ious
from pix2g_kg.schema.graph import Graph, Node

SPECK = 100
"""Pixels. Bormann et al. (2016) leave out true rooms up to this size."""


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


def matched(scores: np.ndarray) -> np.ndarray:
    """Each row's score in the best one-to-one pairing with the columns, or 0."""
    rows, cols = linear_sum_assignment(scores, maximize=True)
    return np.bincount(rows, scores[rows, cols], len(scores))
