"""A delta of 100 changes into a Neo4j graph of 100,000 nodes, against one statement for each change."""

from __future__ import annotations

import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.measure import print_table, seconds
from pix2g_kg.schema.graph import Edge, Graph, GraphDelta, Node
from pix2g_kg.store import delivery
from pix2g_kg.store.batches import batches, statement
from pix2g_kg.store.server import Server
from tests.server.launcher import Neo4jServer
from tests.store.sites import building, node

SITE = "bench"
WARM_UP, ROUNDS = 15, 15


def deltas(graph: Graph) -> Iterator[GraphDelta]:
    """As mapping makes them: 40 nodes rewritten, 20 new ones, 30 new edges and 10 nodes retired."""
    rng, number = random.Random(0), len(graph.nodes)
    rooms, walls, scenes, objects = (graph.labelled(label) for label in ("Room", "Wall", "Scene", "Object"))
    rng.shuffle(objects)
    for seq in range(graph.seq + 1, 10**9):
        retired = tuple(objects.pop().uid for _ in range(10))
        changed = rng.sample(rooms, 5) + rng.sample(walls, 10) + rng.sample(objects, 25)
        new = [node(SITE, "Object", number := number + 1, "chair", sightings=1, size_x=0.5) for _ in range(20)]
        edges = [Edge(rng.choice(rooms).uid, "CONTAINS", each.uid) for each in new]
        edges += [Edge(rng.choice(scenes).uid, "OBSERVED", each.uid) for each in new[:10]]
        moved = [Node(each.label, each.props | {"x": rng.random(), "last_seen": float(seq)}) for each in changed]
        yield GraphDelta(site=SITE, seq=seq, time=seq, nodes=(*moved, *new), edges=tuple(edges), removed_nodes=retired)


def one_by_one(server: Server, delta: GraphDelta) -> None:
    """The same indexed, parameterised statements on one open session, each committed alone."""
    with server.session(write=True) as session:
        for batch, rows in batches(delta).items():
            for row in rows:
                session.run(statement(batch, "rows", key="uid"), rows=[row]).consume()
        session.run("MATCH (site:Site {site: $site}) SET site.last_delta = $seq", site=SITE, seq=delta.seq).consume()


def measure(server: Server) -> None:
    graph = building(SITE, offices=5000, objects_per_room=16)
    delivery.prepare(server)
    start = time.perf_counter()
    delivery.restore(server, SITE, graph)
    print(
        f"Snapshot of {len(graph.nodes):,} nodes and {len(graph.edges):,} edges: {time.perf_counter() - start:.0f} s\n"
    )
    changes, single, batched = deltas(graph), [], []

    def deliver(delta: GraphDelta) -> None:
        if not delivery.deliver(server, delta):
            raise RuntimeError(f"delta {delta.seq} was not applied")

    for _ in range(WARM_UP + ROUNDS):
        single.append(seconds(partial(one_by_one, server, next(changes))))
        batched += [seconds(partial(deliver, next(changes))) for _ in range(5)]
    slow, fast = statistics.median(single[WARM_UP:]), statistics.median(batched[5 * WARM_UP :])
    rows = [("One statement per change", slow * 1000, 1.0), ("One transaction per delta", fast * 1000, slow / fast)]
    print_table(("100 changes", "Median ms", "Times faster"), rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Neo4jServer(home) as neo4j:
        os.environ.update(neo4j.environment)
        with Server(neo4j.uri) as server:
            measure(server)


if __name__ == "__main__":
    main()
