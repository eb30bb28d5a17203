"""Rooms and the doors and stairs between them, and the search for the shortest chains of these."""

from __future__ import annotations

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, Protocol

from pix2g_kg.schema import deadline
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import walking_line

Point3 = tuple[float, float, float]
NOT_WORTH_A_DOOR = 1.0
"""Metres that a way round through other rooms must save over staying in a room."""


class Way(NamedTuple):
    """A door or stair, in one direction."""

    passage: Node
    source: str
    target: str
    line: tuple[Point3, ...]
    length: float
    key: tuple[str, str, str]
    """The uids of the passage, the source and the target."""


class Spot(NamedTuple):
    room: str
    position: Point3


class Chain(NamedTuple):
    goal: int
    """Its index among the goals."""
    cost: float
    ways: list[Way]


class Costs(Protocol):
    """In metres, and infinite where there is no way."""

    def through(self, way: Way) -> float: ...

    def across(self, room: str, origin: Point3) -> Callable[[Point3], float]:
        """From one point of a room to any other. It is never less than the straight line."""

    def knows_floor_of(self, room: str) -> bool:
        """Whether the costs across the room allow for what stands in it."""


class _Step(NamedTuple):
    """The end of a chain in the making."""

    way: Way
    before: _Step | None


class Network:
    def __init__(self, graph: Graph, earlier: Network | None = None) -> None:
        """Takes over from an `earlier` network the ways of the passages that have not changed."""
        self.ways: dict[str, list[Way]] = defaultdict(list)
        """By the room that they leave."""
        self._passages: dict[str, tuple[object, list[Way]]] = {}
        for passage in graph.labelled("Door") + graph.labelled("Stair"):
            uid = passage.uid
            made_of = passage, *graph.touching(uid)
            known = earlier._passages.get(uid) if earlier else None
            if known is None or known[0] != made_of:
                known = made_of, list(_ways_through(passage, graph.targets(uid, "CONNECTS")))
            self._passages[uid] = known
            for way in known[1]:
                self.ways[way.source].append(way)
        self._hangs_from = _branches(self.ways)

    def search(self, starts: Sequence[Spot], goals: Sequence[Spot], costs: Costs) -> Iterator[Iterator[Chain]]:
        """For each start, the cheapest chain to each goal that has one, cheapest first."""
        wanted_branches = self._branches_to(goal.room for goal in goals)

        @cache
        def onward(room: str, origin: Point3) -> list[tuple[Way, float]]:
            ways = self.ways.get(room, ())
            ways = [way for way in ways if self._hangs_from.get(way.target) != room or way.target in wanted_branches]
            walk_to = costs.across(room, origin) if ways else None
            return [(way, walk_to(way.line[0]) + costs.through(way)) for way in ways if walk_to]

        return (_chains(start, goals, costs, onward) for start in starts)

    def _branches_to(self, rooms: Iterable[str]) -> set[str]:
        """The rooms, and those that they hang from."""
        wanted: set[str] = set()
        for first in rooms:
            room: str | None = first
            while room and room not in wanted:
                wanted.add(room)
                room = self._hangs_from.get(room)
        return wanted


def _chains(
    start: Spot, goals: Sequence[Spot], costs: Costs, onward: Callable[[str, Point3], list[tuple[Way, float]]]
) -> Iterator[Chain]:
    """A* to one goal, and Dijkstra to several. `onward` gives the ways out of a room, with their costs from a point."""
    goals_in = defaultdict(list)
    for number, goal in enumerate(goals):
        goals_in[goal.room].append(number)
    order = itertools.count()
    # Priority, order of arrival, cost so far, the last step, and the goal if this entry ends at one.
    queue: list[tuple[float, int, float, _Step | None, int | None]] = [(0.0, next(order), 0.0, None, None)]
    reached: dict[tuple[str, str, str], float] = defaultdict(lambda: math.inf)
    found: set[int] = set()
    while queue and len(found) < len(goals):
        deadline.check()
        priority, _, cost, step, index = heapq.heappop(queue)
        room, at = (step.way.target, step.way.line[-1]) if step else start
        if index is not None:
            # A goal waits at its straight distance, and the walk to it is worked out only when its turn comes.
            total = math.inf if index in found else cost + costs.across(room, at)(goals[index].position)
            if total <= priority:
                found.add(index)
                yield Chain(index, total, _unwound(step))
            elif total < math.inf:
                heapq.heappush(queue, (total, next(order), cost, step, index))
            continue
        if step and (cost > reached[step.way.key] or _is_no_gain(step.way, cost, reached, costs)):
            continue
        for index in goals_in.get(room, ()):
            heapq.heappush(queue, (cost + math.dist(at, goals[index].position), next(order), cost, step, index))
        came_by = step.way.passage if step else None
        for way, metres in onward(room, at):
            if (total := cost + metres) < reached[way.key] and way.passage is not came_by:
                reached[way.key] = total
                rest = math.dist(way.line[-1], goals[0].position) if len(goals) == 1 else 0.0
                heapq.heappush(queue, (total + rest, next(order), total, _Step(way, step), None))


def is_flight(passage: Node) -> bool:
    return passage.label == "Stair" and passage["type"] != "elevator"


def length_of(points: Sequence[Sequence[float]]) -> float:
    return sum(itertools.starmap(math.dist, itertools.pairwise(points)))


def _ways_through(passage: Node, rooms: list[Node]) -> Iterator[Way]:
    has_path = "path" in passage.props
    steps = tuple(map(tuple, walking_line(passage).tolist())) if has_path else (passage.position,)
    foot, head = steps[0][2], steps[-1][2]
    for here, there in itertools.permutations(rooms, 2):
        starts_at_foot, ends_at_foot = (abs(room["z"] - foot) <= abs(room["z"] - head) for room in (here, there))
        # The rooms at one end of a stair are not joined by it.
        if starts_at_foot != ends_at_foot or not has_path:
            line = steps if starts_at_foot else steps[::-1]
            yield Way(passage, here.uid, there.uid, line, length_of(line), (passage.uid, here.uid, there.uid))


def _branches(ways: dict[str, list[Way]]) -> dict[str, str]:
    """For each room that lies on no loop, the room that it hangs from. It is entered only for a goal in or behind it.

    Most rooms are such: an office off a corridor, and a wing of offices off a hall.
    """
    exits = {room: len(own) for room, own in ways.items()}
    leaves = [room for room, count in exits.items() if count == 1]
    hangs_from: dict[str, str] = {}
    while leaves:
        room = leaves.pop()
        if exits[room] == 1:
            parent = hangs_from[room] = next(way.target for way in ways[room] if way.target not in hangs_from)
            exits[parent] -= 1
            if exits[parent] == 1:
                leaves.append(parent)
    return hangs_from


def _is_no_gain(way: Way, cost: float, reached: dict[tuple[str, str, str], float], costs: Costs) -> bool:
    """Whether the door was reached as soon from inside the room that it leads into, as between aisles and a hall."""
    from_inside = reached[way.key[0], way.target, way.source]
    return from_inside < cost + NOT_WORTH_A_DOOR and costs.knows_floor_of(way.target)


def _unwound(step: _Step | None) -> list[Way]:
    ways = []
    while step:
        ways.append(step.way)
        step = step.before
    return ways[::-1]
