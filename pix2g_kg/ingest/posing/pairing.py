"""Which row of a pose file belongs to which scan or image."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pix2g_kg.ingest.posing.pose_files import Trajectory, in_seconds
from pix2g_kg.schema.errors import InputError


@dataclass(frozen=True)
class Pairing:
    poses: list[np.ndarray | None]
    """For each file, as written, and None where it has none."""
    times: np.ndarray | None = None
    """For each file, where they are taken from the pose file."""
    rule: str = ""


def are_stamps(numbers: np.ndarray) -> bool:
    """Whether the numbers in files' names are times, and not counters."""
    return bool((numbers % 1).any() or numbers.max() > 1e8)


def pairings(trajectory: Trajectory, numbers: np.ndarray) -> list[Pairing]:
    """Every way that fits the numbers in the files' names, the likeliest first."""
    keys: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    is_counted = not are_stamps(numbers) and len(set(numbers)) == len(numbers)
    if is_counted and trajectory.ids is not None:
        keys["files are named by their poses' ids"] = trajectory.ids, numbers
    if trajectory.length == len(numbers):
        keys["files and poses are in the same order"] = trajectory.rows, np.arange(len(numbers))
    # Far more poses than files, with times, were taken at another rate.
    if is_counted and (trajectory.times is None or trajectory.length < 2 * numbers.max()):
        for first in (1, 0) if numbers.min() == 1 else (0, 1):
            if first <= numbers.min() and numbers.max() - first < trajectory.length:
                keys[f"files are numbered from {first}"] = trajectory.rows + first, numbers
    rules: dict[tuple[int | None, ...], str] = {}
    for rule, (known, wanted) in keys.items():
        index_of = {key: index for index, key in enumerate(known.tolist())}
        rules.setdefault(tuple(map(index_of.get, wanted.tolist())), rule)
    found = [_picked(trajectory, indices, rule) for indices, rule in rules.items()]
    found.sort(key=lambda pairing: sum(pose is None for pose in pairing.poses))
    if are_stamps(numbers):
        found.insert(0, Pairing(trajectory.at(in_seconds(numbers)), None, "files are named by their times"))
    if found := [pairing for pairing in found if any(pose is not None for pose in pairing.poses)]:
        return found
    raise InputError(
        f"{trajectory.path} has {trajectory.length} poses for {len(numbers)} files, and neither times nor ids pair "
        "them. Write one pose for each, or name each file by its time on the pose file's clock."
    )


def _picked(trajectory: Trajectory, indices: tuple[int | None, ...], rule: str) -> Pairing:
    poses = [None if index is None else trajectory.poses[index] for index in indices]
    if trajectory.times is None:
        return Pairing(poses, None, rule)
    return Pairing(poses, np.array([np.nan if index is None else trajectory.times[index] for index in indices]), rule)
