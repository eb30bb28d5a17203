"""Three robots patrol a simulated office for two hours, with twenty readers, while Neo4j is killed again and again.

A second service takes the same observations undisturbed. python -m benchmarks.soak [MINUTES]
"""

from __future__ import annotations

import heapq
import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pix2g_kg
from benchmarks.agreement import mean_iou, unequal_counts
from benchmarks.clients import Link, answering, crowd, mapper_of
from benchmarks.measure import print_table
from pix2g_kg.schema.graph import Graph
from pix2g_kg.simulation.mission import START, walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.scoring import match_objects, match_rooms
from pix2g_kg.store.folder import SiteFolder
from tests.mapping.floors import assert_sound, contents_of
from tests.server.launcher import Neo4jServer
from tests.service.rig import serving

SEED = 73
SHARES = {"first": (0, 2), "second": (1, 2), "third": (0, 1)}
"""Two robots patrol half of the building each, and one all of it."""
READERS, THINKING = 20, 2.0
CHECKS = 8
"""Neo4j is killed after each but the last."""
SPOOL_MB = 10
"""Small, so that the robots keep in step with each other and with both services."""


def vitals(pid: int, db: Path) -> tuple[Graph, list[object]]:
    with SiteFolder.open(db) as folder, folder.steady() as connection:
        graph, (log,) = folder.graph(), connection.execute("SELECT log_bytes FROM site").fetchone()
    assert_sound(graph)
    disk = sum(file.stat().st_size for file in db.iterdir())
    memory = mapper_of(pid).memory_info().rss, sum(process.memory_info().rss for process in answering(pid))
    return graph, [len(graph.nodes), graph.seq, *(size >> 20 for size in (*memory, log, disk - log))]


def main(minutes: float = 120) -> None:
    world, rows = make_office(SEED), []
    rooms: list[str] = []
    rates = {"scan_rate": 1, "frame_rate": 1, "azimuths": 900, "duration": 60 * minutes}
    walks = [walk(world, SEED, robot=robot, share=share, **rates) for robot, share in SHARES.items()]
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        rough, calm = Path(scratch, "rough"), Path(scratch, "calm")
        neo4j = stack.enter_context(Neo4jServer(Path(scratch, "neo4j")))
        killer, restarts = stack.enter_context(ThreadPoolExecutor(1)), []
        os.environ.update(neo4j.environment)
        server = stack.enter_context(serving(rough, "--neo4j", neo4j.uri))
        pid, port = server.process.pid, server.port
        ports = port, stack.enter_context(serving(calm)).port
        with crowd(port, rooms, READERS, THINKING) as outcomes, ExitStack() as robots:
            senders = {
                robot: [
                    robots.enter_context(
                        pix2g_kg.Sender(
                            f"http://127.0.0.1:{to}", robot=robot, spool=f"{scratch}/{robot}{to}", spool_mb=SPOOL_MB
                        )
                    )
                    for to in ports
                ]
                for robot in SHARES
            }
            for observation in heapq.merge(*walks, key=lambda each: each.time):
                for sender in senders[observation.robot]:
                    sender.send(observation, wait=True)
                if observation.time - START >= 60 * minutes * (len(rows) + 1) / CHECKS:
                    graph, row = vitals(pid, rough)
                    rooms[:] = [room.uid for room in graph.labelled("Room")]
                    rows.append([round((observation.time - START) / 60), *row])
                    print(*rows[-1], file=sys.stderr)
                    restarts.append(killer.submit(neo4j.restart))
            for sender in (sender for pair in senders.values() for sender in pair):
                sender.close(timeout=600)
            graph, row = vitals(pid, rough)
        for restart in restarts:
            restart.result()
        deadline = time.monotonic() + 300
        while Link(port).json("/v1/status")["mapping"]["neo4j_delta"] != graph.seq:
            assert time.monotonic() < deadline, "Neo4j did not catch up"
            time.sleep(0.5)
        with pix2g_kg.open(neo4j=neo4j.uri) as copy, pix2g_kg.open(calm) as undisturbed:
            delivered, reference = contents_of(copy.graph()) == contents_of(graph), undisturbed.graph()
        error = Link(port).json("/v1/status")["mapping"]["error"]
    header = ["Minute", "Nodes", "Deltas", "Mapper MB", "Server MB", "Log on disk MB", "The rest on disk MB"]
    print_table(header, [*rows, [round(minutes), *row]])
    counts, found = Counter(node.label for node in graph.nodes.values()), len(match_objects(world, graph))
    findings = {
        "Neo4j equals the site folder": delivered,
        "mIoU to the undisturbed run": mean_iou(reference, graph),
        "Counts that differ from it": unequal_counts(reference, graph) or "none",
        "True rooms found, and nodes": f"{len(match_rooms(world, graph))} of {len(world.rooms)}, {counts['Room']}",
        "True objects found, and nodes": f"{found} of {len(world.objects)}, {counts['Object']}",
        "Requests": dict(outcomes),
        "Faults in the mapper": error or "none",
    }
    print_table(["At the end", ""], findings.items())


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
