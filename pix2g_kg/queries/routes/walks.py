"""What a walk must keep to, what it consists of, and why there may be none."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pix2g_kg.queries.answers import ROBOT_WIDTH
from pix2g_kg.queries.places import Place
from pix2g_kg.queries.routes.doors import is_locked, is_said_shut
from pix2g_kg.queries.routes.network import Way, is_flight
from pix2g_kg.schema.errors import NotFoundError
from pix2g_kg.schema.graph import Node

SHUT_DOOR = 30.0
"""Metres that are worth walking to avoid a door that was shut."""
IN_THE_ROOM = 2.0
"""Metres from a room's own spot within which the robot is properly in the room."""
SHORT_OF_A_ROOM = 10.0
"""Metres that are worth walking to get one metre nearer to that."""


class NoRouteError(NotFoundError):
    def __init__(self, message: str, blocked_by: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.blocked_by = list(blocked_by)
        """The uids of the doors, stairs and rooms that stand in the way."""


@dataclass(frozen=True)
class Rules:
    min_width: float = ROBOT_WIDTH
    stairs: bool = True
    optimistic: bool = False
    avoid: frozenset[str] = frozenset()
    opened: frozenset[str] = frozenset()
    """Doors that a plan has opened by now."""
    closed: frozenset[str] = frozenset()
    """Doors that it has closed, unless it opened them again."""

    def objection(self, way: Way, target: Node) -> Obstacle | None:
        """What forbids the way into the room `target`, whatever its floor is like."""
        passage, room = way.passage, target["name"]
        if target.props.get("no_go"):
            return Obstacle(f"{room} is marked no-go", way.target)
        if way.target in self.avoid:
            return Obstacle(f"{room} is to be avoided", way.target)
        if passage.uid in self.avoid:
            return Obstacle(f"{passage['name']} is to be avoided", passage.uid)
        if is_locked(passage):
            return Obstacle(f"{passage['name']} into {room} is locked", passage.uid)
        if (is_said_shut(passage) or passage.uid in self.closed) and not self.may_open(passage):
            return Obstacle(f"{passage['name']} into {room} is shut", passage.uid)
        if not self.stairs and is_flight(passage):
            return Obstacle(f"the only way takes {passage['name']}, and stairs are ruled out", passage.uid)
        if (width := passage.props.get("width", math.inf)) < self.min_width:
            why = f"{passage['name']} into {room} is {width:.2f} m wide, under {self.min_width:g} m"
            return Obstacle(why, passage.uid)
        return None

    def may_open(self, door: Node) -> bool:
        return self.optimistic or door.uid in self.opened


class Walk(NamedTuple):
    start: Place
    goal: Place
    ways: list[Way]
    points: list[list[float]]
    """Empty where there is no floor to plan on."""
    length: float
    shut: list[Node]
    among_strays: list[Node]
    """The rooms and doors in which the robot would touch stray points of a cloud."""
    climbs: list[tuple[int, int]]
    """For each stair or lift, the indexes of the last point before it and of the first after it."""

    @property
    def cost(self) -> float:
        short = sum(map(shortfall, (self.start, self.goal), self.points[:1] + self.points[-1:]))
        return self.length + SHUT_DOOR * len(self.shut) + SHORT_OF_A_ROOM * short

    @property
    def end(self) -> Place:
        """Where the robot then stands."""
        x, y, z = self.points[-1] if self.points else self.goal.position
        return Place("point", self.goal.name, (x, y, z), self.goal.room)


class Obstacle(NamedTuple):
    why: str
    uid: str


def shortfall(place: Place, point: Sequence[float]) -> float:
    """Metres by which the end of a walk is not properly in the room that was asked for."""
    return max(math.dist(place.position[:2], point[:2]) - IN_THE_ROOM, 0.0) if place.kind == "room" else 0.0
