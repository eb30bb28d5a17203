"""Walks through a plan before the robot does, and names the first step that cannot be done."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import shapely

from pix2g_kg.queries import answers
from pix2g_kg.queries.exploring import coverage
from pix2g_kg.queries.places import Atlas, Place, Where
from pix2g_kg.queries.routes.doors import is_locked
from pix2g_kg.queries.routes.router import Router
from pix2g_kg.queries.routes.walks import NoRouteError, Rules
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.model import OPENINGS
from pix2g_kg.schema.shapes import object_outline, shape_of

LARGEST_LOAD = 0.7
"""Metres along the longest side of a thing that can be picked up."""
HIGHEST_GRASP = 1.8
"""Metres above the floor."""
CONTAINERS = frozenset({"refrigerator", "cabinet", "oven", "microwave", "dishwasher", "drawer"})
"""They count as shut until a plan opens them."""
_HAS_A_LID = frozenset({"box", "bin", "bag", "suitcase", "laptop", "bottle", "book"})
_FLOOR = "floor", "ground"
_WITHIN_REACH = 1.0
"""Metres. What a plan puts on a table is taken to lie where the robot then stood."""
_FIXED = CONTAINERS | {"sink", "toilet", "bathtub", "counter"}
_VERBS = {
    "go_to": r"go[ _]?(?:back )?to|(?:move|drive|walk|navigate|return)[ _]to",
    "inspect": r"inspect|look[ _]at",
    "pick_up": r"pick[ _]?up|pick|take|grab",
    "put_down": r"put[ _]?down|put|place|drop",
    "open": r"open",
    "close": r"close|shut",
}
_STEPS = {verb: re.compile(rf"(?:{words})\b:? *(.*)", re.IGNORECASE | re.DOTALL) for verb, words in _VERBS.items()}
_LOAD_AND_TARGET = re.compile(r"(?is)(.*?)(?: ?\bdown)?(?: ?\bhere)?(?:(?:^| )(on|onto|in|into) (.+)|,(.+))?")
"""Of 'cup down on table', or 'cup, table'."""
_LOAD_AND_SOURCE = re.compile(r"(?is)(.*?)(?: up)?(?: from (.+))?")
"""Of 'cup up from table'."""
LONGEST_STEP = 300


def check_plan(
    router: Router, atlas: Atlas, steps: Sequence[str], start: Where | None, rules: Rules, carries: int
) -> answers.PlanCheck:
    """With no start and no single robot, the plan begins at its first step."""
    robot = _Robot(router, atlas, atlas.robot_place() if start is None else atlas.place(start), rules, carries)
    failed, reason = None, "Every step can be done."
    for number, step in enumerate(steps, 1):
        try:
            robot.do(step)
        except (InputError, NotFoundError) as error:
            failed, reason = number, f"Step {number}, {step[:80]!r}: {error}"
            break
    return {
        "possible": failed is None,
        "step": failed,
        "reason": reason,
        "length": round(robot.walked, 2),
        "min_width": rules.min_width,
    }


class _Robot:
    """The robot and what it has changed, as they would be after the steps so far. There is a method for each verb."""

    def __init__(self, router: Router, atlas: Atlas, here: Place | None, rules: Rules, carries: int) -> None:
        self._router, self._atlas, self._here, self._rules, self._carries = router, atlas, here, rules, carries
        self.walked = 0.0
        self._held: list[Node] = []
        self._last_goal = ""
        """The uid of what the robot last went up to. It is what 'it' means while nothing is held."""
        self._put_at: dict[str, Place] = {}
        self._put_into: dict[str, Node | None] = {}

    def do(self, step: str) -> None:
        if len(step) > LONGEST_STEP:
            raise InputError(f"A step has {LONGEST_STEP} characters at most.")
        for verb, pattern in _STEPS.items():
            if (parts := pattern.fullmatch(" ".join(step.split()))) and (parts[1] or verb == "put_down"):
                words = parts[1][1:-1] if parts[1].startswith("(") and parts[1].endswith(")") else parts[1]
                return getattr(self, verb)(words.strip().strip("'\""))
        raise InputError(
            "A step reads 'go to PLACE', 'inspect OBJECT', 'pick up OBJECT', 'put down OBJECT on OBJECT', "
            "'open DOOR' or 'close DOOR'."
        )

    def go_to(self, words: str) -> None:
        try:
            self._walk_to(self._atlas.elsewhere(self._places(words), self._here))
        except NoRouteError as error:
            obstacles = [self._atlas.graph.nodes[uid] for uid in error.blocked_by]
            shut = [door for door in obstacles if door.props.get("state") == "shut" or door.uid in self._rules.closed]
            cause = str(error).partition(" There may be one")[0]
            raise NotFoundError(f"{cause} Go to {shut[0]['name']} and open it first." if shut else cause) from None

    def inspect(self, words: str) -> None:
        if not self._carried(words):
            self._walk_to(self._at_hand(words))

    def pick_up(self, words: str) -> None:
        if len(self._held) >= self._carries:
            held = ", ".join(thing["name"] for thing in self._held)
            raise InputError(f"The robot would already hold {held}. Put something down first, or raise `carries`.")
        places = self._to_pick_from(words)
        objections = [self._objection_to_lifting(place) for place in places]
        if all(objections):
            raise InputError(objections[0])
        thing = self._walk_to([place for place, why in zip(places, objections, strict=True) if not why]).node
        assert thing
        self._held.append(thing)

    def put_down(self, words: str) -> None:
        parts = _LOAD_AND_TARGET.fullmatch(words)
        assert parts
        load, target = parts[1].strip(), (parts[3] or parts[4] or "").strip()
        if not (carried := self._carried(load)):
            raise InputError(f"The robot would not be holding {load[:80] or 'anything'}. Pick it up first.")
        thing, holder = carried[-1], None
        if target and target.casefold().removeprefix("the ") not in _FLOOR:
            holder = self._walk_to(self._at_hand(target)).node
        goes_inside = bool(holder and holder["type"] in CONTAINERS and (parts[2] or "").lower() in ("in", "into"))
        if holder and holder.label == "Door":
            raise InputError(f"Nothing can be put down on {holder['name']}.")
        if holder and goes_inside and holder.uid not in self._rules.opened:
            raise InputError(f"{holder['name']} would be shut. Open it first.")
        if holder and holder.label == "Object" and _longest_side(holder) < _longest_side(thing):
            raise InputError(f"{holder['name']} is smaller than {thing['name']}, and cannot take it.")
        assert self._here
        self._held.remove(thing)
        self._put_at[thing.uid] = self._here._replace(name=thing["name"], node=thing)
        self._put_into[thing.uid] = holder if goes_inside else None

    def open(self, words: str) -> None:
        uids = {self._reach_to_open(words).uid}
        self._rules = replace(self._rules, opened=self._rules.opened | uids, closed=self._rules.closed - uids)

    def close(self, words: str) -> None:
        node = self._reach_to_open(words)
        if node["type"] == "opening":
            raise InputError(f"{node['name']} is an opening, with no door to close.")
        uids = {node.uid}
        self._rules = replace(self._rules, opened=self._rules.opened - uids, closed=self._rules.closed | uids)

    def _reach_to_open(self, words: str) -> Node:
        nodes = self._carried(words)
        if not nodes and (node := self._walk_to(self._at_hand(words)).node):
            nodes = [node]
        if not nodes or not (nodes[0].label in OPENINGS or nodes[0]["type"] in CONTAINERS | _HAS_A_LID):
            raise InputError(f"{nodes[0]['name'] if nodes else words} has no door or lid.")
        if is_locked(nodes[0]):
            raise InputError(f"{nodes[0]['name']} is locked.")
        return nodes[0]

    def _walk_to(self, places: list[Place]) -> Place:
        """Goes to the nearest, and returns it."""
        walk = self._router.walk_to_nearest(self._atlas, self._here or places[0], places, self._rules)
        self.walked += walk.length
        self._here, self._last_goal = walk.end, walk.goal.uid
        return walk.goal

    def _places(self, words: str) -> list[Place]:
        """Things lie where the plan has left them."""
        held = {thing.uid for thing in self._held}
        if words.casefold() == "it" and self._last_goal:
            words = self._last_goal
        places = [self._put_at.get(place.uid, place) for place in self._atlas.places(words) if place.uid not in held]
        if not places:
            raise InputError("The robot would be holding it already.")
        return places

    def _at_hand(self, words: str) -> list[Place]:
        places, here = self._places(words), self._here
        if here is None:
            return places
        if at_hand := [place for place in places if place.room is here.room]:
            return at_hand
        nearest = [places[index] for index in self._router.distances(self._atlas, here.position, places, 5)]
        rooms = list(dict.fromkeys(place.room["name"] for place in nearest + places))
        if len({place.uid for place in places}) == 1 and self._atlas.named(words):
            where = " and ".join(rooms)
            raise InputError(
                f"{places[0].name} is in {where}, but the robot would be in {here.room['name']}. Go there first."
            )
        raise NotFoundError(
            f"None has been seen in {here.room['name']}, where the robot would be. "
            f"{coverage(self._atlas.graph, [here.room])} Go first to: {', '.join(rooms[:5])}."
        )

    def _to_pick_from(self, words: str) -> list[Place]:
        """In 'cup from table', the table must be at hand too, and the cups beside it are meant."""
        parts = _LOAD_AND_SOURCE.fullmatch(words)
        if parts is None or self._atlas.named(words):
            return self._at_hand(words)
        load, source = parts.groups()
        places = self._at_hand(load)
        if not source or source.casefold().removeprefix("the ") in _FLOOR:
            return places
        holders = [shape_of(holder.node) for holder in self._at_hand(source) if holder.node]
        gaps = [shapely.distance(holders, shapely.Point(place.position)).min(initial=math.inf) for place in places]
        if there := [place for place, gap in zip(places, gaps, strict=True) if gap <= _WITHIN_REACH]:
            return there
        raise NotFoundError(f"None has been seen at {source[:80]!r}. Leave that out to take any in this room.")

    def _carried(self, words: str) -> list[Node]:
        if words.casefold() in ("", "it"):
            return self._held[-1:]
        meant = {node.uid for node in self._atlas.matching(words)} if self._held else set()
        return [thing for thing in self._held if thing.uid in meant]

    def _objection_to_lifting(self, place: Place) -> str:
        thing = place.node
        if not thing or thing.label != "Object" or thing["type"] in _FIXED:
            return f"{place.name} is not a thing that can be carried."
        if (length := _longest_side(thing)) > LARGEST_LOAD:
            return f"{place.name} is too large to carry: it measures {length:.1f} m."
        height = thing["z"] - thing["size_z"] / 2 - place.room["floor_z"]
        if thing.uid not in self._put_at and height > HIGHEST_GRASP:
            return f"{place.name} is out of reach, {height:.1f} m above the floor."
        container = self._put_into[thing.uid] if thing.uid in self._put_into else self._container_of(thing, place.room)
        if container and container.uid not in self._rules.opened:
            return f"{place.name} is in {container['name']}, which would be shut. Open it first."
        return ""

    def _container_of(self, thing: Node, room: Node) -> Node | None:
        for other in self._atlas.graph.targets(room.uid, "CONTAINS", "Object"):
            is_at_its_height = abs(thing["z"] - other["z"]) < (other["size_z"] - thing["size_z"]) / 2
            may_hold_it = other["type"] in CONTAINERS and is_at_its_height
            if may_hold_it and shapely.contains_xy(object_outline(other), thing["x"], thing["y"]):
                return other
        return None


def _longest_side(thing: Node) -> float:
    return max(thing["size_x"], thing["size_y"], thing["size_z"])
