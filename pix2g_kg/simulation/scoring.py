"""Compares a graph with the truth about the building that it was mapped from."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import shapely

from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.simulation.world import World

MATCH_DISTANCE = 0.5
"""Metres between centres, within which a node of the right type counts as a true object."""


class Match(NamedTuple):
    thing: int
    """Index of the true object."""
    node: Node
    error: float


def match_objects(world: World, graph: Graph) -> list[Match]:
    """One to one, nearest first."""
    pairs = [
        Match(index, node, error)
        for node in graph.labelled("Object")
        for index, thing in enumerate(world.objects)
        if thing.type == node["type"] and (error := math.dist(thing.centre, node.position)) < MATCH_DISTANCE
    ]
    matches: list[Match] = []
    for pair in sorted(pairs, key=lambda pair: pair.error):
        if not any(pair.thing == match.thing or pair.node is match.node for match in matches):
            matches.append(pair)
    return matches


def match_rooms(world: World, graph: Graph) -> dict[int, Node]:
    """For each true room, the node on its storey with an IoU over a half, if there is one."""
    matches = {}
    for node in graph.labelled("Room"):
        footprint = shapely.from_wkt(node["footprint"])
        for index, room in enumerate(world.rooms):
            level = abs(room.floor_z - node["floor_z"]) < 1.0
            if level and (footprint & room.footprint).area > 0.5 * (footprint | room.footprint).area:
                matches[index] = node
    return matches


def offices_with_chairs(world: World) -> set[int]:
    return {thing.room for thing in world.objects if thing.type == "chair" and world.rooms[thing.room].type == "office"}


def class_ious(truth: np.ndarray, labels: np.ndarray) -> dict[Any, float]:
    """Intersection over union of each class in `truth`."""
    return {
        name: float(np.sum((truth == name) & (labels == name)) / np.sum((truth == name) | (labels == name)))
        for name in np.unique(truth).tolist()
    }
