"""The kind of place that a set of objects suggests, joined with what a scene classifier says."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping

from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.semantics.priors import prior_of

_SHARED_TABLE, _DESK = "shared table", "desk"
"""These count as things where there are three or more chairs for each table, and where there is about one."""
_LARGE_SCREEN, WIDEST_MONITOR, HIGHEST_DESK = "large screen", 0.75, 1.1
"""COCO's 'tv' is any screen. One that is wider or hangs higher than this, in metres, is not an office's monitor."""
_FURNISHING: dict[str, dict[str, float]] = {
    "office": {
        "table": 2, "chair": 1.5, "monitor": 1.5, "tv": 0.6, "laptop": 0.7, "keyboard": 1, "mouse": 0.7, "phone": 0.3,
        "cabinet": 0.7, "shelf": 0.5, "book": 1.5, "printer": 0.3, "cup": 0.5, "bottle": 0.2, "plant": 0.4, "bin": 0.5,
        _SHARED_TABLE: 0.15, _DESK: 1.2, _LARGE_SCREEN: 0.1,
    },
    "meeting room": {
        "table": 1.2, "chair": 7, _SHARED_TABLE: 3, "tv": 0.5, _LARGE_SCREEN: 0.7, "laptop": 0.15, "bottle": 0.4,
        "cup": 0.15, "plant": 0.3,
    },
    "kitchen": {
        "refrigerator": 1, "oven": 0.8, "microwave": 0.8, "sink": 0.8, "counter": 1.2, "toaster": 0.3, "cabinet": 1,
        "table": 0.7, "chair": 2, "cup": 1.2, "bottle": 1.2, "bowl": 0.8, "bin": 0.6, "vase": 0.15, "plant": 0.2,
        _SHARED_TABLE: 0.6, _DESK: 0.15, "tv": 0.15, _LARGE_SCREEN: 0.15, "book": 0.3,
    },
    "dining room": {
        "table": 1.2, "chair": 4, _SHARED_TABLE: 3, "cup": 1.2, "bowl": 0.8, "bottle": 0.6, "vase": 0.5, "cabinet": 0.4,
        "plant": 0.3, "tv": 0.1, _LARGE_SCREEN: 0.1, "book": 0.2,
    },
    "living room": {
        "sofa": 1.4, "tv": 0.8, "table": 0.9, "chair": 1, "remote": 0.5, "book": 1, "shelf": 0.5, "plant": 0.7,
        "vase": 0.4, "cabinet": 0.4, _DESK: 0.25, _LARGE_SCREEN: 0.8,
    },
    "bedroom": {
        "bed": 1.3, "cabinet": 1, "chair": 0.5, "table": 0.5, _DESK: 0.3, "tv": 0.25, _LARGE_SCREEN: 0.2, "book": 0.5,
    },
    "bathroom": {"toilet": 1.4, "sink": 1.2, "bathtub": 0.4, "bottle": 0.6, "bin": 0.5, "cabinet": 0.3},
    "storage room": {"shelf": 2.5, "box": 2.5, "cabinet": 0.7, "suitcase": 0.3, "chair": 0.25},
    "garage": {"car": 2, "truck": 0.3, "bicycle": 0.6, "motorcycle": 0.3, "shelf": 0.6, "box": 0.6},
}  # fmt: skip
"""How many of each thing such a place has on average. These are estimates from common knowledge, not counts."""
_ANYWHERE = {
    "chair": 1.0, "table": 0.25, _DESK: 0.15, "plant": 0.5, "bin": 0.5, "bag": 0.2, "bench": 0.2, "cabinet": 0.3,
    "box": 0.2, "shelf": 0.2, "bottle": 0.15, "cup": 0.1, "tv": 0.1, _LARGE_SCREEN: 0.1, "book": 0.15,
}  # fmt: skip
"""A place of no listed kind. It wins, as 'unknown', where the objects could stand in any room."""
_FIXTURES = frozenset({"sink", "toilet", "bathtub", "oven", "bed", "car", "truck"})
_STRAY, _STRAY_FIXTURE = 0.04, 0.008
"""The average count of anything else, false detections included. What is plumbed in or huge seldom strays."""
ABSENCE_WEIGHT = 0.25
"""An absent object says little: it may be out of sight, or not among the detector's classes."""
CLASSIFIER_WEIGHT = 1.5
UNKNOWN_ODDS = 3.0
SUREST = 0.95
"""Naive Bayes takes every clue as independent, and so is surer than it has a right to be."""
TRUSTED = 0.5
"""The confidence from which an object counts as evidence."""


def cue_of(thing: Node, holder: Node) -> str:
    """The word under which an object counts as evidence; empty if it is too doubtful to count."""
    if thing.props.get("confidence", 1.0) < TRUSTED:
        return ""
    lifted = thing["z"] - thing.props.get("size_z", 0) / 2 - holder.props.get("floor_z", thing["z"])
    large = thing.props.get("size_x", 0) > WIDEST_MONITOR or lifted > HIGHEST_DESK
    return _LARGE_SCREEN if thing["type"] == "tv" and large else thing["type"]


def kind_of_place(objects: Iterable[str], classified: Mapping[str, float]) -> tuple[str, float]:
    """The likeliest type and its probability, by naive Bayes. 'unknown' has a confidence of 0."""
    counts = Counter(filter(None, objects))
    if counts["chair"] >= 3 * counts["table"] > 0:
        counts[_SHARED_TABLE] = 1
    elif 0 < counts["chair"] < 2 * counts["table"]:
        counts[_DESK] = min(counts["chair"], counts["table"])
    scores = {UNKNOWN: _log_likelihood(counts, _ANYWHERE) + math.log(UNKNOWN_ODDS)}
    for name in sorted({*_FURNISHING, *classified} - {UNKNOWN}):
        scores[name] = _log_likelihood(counts, _FURNISHING.get(name, _ANYWHERE)) - (name not in _FURNISHING)
        scores[name] += CLASSIFIER_WEIGHT * math.log1p(12 * classified.get(name, 0.0) ** 1.5)
    best = max(scores, key=scores.__getitem__)
    probability = 1 / sum(math.exp(score - scores[best]) for score in scores.values())
    return (best, min(probability, SUREST)) if best != UNKNOWN and probability > 0.35 else (UNKNOWN, 0.0)


def chance_of(object_type: str, room_type: str) -> float:
    """That such a room holds at least one. A room of unknown type may be of any, so it beats one of the wrong type."""
    mean = _average(object_type, _FURNISHING.get(room_type, _ANYWHERE))
    if room_type == UNKNOWN:
        return max(mean / (1 + mean), sum(chance_of(object_type, kind) for kind in _FURNISHING) / len(_FURNISHING))
    return mean / (1 + mean)


def _average(name: str, averages: Mapping[str, float]) -> float:
    return averages.get(name, _STRAY_FIXTURE if name in _FIXTURES else _STRAY)


def _log_likelihood(counts: Mapping[str, int], averages: Mapping[str, float]) -> float:
    """Geometric counts: their long tail lets an open-plan office have thirty desks."""
    total = -ABSENCE_WEIGHT * sum(math.log1p(mean) for name, mean in averages.items() if name not in counts)
    for name, count in sorted(counts.items()):
        mean = _average(name, averages)
        # Small things get carried about and come in heaps, so ten books say little more than two.
        small = prior_of(name).stands == "furniture" and prior_of(name).size[0] < 0.3
        weight = min(count, 2) * 0.6 if small else min(count, 8)
        total += weight * math.log(mean / (1 + mean)) - math.log1p(mean) * ABSENCE_WEIGHT
    return total
