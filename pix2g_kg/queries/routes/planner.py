"""Finds a route: the shortest chain of doors first, then the walk across each room, and again if one is blocked."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import shapely

from pix2g_kg.queries.places import Place, box_outline, footprint_of
from pix2g_kg.queries.routes.clearance import LEAST_RADIUS, Body
from pix2g_kg.queries.routes.floors import Floors
from pix2g_kg.queries.routes.network import Leg, Network, Way, length_of
from pix2g_kg.queries.routes.space import Space, Spots
from pix2g_kg.schema.errors import NotFoundError
from pix2g_kg.schema.graph import Graph, Node

DETOUR, DETOUR_PER_ROOM = 1.1, 1.0
"""A route is good enough within this factor of the straight lines between its doors, plus these metres a room."""
SHUT_DOOR = 30.0
"""Metres that are worth walking to avoid a door that was shut."""
NUDGE = 1.0
"""Metres by which a point may be moved to get it onto free floor."""
STAND_OFF = 0.4
"""Metres of air between the robot and an object that it faces."""
FURTHEST_VIEW = 2.5
"""Metres from an object beyond which the robot has not reached it."""
_AROUND_THE_SPOT = (0.3, 2.0, 8.0)
"""Metres from a room's own spot within which free floor is looked for, nearest first."""


class NoRouteError(NotFoundError):
    pass


@dataclass(frozen=True)
class Rules:
    min_width: float = 0.0
    stairs: bool = True
    optimistic: bool = False
    avoid: frozenset[str] = frozenset()


class Walk(NamedTuple):
    ways: list[Way]
    points: list[list[float]]
    """Empty where there is no floor to plan on."""
    length: float
    shut: list[Node]


@dataclass
class Planner:
    """One request. Without `floors`, it finds rooms and doors only."""

    graph: Graph
    network: Network
    floors: Floors | None
    rules: Rules
    _measured: dict[Leg, float] = field(default_factory=dict)
    _spaces: dict[str, Space] = field(default_factory=dict)
    _blockage: str = ""

    def plan(self, start: Place, goal: Place) -> Walk:
        ends = (start.room.uid, start.position), (goal.room.uid, goal.position)
        best: tuple[float, Walk] | None = None
        while found := self.network.shortest(*ends, lambda way: not self._objection(way), self._measured):
            hope, ways = found
            if self.floors is None:
                return Walk(ways, [], hope, [])
            known = len(self._measured)
            if walk := self._walked(start, ways, goal):
                cost = walk.length + SHUT_DOOR * len(walk.shut)
                best = (cost, walk) if best is None or cost < best[0] else best
            if best and (best[0] <= DETOUR * hope + DETOUR_PER_ROOM * (len(ways) + 1) or known == len(self._measured)):
                break
        if best:
            return best[1]
        reason = self._blockage
        if not reason and (found := self.network.shortest(*ends, lambda _: True, {})):
            reason = next(filter(None, map(self._objection, found[1])))
        raise NoRouteError(reason or "no door or stair that was seen so far joins their rooms")

    @property
    def blocked(self) -> bool:
        """The doors allowed a route, but the floor did not."""
        return bool(self._blockage)

    @property
    def _body(self) -> Body:
        return Body(max(self.rules.min_width / 2, LEAST_RADIUS), self.rules.optimistic)

    def _objection(self, way: Way) -> str:
        passage, room = way.passage, self.graph.nodes[way.target].props
        if room.get("no_go"):
            return f"{room['name']} is marked no-go"
        if way.target in self.rules.avoid:
            return f"{room['name']} is to be avoided"
        if passage.label == "Stair" and passage["type"] != "elevator" and not self.rules.stairs:
            return f"the only way takes {passage['name']}, and stairs are ruled out"
        if (width := passage.props.get("width", math.inf)) < self.rules.min_width:
            return f"{passage['name']} into {room['name']} is {width:.2f} m wide, under {self.rules.min_width:g} m"
        return ""

    def _walked(self, start: Place, ways: list[Way], goal: Place) -> Walk | None:
        """Notes the true length of each leg, and stops at the first that cannot be walked."""
        assert self.floors
        points: list[list[float]] = []
        shut, room, came_by, origin = [], start.room, "", start.position
        here: Place | tuple[float, ...] = start
        for way in [*ways, None]:
            there, crossing = goal, None
            if way:
                spaces = self._space(way.source), self._space(way.target)
                if (crossing := self.floors.crossing(self.graph, way, self._body, spaces)) is None:
                    into = self.graph.nodes[way.target]["name"]
                    self._block(way.key, f"{way.passage['name']} into {into} is shut, blocked or too tight")
                    return None
                self._measured[way.key] = way.length + SHUT_DOOR * crossing.shut
                shut += [way.passage] * crossing.shut
            leg = room.uid, came_by, way.passage.uid if way else ""
            across = self._across(room, here, tuple(crossing.points[0][:2]) if crossing else there)
            if across is None:
                self._block(leg, f"no free floor that is wide enough was seen to lead there in {room['name']}")
                return None
            line = [[x, y, room["floor_z"]] for x, y in across.tolist()]
            self._measured[leg] = length_of([origin, *line, way.line[0] if way else goal.position])
            points += line
            if way and crossing:
                points += crossing.points[1:-1]
                room, came_by, origin = self.graph.nodes[way.target], way.passage.uid, way.line[-1]
                here = tuple(crossing.points[-1][:2])
        points = [point for i, point in enumerate(points) if not i or math.dist(point, points[i - 1]) > 1e-6]
        return Walk(ways, points, length_of(points), shut)

    def _block(self, leg: Leg, why: str) -> None:
        self._measured[leg] = math.inf
        self._blockage = self._blockage or why

    def _space(self, uid: str) -> Space:
        if uid not in self._spaces:
            assert self.floors
            self._spaces[uid] = self.floors.of_room(self.graph, self.graph.nodes[uid], self._body)
        return self._spaces[uid]

    def _across(self, room: Node, *ends: Place | tuple[float, ...]) -> np.ndarray | None:
        space = self._space(room.uid)
        key = tuple((end.kind, end.position) if isinstance(end, Place) else end for end in ends)
        if key not in space.walks:
            walk = None
            for reach in _AROUND_THE_SPOT:
                walk = space.walk(*(self._spots(space, end, reach) for end in ends))
                if walk is not None or not any(isinstance(end, Place) and end.kind == "room" for end in ends):
                    break
            space.walks[key] = walk
        return space.walks[key]

    def _spots(self, space: Space, end: Place | tuple[float, ...], reach: float) -> Spots:
        if not isinstance(end, Place):
            return Spots(space.cells(np.array([end])), np.zeros(1))
        if end.kind == "room":
            return space.near(end.position[:2], reach, roomy=True)
        if end.kind == "point":
            return space.near(end.position[:2], NUDGE + self._body.radius).best()
        assert end.node
        return _facing(space, end.node, end.room, self._body.radius)


def _facing(space: Space, thing: Node, room: Node, radius: float) -> Spots:
    """Spots about `STAND_OFF` from the object's box, with no wall in between."""
    centre, outline = thing.position[:2], box_outline(thing)
    cells, from_centre = space.near(centre, FURTHEST_VIEW + math.hypot(thing["size_x"], thing["size_y"]) / 2)
    every_other = (cells % 2 == 0).all(1)
    cells, from_centre = cells[every_other], from_centre[every_other]
    xy = space.xy(cells)
    gaps = shapely.distance(outline, shapely.points(xy)) - radius
    good = (gaps > 0) & (gaps < FURTHEST_VIEW)
    floor = footprint_of(room)
    if floor.area < 0.98 * floor.convex_hull.area:
        inside = shapely.get_coordinates(shapely.shortest_line(floor, shapely.Point(centre)))[0]
        sights = shapely.linestrings(np.stack([xy[good], np.broadcast_to(inside, xy[good].shape)], 1))
        shapely.prepare(walls := floor.buffer(0.02, 1))
        good[good] = shapely.covers(walls, sights)
    return Spots(cells[good], (np.abs(gaps - STAND_OFF) + 0.2 * from_centre + space.cramp(cells))[good])
