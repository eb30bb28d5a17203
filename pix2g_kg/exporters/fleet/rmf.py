"""The building map of Open-RMF, as its traffic editor saves it and `building_map_generator` reads it."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import yaml

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.fleet.lanes import Lanes, lanes_by_level
from pix2g_kg.exporters.fleet.levels import Level, levels_of
from pix2g_kg.exporters.fleet.lifts import ONE_SHAFT, Lift, lifts_of
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import axis, footprint, polygons, shape_of

CABIN = 1.5
"""Metres along each side of a lift's cabin, which is not measured. It shrinks to keep other waypoints outside."""
WIDEST_LEAF = 1.3
"""Metres. A wider door has two leaves."""
_SAME_FRAME = 0.1
"""Metres within which two frames agree."""
_SHORTEST_WALL = 0.05
_DOUBLE_SLIDING = 2
_TYPE_CODES = {str: 1, int: 2, float: 3, bool: 4}


def write_building_map(graph: Graph, path: Path, stored: StoredMap | None, robot: str | None, min_width: float) -> None:
    levels = _in_one_frame(levels_of(graph, stored, robot))
    lifts = lifts_of(graph, levels)
    lanes = lanes_by_level(graph, levels, lifts, stored, min_width)
    names = _unique_names(graph)
    cabins = {names[lift.node.uid]: cabin for lift in lifts if (cabin := _cabin(lift, levels, lanes))}
    building = {
        "name": _plain(path.name[: -len(".building.yaml")]) or "building",
        "coordinate_system": "cartesian_meters",
        "reference_level_name": _name_of(levels[0]),
        "graphs": {},
        "levels": {
            _name_of(level): _level(graph, level, own, names, set(cabins))
            for level, own in zip(levels, lanes, strict=True)
        },
        "lifts": cabins,
        "notes": [note for level in levels for note in level.notes],
    }
    text = yaml.dump(
        building, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None, width=1000, allow_unicode=True
    )
    path.write_text(text, encoding="utf-8")


def _in_one_frame(levels: list[Level]) -> list[Level]:
    """A lift stands at one x and y, so all levels take the frame of the lowest."""
    lowest = levels[0]
    for level in levels[1:]:
        spots = np.array([room.position[:2] for room in level.nodes["Room"]])
        if (apart := np.hypot(*(level.for_robot(spots) - lowest.for_robot(spots)).T).max()) > _SAME_FRAME:
            level.warn(
                f"{_name_of(level)} is in the frame of {_name_of(lowest)}, up to {apart:.1f} m from the robot's own "
                "map of that level. Set the fleet adapter's reference coordinates for it."
            )
    return [dataclasses.replace(level, robot_from_plan=lowest.robot_from_plan) for level in levels]


def _level(graph: Graph, level: Level, lanes: Lanes, names: dict[str, str], cabins: set[str]) -> dict[str, Any]:
    vertices = [[*point, 0, ""] for point in level.for_robot(lanes.points).tolist()]
    for row, node in lanes.stops.items():
        name = names[node.uid]
        if node.label != "Stair":
            vertices[row][3:] = [name, _typed(_roles(node))]
        elif name in cabins:
            vertices[row].append(_typed({"lift_cabin": name}))
        else:
            vertices[row][3] = f"{name}_{_name_of(level)}"
    corners: dict[tuple[float, ...], int] = {}

    def numbered(points: np.ndarray) -> list[int]:
        keys = map(tuple, level.for_robot(points).tolist())
        return [corners.setdefault(key, len(vertices) + len(corners)) for key in keys]

    lane = {"bidirectional": True, "graph_idx": 0, "orientation": "", "speed_limit": 0.0}
    with_leaves = [door for door in level.nodes["Door"] if not shapes.is_bare_opening(door)]
    outlines = [part.exterior for room in level.nodes["Room"] for part in polygons(footprint(room))]
    return {
        "elevation": round(level.elevation, 3),
        "lanes": [[*ends, _typed(lane)] for ends in lanes.lanes.tolist()],
        "doors": [
            [*numbered(shapely.get_coordinates(shape_of(door))), _typed(_door(door, names[door.uid]))]
            for door in with_leaves
        ],
        "walls": [
            [*numbered(piece), _typed({"texture_name": "default", "alpha": 1.0})]
            for wall in level.nodes["Wall"]
            for piece in _between_doors(graph, wall)
        ],
        "floors": [
            {
                "parameters": _typed({"texture_name": "blue_linoleum", "texture_rotation": 0.0, "texture_scale": 1.0}),
                "vertices": numbered(shapely.get_coordinates(outline)[:-1]),
            }
            for outline in outlines
        ],
        "vertices": vertices + [[*corner, 0, ""] for corner in corners],
    }


def _roles(stop: Node) -> dict[str, bool]:
    if stop.label == "Place" and stop["type"] == "dock":
        return {"is_charger": True, "is_holding_point": True, "is_parking_spot": True}
    return {"is_holding_point": True} if stop.label == "Place" else {}


def _door(door: Node, name: str) -> dict[str, Any]:
    """How a door opens is not measured, so each is given the traffic editor's usual hinge."""
    kind = "double_hinged" if door["width"] > WIDEST_LEAF else "hinged"
    swing = {"motion_axis": "start", "motion_degrees": 90.0, "motion_direction": 1, "right_left_ratio": 1.0}
    return {"name": name, "type": kind, "plugin": "normal", **swing}


def _between_doors(graph: Graph, wall: Node) -> Iterator[np.ndarray]:
    """A wall of Open-RMF has no holes, so it stops at each door."""
    gaps = [shapes.opening_outline(graph, door, 0.1) for door in graph.targets(wall.uid, "HOSTS", "Door")]
    for piece in shapely.get_parts(shapely.LineString(axis(wall)) - shapely.union_all(gaps)):
        if piece.length > _SHORTEST_WALL:
            yield shapely.get_coordinates(piece)[[0, -1]]


def _cabin(lift: Lift, levels: list[Level], all_lanes: list[Lanes]) -> dict[str, Any] | None:
    """Open-RMF joins the waypoints that lie inside the cabin, one on each level. Its door faces the lowest lane."""
    served = [
        (level, lanes, row)
        for level, lanes in zip(levels, all_lanes, strict=True)
        for row, node in lanes.stops.items()
        if node.uid == lift.node.uid
    ]
    stops = np.array([lanes.points[row] for _, lanes, row in served]).reshape(-1, 2)
    if len(stops) < 2 or np.ptp(stops, axis=0).max() > ONE_SHAFT:
        levels[0].warn(f"{lift.node['name']} is left out: Open-RMF needs a lane to one spot on two or more levels.")
        return None
    centre, (lowest, lanes, row) = stops.mean(axis=0), served[0]
    lane = next(ends for ends in lanes.lanes.tolist() if row in ends)
    outward = lanes.points[sum(lane) - row] - centre
    others = np.vstack([np.delete(lanes.points, row, axis=0) for _, lanes, row in served])
    # The parser widens the cabin by 5 cm on each side, and a square reaches furthest at its corners.
    room = np.hypot(*(others - centre).T).min() / math.sqrt(2) - 0.06
    side = round(2 * float(max(min(CABIN / 2, room), np.hypot(*(stops - centre).T).max(), 0.05)), 2)
    x, y = lowest.for_robot(centre).tolist()
    floors = [_name_of(level) for level, _, _ in served]
    door = {
        "door_type": _DOUBLE_SLIDING,
        "motion_axis_orientation": 0.0,
        "width": round(0.8 * side, 2),
        "x": 0.0,
        "y": side / 2,
    }
    return {
        "x": x,
        "y": y,
        "yaw": lowest.yaw_for_robot(math.atan2(outward[1], outward[0]) - math.pi / 2),
        "width": side,
        "depth": side,
        "doors": {"door": door},
        "level_doors": {floor: ["door"] for floor in floors},
        "lowest_floor": floors[0],
        "highest_floor": floors[-1],
        "initial_floor_name": floors[0],
        "reference_floor_name": floors[0],
        "plugins": True,
    }


def _name_of(level: Level) -> str:
    return f"L{level.number}" if level.number >= 0 else f"B{-level.number}"


def _unique_names(graph: Graph) -> dict[str, str]:
    """By uid. Tasks name waypoints across the whole building, and a named place has the first claim to its name."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for label in ("Place", "Room", "Door", "Stair"):
        for node in shapes.in_order(graph.labelled(label)):
            name = wanted = _plain(node["name"]) or label
            for number in range(2, len(taken) + 3):
                if name not in taken:
                    break
                name = f"{wanted}_{number}"
            taken.add(names.setdefault(node.uid, name))
    return names


def _plain(name: str) -> str:
    """Names become those of files and of simulated models."""
    return re.sub(r"\W+", "_", name).strip("_")


def _typed(parameters: dict[str, Any]) -> dict[str, list[Any]]:
    return {name: [_TYPE_CODES[type(value)], value] for name, value in parameters.items()}
