"""Lifts as fleet managers know them: one shaft with a stop on each level. The graph has a node for each ride."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.fleet.levels import Level
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import walking_line

ONE_SHAFT = 0.75
"""Metres in plan within which stops lie in one cabin."""


@dataclass(frozen=True)
class Lift:
    node: Node
    """Its first ride, whose name it takes."""
    stops: dict[int, np.ndarray]
    """x and y by level. They are the same on each, unless the levels were mapped in frames of their own."""


def lifts_of(graph: Graph, levels: list[Level]) -> list[Lift]:
    rides = [stair for stair in shapes.in_order(graph.labelled("Stair")) if stair["type"] == "elevator"]
    lifts: list[Lift] = []
    for ride in sorted(rides, key=lambda ride: ride["z"]):
        ends = walking_line(ride)[[0, -1]]
        lower, upper = (min(levels, key=lambda level: abs(level.elevation - z)).number for z in ends[:, 2])
        foot, head = ends[:, :2]
        arriving = (lift for lift in lifts if lower in lift.stops and math.dist(lift.stops[lower], foot) < ONE_SHAFT)
        if (lift := next(arriving, None)) is None:
            lifts.append(lift := Lift(ride, {lower: foot}))
        lift.stops[upper] = lift.stops[lower] if math.dist(lift.stops[lower], head) < ONE_SHAFT else head
    return lifts
