"""The room schedule, as CSV."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.global_ids import global_ids
from pix2g_kg.queries.tables import csv_text
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import footprint

COLUMNS = (
    *("building", "storey", "number", "name", "type"),
    *("area_m2", "perimeter_m", "height_m", "height_measured", "volume_m3", "doors", "objects"),
    *("explored", "confidence", "no_go", "uid", "global_id", "note", "tags"),
)


def write_schedule(graph: Graph, path: Path) -> None:
    ids = global_ids(graph)
    rows = [_row(graph, room, ids[room.uid]) for level in shapes.levels(graph) for room in level["Room"]]
    # Excel reads accents rightly only after a byte order mark.
    path.write_bytes(csv_text(COLUMNS, rows).encode("utf-8-sig"))


def _row(graph: Graph, room: Node, global_id: str) -> list[Any]:
    building, storey = shapes.ancestor(graph, room, "Building"), shapes.ancestor(graph, room, "Storey")
    things = Counter(thing["type"] for thing in graph.targets(room.uid, "CONTAINS", "Object"))
    return [
        building["name"] if building else "",
        storey["name"] if storey else "",
        shapes.room_number(room),
        room["name"],
        room["type"],
        round(room["area"], 2),
        round(footprint(room).length, 2),
        round(room["height"], 2),
        room.props.get("height_measured"),
        round(room["area"] * room["height"], 2),
        len(graph.sources(room.uid, "CONNECTS", "Door")),
        ", ".join(f"{count} {kind}" for kind, count in sorted(things.items())),
        room.props.get("explored"),
        room.props.get("confidence"),
        room.props.get("no_go", False),
        room.uid,
        global_id,
        room.props.get("note", ""),
        ", ".join(room.props.get("tags", ())),
    ]
