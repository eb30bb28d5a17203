"""What looks like the end of a room and is none, and the reverse. Lengths are metres.

These join in the second part of training, when the network knows the plain cases.
"""

from __future__ import annotations

import numpy as np

from pix2g_kg.structure.topdown import CELL
from training.building import CLOUD, Building
from training.partition import Stretch
from training.solids import span, stamp

POST = 0.1
"""Width of the frame between a door and the glass beside it."""


def add_lookalikes(building: Building) -> None:
    if building.drawn:
        return
    rng = building.rng
    glazed, beamed, cluttered = rng.choice([0.1, 0.7]), rng.choice([0, 0.1, 0.3]), rng.choice([0, 0.15, 0.35])
    for wall, middle in building.doors:
        between_halls = {wall.room, wall.other} <= building.halls
        if wall.other and wall.length < 5.5 and rng.random() < glazed * (1 if between_halls else 0.15):
            glazed_screen(building, wall, middle)
    widths = np.zeros(building.count)
    np.maximum.at(widths, building.spaces[::3, ::3], 2 * building.from_line[::3, ::3])
    for wall in building.stretches:
        if building.kind == CLOUD and rng.random() < beamed:
            beams(building, wall)
        if wall.room not in building.halls and widths[wall.room] > 3 and wall.length > 2.5 and rng.random() < cluttered:
            room_divider(building, wall, widths[wall.room])


def glazed_screen(building: Building, wall: Stretch, door: float) -> None:
    """Glass on both sides of a door and above it, so that little more than two posts and a beam is seen."""
    rng = building.rng
    sill = rng.choice([0.0, 0.1, rng.uniform(0.3, 1.0)])
    head = min(rng.uniform(2.0, 2.7), building.ceiling[wall.room] - 0.1)
    near, cells = building.gap(wall, door, 2.0)
    # Half the door's width is its share of these two metres.
    half = np.count_nonzero(cells & building.doorway[near]) / max(np.count_nonzero(cells), 1)
    margin = building.inset[wall.room] + 0.05
    for start, end in ((margin, door - half - POST), (door + half + POST, wall.length - margin)):
        if end - start > 0.2:
            near, cells = building.gap(wall, (start + end) / 2, end - start)
            cells &= building.wall[near]
            building.solid[near][cells] &= ~np.uint64(span(sill, head))
            building.glass[near] |= cells
    if head > 2.2 and rng.random() < 0.6:
        near, cells = building.gap(wall, door, 2 * half)
        building.solid[near][cells] &= ~np.uint64(span(rng.choice([1.9, 2.1]), head))


def beams(building: Building, wall: Stretch) -> None:
    """A beam that carries a wall on past its end, beams across a room, or a step in its ceiling."""
    rng, luck = building.rng, building.rng.random()
    ceiling = building.ceiling[wall.room]
    bits = np.uint64(span(max(ceiling - rng.uniform(0.15, 0.7), 2.2), ceiling + 0.1))
    depth, end = rng.uniform(0.15, 0.45), rng.choice([0, wall.length])
    if luck < 0.35:
        boxes = [(wall.at(end), wall.along, 14.0, 2 * building.inset[wall.room] + 0.1)]
    elif luck < 0.55:
        boxes = [(wall.at(end, 4), wall.inward, 8.0, depth)]
    elif luck < 0.8:
        pitch = rng.uniform(1.2, 6)
        offsets = np.arange(rng.uniform(0, pitch), wall.length, pitch)
        boxes = [(wall.at(offset, 6), wall.inward, 12.0, depth) for offset in offsets]
    else:
        boxes = [(wall.at(end + rng.choice([-4, 4]), 4), wall.inward, 12.0, 8.0)]
    for centre, along, length, width in boxes:
        stamp(building.things, bits, building.inside, wall.room, centre, along, length, width)


def room_divider(building: Building, wall: Stretch, width: float) -> None:
    """Shelves or desks that stand out from a wall, and make a nook or face others across the room."""
    rng, luck = building.rng, building.rng.random()
    bits = np.uint64(span(0.0, rng.choice([0.8, 1.2, 1.6, 2.0])))
    offset, reach = rng.uniform(1, wall.length - 1), min(rng.uniform(0.25, 0.55) * width, 3.0)
    thickness = rng.choice([1.2 * CELL, rng.uniform(0.1, 0.6)])
    boxes = [(wall.at(offset, reach / 2), wall.inward, reach, thickness)]
    if luck < 0.4:
        length = rng.uniform(0.5, 1.6)
        boxes.append((wall.at(offset + rng.choice([-0.5, 0.5]) * length, reach), wall.along, length, thickness))
    elif luck < 0.7:
        length = rng.uniform(0.15, 0.3) * width
        boxes.append((wall.at(offset + rng.normal(0, 0.25), width - length / 2), wall.inward, length, thickness))
    for centre, along, length, depth in boxes:
        stamp(building.things, bits, building.zones, wall.room, centre, along, float(length), float(depth))
