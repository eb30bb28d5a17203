"""OctoMap's binary trees (.bt), with their free voxels."""

from __future__ import annotations

import re
from array import array
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.reading import Reading, check_claim
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Cloud
from pix2g_kg.schema.settings import Settings

MAX_TREE_BYTES = 32 << 20
MAX_VOXELS = 40_000_000
"""Of each kind, after large leaves are split. They take 1 GB."""

_DEPTH = 16
# Each inner node is 16 bits, two for each child, and is followed by its inner children, depth first.
_FREE, _OCCUPIED, _INNER = 1, 2, 3
_OCTANTS = np.array([[child & 1, child >> 1 & 1, child >> 2] for child in range(8)], np.int32)


def open_octomap(path: Path, settings: Settings) -> Reading:
    if path.stat().st_size > MAX_TREE_BYTES:
        raise InputError(f"{path} is larger than {MAX_TREE_BYTES >> 20} MB, the limit for a tree. Save it as PCD.")
    header, marker, body = path.read_bytes().partition(b"\ndata\n")
    declared = re.search(rb"^res (\S+)", header, re.MULTILINE)
    if not marker or not declared or not 0.001 <= (voxel := float(declared[1])) <= 10:
        raise InputError(f"{path} has no complete OctoMap header. Save it again with writeBinary or octomap_saver.")
    nodes = np.frombuffer(body, "<u2", len(body) // 2)
    children = (nodes[:, None] >> np.arange(0, 16, 2, dtype=np.uint16) & 3).astype(np.uint8)
    claimed = re.search(rb"^size (\d+)", header, re.MULTILINE)
    if claimed and int(claimed[1]) > 1 + np.count_nonzero(children):
        raise InputError(f"{path} claims {int(claimed[1]):,} nodes, and holds fewer. Copy or save it again.")
    occupied, free = _leaves(children, _depths(path, children))
    check_claim(path, _volume(occupied), MAX_VOXELS)

    def read() -> list[Cloud]:
        # Free space only helps, so a map that holds the open sky as well is read without it.
        empty = _centres(free, voxel) if 0 < _volume(free) <= MAX_VOXELS else None
        return [Cloud(points=_centres(occupied, voxel), free=empty, voxel=voxel, time_made_up=True)]

    return Reading("map", read, 1)


def _depths(path: Path, children: np.ndarray) -> np.ndarray:
    depths, waiting = array("b"), [0]
    for inner in np.count_nonzero(children == _INNER, axis=1).tolist():
        depths.append(depth := waiting.pop())
        if depth == _DEPTH:
            break
        waiting += [depth + 1] * inner
        if not waiting:
            return np.array(depths)
    raise InputError(f"{path} is damaged or cut off. Copy or save it again.")


def _leaves(children: np.ndarray, depths: np.ndarray) -> tuple[dict[int, np.ndarray], dict[int, np.ndarray]]:
    """Lowest corners of the occupied and of the free leaves, by their edge in voxels."""
    occupied, free = {}, {}
    corners = np.full((1, 3), -(1 << _DEPTH - 1), np.int32)
    for depth in range(_DEPTH):
        # Within one depth, depth-first order is also the order of the parents.
        edge, level = 1 << _DEPTH - 1 - depth, children[np.flatnonzero(depths == depth)]
        below = corners[:, None] + edge * _OCTANTS
        occupied[edge], free[edge], corners = below[level == _OCCUPIED], below[level == _FREE], below[level == _INNER]
    return occupied, free


def _volume(leaves: dict[int, np.ndarray]) -> int:
    return sum(len(corners) * edge**3 for edge, corners in leaves.items())


def _centres(leaves: dict[int, np.ndarray], voxel: float) -> np.ndarray:
    keys = [
        (corners[:, None] + np.indices((edge,) * 3, np.int32).reshape(3, -1).T).reshape(-1, 3)
        for edge, corners in leaves.items()
        if len(corners)
    ]
    return (np.concatenate(keys) + 0.5) * voxel
