"""What lies left of, right of and next to a thing, for someone who looks at it from a place."""

from __future__ import annotations

import math

import numpy as np
import shapely

from pix2g_kg.queries import answers
from pix2g_kg.queries.places import Atlas, Place, ref
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import shape_of

NEXT_TO = 0.75
"""Metres of air between two things, up to which they are next to each other."""
TOO_CLOSE = 0.2
"""Metres from a thing's middle within which a viewer has no direction to it."""
_SIDES = "behind", "left", "in front", "right"
"""Anticlockwise from the line of sight."""


def beside(atlas: Atlas, target: Place, viewer: Place, limit: int) -> answers.Surroundings:
    """Around an object, door or place lie the others of its room. Around a room lie its neighbours."""
    graph, thing = atlas.graph, target.node
    sight = np.subtract(target.position[:2], viewer.position[:2])
    if math.hypot(*sight) < TOO_CLOSE:
        raise InputError(
            f"{viewer.name} is where {target.name} is, so it has no left or right. Give another `seen_from`."
        )
    if thing is None:
        raise InputError("Name the thing to look at. A point has no surroundings, but `find` takes one as `near`.")
    outline = shape_of(thing)
    others = [node for node in _neighbours(atlas, target) if node.uid != thing.uid]
    stacked = {node.uid: "on" for node in graph.sources(thing.uid, "RESTS_ON")}
    stacked |= {node.uid: "under" for node in graph.targets(thing.uid, "RESTS_ON")}
    gaps = shapely.distance(outline, np.array([shape_of(node) for node in others], object)).tolist()
    listed: list[answers.Neighbour] = []
    for gap, node in sorted(zip(gaps, others, strict=True), key=lambda pair: (pair[0], pair[1].uid))[:limit]:
        side = stacked.get(node.uid) or _side(sight, np.subtract(node.position[:2], target.position[:2]))
        next_to = node.uid not in stacked and (thing.label == "Room" or gap <= NEXT_TO)
        listed.append({**ref(node), "side": side, "gap": round(gap, 2), "next_to": next_to})
    seen_from = [round(value, 3) for value in viewer.position]
    return {"target": ref(thing), "seen_from": seen_from, "neighbours": listed, "total": len(others)}


def _neighbours(atlas: Atlas, target: Place) -> list[Node]:
    graph, room = atlas.graph, target.room.uid
    if target.kind == "room":
        rooms = graph.targets(room, "ADJACENT_TO") + graph.targets(room, "LEADS_TO")
        return list({other.uid: other for other in rooms if graph.parent(other.uid) is graph.parent(room)}.values())
    held = [node for node in graph.targets(room, "CONTAINS") if node.label != "Scene"]
    return held + graph.sources(room, "CONNECTS") + graph.sources(room, "WINDOW_OF")


def _side(sight: np.ndarray, offset: np.ndarray) -> str:
    turn = math.atan2(offset[1], offset[0]) - math.atan2(sight[1], sight[0])
    return _SIDES[round(turn / (math.pi / 2)) % 4]
