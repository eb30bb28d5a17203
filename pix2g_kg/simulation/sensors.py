"""A VLP-16, and a level camera with a detector that errs as real ones do."""

from __future__ import annotations

from typing import Any

import numpy as np

from pix2g_kg.schema.observations import Detection
from pix2g_kg.schema.transforms import yaw_of
from pix2g_kg.schema.vocabulary import OBJECTS
from pix2g_kg.simulation.rays import cast

BEAMS = np.radians(np.arange(-15, 16, 2)).astype(np.float32)
RANGE_NOISE = 0.015
"""Metres, one sigma; the VLP-16 is rated at 3 cm."""

IMAGE_SIZE = (640, 480)
INTRINSICS = np.array([[320.0, 0, 319.5], [0, 320.0, 199.5], [0, 0, 1]])
"""90 degrees across. The high principal point shows more floor than ceiling, as a camera tipped down would."""
BODY_FROM_CAMERA = np.array([[0, 0, 1, 0.1], [-1, 0, 0, 0], [0, -1, 0, 1.15], [0, 0, 0, 1.0]])
STRIDE = 4
"""The picture is rendered at every fourth pixel."""

MISS_RATE, FALSE_HITS_A_FRAME, MISTAKE_RATE = 0.15, 0.1, 0.03
BOX_NOISE, BOX_SLACK = 0.04, 0.03
"""Of each edge, as fractions of the box: one sigma, and the mean error outwards."""
_MISTAKES = {"chair": "sofa", "monitor": "tv", "laptop": "monitor", "cabinet": "refrigerator", "table": "bench"}
_CLASSES = tuple(OBJECTS)
_GHOSTS = ("chair", "table", "cup", "tv", "plant", "bag", "bottle", "person")


def sweep(solids: np.ndarray, map_from_sensor: np.ndarray, columns: int, rng: np.random.Generator) -> np.ndarray:
    """(n, 3) float32 returns in the frame of the sensor, which may tilt by a few degrees."""
    azimuths = ((np.arange(columns) + rng.random()) * (2 * np.pi / columns) - np.pi).astype(np.float32)
    yaw = yaw_of(map_from_sensor)
    tilt = (map_from_sensor[2, 0] * np.cos(azimuths) + map_from_sensor[2, 1] * np.sin(azimuths)).astype(np.float32)
    slopes = np.tan(BEAMS + tilt[:, None])
    distance, solid = cast(solids, map_from_sensor[:3, 3], yaw, azimuths, slopes)
    distance += rng.standard_normal(distance.shape, np.float32) * np.float32(RANGE_NOISE)
    heading = azimuths[:, None] + np.float32(yaw)
    offsets = np.stack([distance * np.cos(heading), distance * np.sin(heading), distance * slopes]).reshape(3, -1)
    return offsets.compress(solid.ravel() >= 0, axis=1).T @ map_from_sensor[:3, :3].astype(np.float32)


def render(solids: np.ndarray, map_from_body: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Depth, and index of the solid, at one pixel in `STRIDE`."""
    (fx, _, cx), (_, fy, cy), _ = INTRINSICS
    right, down = ((np.arange(0, size, STRIDE) + (STRIDE - 1) / 2) for size in IMAGE_SIZE)
    azimuths = np.arctan((cx - right[::-1]) / fx)
    slopes = np.outer(np.cos(azimuths), (cy - down) / fy)
    origin = (map_from_body @ BODY_FROM_CAMERA)[:3, 3]
    distance, solid = cast(solids, origin, yaw_of(map_from_body), azimuths, slopes)
    return (distance * np.cos(azimuths)[:, None].astype(np.float32))[::-1].T, solid[::-1].T


def true_labels(solids: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """The class of each rendered pixel; empty where nothing is."""
    labels = np.where(solid >= 0, solids["label"][solid], "")
    above_horizon = np.arange(len(solid))[:, None] * STRIDE < INTRINSICS[1, 2]
    return np.where((labels == "floor") & above_horizon, "ceiling", labels)


def picture(depth: np.ndarray | None, detections: tuple[Detection, ...], rng: np.random.Generator) -> dict[str, Any]:
    """Fields of a `Frame`. One with depth has the size at which it was rendered."""
    if depth is None:
        return {"intrinsics": INTRINSICS, "size": IMAGE_SIZE, "detections": detections, "classes": _CLASSES}
    intrinsics = np.array([[1, 0, (1 - STRIDE) / 2], [0, 1, (1 - STRIDE) / 2], [0, 0, STRIDE]]) @ INTRINSICS / STRIDE
    # As in a structured-light camera, error grows with the square of the range and nothing returns past 8 m.
    near = np.where(depth < 8, depth, 0)
    return {
        "intrinsics": intrinsics,
        "size": depth.shape[::-1],
        "depth": (near + rng.standard_normal(near.shape) * 0.0015 * near**2).astype(np.float32),
        "detections": tuple(_detection(d.label, d.score, np.array(d.box) / STRIDE) for d in detections),
        "classes": _CLASSES,
    }


def detect(solids: np.ndarray, solid: np.ndarray, rng: np.random.Generator) -> tuple[Detection, ...]:
    """Boxes round the visible part of each object. Small and mostly hidden ones are missed more often."""
    owners = np.append(solids["owner"], -1).take(solid)  # A ray that met nothing has the index -1.
    pixels = np.flatnonzero(owners >= 0)
    (rows, columns), seen = np.divmod(pixels, solid.shape[1]), owners.take(pixels)
    detections = []
    for owner in np.flatnonzero(np.bincount(seen)):
        mine = seen == owner
        down, right = rows[mine], columns[mine]
        clarity = min(1.0, (len(down) - 5) / 20)
        if rng.random() >= (1 - MISS_RATE) * clarity:
            continue
        label = str(solids["label"][solid[down[0], right[0]]])
        label = _MISTAKES.get(label, label) if rng.random() < MISTAKE_RATE else label
        box = np.array([right.min(), down[0], right.max() + 1, down[-1] + 1]) * float(STRIDE)
        box += np.tile(box[2:] - box[:2], 2) * rng.normal(BOX_SLACK, BOX_NOISE, 4) * [-1, -1, 1, 1]
        detections.append(_detection(label, rng.uniform(0.5, 0.75) + 0.24 * clarity, box))
    for _ in range(rng.poisson(FALSE_HITS_A_FRAME)):
        middle, half = rng.uniform(0, IMAGE_SIZE), rng.uniform(15, 90, 2)
        box = np.concatenate([middle - half, middle + half])
        detections.append(_detection(str(rng.choice(_GHOSTS)), rng.uniform(0.5, 0.85), box))
    return tuple(detections)


def _detection(label: str, score: float, box: np.ndarray) -> Detection:
    return Detection(label=label, score=float(score), box=tuple(np.clip(box, 0, IMAGE_SIZE * 2).tolist()))
