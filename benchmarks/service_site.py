"""The site that the service is measured on: a generated floor of 500 rooms, with a robot mapping next door."""

from __future__ import annotations

import itertools
from pathlib import Path

import numpy as np

from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.schema.graph import Edge, GraphDelta, Node
from pix2g_kg.schema.observations import FREE, OCCUPIED, Grid
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.simulation.mission import FRAME_RATE, SCAN_RATE
from pix2g_kg.simulation.recording import write_mcap
from pix2g_kg.simulation.source import office_source
from pix2g_kg.store.folder import SiteFolder

WINGS, ROOMS_ALONG, NODES = 10, 25, 10_000
ROOM, DEPTH, HALL, WALL, DOOR = 80, 90, 44, 3, 18
"""In cells of 5 cm."""
KINDS = "office", "office", "office", "meeting room", "storage room"
THINGS = "chair", "chair", "table", "monitor", "cup", "cabinet", "plant", "book"
SPEED = 4.0
"""Times real time, at which the robot sends 8 scans and 16 frames a second."""


def floor_plan() -> np.ndarray:
    """Wings of rooms on both sides of a corridor, off a spine. Each room and corridor has things in the way."""
    rng, wing = np.random.default_rng(0), 2 * DEPTH + HALL
    cells = np.full((WINGS * wing + WALL, HALL + ROOMS_ALONG * ROOM + WALL), OCCUPIED, np.int8)
    cells[WALL:-WALL, WALL:HALL] = FREE
    for top in range(0, WINGS * wing, wing):
        cells[top + DEPTH + WALL : top + DEPTH + HALL, HALL + WALL : -WALL] = FREE
        cells[top + DEPTH + 12 : top + DEPTH + 36, HALL : HALL + WALL] = FREE
        for left in range(HALL, HALL + ROOMS_ALONG * ROOM, ROOM):
            for first, door in ((top, top + DEPTH), (top + DEPTH + HALL, top + DEPTH + HALL)):
                cells[first + WALL : first + DEPTH, left + WALL : left + ROOM] = FREE
                at = left + rng.integers(8, ROOM - DOOR - 6)
                cells[door : door + WALL, at : at + DOOR] = FREE
                row, col = first + rng.integers(22, DEPTH - 32), left + rng.integers(8, ROOM - 24)
                cells[row : row + 8, col : col + 14] = OCCUPIED
            if rng.random() < 0.1:
                cells[top + DEPTH + 20 : top + DEPTH + 26, left + 40 : left + 46] = OCCUPIED
    return cells


def write_site(db: Path) -> None:
    """The floor goes through the mapper. Its objects and room types are then made up, to reach `NODES`."""
    with SiteFolder.open(db, write=True) as folder:
        mapper = Mapper(folder, Settings(segmenter="classical"), online=False)
        mapper.observe(Grid(robot="plan", cells=floor_plan(), resolution=0.05, map_from_grid=planar_pose(-50, 30, 0)))
        mapper.flush()
        graph = folder.graph()
        rooms = [room for room in graph.labelled("Room") if room["area"] < 30]
        nodes = [Node("Room", room.props | {"type": KINDS[n % len(KINDS)]}) for n, room in enumerate(rooms)]
        edges = []
        for n in range(NODES - len(graph.nodes)):
            room, kind, uid = rooms[n % len(rooms)], THINGS[n // len(rooms) % 8], f"{folder.site}:object:{10**6 + n}"
            x, y = room["x"] + n // len(rooms) % 4 * 0.5 - 0.75, room["y"] + n // len(rooms) // 4 * 0.5 - 0.75
            common = {name: room[name] for name in ("site", "first_seen", "last_seen")}
            box = {"size_x": 0.4, "size_y": 0.4, "size_z": 0.8, "yaw": 0.0, "confidence": 0.9, "sightings": 5}
            own = {"uid": uid, "name": f"{kind.capitalize()} {10**6 + n}", "type": kind, "x": x, "y": y, "z": 0.4}
            nodes.append(Node("Object", common | box | own))
            edges.append(Edge(room.uid, "CONTAINS", uid))
        delta = GraphDelta(site=folder.site, seq=graph.seq + 1, time=0.0, nodes=tuple(nodes), edges=tuple(edges))
        folder.commit([delta], {})


def write_walk(bag: Path, seconds: float) -> None:
    """What the robot next door sees, enough to play for that long."""
    count = round(seconds * SPEED * (SCAN_RATE + FRAME_RATE))
    write_mcap(bag, itertools.islice(office_source(0, 3, 36).observations(), count))
