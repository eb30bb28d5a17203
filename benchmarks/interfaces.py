"""Each named query, question and export, by the command, Python and HTTP, on a site and one ten times as large.

python -m benchmarks.interfaces [FOLDER] maps the two sites first, unless FOLDER has them from an earlier run.
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pix2g_kg
from benchmarks.building import SIZES, build_both
from benchmarks.measure import PIX2G, apart, print_table, run, within
from pix2g_kg.exporters.formats import FORMATS
from pix2g_kg.queries import named
from pix2g_kg.schema.graph import Graph
from pix2g_kg.service.client import Client
from pix2g_kg.service.operations import Operations
from tests.service.rig import serving

QUESTION_REPEATS = 9
INTERFACES = "Command", "Python", "HTTP"


class Case(NamedTuple):
    name: str
    command: list[object] | None
    call: Callable[[Any], object]
    """Takes a `Client`, or the same operations in this process."""
    repeats: int = QUESTION_REPEATS


class _Local(Operations):
    export = pix2g_kg.Site.export


def cases(graph: Graph, out: Path) -> Iterator[Case]:
    rooms = sorted(graph.labelled("Room"), key=lambda room: (room["z"], room["x"] + room["y"]))
    near, far = rooms[0], rooms[-1]
    values = {"type": "chair", "room": near["name"], "uid": near.uid}
    for query in named.named_queries().values():
        params = {name: value for name, value in values.items() if f"${name}" in query.cypher}
        command = ["query", query.name, *(f"--param={name}={value}" for name, value in params.items())]
        yield Case(f"query {query.name}", command, lambda site, a=(query.name, params): site.query(*a))
    point = [near[axis] for axis in "xyz"]
    yield Case("schema", None, lambda site: site.schema())
    yield Case("outline", None, lambda site: site.outline())
    yield Case("find", None, lambda site: site.find("seat", near=near.uid))
    yield Case("locate", None, lambda site: site.locate(point))
    yield Case("unexplored", None, lambda site: site.unexplored(near.uid))
    yield Case("route, end to end", ["route", near.uid, far.uid], lambda site: site.route(near.uid, far.uid))
    yield Case("goal_pose", None, lambda site: site.goal_pose("chair", near.uid))
    yield Case("check_plan", None, lambda site: site.check_plan([f"go to {far.uid}", "go to chair"], near.uid))
    for target in ("exit", "coverage", "umbrella"):
        yield Case(f"next_goal {target}", None, lambda site, target=target: site.next_goal(target, near.uid), 3)
    for extension in FORMATS:
        path = out / f"site{extension}"
        yield Case(f"export {extension}", ["export", path], lambda site, path=path: site.export(path), 3)


def costs_of(db: Path, out: Path) -> dict[str, list[tuple[float, float] | None]]:
    """Seconds and peak megabytes by each interface. The median of Python and HTTP leaves out loading the site."""
    costs = {}
    with (
        pix2g_kg.open(db) as site,
        serving(db, "--read-only") as server,
        Client(server.url) as client,
    ):
        local = _Local(site.reader)
        for name, command, call, repeats in cases(site.graph(), out):
            whole = run(PIX2G, *command, "--db", db) if command else None
            costs[name] = [(whole.wall, whole.megabytes) if whole else None]
            for process, way in ((os.getpid(), local), (server.process.pid, client)):
                costs[name].append(within(process, partial(call, way), repeats))
    return costs


def main(home: Path) -> None:
    sites = [home / name for name in SIZES]
    usual, large = (apart(costs_of, db, home / "out") for db in (sites if sites[-1].exists() else build_both(home)))
    rows = []
    for name in usual:
        pairs = [(a, b) if a and b else None for a, b in zip(usual[name], large[name], strict=True)]
        times = [f"{1000 * pair[0][0]:,.1f}, {1000 * pair[1][0]:,.1f}" if pair else "" for pair in pairs]
        growth = max(b[0] / a[0] for a, b in filter(None, pairs))
        rows.append([name, *times, growth, ", ".join(f"{pair[1][1]:.0f}" if pair else "-" for pair in pairs)])
    print_table(["Milliseconds at 24 and 240 rooms", *INTERFACES, "Worst growth", "Peak MB at 240"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
