"""Turns a network of short steps into few straight lanes, with a point to wait at on each side of a door."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import shapely
from shapely import Geometry

from pix2g_kg.exporters.fleet.centre_lines import ROOMY, FreeFloor
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import footprint

SHORTEST_LANE = 0.6
"""Metres. Junctions and stops that are closer than this become one where they can."""
BEFORE_DOOR = 0.5
"""Metres between a door and the body of a robot that waits for it."""
CORNER_CUT = 0.7
"""The share of a way's least clearance that its straight lane keeps."""
SPARE = 0.04
"""Metres that a short cut leaves beside the robot, since an obstacle may lie anywhere in its cell."""
_STEP = 0.15
"""Metres between the points of a way that may become corners."""


class Network:
    def __init__(self, points: np.ndarray, origin: np.ndarray) -> None:
        """`points` are measured from the `origin`."""
        self._origin = origin
        self.points: list[np.ndarray] = list(points)
        self.neighbours: dict[int, set[int]] = defaultdict(set)
        self.stops: dict[int, Node] = {}

    def join(self, start: int, end: int) -> None:
        self.neighbours[start].add(end)
        self.neighbours[end].add(start)

    def add(self, xy: np.ndarray) -> int:
        self.points.append(xy)
        return len(self.points) - 1

    def may_move(self, point: int, spots: np.ndarray) -> np.ndarray:
        """To which of (n, 2) spots. A room's stop stays within the room, and a place's or a lift's stays put."""
        if point not in self.stops:
            return np.ones(len(spots), bool)
        stop = self.stops[point]
        return shapely.contains_xy(footprint(stop), spots + self._origin) & (stop.label == "Room")

    def prune(self, point: int) -> None:
        """Removes the dead end that the point is the tip of, if it is, back to a junction or a stop."""
        while len(self.neighbours.get(point, ())) == 1 and point not in self.stops:
            (next_point,) = self.neighbours[point]
            self.remove(point)
            point = next_point

    def remove(self, point: int) -> None:
        for other in self.neighbours.pop(point):
            self.neighbours[other].discard(point)

    def lanes(self) -> np.ndarray:
        pairs = [(start, end) for start, ends in self.neighbours.items() for end in ends if start < end]
        return np.array(sorted(pairs), int).reshape(-1, 2)

    def chains(self) -> Iterator[list[int]]:
        """The runs of points from one junction, stop or dead end to the next."""
        ends = {point for point, others in self.neighbours.items() if len(others) != 2 or point in self.stops}
        taken = set()
        for start in sorted(ends):
            for second in sorted(self.neighbours[start]):
                if (start, second) not in taken:
                    chain = [start, second]
                    while chain[-1] not in ends:
                        chain.extend(self.neighbours[chain[-1]] - {chain[-2]})
                    taken.add((chain[-1], chain[-2]))
                    yield chain


def straighten(network: Network, floor: FreeFloor, thresholds: list[Geometry]) -> None:
    doors = shapely.STRtree(thresholds)
    chains = list(network.chains())
    network.neighbours.clear()
    for chain in chains:
        line = shapely.LineString([network.points[point] for point in chain])
        xy = shapely.get_coordinates(line.segmentize(_STEP)) if line.length else np.array(line.coords)
        fixed = {0, len(xy) - 1, *_waiting_points(xy, doors, floor.radius + BEFORE_DOOR)}
        if chain[0] == chain[-1]:  # A loop would otherwise shrink to its one end.
            fixed |= {len(xy) // 3, 2 * len(xy) // 3}
        clearances = floor.clearances(xy)
        corners = [row for part in pairwise(sorted(fixed)) for row in _corners(xy, clearances, *part, floor)][:-1]
        for start, end in pairwise([chain[0], *map(network.add, xy[corners]), chain[-1]]):
            if start != end:
                network.join(start, end)
    _merge_short_lanes(network, floor)
    _clear_doorways(network, floor, doors)
    _merge_short_lanes(network, floor)


def _waiting_points(xy: np.ndarray, doors: shapely.STRtree, distance: float) -> Iterator[int]:
    """Rows of the chain that lie this far before and after each door, unless one of its ends is about there."""
    steps = np.stack([xy[:-1], xy[1:]], axis=1)
    along = np.concatenate([[0], np.hypot(*np.diff(xy, axis=0).T).cumsum()])
    for step in doors.query(shapely.linestrings(steps), "intersects")[0]:
        middle = along[step : step + 2].mean()
        for wanted in (middle - distance, middle + distance):
            if SHORTEST_LANE < wanted < along[-1] - SHORTEST_LANE:
                yield int(np.abs(along - wanted).argmin())


def _corners(xy: np.ndarray, clearances: np.ndarray, first: int, last: int, floor: FreeFloor) -> Iterator[int]:
    """Douglas and Peucker's method, with clearance in place of a tolerance. It gives the rows after `first`."""
    least = clearances[first : last + 1].min()
    wanted = max(CORNER_CUT * min(least, ROOMY), min(0.99 * least, floor.radius + SPARE))
    if last - first < 2 or floor.is_clear(xy[first], xy[last], wanted):
        yield last
        return
    off_the_line = shapely.distance(shapely.points(xy[first + 1 : last]), shapely.LineString(xy[[first, last]]))
    corner = first + 1 + int(off_the_line.argmax())
    yield from _corners(xy, clearances, first, corner, floor)
    yield from _corners(xy, clearances, corner, last, floor)


def _merge_short_lanes(network: Network, floor: FreeFloor) -> None:
    has_merged = True
    while has_merged:
        has_merged = False
        for start, end in network.lanes().tolist():
            xy = np.array([network.points[start], network.points[end]])
            if end in network.neighbours[start] and math.dist(*xy) < SHORTEST_LANE:
                tighter, roomier = (start, end) if np.less(*floor.clearances(xy)) else (end, start)
                has_merged |= _merge(network, floor, tighter, roomier) or _merge(network, floor, roomier, tighter)


def _merge(network: Network, floor: FreeFloor, gone: int, stays: int) -> bool:
    """One point takes over the lanes and the stop of another. False, with nothing changed, if it cannot."""
    xy = network.points[stays]
    if {gone, stays} <= network.stops.keys() or not network.may_move(gone, xy[None]).all():
        return False
    others = network.neighbours[gone] - {stays}
    lanes = np.reshape([(xy, network.points[other]) for other in others], (-1, 2, 2))
    if not floor.are_clear(lanes, floor.radius + SPARE).all():
        return False
    network.remove(gone)
    for other in others:
        network.join(stays, other)
    if gone in network.stops:
        network.stops[stays] = network.stops.pop(gone)
    return True


def _clear_doorways(network: Network, floor: FreeFloor, doors: shapely.STRtree) -> None:
    """A robot may wait at any point, so one in a doorway moves to the nearest spot out of it that keeps lanes clear."""
    reach = floor.radius + BEFORE_DOOR / 2
    moves = np.mgrid[-1:1:21j, -1:1:21j].reshape(2, -1).T * 2 * reach
    moves = moves[np.argsort(np.hypot(*moves.T), kind="stable")]
    for point, others in network.neighbours.items():
        if others and doors.query(shapely.Point(network.points[point]), "dwithin", reach).size:
            spots = network.points[point] + moves
            spots = spots[network.may_move(point, spots)]
            spots = np.delete(spots, doors.query(shapely.points(spots), "dwithin", reach)[0], axis=0)
            for other in others:
                ends = np.broadcast_to(network.points[other], spots.shape)
                spots = spots[floor.are_clear(np.stack([spots, ends], axis=1), floor.radius + SPARE / 2)]
            if len(spots):
                network.points[point] = spots[0]
