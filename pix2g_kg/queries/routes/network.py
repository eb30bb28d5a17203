"""Rooms and the doors and stairs between them, and the search for the shortest chain of these."""

from __future__ import annotations

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import shapely

from pix2g_kg.schema.graph import Graph, Node

Point3 = tuple[float, float, float]
Leg = tuple[str, str, str]
"""A walk across a room: the room, the passage before and the passage after, which is '' at a route's end."""


class Way(NamedTuple):
    """A door or stair, in one direction."""

    passage: Node
    source: str
    target: str
    line: tuple[Point3, ...]
    length: float

    @property
    def key(self) -> Leg:
        return self.passage.uid, self.source, self.target


class Network:
    def __init__(self, graph: Graph) -> None:
        self.ways: dict[str, list[Way]] = defaultdict(list)
        """By the room that they leave."""
        for door in graph.labelled("Door"):
            line, rooms = (door.position,), [e.end for e in graph.touching(door.uid) if e.type == "CONNECTS"]
            for source, target in itertools.permutations(rooms, 2):
                self.ways[source].append(Way(door, source, target, line, 0.0))
        for stair in graph.labelled("Stair"):
            climb = shapely.get_coordinates(shapely.from_wkt(stair.props.get("path")), include_z=True).tolist()
            for here, there in itertools.permutations(graph.targets(stair.uid, "CONNECTS"), 2):
                steps = tuple(map(tuple, climb or [stair.position]))
                # The rooms at one end of a stair are not joined by it.
                foot, head = steps[0][2], steps[-1][2]
                below, above = (abs(room["z"] - foot) <= abs(room["z"] - head) for room in (here, there))
                if below != above or not climb:
                    way = Way(stair, here.uid, there.uid, steps if below else steps[::-1], length_of(steps))
                    self.ways[here.uid].append(way)

    def shortest(
        self,
        start: tuple[str, Point3],
        goal: tuple[str, Point3],
        is_open: Callable[[Way], bool],
        measured: Mapping[Leg, float],
    ) -> tuple[float, list[Way]] | None:
        """A* from a point in one room to a point in another. A leg that is not yet `measured` counts as straight."""
        order = itertools.count()
        queue: list[tuple[float, int, float, tuple | None, bool]] = [(0.0, -1, 0.0, None, False)]
        reached: dict[Leg, float] = {}
        while queue:
            _, _, cost, chain, arrived = heapq.heappop(queue)
            if arrived:
                ways = []
                while chain:
                    way, chain = chain
                    ways.append(way)
                return cost, ways[::-1]
            (room, at), came_by = start, ""
            if chain:
                if cost > reached[chain[0].key]:
                    continue
                room, at, came_by = chain[0].target, chain[0].line[-1], chain[0].passage.uid
            if (
                room == goal[0]
                and (total := cost + measured.get((room, came_by, ""), math.dist(at, goal[1]))) < math.inf
            ):
                heapq.heappush(queue, (total, next(order), total, chain, True))
            for way in self.ways.get(room, ()):
                if len(self.ways[way.target]) < 2 and way.target != goal[0]:
                    continue  # A dead end, as most rooms along a corridor are.
                key = way.key
                if key[0] != came_by and is_open(way):
                    total = cost + measured.get((room, came_by, key[0]), math.dist(at, way.line[0]))
                    total += measured.get(key, way.length)
                    if total < reached.get(key, math.inf):
                        reached[key] = total
                        hope = total + math.dist(way.line[-1], goal[1])
                        heapq.heappush(queue, (hope, next(order), total, (way, chain), False))
        return None


def length_of(points: Sequence[Sequence[float]]) -> float:
    return sum(itertools.starmap(math.dist, itertools.pairwise(points)))
