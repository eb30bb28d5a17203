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
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.vocabulary import object_type
from pix2g_kg.semantics.view import View
from pix2g_kg.semantics.vision.perceiver import Perceiver


def count(graph: Graph, kind: str, *, on: str | None = None) -> int:
    things = [thing for thing in graph.labelled("Object") if object_type(thing["type"]) == kind]
    return sum(on is None or any(t["type"] == on for t in graph.targets(thing.uid, "RESTS_ON")) for thing in things)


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
    header = ["Kitchen", "Rooms", "Tables", "Cups on the table", "Chairs", "Tables if merged by centres", "Seconds"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
