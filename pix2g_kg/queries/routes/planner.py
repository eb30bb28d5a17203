"""Finds a route: the shortest chain of doors first, then the walk across each room, and again if one is blocked."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pix2g_kg.queries.places import Place
from pix2g_kg.queries.routes import doors
from pix2g_kg.queries.routes.clearance import COMFORT, LEAST_RADIUS, Body
from pix2g_kg.queries.routes.floors import Crossing, Floors
from pix2g_kg.queries.routes.network import Chain, Network, Point3, Spot, Way, length_of
from pix2g_kg.queries.routes.space import Path, Space, Spots
from pix2g_kg.queries.routes.standing import spots_at
from pix2g_kg.queries.routes.walks import SHORT_OF_A_ROOM, SHUT_DOOR, NoRouteError, Obstacle, Rules, Walk, shortfall
from pix2g_kg.schema import deadline
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import parsed

DETOUR, DETOUR_PER_ROOM = 1.05, 1.0
"""A route is good enough within this factor of the estimate of the best, plus these metres a room."""
HALL_AREA, WINDING = 150.0, 0.7
"""Until a route crosses a room, the way across counts as straight. That would mislead in a room of more square metres
than the first, or one that fills less than the second of its convex hull. The floor of those is searched."""
_TIGHTENINGS = 3
"""Passes over a route in which each crossing moves towards the line between its neighbours."""
_TOLL = 1e5
"""Metres for each obstacle, when looking for the fewest that explain why there is no route."""


@dataclass
class Planner:
    """One request, which learns from each route that it tries. Without `floors`, it finds rooms and doors only."""

    graph: Graph
    network: Network
    floors: Floors | None
    rules: Rules
    _crossed: dict[object, float] = field(default_factory=dict)
    """The true cost of each way that was tried, by its key."""
    _walked_from: dict[tuple[str, Point3], dict[Point3, float]] = field(default_factory=dict)
    """The true length of each walk that was tried: by its room and origin, and then by its target."""
    _blocked_rooms: set[str] = field(default_factory=set)
    _spaces: dict[str, Space] = field(default_factory=dict)

    def plan(self, start: Place, goal: Place) -> Walk:
        """Raises `NoRouteError` with the cause."""
        return self.find(start, goal) or self._despite_obstacles(start, goal)

    def find(self, start: Place, goal: Place) -> Walk | None:
        best: Walk | None = None
        while chain := next(self.estimates(start, [goal]), None):
            if self.floors is None:
                return Walk(start, goal, chain.ways, [], chain.cost, [], [], [])
            known = self._count_of_tried()
            walk = self._walked(start, chain.ways, goal)
            if isinstance(walk, Walk) and (best is None or walk.cost < best.cost):
                best = walk
            good_enough = DETOUR * chain.cost + DETOUR_PER_ROOM * (len(chain.ways) + 1)
            if known == self._count_of_tried() or (best and best.cost <= good_enough):
                break
        return best and self._cutting_corners(best)

    def estimates(self, start: Place, goals: Sequence[Place]) -> Iterator[Chain]:
        """Nearest first. A goal that is left out cannot be reached; one that is not may still prove blocked."""
        return next(self.network.search([_spot(start)], [_spot(goal) for goal in goals], self))

    def estimates_between(self, places: Sequence[Place]) -> Iterator[Iterator[Chain]]:
        """From each place to all."""
        spots = [_spot(place) for place in places]
        return self.network.search(spots, spots, self)

    def through(self, way: Way) -> float:
        return math.inf if self._objection(way) else self._crossed.get(way.key, way.length)

    def across(self, room: str, origin: Point3, targets: tuple[Point3, ...]) -> list[float]:
        if self.floors and _needs_search(self.graph.nodes[room]["footprint"]):
            with deadline.holding(self.floors.lock):
                metres = self._space(room).estimates(origin, targets)
        else:
            metres = [math.dist(origin, target) for target in targets]
        walked = self._walked_from.get((room, origin))
        return list(map(walked.get, targets, metres)) if walked else metres

    def knows_floor_of(self, room: str) -> bool:
        is_searched = bool(self.floors) and _needs_search(self.graph.nodes[room]["footprint"])
        return is_searched and room not in self._blocked_rooms

    @property
    def _body(self) -> Body:
        return Body(max(self.rules.min_width / 2, LEAST_RADIUS), self.rules.optimistic)

    def _count_of_tried(self) -> int:
        return len(self._crossed) + sum(map(len, self._walked_from.values()))

    def _cutting_corners(self, walk: Walk) -> Walk:
        """The search goes through the middle of each door. A wide opening may be crossed sooner at one side."""
        margin = self._body.radius + COMFORT
        choices = {
            number: doors.points_across(way.passage, margin)
            for number, way in enumerate(walk.ways)
            if way.passage.label == "Door"
        }
        lines = [(walk.start.position,), *(way.line for way in walk.ways), (walk.goal.position,)]
        for number, points in [*choices.items()] * _TIGHTENINGS:
            before, after = lines[number][-1], lines[number + 2][0]
            lines[number + 1] = (min(points, key=lambda point: length_of([before, point, after])),)
        ways = [way._replace(line=line) for way, line in zip(walk.ways, lines[1:-1], strict=True)]
        if ways == walk.ways:
            return walk
        # What stands in the way of this attempt must not count against the doors themselves.
        trial = replace(self, _crossed={}, _walked_from={}, _blocked_rooms=set())._walked(walk.start, ways, walk.goal)
        if isinstance(trial, Walk) and trial.cost < walk.cost and trial.among_strays == walk.among_strays:
            return trial
        return walk

    def _despite_obstacles(self, start: Place, goal: Place) -> Walk:
        """Names what stands in the way of the route with the fewest known obstacles."""
        (chains,) = self.network.search([_spot(start)], [_spot(goal)], _AtAToll(self))
        chain = next(chains, None)
        if chain is None:
            raise NoRouteError("no door or stair that was seen so far joins their rooms")
        obstacles = list(dict.fromkeys(filter(None, map(self._objection, chain.ways))))
        if not obstacles:
            outcome = self._walked(start, chain.ways, goal)
            if isinstance(outcome, Walk):
                return outcome
            obstacles = [outcome]
        raise NoRouteError(", and ".join(each.why for each in obstacles[:3]), [each.uid for each in obstacles])

    def _objection(self, way: Way) -> Obstacle | None:
        return self.rules.objection(way, self.graph.nodes[way.target])

    def _walked(self, start: Place, ways: list[Way], goal: Place) -> Walk | Obstacle:
        """Notes the true length of each part, and stops at the first that cannot be walked."""
        points: list[list[float]] = []
        shut, among_strays, climbs = [], [], []
        room, origin = start.room, start.position
        here: Place | tuple[float, ...] = start
        for way in [*ways, None]:
            crossing = way and self._crossing(way)
            if isinstance(crossing, Obstacle):
                return crossing
            target = way.line[0] if way else goal.position
            path = self._path(room, here, tuple(crossing.points[0][:2]) if crossing else goal)
            walked = self._walked_from.setdefault((room.uid, origin), {})
            if path is None:
                walked[target] = math.inf
                self._blocked_rooms.add(room.uid)
                return Obstacle(f"no free floor that is wide enough was seen to lead there in {room['name']}", room.uid)
            line = [[x, y, room["floor_z"]] for x, y in path.xy.tolist()]
            walked[target] = length_of([origin, *line, target])
            walked[target] += SHORT_OF_A_ROOM * shortfall(start, line[0]) if here is start else 0.0
            walked[target] += SHORT_OF_A_ROOM * shortfall(goal, line[-1]) if way is None else 0.0
            among_strays += [room] * path.brushes_strays
            _extend(points, line)
            if way and crossing:
                last_before = len(points) - 1
                _extend(points, crossing.points)
                climbs += [(last_before, len(points) - 1)] * (way.passage.label == "Stair")
                shut += [way.passage] * (crossing.shut and way.passage.uid not in self.rules.opened)
                among_strays += [way.passage] * crossing.brushes_strays
                room, origin, here = self.graph.nodes[way.target], way.line[-1], tuple(crossing.points[-1][:2])
        return Walk(start, goal, ways, points, length_of(points), shut, among_strays, climbs)

    def _crossing(self, way: Way) -> Crossing | Obstacle:
        assert self.floors
        passage = way.passage
        with deadline.holding(self.floors.lock):
            spaces = self._space(way.source), self._space(way.target)
            crossing = self.floors.crossing(self.graph, way, self._body, spaces)
        if crossing and (not crossing.shut or self.rules.may_open(passage)):
            is_still_shut = crossing.shut and passage.uid not in self.rules.opened
            self._crossed[way.key] = way.length + SHUT_DOOR * is_still_shut
            return crossing
        self._crossed[way.key] = math.inf
        state = "shut" if passage.props.get("state") == "shut" else "shut, blocked or too tight"
        return Obstacle(f"{passage['name']} into {self.graph.nodes[way.target]['name']} is {state}", passage.uid)

    def _space(self, uid: str) -> Space:
        if uid not in self._spaces:
            assert self.floors
            self._spaces[uid] = self.floors.of_room(self.graph, self.graph.nodes[uid], self._body)
        return self._spaces[uid]

    def _path(self, room: Node, *ends: Place | tuple[float, ...]) -> Path | None:
        """Across a room. Each end is a place, or the x and y of a landing."""
        assert self.floors
        deadline.check()
        first, last = (end.position[:2] if isinstance(end, Place) else end for end in ends)
        if last < first:  # The way back is the same, and is worked out only once.
            back = self._path(room, *ends[::-1])
            return back and back._replace(xy=back.xy[::-1])
        key = tuple(_key_of(end) if isinstance(end, Place) else end for end in ends)
        with deadline.holding(self.floors.lock):
            space = self._space(room.uid)
            if key not in space.walks:
                by_a_door = not all(isinstance(end, Place) for end in ends)
                starts, goals = (self._choices(space, end, by_a_door) for end in ends)
                walks = (space.walk(*pair) for pair in _ever_wider(starts, goals))
                space.walks[key] = next(filter(None, walks), None)
            return space.walks[key]

    def _choices(self, space: Space, end: Place | tuple[float, ...], by_a_door: bool) -> Iterator[Spots]:
        if isinstance(end, Place):
            return spots_at(end, space, self._body.radius, by_a_door=by_a_door)
        return iter([Spots(space.cells(np.array([end])), np.zeros(1))])


class _AtAToll(NamedTuple):
    """The costs of a planner, but every obstacle can be passed."""

    planner: Planner

    def through(self, way: Way) -> float:
        return min(self.planner.through(way), _TOLL)

    def across(self, room: str, origin: Point3, targets: tuple[Point3, ...]) -> list[float]:
        costs = zip(targets, self.planner.across(room, origin, targets), strict=True)
        return [min(cost, _TOLL + math.dist(origin, target)) for target, cost in costs]

    def knows_floor_of(self, room: str) -> bool:
        return self.planner.knows_floor_of(room)


def _spot(place: Place) -> Spot:
    return Spot(place.room.uid, place.position)


def _key_of(place: Place) -> tuple[object, ...]:
    """All that the spots at a place depend on, but for the floor."""
    props = place.node.props if place.node and place.kind != "point" else {}
    return place.kind, place.position, props.get("size_x"), props.get("size_y"), props.get("yaw")


def _ever_wider(starts: Iterator[Spots], goals: Iterator[Spots]) -> Iterator[tuple[Spots, Spots]]:
    """Pairs the choices of both ends. The end that has fewer stays at its last."""
    start = goal = None
    for next_start, next_goal in itertools.zip_longest(starts, goals):
        start, goal = next_start or start, next_goal or goal
        assert start and goal
        yield start, goal


def _extend(points: list[list[float]], more: list[list[float]]) -> None:
    for point in more:
        if not points or math.dist(point, points[-1]) > 1e-6:
            points.append(point)


@lru_cache(4096)
def _needs_search(footprint: str) -> bool:
    floor = parsed(footprint)
    return floor.area > HALL_AREA or floor.area < WINDING * floor.convex_hull.area
