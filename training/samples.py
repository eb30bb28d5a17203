"""Turns a building into what a robot would know of it, and into the right answer."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from pix2g_kg.structure.bands import UP_TO_LINTEL
from pix2g_kg.structure.segmentation.encoding import encode
from pix2g_kg.structure.topdown import CELL, TopDown
from training.building import CLOUD, DRAWING, Building
from training.clouds import scan_spatial
from training.furniture import Furnisher
from training.layouts import invent
from training.lookalikes import add_lookalikes
from training.partition import borders, distance_to, paint
from training.plans import read_flats, read_offices
from training.solids import cast_planar, span
from training.walks import walk

HEADS = 6
ROOM, DIVIDE, WALL, DOORWAY, WINDOW, TRAIL, JUDGED, NEAR, NEAR_DOOR, SPATIAL, IN_THE_WAY = (1 << n for n in range(11))
"""Bits of a target. The first are the network's outputs; the others say where and how much an error counts."""

Example = tuple[np.ndarray, np.ndarray]
"""Input codes and target bits."""


class Sampler:
    def __init__(self, plans: Path | None) -> None:
        self.offices = read_offices(plans / "offices_and_schools.tar.gz") if plans else []
        self.flats = read_flats(plans / "flats.tar.gz") if plans else []

    def __call__(self, kind: int, seed: int, *, lookalikes: bool = True) -> list[Example]:
        """Maps of one piece of one building."""
        rng = np.random.default_rng([kind, seed])
        building = self.build(kind, rng)
        if lookalikes:
            add_lookalikes(building)
        if kind == CLOUD:
            return [(encode(view), answer(building, view, seen, kind)) for view, seen in scan_spatial(building)]
        view, seen = draw(building) if kind == DRAWING else scan_planar(building)
        code, target = encode(view), answer(building, view, seen, kind)
        return [wobble(code, target, rng) if rng.random() < 0.3 else (code, target)]

    def build(self, kind: int, rng: np.random.Generator) -> Building:
        luck = rng.random()
        if self.offices and luck < 0.25:
            layout, scale = self.offices[rng.integers(len(self.offices))], rng.uniform(0.55, 1.1)
        elif self.flats and luck < (0.44 if kind == CLOUD else 0.32):
            layout, scale = self.flats[rng.integers(len(self.flats))], rng.uniform(1.0, 1.8)
        else:
            layout, scale = (
                invent(rng, booths=kind == DRAWING),
                rng.uniform(0.85, rng.choice([1.2, 1.8]) if kind == DRAWING else 1.15),
            )
        # In 3-D, spaces that meet with neither wall nor lintel are one room, whatever their shapes.
        merging = rng.choice([0, 0, 0.12]) if kind == CLOUD else 0
        spaces, halls = paint(layout, scale, merging, rng) if layout.polygons else (np.zeros(1), set())
        if (spaces > 0).sum() * CELL**2 < 15:
            return self.build(kind, rng)
        building = Building(spaces, halls, rng, kind)
        densities = ((0, 0.5, 1.0), (0.3, 1.0, 1.7), (0.15, 0.5, 1.0, 1.5))[kind]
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
    if kind == CLOUD:
        # Thinning can leave nothing of a room that the scanner did see.
        with_points = np.bincount(building.spaces[view.columns != 0], minlength=building.count)
        glimpsed &= with_points > 2 * share * areas * CELL**2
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
    spatial = np.full(room.shape, kind == CLOUD)
    window = spatial & building.glass & (from_room < 0.28)
    in_the_way = (view.columns & UP_TO_LINTEL != 0) & (from_room < 0.3)
    standing = (building.solid | building.things | building.shut_at_times) & np.uint64(span(0.1, 2.1)) != 0
    trail = in_the_way & ~thicken(standing, 7)
    heads = (room, divide, wall & (from_room < 0.28), doorway, window, trail)
    masks = (*heads, judged, judged & (from_room < 0.45), near_door, spatial, in_the_way)
    return sum(mask.astype(np.uint16) << bit for bit, mask in enumerate(masks))
