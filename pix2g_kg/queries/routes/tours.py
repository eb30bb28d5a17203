"""A walk past several stops, in the shortest order."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pix2g_kg.queries import answers
from pix2g_kg.queries.frames import RobotFrames
from pix2g_kg.queries.places import Atlas, Place, Where, ref
from pix2g_kg.queries.routes.directions import route_of
from pix2g_kg.queries.routes.ordering import MOST_SOLVED_EXACTLY, shortest_order
from pix2g_kg.queries.routes.planner import Planner
from pix2g_kg.queries.routes.router import Router
from pix2g_kg.queries.routes.walks import Rules, Walk
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.graph import Node

_EVERY = re.compile(r"\s*(?:every|each|all)\s+(?:of\s+)?(.+)", re.IGNORECASE | re.DOTALL)
_NO_WAY = 1e6
"""Metres between two stops that no route joins. An order that needs such a leg is refused when it is walked."""


class _Stop(NamedTuple):
    given: int
    """Index of the entry that asked for it."""
    approach: Walk
    """From the tour's start. Where it ends is where the robot stands at this stop, whatever the order."""


def tour(
    router: Router,
    atlas: Atlas,
    start: Place,
    wanted: Sequence[Where],
    rules: Rules,
    round_trip: bool,
    frames: RobotFrames | None,
) -> answers.Tour:
    stops, warnings = _stops(router, atlas, start, wanted, rules)
    first = stops[0].approach
    home = first._replace(goal=start, points=first.points[:1]).end
    spots = [home, *(stop.approach.end for stop in stops)]
    order = shortest_order(_distances(partial(router.planner, atlas, rules), spots), round_trip=round_trip)
    places = [start, *(stop.approach.goal for stop in stops)]
    legs = []
    for here, there in itertools.pairwise([0, *order, *[0] * round_trip]):
        walk = router.walk(atlas, spots[here], spots[there], rules)
        walk = walk._replace(start=spots[here] if here else start, goal=places[there])
        legs.append(route_of(atlas, walk, rules, frames))
    return {
        "stops": [_listed(stops[number - 1]) for number in order],
        "legs": legs,
        "length": round(sum(leg["length"] for leg in legs), 2),
        "min_width": rules.min_width,
        "warnings": warnings,
    }


def _stops(
    router: Router, atlas: Atlas, start: Place, wanted: Sequence[Where], rules: Rules
) -> tuple[list[_Stop], list[str]]:
    """A stop that was asked for by itself must be reached. Of 'every office', those that cannot be are left out."""
    kinds = [_every(atlas, where) for where in wanted]
    if not 0 < (count := sum(len(nodes) or 1 for nodes in kinds)) <= answers.MOST_STOPS:
        raise InputError(f"A tour has 1 to {answers.MOST_STOPS} stops, and this one would have {count}.")
    stops, refusals = [], []
    for given, (where, nodes) in enumerate(zip(wanted, kinds, strict=True)):
        if not nodes:
            stops.append(_Stop(given, router.walk_to_nearest(atlas, start, atlas.places(where), rules)))
        for node in nodes:
            try:
                stops.append(_Stop(given, router.walk_to_nearest(atlas, start, atlas.places(node.uid), rules)))
            except NotFoundError as error:
                refusals.append(error)
    if not stops:
        raise refusals[0]
    return stops, [f"Left out: {error}" for error in refusals]


def _every(atlas: Atlas, where: Where) -> list[Node]:
    """The nodes that 'every office' or 'the offices' stands for. Empty for an entry that means one place."""
    if not isinstance(where, str) or len(atlas.named(where)) == 1:
        return []
    if match := _EVERY.fullmatch(where):
        return atlas.every(match[1])
    nodes = atlas.matching(where)
    words = re.findall(r"\w+", re.split(r" (?:in|on|of|at) ", where.casefold())[0])
    is_plural = bool(words) and words[-1].endswith("s") and not words[-1].endswith(("ss", "us"))
    return nodes if is_plural and not any(node["type"].endswith(words[-1]) for node in nodes) else []


def _distances(new_planner: Callable[[], Planner], spots: list[Place]) -> np.ndarray:
    """Every pair is walked where the order is solved exactly. Among more stops, estimates order them as well."""
    metres = np.full((len(spots), len(spots)), _NO_WAY)
    np.fill_diagonal(metres, 0)
    if len(spots) - 1 <= MOST_SOLVED_EXACTLY:
        for here, there in itertools.permutations(range(len(spots)), 2):
            if walk := new_planner().find(spots[here], spots[there]):
                metres[here, there] = walk.cost
        return metres
    for here, chains in enumerate(new_planner().estimates_between(spots)):
        for chain in chains:
            metres[here, chain.goal] = chain.cost
    return metres


def _listed(stop: _Stop) -> answers.Stop:
    goal = stop.approach.goal
    if goal.node:
        return {**ref(goal.node), "given": stop.given}
    return {"uid": "", "label": "", "name": goal.name, "type": "", "position": list(goal.position), "given": stop.given}
