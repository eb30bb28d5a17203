"""Equal keys and linked items, in NumPy alone: importing `scipy.sparse` would add a third to a small map's time."""

from __future__ import annotations

import numpy as np


def cube_keys(points: np.ndarray, edge: float, shift: float = 0.0) -> np.ndarray:
    """For each of (n, 3) points, a number for the cube that it lies in. `shift` moves the grid by a share of a cube."""
    keys = np.zeros(len(points), np.int64)
    for axis in points.T if len(points) else ():
        cubes = np.floor(axis * (1 / edge) + shift)
        cubes -= cubes.min()
        keys *= int(cubes.max()) + 1
        keys += cubes.astype(np.int64)
    return keys


def sorted_with_order(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The int64 keys in rising order, and where each came from. Equal ones keep their order."""
    bits = len(keys).bit_length()
    if keys.min(initial=0) < 0 or keys.max(initial=0) >> (63 - bits):
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    # With its place in its lowest bits, a key needs only a plain sort, which is ten times faster than `argsort`.
    packed = keys << bits
    packed |= np.arange(len(keys))
    packed.sort()
    return packed >> bits, packed & (1 << bits) - 1


def grouped(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with `return_inverse`, for int64 keys, and several times faster."""
    rising, order = sorted_with_order(keys)
    is_first = starts_a_run(rising)
    group = np.empty(len(keys), np.intp)
    group[order] = np.cumsum(is_first) - 1
    return rising.compress(is_first), group


def starts_a_run(values: np.ndarray) -> np.ndarray:
    """bool: the value differs from the one before it."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def distinct(keys: np.ndarray) -> np.ndarray:
    """`np.unique` for integers, by a plain sort, which is several times faster than its hash table."""
    keys = np.sort(keys)
    return keys.compress(starts_a_run(keys))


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
