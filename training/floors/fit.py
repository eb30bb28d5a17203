"""Run `python -m training.floors.fit CACHE_FOLDER`. It needs the vision and odometry extras, and about a minute."""

from __future__ import annotations

import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pix2g_kg.semantics.vision.floors.neural import BACKBONE, HEAD_FILE
from pix2g_kg.semantics.vision.models import Model
from training.floors.render import render
from training.floors.rooms import Room

ROOMS, LANDSCAPES = range(130), range(200, 230)
"""The seed of each rendering."""
PATCHES_PER_ROOM = 250
WEIGHT_DECAY = 0.3
"""Strong, so that the head leans on what renderings share with photographs."""


def example(backbone: Model, seed: int, cache: Path) -> np.ndarray:
    """(rows, columns, features + 1): each patch's features, and the share of it that is floor."""
    file = cache / f"{seed}.npy"
    if not file.exists():
        rng = np.random.default_rng(seed)
        image, floor = render(Room(rng, outdoors=seed in LANDSCAPES), rng)
        features = backbone(image)["features"]
        share = cv2.resize(floor, features.shape[1::-1], interpolation=cv2.INTER_AREA)
        np.save(file, np.dstack([features, share]).astype(np.float16))
    return np.load(file)


def fit(examples: list[np.ndarray], decay: float = WEIGHT_DECAY) -> np.ndarray:
    """Logistic regression: a weight for each feature, then the bias."""
    rng = np.random.default_rng(0)
    rows = np.concatenate(
        [rng.choice(each.reshape(-1, each.shape[-1]), PATCHES_PER_ROOM, replace=False) for each in examples]
    )
    features, floor = rows[:, :-1].astype(np.float32), rows[:, -1].astype(np.float32)

    def loss(head: np.ndarray) -> tuple[float, np.ndarray]:
        weights = head[:-1].astype(np.float32)
        logits = features @ weights + np.float32(head[-1])
        miss = (expit(logits) - floor) / len(floor)
        value = np.mean(np.logaddexp(0, logits) - floor * logits, dtype=float) + decay / 2 * weights @ weights
        return value, np.append(miss @ features + decay * weights, miss.sum()).astype(float)

    return minimize(loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": 100}).x


def main(cache: Path) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    backbone = Model("floors", BACKBONE)
    np.save(HEAD_FILE, fit([example(backbone, seed, cache) for seed in (*ROOMS, *LANDSCAPES)]).astype(np.float32))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
