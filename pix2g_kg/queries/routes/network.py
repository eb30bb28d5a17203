"""Rooms and the doors and stairs between them, and the search for the shortest chains of these."""

from __future__ import annotations

import heapq
import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from pix2g_kg.schema import deadline
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import walking_line

Point3 = tuple[float, float, float]
LEAST_GAIN = 1.0
"""Metres that a way round through other rooms must save over staying in a room."""
GAIN_PER_DOOR, GAIN_AT_MOST = 0.0001, 0.02
"""It must also save this share of the walk so far, for each door of the room. A hall among racks has hundreds of
openings and countless ways of almost one length, and would otherwise be searched anew from each opening."""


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

    def across(self, room: str, origin: Point3, targets: tuple[Point3, ...]) -> list[float]:
        """From one point of a room to others. None is less than the straight line."""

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

        def is_wanted(way: Way) -> bool:
            return self._hangs_from.get(way.target) != way.source or way.target in wanted_branches

        search = _Search(self.ways, is_wanted, goals, costs)
        return map(search.chains_from, starts)

    def _branches_to(self, rooms: Iterable[str]) -> set[str]:
        """The rooms, and those that they hang from."""
        wanted: set[str] = set()
        for first in rooms:
            room: str | None = first
            while room and room not in wanted:
                wanted.add(room)
                room = self._hangs_from.get(room)
        return wanted


class _Search:
    """A* to one goal, and Dijkstra to several. Searches from several starts share what they find out about costs."""

    def __init__(
        self, ways: dict[str, list[Way]], is_wanted: Callable[[Way], bool], goals: Sequence[Spot], costs: Costs
    ) -> None:
        self._ways, self._is_wanted, self._goals, self._costs = ways, is_wanted, goals, costs
        self._goals_in = defaultdict(list)
        for index, goal in enumerate(goals):
            self._goals_in[goal.room].append(index)
        self._exits: dict[str, tuple[list[Way], tuple[Point3, ...], list[float]]] = {}
        self._rows: dict[tuple[str, Point3], list[float]] = {}

    def chains_from(self, start: Spot) -> Iterator[Chain]:
        goals, order = self._goals, itertools.count()
        # Priority, order of arrival, cost so far, the last step, and the goal if this entry ends at one.
        queue: list[tuple[float, int, float, _Step | None, int | None]] = [(0.0, next(order), 0.0, None, None)]
        reached: dict[tuple[str, str, str], float] = defaultdict(lambda: math.inf)
        found: set[int] = set()
        while queue and len(found) < len(goals):
            deadline.check()
            priority, _, cost, step, index = heapq.heappop(queue)
            room, at = (step.way.target, step.way.line[-1]) if step else start
            if index is not None:
                if index in found:
                    continue
                # A goal waits at its straight distance, and the walk to it is worked out only when its turn comes.
                total = cost + self._costs.across(room, at, (goals[index].position,))[0]
                if total <= priority:
                    found.add(index)
                    yield Chain(index, total, _unwound(step))
                elif total < math.inf:
                    heapq.heappush(queue, (total, next(order), cost, step, index))
                continue
            if step and (cost > reached[step.way.key] or self._is_no_gain(step.way, cost, reached)):
                continue
            for index in self._goals_in.get(room, ()):
                heapq.heappush(queue, (cost + math.dist(at, goals[index].position), next(order), cost, step, index))
            came_by = step.way.passage if step else None
            for way, metres in self._onward(room, at):
                if (total := cost + metres) < reached[way.key] and way.passage is not came_by:
                    reached[way.key] = total
                    rest = math.dist(way.line[-1], goals[0].position) if len(goals) == 1 else 0.0
                    heapq.heappush(queue, (total + rest, next(order), total, _Step(way, step), None))

    def _onward(self, room: str, origin: Point3) -> Iterator[tuple[Way, float]]:
        """The ways out of a room, each with the cost of getting to it and through it."""
        if room not in self._exits:
            ways = list(filter(self._is_wanted, self._ways.get(room, ())))
            self._exits[room] = ways, tuple(way.line[0] for way in ways), list(map(self._costs.through, ways))
        ways, entrances, through = self._exits[room]
        if (room, origin) not in self._rows:
            across = self._costs.across(room, origin, entrances) if ways else []
            self._rows[room, origin] = list(map(operator.add, across, through))
        return zip(ways, self._rows[room, origin], strict=True)

    def _is_no_gain(self, way: Way, cost: float, reached: dict[tuple[str, str, str], float]) -> bool:
        """Whether the door was reached nearly as soon from inside the room that it leads into."""
        from_inside = reached[way.key[0], way.target, way.source]
        share = min(len(self._ways[way.target]) * GAIN_PER_DOOR, GAIN_AT_MOST)
        return from_inside < cost * (1 + share) + LEAST_GAIN and self._costs.knows_floor_of(way.target)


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


def _unwound(step: _Step | None) -> list[Way]:
    ways = []
    while step:
        ways.append(step.way)
        step = step.before
    return ways[::-1]
