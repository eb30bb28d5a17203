"""Routes and goal poses as answers. One `Router` serves a site, and keeps what it has worked out."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pix2g_kg.queries import answers
from pix2g_kg.queries.places import Atlas, Place, Where, effort, ref
from pix2g_kg.queries.reader import Reader
from pix2g_kg.queries.routes.floors import Floors
from pix2g_kg.queries.routes.ground import Ground
from pix2g_kg.queries.routes.network import Network
from pix2g_kg.queries.routes.planner import NoRouteError, Planner, Rules, Walk
from pix2g_kg.schema.errors import InputError, NotFoundError, SiteError
from pix2g_kg.schema.graph import Node

WIDEST = 10.0
"""Metres. Anything more is a mistake of unit."""
_NOTICEABLE = 0.1
"""Metres by which a point must have been moved for the answer to say so."""


class Router:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._lock = threading.Lock()
        self._floors: Floors | None = None
        self._network: tuple[Atlas, Network] | None = None

    def route(self, atlas: Atlas, start: Place, goal: Place, rules: Rules) -> answers.Route:
        walk = self.walk(atlas, start, goal, rules)
        passages = [way.passage for way in walk.ways]
        waypoints = [[round(float(value), 3) for value in point] for point in walk.points]
        warnings = [f"{door['name']} was not seen to be open." for door in walk.shut]
        if not waypoints:
            warnings.append("Waypoints need the map: give the site folder with --db. The length runs door to door.")
        elif rules.optimistic:
            warnings.append("The route may cross floor that was not seen.")
        for place, point in zip((start, goal), waypoints[:1] + waypoints[-1:], strict=False):
            if place.kind == "point" and (moved := math.dist(place.position[:2], point[:2])) > _NOTICEABLE:
                warnings.append(f"The nearest free floor is {moved:.1f} m from {place.name}.")
        route: answers.Route = {
            "rooms": [ref(start.room), *(ref(atlas.graph.nodes[way.target]) for way in walk.ways)],
            "doors": [ref(node) for node in passages if node.label == "Door"],
            "stairs": [ref(node) for node in passages if node.label == "Stair"],
            "waypoints": waypoints,
            "length": round(walk.length, 2),
            "warnings": warnings,
        }
        if waypoints and goal.kind == "object":
            route["yaw"] = round(
                math.atan2(goal.position[1] - waypoints[-1][1], goal.position[0] - waypoints[-1][0]), 3
            )
        if atlas.is_levelled:
            route["waypoints_in_input"] = atlas.in_input(waypoints)
        return route

    def goal_pose(self, atlas: Atlas, start: Place | None, target: Place, rules: Rules) -> answers.GoalPose:
        if target.kind != "object" or target.node is None:
            raise InputError(f"{target.name} is not an object. For a room or a point, ask for a route.")
        room = Place("room", target.room["name"], target.room.position, target.room, target.room)
        route = self.route(atlas, start or room, target, rules)
        if not route["waypoints"]:
            raise SiteError("A goal pose needs the map, which Neo4j does not hold. Give the site folder with --db.")
        position, yaw = route["waypoints"][-1], route["yaw"]
        pose: answers.GoalPose = {
            "object": ref(target.node),
            "room": ref(target.room),
            "position": position,
            "yaw": yaw,
        }
        if atlas.is_levelled:
            pose["position_in_input"], pose["facing_in_input"] = atlas.in_input([position, list(target.position)])
        return pose

    def clear_path(
        self, atlas: Atlas, start: Sequence[float], goal: Sequence[float], width: float
    ) -> list[list[float]] | None:
        """The corners of a path between two points that is clear for a robot of this width, if there is one."""
        try:
            return self.walk(atlas, atlas.place(start), atlas.place(goal), Rules(width)).points
        except NotFoundError:
            return None

    def by_walk(self, atlas: Atlas, near: Where, nodes: list[Node], limit: int) -> list[tuple[Node, float | None]]:
        origin = atlas.position(near)
        return [(node, None) for node in sorted(nodes, key=lambda node: effort(origin, node.position))[:limit]]

    def walk(self, atlas: Atlas, start: Place, goal: Place, rules: Rules) -> Walk:
        if not 0 <= rules.min_width <= WIDEST:
            raise InputError(f"The robot's width is in metres, from 0 to {WIDEST:g}, and not {rules.min_width}.")
        with self._lock:
            planner = self._planner(atlas, rules)
            try:
                return planner.plan(start, goal)
            except NoRouteError as error:
                message = f"No route from {start.name} to {goal.name}: {error}."
            if planner.blocked and not rules.optimistic:
                with suppress(NoRouteError):
                    self._planner(atlas, replace(rules, optimistic=True)).plan(start, goal)
                    message += " There may be one over unseen floor or through a shut door: ask with `optimistic`."
        raise NoRouteError(message)

    def _planner(self, atlas: Atlas, rules: Rules) -> Planner:
        if self._network is None or self._network[0] is not atlas:
            self._network = atlas, Network(atlas.graph)
        if self._floors is None:
            with suppress(SiteError):  # The graph has just been read, so this means Neo4j with no folder.
                self._floors = Floors(Ground(self._reader.folder))
        if self._floors:
            self._floors.ground.refresh()
        return Planner(atlas.graph, self._network[1], self._floors, rules)
