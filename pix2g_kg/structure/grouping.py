"""Equal keys and linked items, in numpy alone: importing scipy would cost a small map a fifth of its time."""

from __future__ import annotations

import numpy as np


def cube_keys(cubes: np.ndarray) -> np.ndarray:
    """One integer for each of (n, 3) cube indices, with 21 bits to an axis."""
    return (cubes[:, 0] << 42) + (cubes[:, 1] << 21) + cubes[:, 2]


def distinct(keys: np.ndarray) -> np.ndarray:
    """`np.unique` for integers, by a plain sort, which is several times faster than its hash table."""
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])] if len(keys) else keys


def components(count: int, links: np.ndarray) -> list[np.ndarray]:
    """The groups of items that (n, 2) links join, each ascending, in the order of their first items."""
    root = np.arange(count)
    while len(links := links[root[links[:, 0]] != root[links[:, 1]]]):
        ends = root[links]
        np.minimum.at(root, ends.max(1), ends.min(1))
        while not np.array_equal(further := root[root], root):
            root = further
    order = np.argsort(root, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(root[order])) + 1) if count else []
