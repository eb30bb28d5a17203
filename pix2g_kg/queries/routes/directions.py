"""Walks as answers: a route, a pose to drive to, and both as a robot's navigation stack takes them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from pix2g_kg.queries import answers
from pix2g_kg.queries.frames import RobotFrames
from pix2g_kg.queries.places import Atlas, ref
from pix2g_kg.queries.routes.walks import Rules, Walk, shortfall
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.structure.topdown import CELL

_NOTICEABLE = 0.1
"""Metres by which a point must have been moved for the answer to say so."""
_IN_A_CELL = CELL / 2 + 1e-6
"""Metres from a cell's middle to its edge. Round numbers lie on the edge, and rounding must not put them outside."""


def route_of(atlas: Atlas, walk: Walk, rules: Rules, frames: RobotFrames | None = None) -> answers.Route:
    """With `frames`, it has `legs` too."""
    passages = [way.passage for way in walk.ways]
    waypoints = [_rounded(point) for point in walk.points]
    route: answers.Route = {
        "rooms": [ref(walk.start.room), *(ref(atlas.graph.nodes[way.target]) for way in walk.ways)],
        "doors": [ref(node) for node in passages if node.label == "Door"],
        "stairs": [ref(node) for node in passages if node.label == "Stair"],
        "waypoints": waypoints,
        "length": round(walk.length, 2),
        "min_width": rules.min_width,
        "warnings": _warnings(walk, rules),
    }
    if walk.goal.node:
        route["goal"] = ref(walk.goal.node)
    if waypoints and (yaw := _yaw_at_goal(walk)) is not None:
        route["yaw"] = round(yaw, 3)
    if atlas.is_levelled:
        route["waypoints_in_input"] = atlas.in_input(waypoints)
    if frames:
        route["legs"] = _legs(atlas, walk, frames)
    return route


def goal_pose_of(atlas: Atlas, walk: Walk, rules: Rules, frames: RobotFrames) -> answers.GoalPose:
    _require_waypoints(walk)
    goal, position, yaw = walk.goal, _rounded(walk.points[-1]), final_heading(walk)
    if goal.kind == "point" and np.allclose(goal.position[:2], position[:2], rtol=0, atol=_IN_A_CELL):
        position = _rounded([*goal.position[:2], position[2]])
    pose: answers.GoalPose = {
        "object": ref(goal.node) if goal.node else None,
        "room": ref(goal.room),
        "position": position,
        "yaw": round(yaw, 3),
        "min_width": rules.min_width,
        "warnings": _warnings(walk, rules),
    }
    if frames.problem:
        pose["warnings"].append(frames.problem)
    else:
        pose["pose"] = frames.stamped(position, yaw)
    if atlas.is_levelled:
        ahead = [position[0] + math.cos(yaw), position[1] + math.sin(yaw), position[2]]
        faced = list(goal.position) if goal.kind in ("object", "opening") else ahead
        pose["position_in_input"], pose["facing_in_input"] = atlas.in_input([position, faced])
    return pose


def heading(start: Sequence[float], end: Sequence[float]) -> float:
    return math.atan2(end[1] - start[1], end[0] - start[0])


def final_heading(walk: Walk) -> float:
    return _headings(walk)[-1] if walk.points else 0.0


def _legs(atlas: Atlas, walk: Walk, frames: RobotFrames) -> list[answers.Leg]:
    """The route is cut at each stair or lift, which a navigation stack in a 2-D map cannot take by itself."""
    _require_waypoints(walk)
    climbs = [way for way in walk.ways if way.passage.label == "Stair"]
    rooms = [walk.start.room, *(atlas.graph.nodes[way.target] for way in climbs)]
    firsts = [0, *(after for _, after in walk.climbs)]
    lasts = [*(before for before, _ in walk.climbs), len(walk.points) - 1]
    poses = list(zip(walk.points, _headings(walk), strict=True))
    legs: list[answers.Leg] = []
    for room, first, last, climb in zip(rooms, firsts, lasts, [*climbs, None], strict=True):
        storey = atlas.graph.sources(room.uid, "CONTAINS", "Storey")[0]
        stamped = [frames.stamped(point, yaw) for point, yaw in poses[first : last + 1]]
        then = ref(climb.passage) if climb else None
        legs.append({"storey": ref(storey), "level": storey["level"], "poses": stamped, "then": then})
    return legs


def _headings(walk: Walk) -> list[float]:
    """At each point: towards the next, and at the last whatever the goal asks for, or else straight on."""
    onward = list(itertools.starmap(heading, itertools.pairwise(walk.points)))
    final = _yaw_at_goal(walk)
    return [*onward, final if final is not None else onward[-1] if onward else 0.0]


def _yaw_at_goal(walk: Walk) -> float | None:
    """An object, door or window is faced, and a named place has a heading of its own."""
    goal = walk.goal
    if goal.kind in ("object", "opening"):
        return heading(walk.points[-1], goal.position)
    return goal.node.props.get("yaw") if goal.node and goal.node.label == "Place" else None


def _warnings(walk: Walk, rules: Rules) -> list[str]:
    warnings = [f"{door['name']} was not seen to be open." for door in walk.shut]
    if not walk.points:
        return [*warnings, "Waypoints need the map: give the site folder with --db. The length runs door to door."]
    if walk.among_strays:
        names = ", ".join(dict.fromkeys(node["name"] for node in walk.among_strays))
        warnings.append(f"The route passes through a few lone points of the cloud in {names}, taking them for noise.")
    if rules.optimistic:
        warnings.append("The route may cross floor that was not seen.")
    for place, point in ((walk.start, walk.points[0]), (walk.goal, walk.points[-1])):
        moved = math.dist(place.position[:2], point[:2])
        if place.kind == "point" and moved > _NOTICEABLE:
            warnings.append(f"The nearest free floor is {moved:.1f} m from {place.name}.")
        elif shortfall(place, point):
            warnings.append(f"The route gets no nearer than {moved:.1f} m to the middle of {place.name}.")
    return warnings


def _require_waypoints(walk: Walk) -> None:
    if not walk.points:
        raise SiteError("Poses need the map, which Neo4j does not hold. Give the site folder with --db.")


def _rounded(point: Sequence[float]) -> list[float]:
    return [round(float(value), 3) for value in point]
