"""Public floor plans as grids for exit search, split by flat into training, validation and test."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from pix2g_kg.navigation.sight import STEP
from training.plans import members

AREA = 80.0
"""Square metres of each flat's bounding box. The plans have no scale."""
FARTHER_THAN = 4.0
"""Metres in a straight line from the start to the exit."""
SMALLEST_SHARE = 0.35
"""Of the bounding box. Where the exit connects to less, the plan is broken."""
_RIM = 4
"""Cells around the bounding box."""

Split = Literal["training", "validation", "test"]


class Plan(NamedTuple):
    """Lines are (n, 2, 2), and points (n, 2), in pixels of the drawing."""

    walls: np.ndarray
    doors: np.ndarray
    """Windows too."""
    balconies: np.ndarray
    entrance: np.ndarray


class Style(NamedTuple):
    """How a plan is drawn. The default is the benchmark's; training varies it."""

    stretch: tuple[float, float] = (1.0, 1.0)
    shift: tuple[float, float] = (0.0, 0.0)
    turn: float = 0.0
    thickness: int = 1
    balconies: bool = True
    """Whether one can walk out on them."""
    shut: float = 0.0
    """The share of inner doors that are shut."""
    obstacles: int = 0


class Flat(NamedTuple):
    floor: np.ndarray
    """bool: free, and connected to the exit."""
    walls: np.ndarray
    rooms: np.ndarray
    """0 on walls and outdoors, else the room's number."""
    exit: np.ndarray
    starts: np.ndarray
    """(n, 2) cells far enough from the exit."""


def read_plans(archive: Path, split: Split) -> list[Plan]:
    """Plans with one entrance. Those with the same numbers of walls and doors and the same shape share a split."""
    plans = []
    for text in members(archive, ".txt"):
        rows = [line.split("\t") for line in text.decode().splitlines()]
        walls, doors, balconies, entrances = (
            np.array([row[:4] for row in rows if row[4:5] == [kind]], float).reshape(-1, 2, 2)
            for kind in ("wall", "door", "balcony", "entrance")
        )
        if len(entrances) == 1 and len(walls) > 3:
            # One flat may be in the archive twice, mirrored or redrawn, and its copy must not test what it taught.
            sides = np.ptp(walls, axis=(0, 1))
            tenth = (3 * len(walls) + 7 * len(doors) + int(2 * sides.max() / sides.min())) % 10
            if split == {0: "test", 5: "test", 1: "validation"}.get(tenth, "training"):
                plans.append(Plan(walls, doors, balconies.mean(1), entrances[0].mean(0)))
    return plans


def draw(plan: Plan, style: Style, random: np.random.Generator) -> Flat | None:
    """Outer doors and windows stay shut. None if the plan is broken."""
    cos, sin = math.cos(style.turn), math.sin(style.turn)
    scale = math.sqrt(AREA / np.ptp(plan.walls, axis=(0, 1)).prod()) / STEP
    matrix = np.diag(style.stretch) @ [[cos, sin], [-sin, cos]] * scale
    low = (plan.walls @ matrix).min((0, 1)) - _RIM - style.shift
    lines, doors, balconies, entrance = (part @ matrix - low for part in plan)
    walls = np.zeros(np.ceil(lines.max((0, 1))).astype(int) + _RIM, np.uint8)
    cv2.polylines(walls, list(np.rint(lines[..., ::-1]).astype(np.int32)), False, (1,))
    if style.thickness > 1:
        walls = cv2.dilate(walls, np.ones((style.thickness,) * 2, np.uint8))
    _, rooms = cv2.connectedComponents(1 - walls, connectivity=4)
    outdoors = [rooms[0, 0], *([] if style.balconies else _values(rooms, balconies))]
    rooms[np.isin(rooms, outdoors)] = 0
    floor = rooms > 0
    for door in doors:
        if random.random() >= style.shut:
            _open(floor, rooms, door)
    exit_ = np.rint(entrance).astype(int)
    if not _values(floor, entrance[None])[0]:
        return None
    floor = _connected(floor, exit_)
    for _ in range(style.obstacles):
        floor = _with_obstacle(floor, exit_, random)
    cells = np.argwhere(floor)
    starts = cells[np.hypot(*(cells - exit_).T) * STEP >= FARTHER_THAN]
    if len(cells) * STEP**2 < SMALLEST_SHARE * AREA or not len(starts):
        return None
    return Flat(floor, walls.view(bool) & ~floor, rooms, exit_, starts)


def _values(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    return image[*np.clip(np.rint(points).astype(int), 0, np.array(image.shape) - 1).T]


def _open(floor: np.ndarray, rooms: np.ndarray, door: np.ndarray) -> None:
    """Cuts through the wall wherever there is a room on both sides of it."""
    along = door[1] - door[0]
    across = np.eye(2)[np.abs(along).argmin()]
    points = np.linspace(*door, max(round(2 * np.abs(along).max()), 3))[1:-1]
    cuts = points[:, None] + np.arange(-2, 3)[:, None] * across
    indoors = _values(rooms, cuts.reshape(-1, 2)).reshape(-1, 5) > 0
    for cut, inside in zip(np.rint(cuts).astype(int), indoors.tolist(), strict=True):
        if any(inside[:2]) and any(inside[3:]):
            floor[*cut[inside.index(True) : 5 - inside[::-1].index(True)].T] = True


def _connected(floor: np.ndarray, cell: np.ndarray) -> np.ndarray:
    _, parts = cv2.connectedComponents(floor.view(np.uint8), connectivity=4)
    return parts == parts[*cell]


def _with_obstacle(floor: np.ndarray, exit_: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A box of 0.3 to 0.7 m a side, anywhere that it neither covers the exit nor cuts off any floor."""
    for _ in range(10):
        size = random.integers(2, 6, 2)
        row, col = np.maximum(np.unravel_index(random.choice(np.flatnonzero(floor)), floor.shape) - size // 2, 0)
        rest = floor.copy()
        rest[row : row + size[0], col : col + size[1]] = False
        if rest[*exit_] and (_connected(rest, exit_) == rest).all():
            return rest
    return floor
