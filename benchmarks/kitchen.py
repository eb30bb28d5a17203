"""The real RGB-D kitchen, from pixels to graph with the real detector. Needs the `vision` extra.

The scene holds one room, one table with two cups on it, and 4 to 6 chairs (a model-labelled count).
"""

from __future__ import annotations

import time

import numpy as np
from msgspec.structs import replace

from benchmarks.measure import DATA, print_table
from benchmarks.missions import MergeByCentres, mapped
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.observations import Frame, Scan
from pix2g_kg.schema.pinhole import depth_points
from pix2g_kg.schema.vocabulary import object_type
from pix2g_kg.semantics.view import View
from pix2g_kg.semantics.vision.perceiver import Perceiver

VLP16 = np.arange(-15, 16, 2)
RING_WIDTH = 0.1
"""Degrees, which is one row of pixels."""
CAMERA_FROM_LIDAR = np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1.0]])


def count(graph: Graph, kind: str, *, on: str | None = None) -> int:
    things = [thing for thing in graph.labelled("Object") if object_type(thing["type"]) == kind]
    return sum(on is None or any(t["type"] == on for t in graph.targets(thing.uid, "RESTS_ON")) for thing in things)


def as_lidar(frame: Frame, elevations: np.ndarray = VLP16) -> tuple[Scan, Frame]:
    """A sweep of the depth pixels that lie on the rings of a LiDAR at the camera, and the frame without its depth."""
    points = depth_points(frame.depth, frame.intrinsics, 1)[:, ::2].reshape(-1, 3)
    points = points[points[:, 2] > 0]
    angles = np.degrees(np.arctan2(-points[:, 1], np.hypot(points[:, 0], points[:, 2])))
    on_ring = (abs(angles[:, None] - elevations) < RING_WIDTH / 2).any(axis=1)
    stamp = {"robot": frame.robot, "time": frame.time, "map_from_sensor": frame.map_from_camera @ CAMERA_FROM_LIDAR}
    scan = Scan(**stamp, points=(points[on_ring] @ CAMERA_FROM_LIDAR[:3, :3]).astype(np.float32))
    return scan, replace(frame, depth=None, stream="")


def main() -> None:
    source = open_source(DATA / "kitchen_rgbd")
    level = np.eye(4) if source.map_from_input is None else source.map_from_input
    frames = [frame for frame in source.observations() if isinstance(frame, Frame)]
    backwards = [replace(frame, seq=to.seq, time=to.time) for frame, to in zip(frames[::-1], frames, strict=True)]
    rows = []
    for name, chosen in (("as recorded", frames), ("reversed", backwards), ("half the frames", frames[::2])):
        start, perceiver = time.perf_counter(), Perceiver(source.settings)
        seen = [perceiver(replace(frame, map_from_camera=level @ frame.map_from_camera)) for frame in chosen]
        graph = mapped(seen)
        elapsed = time.perf_counter() - start
        baseline = MergeByCentres()
        for frame in seen:
            if frame.detections:
                baseline.see(View(frame, None))
        rooms = ", ".join(room["type"] for room in graph.labelled("Room"))
        counts = count(graph, "table"), count(graph, "cup", on="table"), count(graph, "chair")
        rows.append([name, rooms, *counts, count(baseline.graph(), "table"), elapsed])
        graph = mapped(part for frame in seen for part in as_lidar(frame))
        counts = count(graph, "table"), count(graph, "cup", on="table"), count(graph, "chair")
        rooms = ", ".join(room["type"] for room in graph.labelled("Room"))
        rows.append([f"{name}, with 16 rings", rooms, *counts, "", ""])
    header = ["Kitchen", "Rooms", "Tables", "Cups on the table", "Chairs", "Tables if merged by centres", "Seconds"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
