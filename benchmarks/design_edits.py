"""Moves and removes walls and doors in an IFC file, as a designer would who had drawn them otherwise."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import ifcopenshell
import ifcopenshell.api.root
import numpy as np
import shapely
from ifcopenshell.util.placement import get_local_placement

from pix2g_kg.exporters import shapes
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import axis

MOVE = 0.2
"""Metres: across its axis for a wall, along its wall for a door."""


class Edit(NamedTuple):
    node: Node
    level: int
    outline: shapely.Polygon
    step: np.ndarray | None
    """None removes it."""


def possible_edits(design: Graph, scanned: dict[int, shapely.Geometry], random: np.random.Generator) -> list[Edit]:
    """A move and a removal for each door and wall of the rooms that were scanned, by level."""
    edits = []
    for level, rooms in scanned.items():
        nodes = shapes.levels(design)[level]
        holes = shapely.union_all([shapes.opening_outline(design, n, 0.2) for n in nodes["Door"] + nodes["Window"]])
        for wall in nodes["Wall"]:
            line = shapely.LineString(axis(wall))
            outline = line.buffer(wall["thickness"] / 2, cap_style="flat")
            faces = shapely.MultiLineString([line.offset_curve(side * wall["thickness"] / 2) for side in (1, -1)])
            if faces.difference(holes).intersection(rooms.buffer(0.03)).length > 0.5:
                x, y = np.diff(axis(wall), axis=0)[0] / line.length
                across = np.array([-y, x]) * MOVE * random.choice([-1, 1])
                edits += [Edit(wall, level, outline, across), Edit(wall, level, outline, None)]
        for door in nodes["Door"]:
            outline, wall = shapes.opening_outline(design, door), shapes.host(design, door)
            if door["type"] == "door" and wall and outline.dwithin(rooms, 0.05):
                along = np.array([math.cos(door["yaw"]), math.sin(door["yaw"])])
                inward = np.sign(along @ np.subtract(wall.position, door.position)[:2]) or 1
                edits += [Edit(door, level, outline, along * MOVE * inward), Edit(door, level, outline, None)]
    return [edits[index] for index in random.permutation(len(edits))]


def apart(edits: list[Edit]) -> list[list[Edit]]:
    """Batches in which no two edits touch, so that each has one right answer."""
    batches: list[list[Edit]] = []
    for edit in edits:
        for batch in batches:
            if not any(other.level == edit.level and other.outline.dwithin(edit.outline, 2.0) for other in batch):
                batch.append(edit)
                break
        else:
            batches.append([edit])
    return batches


def write_edited(source: Path, edits: list[Edit], target: Path) -> None:
    model = ifcopenshell.open(source)
    for edit in edits:
        element = model.by_guid(edit.node["design_id"])
        if edit.node.label == "Wall":
            holes = [tie.RelatedOpeningElement for tie in element.HasOpenings]
            parts = [*(tie.RelatedBuildingElement for hole in holes for tie in hole.HasFillings), *holes, element]
        else:
            parts = [element, *(tie.RelatingOpeningElement for tie in element.FillsVoids)]
        if edit.step is None:
            for part in parts:
                ifcopenshell.api.root.remove_product(model, product=part)
        else:
            for part, pose in [(part, get_local_placement(part.ObjectPlacement)) for part in parts]:
                origin = model.createIfcCartesianPoint((pose[:3, 3] + [*edit.step, 0]).tolist())
                axes = [model.createIfcDirection(pose[:3, column].tolist()) for column in (2, 0)]
                part.ObjectPlacement = model.createIfcLocalPlacement(
                    None, model.createIfcAxis2Placement3D(origin, *axes)
                )
    model.write(target)
