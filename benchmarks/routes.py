"""Routes, tours and 'the nearest': how good they are, and their CPU time from Python.

python -m benchmarks.routes [FOLDER] maps the sites first, unless FOLDER has them from an earlier run.
"""

from __future__ import annotations

import itertools
import random
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from PIL import Image
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import pix2g_kg
from benchmarks.measure import DATA, PIX2G, print_table, run
from benchmarks.service_site import write_site
from pix2g_kg.schema.errors import NotFoundError
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import footprint

WAREHOUSES = {"solid racks": 200, "hollow racks": 120, "short racks": 300}
"""Metres of depth. Each is 300 m long. They are mapped as one room, as a room for each aisle, and as a hall with
hundreds of openings."""
REAL = {
    "corridor_loop": "real/corridor_loop/map.pcd",
    "office_wing": "real/office_wing/map.ply",
    "gdc3": "ros_maps/gdc3.yaml",
}
FREE, UNSEEN, OCCUPIED = 254, 205, 0


def write_warehouse(path: Path, name: str) -> Path:
    """A ROS map with cells of 5 cm."""
    image = np.pad(np.full((20 * WAREHOUSES[name] - 8, 6000 - 8), FREE, np.uint8), 4, constant_values=OCCUPIED)
    if name == "solid racks":
        for row, col in itertools.product(range(140, 3900, 90), range(140, 5800, 720)):
            image[row : row + 24, col : col + 640] = OCCUPIED
    elif name == "short racks":
        for row, col in itertools.product(range(100, 5900, 80), range(100, 5700, 460)):
            image[row : row + 20, col : col + 400] = OCCUPIED
    else:
        for row, col in itertools.product(range(140, 2300, 560), range(140, 5900, 110)):
            image[row : row + 480, col : col + 48] = OCCUPIED
            image[row + 2 : row + 478, col + 2 : col + 46] = UNSEEN
    Image.fromarray(image).save(path.with_suffix(".png"))
    keys = "resolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    path.write_text(f"image: {path.stem}.png\n{keys}")
    return path


def build(home: Path) -> None:
    for name in WAREHOUSES:
        pix2g_kg.build(write_warehouse(home / f"{name}.yaml", name), db=home / name)
    for name, file in REAL.items():
        pix2g_kg.build(DATA / file, db=home / name)
    write_site(home / "500 rooms")
    run(PIX2G, "demo", "--db", home / "demo", "--out", home)


def timed(job: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """The answer, and milliseconds of CPU time."""
    start = time.process_time()
    return job(*arguments, **options), 1000 * (time.process_time() - start)


def point_in(room: Node, rng: random.Random) -> list[float]:
    left, bottom, right, top = footprint(room).bounds
    while not shapely.contains_xy(footprint(room), x := rng.uniform(left, right), y := rng.uniform(bottom, top)):
        pass
    return [x, y, room["floor_z"]]


def any_room(site: pix2g_kg.Site, rng: random.Random) -> Node:
    rooms = site.graph().labelled("Room")
    return rng.choices(rooms, [room["area"] for room in rooms])[0]


def warehouses(home: Path) -> None:
    rows = []
    for name, depth in WAREHOUSES.items():
        with pix2g_kg.open(home / name) as site:
            rooms = len(site.graph().labelled("Room"))
            route, first = timed(site.route, [2, 2], [298, depth - 2])
            _, second = timed(site.route, [2, depth - 2], [298, 2])
        command = run(PIX2G, "route", "2,2", f"298,{depth - 2}", "--db", home / name)
        rows.append([f"300 x {depth} m, {name}", rooms, route["length"], first, second, 1000 * command.cpu])
    print_table(["Corner to corner", "Rooms", "Metres", "First, ms", "The other diagonal, ms", "Command, ms"], rows)


def many_rooms(home: Path) -> None:
    rng = random.Random(0)
    with pix2g_kg.open(home / "500 rooms") as site:
        rooms = [room.uid for room in site.graph().labelled("Room")]
        cases = {
            "A new route": [timed(site.route, *rng.sample(rooms, 2))[1] for _ in range(300)],
            "The nearest chair": [timed(site.route, rng.choice(rooms), "chair")[1] for _ in range(50)],
            "The 10 nearest cups": [timed(site.find, "cup", rng.choice(rooms))[1] for _ in range(50)],
        }
    print_table(
        ["Among 500 rooms", "Median ms", "p95 ms"], ([k, *np.percentile(t, [50, 95])] for k, t in cases.items())
    )


def within_rooms(home: Path) -> None:
    rows = []
    for name in REAL:
        rng, routes = random.Random(2), []
        with pix2g_kg.open(home / name) as site:
            for room in (any_room(site, rng) for _ in range(100)):
                with suppress(NotFoundError):
                    routes.append(site.route(point_in(room, rng), point_in(room, rng), 0.5))
        rows.append([name, len(routes), sum("lone points" in str(route["warnings"]) for route in routes)])
    print_table(["Of 100 pairs of points in one room", "Have a route", "With a warning of lone points"], rows)


def nearest(home: Path) -> None:
    extra = []
    with pix2g_kg.open(home / "demo") as site:
        graph = site.graph()
        for room, kind in itertools.product(graph.labelled("Room"), ("chair", "cup", "bin", "monitor")):
            lengths = []
            for thing in (thing for thing in graph.labelled("Object") if thing["type"] == kind):
                with suppress(NotFoundError):
                    lengths.append(site.route(room.uid, thing.uid, 0.5)["length"])
            extra.append(site.route(room.uid, kind, 0.5)["length"] - min(lengths))
    row = [len(extra), sum(metres > 2 for metres in extra), max(extra)]
    print_table(["Goals by type in the demo", "Over 2 m further than the best", "Worst, m"], [row])


def shortest_round_trip(metres: np.ndarray) -> float:
    """Exactly, by an integer programme that forbids each short circuit once it has come up."""
    count = len(metres)
    each, every = np.eye(count), np.ones(count)
    constraints = [LinearConstraint(np.vstack([np.kron(each, every), np.kron(every, each)]), 1, 1)]
    while True:
        result = milp(metres.ravel(), constraints=constraints, integrality=1, bounds=(0, 1 - each.ravel()))
        circuits, members = connected_components(csr_array(result.x.reshape(count, count) > 0.5), directed=False)
        if circuits == 1:
            return result.fun
        for inside in (members == circuit for circuit in range(circuits)):
            constraints.append(LinearConstraint(np.outer(inside, inside).ravel(), 0, inside.sum() - 1))


def tours(home: Path) -> None:
    rows = []
    for name, count in itertools.product(("demo", "gdc3", "500 rooms", "solid racks", "hollow racks"), (10, 50)):
        rng = random.Random(count)
        with pix2g_kg.open(home / name) as site:
            start = max(site.graph().labelled("Room"), key=lambda room: room["area"]).uid
            points = [site.goal_pose(start)["position"]]
            while len(points) <= count:
                with suppress(NotFoundError):
                    points.append(site.goal_pose(point_in(any_room(site, rng), rng), start)["position"])
            metres = np.zeros((count + 1, count + 1))
            for a, b in itertools.permutations(range(count + 1), 2):
                is_known = b < a and count > 10  # Among many stops, the way back is taken to be as long.
                metres[a, b] = metres[b, a] if is_known else site.route(points[a], points[b])["length"]
        with pix2g_kg.open(home / name) as site:
            site.graph()
            tour, cold = timed(site.tour, points[0], points[1:], round_trip=True)
            _, warm = timed(site.tour, points[-1], [[x + 0.1, y, z] for x, y, z in points[:-1]])
        rows.append([name, count, tour["length"], 100 * (tour["length"] / shortest_round_trip(metres) - 1), cold, warm])
    print_table(["Round trip in", "Stops", "Metres", "% over the best order", "First, ms", "The next, ms"], rows)


def main(home: Path) -> None:
    if not (home / "demo").exists():
        build(home)
    for part in (warehouses, many_rooms, within_rooms, nearest, tours):
        part(home)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
