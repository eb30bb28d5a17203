"""Turns a building into what a robot would know of it, and into the right answer."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from pix2g_kg.structure.segmentation.encoding import encode
from pix2g_kg.structure.topdown import CELL, TopDown, band
from training.building import CLOUD, DRAWING, Building
from training.furniture import Furnisher
from training.layouts import invent
from training.partition import borders, distance_to, paint
from training.plans import read_flats, read_offices
from training.solids import cast_planar, cast_spatial, span

ROOM, DIVIDE, WALL, DOORWAY, JUDGED, NEAR, NEAR_DOOR = (1 << bit for bit in range(7))
"""Bits of a target. The first four are the network's outputs; the others say where and how much an error counts."""


class Sampler:
    def __init__(self, plans: Path | None) -> None:
        self.offices = read_offices(plans / "offices_and_schools.tar.gz") if plans else []
        self.flats = read_flats(plans / "flats.tar.gz") if plans else []

    def __call__(self, kind: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Input codes and target bits of one piece of one building."""
        rng = np.random.default_rng([kind, seed])
        building = self.build(kind, rng)
        view, seen = (draw, scan_planar, scan_spatial)[kind](building)
        code, target = encode(view), answer(building, view, seen, kind)
        return wobble(code, target, rng) if kind != CLOUD and rng.random() < 0.3 else (code, target)

    def build(self, kind: int, rng: np.random.Generator) -> Building:
        luck = rng.random()
        if self.offices and luck < 0.27:
            layout, scale = self.offices[rng.integers(len(self.offices))], rng.uniform(0.55, 1.1)
        elif self.flats and luck < (0.55 if kind == CLOUD else 0.36):
            layout, scale = self.flats[rng.integers(len(self.flats))], rng.uniform(1.0, 1.8)
        else:
            layout, scale = invent(rng), rng.uniform(0.85, rng.choice([1.2, 1.8]) if kind == DRAWING else 1.15)
        # In 3-D, spaces that meet with neither wall nor lintel are one room, whatever their shapes.
        merging = rng.choice([0, 0, 0.12]) if kind == CLOUD else 0
        spaces, halls = paint(layout, scale, merging, rng) if layout.polygons else (np.zeros(1), set())
        if (spaces > 0).sum() * CELL**2 < 15:
            return self.build(kind, rng)
        building = Building(spaces, halls, rng, kind)
        densities = ((0, 0.5, 1.0), (0.3, 1.0, 1.7), (0.15, 0.5, 1.2))[kind]
        Furnisher(building, rng.choice(densities)).furnish()
        return building


def wobble(code: np.ndarray, target: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """SLAM leaves no wall quite straight."""
    knots = rng.integers(6, 40)
    shifts = rng.normal(0, rng.uniform(6, 20) / knots, (knots, knots, 2)).astype(np.float32)
    source = cv2.resize(shifts, code.shape[::-1], interpolation=cv2.INTER_CUBIC)
    source += np.dstack(np.indices(code.shape, np.float32)[::-1])
    code, target = (cv2.remap(image, source, None, cv2.INTER_NEAREST) for image in (code, target))
    return code, target


def flat_view(occupied: np.ndarray, free: np.ndarray) -> TopDown:
    return TopDown((0, 0), 0.0, occupied, free & ~occupied, np.zeros(free.shape, np.uint64))


def thicken(mask: np.ndarray, cells: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((cells, cells), np.uint8)).view(bool)


def draw(building: Building) -> tuple[TopDown, np.ndarray]:
    """A clean map, as drawn by hand or tidied after SLAM."""
    rng = building.rng
    things = building.things & np.uint64(span(0.1, 0.3 if rng.random() < 0.85 else 0.9)) != 0
    free = ((building.inside > 0) | building.doorway) & ~building.wall & ~things
    if rng.random() < 0.35:
        rough = cv2.GaussianBlur(rng.standard_normal(free.shape, np.float32), (0, 0), rng.uniform(0.5, 1.5))
        rough *= rng.uniform(0.05, 0.22) / rough.std()
        soft = cv2.GaussianBlur(free.astype(np.float32), (0, 0), 0.7)
        free = np.where(free, soft + rough * (soft < 0.98) > 0.65, soft + rough * (soft > 0.02) > 0.8)
    if rng.random() < 0.15:
        free |= (building.from_line < CELL) & (building.spaces > 0) & (distance_to(free) > 0.12)
    occupied = ~free
    if rng.random() < 0.3:
        occupied &= thicken(free, rng.choice([3, 5, 7]))
    return flat_view(occupied, free), free


def walk(building: Building, per_square_metre: float, visited: float, error: float) -> np.ndarray:
    """Poses as x, y, heading and their errors. Some rooms are entered, some glanced into, and some only passed."""
    rng = building.rng
    blocked = (building.solid | building.things) & np.uint64(span(0.1, 1.0)) != 0
    clear = distance_to(blocked | building.shell)
    entered = rng.random(building.count) < visited
    entered[list(building.halls)] |= rng.random(len(building.halls)) < 0.97
    entered[0] = False
    small = 1 + 4 / (np.bincount(building.spaces.ravel()) * CELL**2 + 1)
    weight = (
        (entered * small * rng.uniform(0.4, 1, building.count))[building.spaces] * (clear > 0.25) * np.minimum(clear, 1)
    )
    if rng.random() < 0.3:
        # The edge of what has been explored.
        rows, cols = np.ogrid[: len(clear), : clear.shape[1]]
        weight *= np.hypot(rows - rng.uniform(0, len(clear)), cols - rng.uniform(0, clear.shape[1])) < 280
    weight = weight[::3, ::3].ravel() + 1e-9 * (building.inside[::3, ::3].ravel() > 0)
    count = int(np.count_nonzero(weight > 1e-6) * (3 * CELL) ** 2 * per_square_metre) + 2
    cells = np.unravel_index(rng.choice(len(weight), count, p=weight / weight.sum()), clear[::3, ::3].shape)
    spots = [(np.column_stack(cells[::-1]) * 3 + rng.random((count, 2))) * CELL]
    for stretch, middle in building.doors:
        if entered[stretch.other] and rng.random() < (0.6 if entered[stretch.room] else 0.35):
            spots.append(stretch.at(middle + rng.normal(0, 0.1), rng.uniform(-0.9, 0.6))[None])
    points = np.vstack(spots)
    errors = rng.normal(0, error, (len(points), 3)) * (1, 1, 0.15)
    if rng.random() < 0.15:
        # A second lap that did not quite close doubles the walls.
        errors[rng.random(len(points)) < 0.4, :2] += rng.normal(0, 0.06, 2)
    return np.column_stack([points, rng.uniform(0, 2 * np.pi, len(points)), errors])


def scan_planar(building: Building) -> tuple[TopDown, np.ndarray]:
    """An occupancy grid from a 2-D laser."""
    rng = building.rng
    level = rng.choice([0.1, 0.2, 0.4, 0.7])
    beam = np.uint64(span(level, level + 0.1))
    blocked = ((building.solid | building.things) & beam != 0).astype(np.float32)
    blocked[building.glass & (blocked == 0)] = rng.choice([0, 0.03, 0.2])
    if rng.random() < 0.5:
        # Dark, shiny and slatted furniture lets some beams through.
        blocked[(building.things & beam != 0) & (building.solid & beam == 0)] = rng.uniform(0.3, 1)
    poses = walk(building, rng.uniform(0.3, 1.3), rng.choice([0.15, 0.6, 0.9, 1, 1]), rng.uniform(0, 0.045))
    view = rng.choice([np.pi, 1.5 * np.pi, 2 * np.pi])
    beams, reach = int(view * rng.choice([57, 57, 115])), rng.choice([5.0, 10.0, 30.0, 30.0])
    stray = rng.choice([0, 0, 0.0003, 0.003, 0.015])
    hits, passes, seen = cast_planar(
        blocked, poses, beams, view, reach, rng.uniform(0.005, 0.03), stray, rng.integers(2**31)
    )
    occupied = hits > rng.choice([0.03, 0.1, 0.18, 0.3]) * (hits + passes)
    free = passes >= rng.choice([1, 1, 1, 2])
    luck = rng.random()
    if luck < 0.3:
        occupied = thicken(occupied, rng.choice([2, 2, 3]))
    elif luck < 0.42:
        occupied &= rng.random(occupied.shape) < rng.uniform(0.5, 0.9)
    if rng.random() < 0.12:
        free &= rng.random(free.shape) < passes / rng.uniform(2, 8)
    if rng.random() < 0.3:
        # Poor poses, and walls seen from both sides, wear whole stretches of wall away.
        wear = cv2.resize(rng.random((40, 40), np.float32), free.shape[::-1], interpolation=cv2.INTER_CUBIC)
        occupied &= (wear * rng.uniform(0.3, 1) < rng.uniform(0.2, 0.9, free.shape)) | ~thicken(free, 3) | ~free
    free &= ~occupied
    return flat_view(~free if rng.random() < 0.1 else occupied, free), seen & free


def scan_spatial(building: Building) -> tuple[TopDown, np.ndarray]:
    """Columns of points from a 16-ring LiDAR, a wide one, or a tripod scanner."""
    rng, luck = building.rng, building.rng.random()
    if luck < 0.6:
        rings, eye, density, beams = np.linspace(-15, 15, 16), rng.uniform(0.4, 1.1), rng.uniform(0.2, 1.1), 720
    elif luck < 0.8:
        rings = np.linspace(rng.uniform(-45, -7), rng.uniform(10, 55), 32)
        eye, density, beams = rng.uniform(0.3, 1.6), rng.uniform(0.1, 0.4), 400
    else:
        rings, eye, density, beams = np.linspace(-60, 80, 110), rng.uniform(1.0, 1.7), rng.uniform(0.04, 0.1), 600
    error = rng.choice([0, 0.01, 0.025])
    poses = walk(building, density, rng.choice([0.3, 0.8, 1, 1, 1]), error)
    solid, slopes = building.solid | building.things, np.tan(np.radians(rings))
    columns, passed = cast_spatial(solid, poses, beams, slopes, eye, rng.uniform(0.005, 0.025), rng.integers(2**31))
    if rng.random() < 0.25:
        # Windows mirror the rooms, thinly, into the open air.
        ghost = np.roll(np.flip(columns, rng.integers(2)), rng.integers(-100, 100, 2), (0, 1))
        ghost &= np.bitwise_and.reduce(rng.integers(2**64, size=(2, *ghost.shape), dtype=np.uint64))
        columns |= ghost * ((building.spaces == 0) & (rng.random(ghost.shape) < rng.uniform(0.03, 0.5)))
    if rng.random() < 0.15:
        columns &= band(-1, rng.uniform(1.3, 2.6))
    if rng.random() < 0.12:
        columns &= band(rng.uniform(0.1, 0.3), 9)
    if rng.random() < 0.12:
        # A cloud thinned to voxels of about 10 cm.
        coarse = np.zeros_like(columns)
        for offset in np.ndindex(2, 2):
            part = columns[offset[0] :: 2, offset[1] :: 2]
            coarse[::2, ::2][: len(part), : part.shape[1]] |= part
        columns = coarse
    occupied = columns & band(0.25, 0.45) != 0 if rng.random() < 0.06 else np.zeros_like(passed)
    free = passed if occupied.any() or rng.random() < 0.35 else np.zeros_like(passed)
    return TopDown((0, 0), 0.0, occupied, free, columns), passed | (columns != 0)


def answer(building: Building, view: TopDown, seen: np.ndarray, kind: int) -> np.ndarray:
    """A room that was mostly seen counts whole; of the others, only the part that was seen."""
    inside = np.where(building.wall, 0, building.inside.clip(0))
    # Beams that graze a wall must not make a room of the space behind it.
    seen = seen & (inside > 0) & (building.from_line > building.inset[building.spaces] + 0.1)
    closing = 0.6 if kind == CLOUD else 0.45
    covered = distance_to(distance_to(seen) > closing) > closing - 0.2
    areas = np.bincount(inside.ravel(), minlength=building.count)
    share = np.bincount(inside[covered], minlength=building.count) / areas.clip(1)
    glimpsed = np.bincount(inside[seen], minlength=building.count) * CELL**2 > 0.15
    room = (inside > 0) & (covered | (share > (0.55 if kind == CLOUD else 0.8))[inside]) & glimpsed[inside]
    from_room = distance_to(room)
    from_divide = distance_to(borders(building.room_of[building.spaces])) + CELL / 2
    divide = (building.spaces == 0) | (from_divide < np.maximum(building.inset[building.spaces] + 0.06, 0.14))
    doorway = building.doorway & divide & (from_room < 0.4)
    wall = building.wall
    if kind != CLOUD:
        doorway, wall = doorway & ~building.closed, wall | building.closed
    # A two-valued map does not tell beams that left the building from floor, so neither answer is wrong there.
    judged = ~(view.free & (building.spaces == 0) & (view.free | view.occupied).all())
    near_door = thicken(doorway | (building.glass & (from_room < 0.3)), 5)
    masks = (room, divide, wall & (from_room < 0.28), doorway, judged, judged & (from_room < 0.45), near_door)
    return sum(mask.view(np.uint8) << bit for bit, mask in enumerate(masks))
