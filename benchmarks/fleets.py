"""The Nav2 map and the lanes of real maps, held against the maps that the sites were built from."""

from __future__ import annotations

import logging
import tempfile
from contextlib import suppress
from pathlib import Path

import networkx as nx
import numpy as np
import shapely
from scipy.spatial import KDTree

import pix2g_kg
from benchmarks.measure import DATA, PIX2G, print_table, run
from pix2g_kg.schema.errors import NotFoundError
from tests.exporters.test_fleet import Map, by_name, lanes_of, route_graph

MAPS = [*sorted(DATA.glob("ros_maps/**/*.yaml")), *sorted(DATA.glob("rooms/slam/fr0??/map.yaml"))]


def share_near(points: np.ndarray, others: np.ndarray, side: float) -> float:
    """The percentage that lie in a cell with one of the others, whichever way the two grids are turned."""
    return 100 * float(np.mean(KDTree(others).query(points)[0] <= 0.71 * side))


def measured(source_file: Path, home: Path) -> list[object]:
    pix2g_kg.build(source_file, db=home / "site")
    cost = run(PIX2G, "export", home / "site.graph.geojson", "--db", home / "site")
    graph, source = route_graph(home / "site.graph.geojson"), Map(source_file)
    largest = max(nx.weakly_connected_components(graph), key=len)
    on_lanes = [name for name, node in by_name(graph).items() if node in largest]
    with pix2g_kg.open(home / "site") as site:
        written, by_route = Map(site.export(home / "site.yaml")[0]), 0
        for room in site.graph().labelled("Room"):
            with suppress(NotFoundError):
                by_route += bool(site.route(on_lanes[0], room.uid))
    obstacles, side = source.points(source.occupied), max(source.side, written.side)
    along_lanes = shapely.get_coordinates(lanes_of(graph).segmentize(0.02))
    return [
        source_file.parent.name if source_file.stem == "map" else source_file.stem,
        f"{share_near(obstacles, written.points(written.occupied), side):.2f}",
        f"{share_near(written.points(written.free), source.points(source.free), side):.2f}",
        f"{len(on_lanes)} of {by_route}",
        float(KDTree(obstacles).query(along_lanes)[0].min() - source.side / 2),
        cost.cpu,
    ]


def main() -> None:
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            [
                "Map",
                "Obstacles kept, %",
                "Free cells that were free, %",
                "Rooms on lanes, of those with a route",
                "Least clearance, m",
                "CPU s",
            ],
            (measured(path, Path(scratch, str(number))) for number, path in enumerate(MAPS)),
        )


if __name__ == "__main__":
    main()
