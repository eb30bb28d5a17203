"""The room-to-room edges that follow from doors, stairs and walls."""

from __future__ import annotations

import itertools
import math
from typing import Any

import shapely

from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.schema.graph import Node, number_of
from pix2g_kg.schema.shapes import walking_line

PARTY_WALL = 0.65
"""Metres. Rooms nearer than this along `SHARED_WALL` metres are adjacent."""
SHARED_WALL = 0.8


def link_neighbours(draft: GraphDraft, room: str) -> None:
    """Derives the room's LEADS_TO edges, both ways, from CONNECTS. A locked door leads nowhere."""
    graph = draft.graph
    ways: dict[str, dict[str, Any]] = {}
    passages = [passage for passage in graph.sources(room, "CONNECTS") if passage.props.get("state") != "locked"]
    for passage in sorted(passages, key=lambda node: (node.label, number_of(node.uid))):
        for other in graph.targets(passage.uid, "CONNECTS"):
            if other.uid != room:
                distance = _distance(graph.nodes[room], passage, other)
                if other.uid not in ways or distance < ways[other.uid]["distance"]:
                    ways[other.uid] = {"distance": distance, "width": passage["width"], "via": passage.uid}
    for other in graph.targets(room, "LEADS_TO"):
        if other.uid not in ways:
            draft.remove_edge(room, "LEADS_TO", other.uid)
            draft.remove_edge(other.uid, "LEADS_TO", room)
    for uid, props in ways.items():
        draft.add_edge(room, "LEADS_TO", uid, **props)
        draft.add_edge(uid, "LEADS_TO", room, **props)


def sharing_a_wall(footprint: shapely.Geometry, others: dict[str, shapely.Geometry]) -> set[str]:
    """Which of the other rooms are adjacent. The reach also takes in the ends of two side walls, hence the margin."""
    reach = footprint.buffer(PARTY_WALL, join_style="mitre")
    facing = {uid: reach & other.boundary for uid, other in others.items() if reach.intersects(other)}
    return {uid for uid, edges in facing.items() if edges.length > SHARED_WALL + 2 * PARTY_WALL}


def set_adjacent(draft: GraphDraft, room: str, other: str, adjacent: bool) -> None:
    for start, end in ((room, other), (other, room)):
        (draft.add_edge if adjacent else draft.remove_edge)(start, "ADJACENT_TO", end)


def _distance(room: Node, passage: Node, other: Node) -> float:
    lower, upper = sorted((room, other), key=lambda node: (node["z"], node.uid))
    through = [passage.position]
    if "path" in passage.props:
        through = walking_line(passage).tolist()
    return round(sum(itertools.starmap(math.dist, itertools.pairwise([lower.position, *through, upper.position]))), 3)
