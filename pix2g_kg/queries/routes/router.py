"""Walks between places, and which places are nearest. One `Router` serves a site, and keeps what it has worked out."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pix2g_kg.queries.places import Atlas, Place, Where
from pix2g_kg.queries.reader import Reader
from pix2g_kg.queries.routes.floors import Floors
from pix2g_kg.queries.routes.ground import Ground
from pix2g_kg.queries.routes.network import Network
from pix2g_kg.queries.routes.planner import Planner
from pix2g_kg.queries.routes.walks import NoRouteError, Rules, Walk
from pix2g_kg.schema import deadline
from pix2g_kg.schema.errors import InputError, NotFoundError, SiteError
from pix2g_kg.schema.graph import Node

WIDEST = 10.0
"""Metres. Anything more is a mistake of unit."""
ESTIMATE_SLACK = 1.5
"""Metres by which a walk may differ from its estimate, mostly because it ends in front of its goal."""
MOST_WALKED = 20
"""In a list by distance, so many are walked to. The distances of the rest are estimates."""
_TRIED_FIRST = 300
"""Of very many nodes, those nearest in a straight line. They usually rule out all the others."""


class Router:
    """Safe across threads."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._lock = threading.Lock()
        self._floors: Floors | None = None
        self._network: tuple[Atlas, Network] | None = None

    def walk(self, atlas: Atlas, start: Place, goal: Place, rules: Rules) -> Walk:
        """Raises `NoRouteError`, which says what stands in the way."""
        try:
            return self.planner(atlas, rules).plan(start, goal)
        except NoRouteError as error:
            message = f"No route from {start.name} to {goal.name} for a robot {rules.min_width:g} m wide: {error}."
            blocked_by = error.blocked_by
        if not rules.optimistic and self.planner(atlas, replace(rules, optimistic=True)).find(start, goal):
            message += " There may be one over unseen floor or through a shut door: ask with `optimistic`."
        raise NoRouteError(message, blocked_by)

    def walk_to_nearest(self, atlas: Atlas, start: Place, goals: Sequence[Place], rules: Rules) -> Walk:
        """If none can be reached, the error is about the one that is nearest in a straight line."""
        if len(goals) > 1 and (walks := _nearest(self.planner(atlas, rules), start, goals, 1)):
            return next(iter(walks.values()))
        return self.walk(atlas, start, min(goals, key=lambda goal: math.dist(start.position, goal.position)), rules)

    def distances(self, atlas: Atlas, near: Where, places: Sequence[Place], limit: int) -> dict[int, float]:
        """The indexes of the nearest places that can be reached, nearest first, with the metres of walk to each."""
        if limit < 1:
            raise InputError(f"`limit` must be at least 1, and not {limit}.")
        try:
            start = atlas.place(near)
        except (InputError, NotFoundError):  # Such as a point outdoors, from which no walk is known.
            return {}
        planner = self.planner(atlas, Rules())
        walks = _nearest(planner, start, places, min(limit, MOST_WALKED))
        metres = {index: walk.length for index, walk in walks.items()}
        for chain in planner.estimates(start, places) if limit > len(walks) == MOST_WALKED else ():
            if len(metres) == limit:
                break
            metres.setdefault(chain.goal, chain.cost)
        return {index: round(metres[index], 2) for index in sorted(metres, key=metres.__getitem__)}

    def by_walk(self, atlas: Atlas, near: Where, nodes: list[Node], limit: int) -> list[tuple[Node, float | None]]:
        """The nearest nodes, each with its metres of walk. Those with no known way come last, with None."""
        origin = atlas.position(near)
        straight = {node.uid: math.dist(origin, node.position[: len(origin)]) for node in nodes}
        nodes = sorted(nodes, key=lambda node: straight[node.uid])
        metres: dict[str, float] = {}
        for tried in (nodes[: max(_TRIED_FIRST, 2 * limit)], nodes):
            places = [place for node in tried for place in atlas.places_of(node)]
            # A door has a place on each side.
            wanted = limit * (2 if len(places) > len(tried) else 1)
            metres = {}
            for index, walked in self.distances(atlas, near, places, wanted).items():
                metres.setdefault(places[index].uid, walked)
            furthest = list(metres.values())[limit - 1] if len(metres) >= limit else math.inf
            if len(tried) == len(nodes) or straight[tried[-1].uid] > furthest:
                break
        listed: list[tuple[Node, float | None]] = [(atlas.graph.nodes[uid], walked) for uid, walked in metres.items()]
        listed += [(node, None) for node in nodes[: 2 * limit] if node.uid not in metres]
        return listed[:limit]

    def planner(self, atlas: Atlas, rules: Rules) -> Planner:
        """For one request."""
        if not 0 <= rules.min_width <= WIDEST:
            raise InputError(f"The robot's width is in metres, from 0 to {WIDEST:g}, and not {rules.min_width}.")
        with deadline.holding(self._lock):
            if self._network is None or self._network[0] is not atlas:
                self._network = atlas, Network(atlas.graph, self._network[1] if self._network else None)
            network = self._network[1]
        return Planner(atlas.graph, network, self.floors(), rules)

    def floors(self) -> Floors | None:
        """As the map is now. None for Neo4j with no folder."""
        with deadline.holding(self._lock), suppress(SiteError):
            self._floors = self._floors or Floors(Ground(self._reader.folder))
        if self._floors:
            with deadline.holding(self._floors.lock):
                self._floors.ground.refresh()
        return self._floors


def _nearest(planner: Planner, start: Place, goals: Sequence[Place], count: int) -> dict[int, Walk]:
    """By the index of the goal, nearest first. Goals are walked to in the order of their estimates."""
    walks: dict[int, Walk] = {}
    untried = dict(enumerate(goals))
    while untried:
        indexes = list(untried)
        for chain in planner.estimates(start, list(untried.values())):
            lengths = sorted(walk.length for walk in walks.values())
            if len(lengths) >= count and chain.cost - ESTIMATE_SLACK > lengths[count - 1]:
                untried = {}
                break
            if walk := planner.find(start, untried.pop(index := indexes[chain.goal])):
                walks[index] = walk
            if walk is None or walk.length > 1.1 * chain.cost + 2 * ESTIMATE_SLACK:
                break  # Something was in the way, which may change the other estimates.
        else:
            break
    return dict(sorted(walks.items(), key=lambda item: item[1].length)[:count])
