"""Corrections by the command, Python and HTTP on a small and a large site, and what they add to a live update."""

from __future__ import annotations

import itertools
import json
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import pix2g_kg
from benchmarks.measure import DATA, PIX2G, print_table, run
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.schema.errors import Pix2gError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.service.client import Client
from pix2g_kg.store.folder import SiteFolder
from tests.mapping.floors import cells, write_map
from tests.service.rig import serving

REPEATS = 3


def cases(graph: Graph, room: Node) -> dict[str, dict[str, Any]]:
    (door, *_), (x, y, _) = graph.sources(room.uid, "CONNECTS"), room.position
    other = graph.targets(room.uid, "LEADS_TO")[0]
    return {
        "rename": {"uid": room.uid, "name": "Lab"},
        "merge_rooms": {"uids": [room.uid, other.uid]},
        "split_room": {"uid": room.uid, "start": [x, y], "end": [x + 1, y], "wall": True},
        "add_door": {"point": list(door.position)},
        "delete_room": {"uid": room.uid},
    }


def milliseconds(correct: Callable[[], object], site: Any) -> int:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        correct()
        times.append(time.perf_counter() - start)
        site.undo(site.corrections()["corrections"][-1]["id"])
    return round(1000 * median(times))


def by_interface(db: Path) -> dict[str, list[int]]:
    with pix2g_kg.open(db) as site:
        graph = site.graph()
        room = min((r for r in graph.labelled("Room") if graph.targets(r.uid, "LEADS_TO")), key=lambda r: -r["y"])
        rows = {}
        for name, arguments in cases(graph, room).items():
            params = [f"--param={k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in arguments.items()]
            ways = partial(run, PIX2G, "correct", name, *params, "--db", db), partial(getattr(site, name), **arguments)
            rows[name] = [milliseconds(way, site) for way in ways]
    with serving(db) as server, Client(server.url) as client:
        for name, arguments in cases(graph, room).items():
            rows[name].append(milliseconds(partial(getattr(client, name), **arguments), client))
    return rows


def live_cpu_seconds(db: Path, corrects: bool) -> tuple[int, float]:
    """Maps half a real log, corrects every room in three ways, and times the other half."""
    observations = list(open_source(next((DATA / "laser").glob("csail*"))).observations())
    with SiteFolder.open(db, write=True) as folder:
        mapper = Mapper(folder)
        for observation in observations[: len(observations) // 2]:
            mapper.observe(observation)
        mapper.flush()
        rooms = [room for room in mapper.graph.labelled("Room") if mapper.graph.targets(room.uid, "LEADS_TO")]
        wanted = [cases(mapper.graph, room) for room in rooms if corrects]
        for case, name in itertools.product(wanted, ("rename", "split_room", "add_door")):
            with suppress(Pix2gError):
                getattr(mapper, name)(**case[name])
        start = time.process_time()
        for observation in observations[len(observations) // 2 :]:
            mapper.observe(observation)
        return len(mapper.corrections()["corrections"]), time.process_time() - start


def main(home: Path) -> None:
    large = write_map(home / "large", own=np.vstack([cells(24)[18:-18]] * 10))
    for number, source in enumerate((DATA / "rooms/slam/fr079/map.yaml", large)):
        rooms = pix2g_kg.build(source, db=home / str(number)).graph.labelled("Room")
        rows = [[name, *times] for name, times in by_interface(home / str(number)).items()]
        print_table([f"Milliseconds at {len(rooms)} rooms", "Command", "Python", "HTTP"], rows)
    rows = [live_cpu_seconds(home / f"live-{corrects}", corrects) for corrects in (False, True)]
    print_table(["Corrections in force", "CPU seconds to map on"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
