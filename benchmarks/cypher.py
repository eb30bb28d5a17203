"""The embedded engine: a query while another process commits, and the start-up of `pix2g query`."""

from __future__ import annotations

import multiprocessing
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.measure import print_table, seconds
from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.graph import GraphDelta, Node
from pix2g_kg.store.folder import SiteFolder
from tests.store.sites import write_building

NODES_PER_OFFICE = 20
COMMITS_PER_SECOND = 20


def keep_committing(path: Path) -> None:
    with SiteFolder.open(path, write=True) as folder:
        objects = folder.graph().labelled("Object")
        while True:
            seq = folder.last_seq() + 1
            moved = (objects[(10 * seq + index) % len(objects)] for index in range(10))
            nodes = tuple(Node("Object", node.props | {"x": float(seq)}) for node in moved)
            folder.commit([GraphDelta(site=folder.site, seq=seq, time=seq, nodes=nodes)], {})
            time.sleep(1 / COMMITS_PER_SECOND)


def while_mapping(path: Path, nodes: int) -> list[object]:
    write_building(path, offices=nodes // NODES_PER_OFFICE, objects_per_room=NODES_PER_OFFICE - 4)
    writer = multiprocessing.get_context("spawn").Process(target=keep_committing, args=(path,))
    writer.start()
    with Reader(path) as reader:
        ask = partial(reader.query, "offices_with_chairs")
        first = seconds(ask)
        while reader.head()[1] < 2:
            time.sleep(0.1)
        times = sorted(seconds(ask) for _ in range(3_000_000 // nodes))
        empty = seconds(partial(reader.query, "RETURN 1"), 101)
    writer.kill()
    return [nodes, first * 1000, times[len(times) // 2] * 1000, times[len(times) * 95 // 100] * 1000, empty * 1000]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        header = "Nodes", "First query, ms", "Offices with chairs, median ms", "p95 ms", "RETURN 1, ms"
        print_table(header, [while_mapping(Path(scratch, str(nodes)), nodes) for nodes in (1_000, 10_000, 100_000)])
        small = Path(scratch, "small")
        write_building(small)
        commands = {
            'python -c "import numpy"': [sys.executable, "-c", "import numpy"],
            "pix2g query": [Path(sys.executable).with_name("pix2g"), "query", "offices_with_chairs", "--db", small],
        }
        times = [
            seconds(partial(subprocess.run, each, check=True, capture_output=True), 9) for each in commands.values()
        ]
        rows = [(name, taken * 1000, taken / times[0]) for name, taken in zip(commands, times, strict=True)]
        print_table(("Command", "ms", "Times the baseline"), rows)


if __name__ == "__main__":
    main()
