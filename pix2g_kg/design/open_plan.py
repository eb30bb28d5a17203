"""Where two of a design's spaces meet with no wall between them, one can walk through. That becomes an opening."""

from __future__ import annotations

import math
from itertools import pairwise

import shapely
from shapely import LineString

from pix2g_kg.design.bodies import long_side
from pix2g_kg.design.builder import GraphBuilder, Level
from pix2g_kg.design.openings import NARROWEST, OPEN_GAP
from pix2g_kg.design.spaces import STEP
from pix2g_kg.mapping.links import THROUGH_WALL
from pix2g_kg.schema.graph import Node

SLACK = 0.03
"""Metres by which the sides of two spaces may be out of parallel."""


def join_open_spaces(builder: GraphBuilder) -> None:
    graph, index = builder.graph, builder.index
    for level in builder.levels:
        for room in graph.targets(level.uid, "CONTAINS", "Room"):
            for uid in index.near("Room", level.number, index[room.uid], OPEN_GAP):
                other = graph.nodes[uid]
                if uid > room.uid and abs(other["floor_z"] - room["floor_z"]) <= STEP:
                    _join(builder, level, room, other)


def _join(builder: GraphBuilder, level: Level, room: Node, other: Node) -> None:
    """Puts an opening along the widest open stretch between the two, if there is one."""
    outline, other_outline = builder.index[room.uid], builder.index[other.uid]
    shared_edge = outline.boundary.intersection(other_outline.buffer(OPEN_GAP, join_style="mitre"))
    stretches = []
    for line in shapely.get_parts(shared_edge):
        for ends in pairwise(line.coords):
            stretches += _open_stretches(builder, level, LineString(ends), other_outline)
    if not stretches:
        return
    widest = max(stretches, key=lambda stretch: stretch.length)
    place = {"x": widest.centroid.x, "y": widest.centroid.y, "z": room["floor_z"], "yaw": long_side(widest)}
    sizes = {"width": widest.length, "height": min(room["height"], other["height"]), "height_measured": True}
    door = builder.add("Door", None, level.uid, level, type="opening", state="open", **place, **sizes)
    builder.draft.link(door.uid, "CONNECTS", [room.uid, other.uid])


def _open_stretches(builder: GraphBuilder, level: Level, side: LineString, other: shapely.Geometry) -> list[LineString]:
    """What is left of a room's side, moved halfway to the other room, once the walls there are taken out."""
    if side.length < NARROWEST:
        return []
    here, there = shapely.get_coordinates(shapely.shortest_line(side.centroid, other))
    halfway = shapely.transform(side, lambda xy: xy + (there - here) / 2)
    reach = math.dist(here, there) / 2 + SLACK
    walls = [
        axis.buffer(builder.graph.nodes[uid]["thickness"] / 2 + reach, cap_style="flat")
        for uid, axis in builder.index.near("Wall", level.number, halfway, THROUGH_WALL).items()
    ]
    free = halfway.intersection(other.buffer(reach)).difference(shapely.union_all(walls))
    return [part for part in shapely.get_parts(free) if part.length >= NARROWEST]
