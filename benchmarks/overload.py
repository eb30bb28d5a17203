"""Six runaway queries, or 20 exports, at once: the server's memory, and how long small requests wait meanwhile.

python -m benchmarks.overload [SITE], where SITE is by default the generated floor of 500 rooms and 10,000 nodes.
"""

from __future__ import annotations

import itertools
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.clients import OFFICES, Link, Refusal
from benchmarks.measure import print_table, seconds
from benchmarks.service_site import write_site
from tests.service.rig import serving

RUNAWAYS = {
    "paths": "MATCH p = (a:Room)-[:LEADS_TO*]->(b:Room) RETURN count(p)",
    "products": "MATCH (a:Object), (b:Object), (c:Object) WHERE a.x + b.x < c.x RETURN count(*)",
    "lists": "RETURN size(reduce(s = 'x', n IN range(1, 40) | s + s))",
    "loops": (
        "WITH range(1, 3000) AS l RETURN reduce(a = 0, x IN l | reduce(b = a, y IN l | reduce(c = b, z IN l | z)))"
    ),
}
EXPORTS = ".ifc", ".ttl", ".png", ".json", ".yaml"


def megabytes(server: psutil.Process) -> int:
    total = 0
    for process in (server, *server.children()):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total >> 20


def outcome(port: int, path: str, **body: str) -> int:
    try:
        Link(port)(path, **body)
    except Refusal as refusal:
        return refusal.args[0]
    return 200


def under(db: Path, load: Sequence[Callable[[int], int]]) -> list[object]:
    with serving(db, "--read-only") as server, ThreadPoolExecutor(len(load) + 1) as clients:
        link, process = Link(server.port), psutil.Process(server.process.pid)
        rooms = [row["uid"] for row in link.json("/v1/query", cypher="MATCH (r:Room) RETURN r.uid AS uid")["rows"]]
        small = [
            partial(link, "/v1/query", cypher=OFFICES),
            partial(link, "/v1/status"),
            partial(link, "/v1/route", start=rooms[1], goal=rooms[-1]),
            partial(link, "/v1/outline", node=rooms[1]),
        ]
        for request in small:
            request()
        time.sleep(3)
        memory, waits, done = [megabytes(process)], [], threading.Event()

        def watch() -> None:
            while not done.wait(0.05):
                memory.append(megabytes(process))

        clients.submit(watch)
        start, running = time.perf_counter(), [clients.submit(job, server.port) for job in load]
        try:
            for request in itertools.cycle(small):
                time.sleep(0.05)
                waits.append(seconds(request))
                if all(job.done() for job in running):
                    break
        finally:
            done.set()
        statuses = dict(Counter(job.result() for job in running))
        return [statuses, time.perf_counter() - start, memory[0], max(memory), float(np.median(waits)), max(waits)]


def main(db: Path) -> None:
    loads = {
        f"6 runaway queries: {name}": [partial(outcome, path="/v1/query", cypher=cypher)] * 6
        for name, cypher in RUNAWAYS.items()
    }
    loads["20 exports"] = [partial(outcome, path=f"/v1/export?name=site{extension}") for extension in EXPORTS] * 4
    print_table(
        ["At once", "Statuses", "Seconds", "MB before", "Peak MB", "Small requests: median s", "Slowest s"],
        ([name, *under(db, load)] for name, load in loads.items()),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        site = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not sys.argv[1:]:
            write_site(site)
        main(site)
