"""The type of a room, from its objects, its scenes, its shape and its doors."""

from __future__ import annotations

import math
from collections import defaultdict

import shapely

from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.schema.vocabulary import OUTDOORS
from pix2g_kg.semantics.places import cue_of, kind_of_place

CORRIDOR_WIDTH = 3.6
"""Metres. A wider space is a hall, however long."""
STAIR_SHARE = 0.2
"""A room that a stair covers this much of is a stairwell."""


def type_room(graph: Graph, room: Node) -> tuple[str, float]:
    """The type and the confidence in it. Without evidence: 'unknown' and 0."""
    footprint = shapely.from_wkt(room["footprint"])
    stairs = [shapely.from_wkt(stair["footprint"]) for stair in graph.sources(room.uid, "CONNECTS", "Stair")]
    if any(footprint.intersection(stair).area > STAIR_SHARE * footprint.area for stair in stairs):
        return "stairwell", 0.9
    objects = [cue_of(thing, room) for thing in graph.targets(room.uid, "CONTAINS", "Object")]
    furnished = kind_of_place(objects, _scene_votes(graph.targets(room.uid, "CONTAINS", "Scene")))
    corridor = _corridor_belief(footprint, len(graph.sources(room.uid, "CONNECTS", "Door")))
    # A sofa or a printer in a long corridor does not make it a living room or an office.
    sparse = len(objects) < 0.15 * footprint.area
    return ("corridor", corridor) if corridor > (0 if sparse else furnished[1]) else furnished


def _scene_votes(scenes: list[Node]) -> dict[str, float]:
    votes: dict[str, float] = defaultdict(float)
    for scene in sorted(scenes, key=lambda scene: scene.uid):
        if scene["type"] not in (UNKNOWN, OUTDOORS):
            votes[scene["type"]] += scene["confidence"] / len(scenes)
    return votes


def _corridor_belief(footprint: shapely.Polygon, doors: int) -> float:
    """A corridor is narrow for its length, even round corners, and leads to other rooms."""
    # Opening the outline first keeps ragged edges from making a room look long and thin.
    smooth = footprint.buffer(-0.3, join_style="mitre").buffer(0.3, join_style="mitre").simplify(0.25)
    if smooth.is_empty or doors < 2:
        return 0.0
    quarter = smooth.length / 4
    width = quarter - math.sqrt(max(quarter**2 - smooth.area, 0))
    elongation = smooth.area / width**2
    if width > CORRIDOR_WIDTH or elongation < (5 if doors == 2 else 3):
        return 0.0
    # Walls that jut into a hall lengthen its outline too, but leave most of it wide.
    wide = smooth.buffer(-CORRIDOR_WIDTH / 2, join_style="mitre").buffer(CORRIDOR_WIDTH / 2, join_style="mitre")
    if wide.area > smooth.area / 2:
        return 0.0
    return min(0.95, 0.5 + 0.02 * elongation + 0.04 * doors)
