"""Straight lanes that join a level's rooms, doors, named places and lifts, and are clear for a robot of one width.

Each of these stops is put on the centre lines of the free floor. The shortest ways between neighbouring stops are kept
unless they save little, and are then straightened.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from pix2g_kg.exporters.fleet.centre_lines import CentreLines, FreeFloor
from pix2g_kg.exporters.fleet.levels import Level
from pix2g_kg.exporters.fleet.lifts import Lift
from pix2g_kg.exporters.fleet.occupancy import FREE, kept_out, occupancy
from pix2g_kg.exporters.fleet.straightening import Network, straighten
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import footprint, shape_of
from pix2g_kg.structure.topdown import CELL

DETOUR, LEAST_SAVING = 1.5, 3.0
"""A way between two stops gets a lane of its own if the other lanes are longer by this factor and these metres."""
COVERAGE = 12.0
"""Metres. Floor that is further than this from every stop, as in the aisles of a warehouse, gets lanes too."""
NUDGE = 1.0
"""Metres by which a place or lift may be moved to where the robot fits."""
_NOTICEABLE = 0.1
"""Metres by which a place must have been moved for a warning."""
_POINTS_TRIED = 200
_NAMES_LISTED = 10


@dataclass(frozen=True)
class Lanes:
    points: np.ndarray
    """(n, 2) in the graph's frame."""
    lanes: np.ndarray
    """(m, 2) rows of `points`. Each may be driven both ways."""
    stops: dict[int, Node]
    """The room, place or lift that a point stands for."""
    doors: dict[int, Node]
    """The door or opening that a lane passes."""


def lanes_by_level(
    graph: Graph, levels: list[Level], lifts: list[Lift], stored: StoredMap | None, width: float
) -> list[Lanes]:
    found = [_lanes_of(graph, level, lifts, stored, width) for level in levels]
    if not any(len(lanes.lanes) for lanes in found):
        raise InputError(
            f"No two rooms or places have a clear way between them for a robot {width:g} m wide. "
            "Give a smaller --min-width, or name places with `add_place`."
        )
    return found


def _lanes_of(graph: Graph, level: Level, lifts: list[Lift], stored: StoredMap | None, width: float) -> Lanes:
    grid = occupancy(graph, level, stored)
    free = (grid.cells == FREE) & ~grid.covered_by(kept_out(graph, level))
    free[[0, -1]] = free[:, [0, -1]] = False
    floor = FreeFloor(free, width / 2)
    if not free.any() or not len((lines := CentreLines(floor)).steps):
        level.warn(f"Level {level.number} has no free floor on which a {width:g} m robot fits.")
        return Lanes(np.empty((0, 2)), np.empty((0, 2), int), {}, {})
    finder = _Finder(lines, floor, grid.origin)

    spots = [(lift.node, lift.stops[level.number]) for lift in lifts if level.number in lift.stops]
    spots += [(place, np.array(place.position[:2])) for place in level.nodes["Place"]]
    branches = [(node, branch) for node, xy in spots if (branch := finder.branch_to(node, xy))]
    rooms = {point: room for room in level.nodes["Room"] if (point := finder.in_room(room)) is not None}
    passages = {point: door for door in level.nodes["Door"] if (point := finder.in_door(door)) is not None}
    stops = [*rooms, *passages, *(point for _, (point, _) in branches)]

    network = Network(lines.points, grid.origin)
    for way in _ways(lines, _with_coverage(lines, stops)):
        for start, end in itertools.pairwise(way):
            network.join(start, end)
    network.stops |= rooms
    for node, (point, xy) in branches:
        network.join(point, stop := network.add(xy))
        network.stops[stop] = node
    for point, door in passages.items():
        if len(graph.targets(door.uid, "CONNECTS")) > 1:  # A lane may end at a door only if it is a way out.
            network.prune(point)
    thresholds = [shapely.transform(shape_of(door), lambda xy: xy - grid.origin) for door in level.nodes["Door"]]
    straighten(network, floor, thresholds)

    pairs = network.lanes()
    used, lanes = np.unique(pairs, return_inverse=True)
    points = np.array([network.points[point] for point in used]).reshape(-1, 2)
    passing = shapely.STRtree(thresholds).query(shapely.linestrings(points[lanes]), "intersects").T.tolist()
    found = Lanes(
        points + grid.origin,
        lanes,
        {row: network.stops[point] for row, point in enumerate(used.tolist()) if point in network.stops},
        {lane: level.nodes["Door"][door] for lane, door in passing},
    )
    _report(found, spots, level, width)
    return found


class _Finder:
    """Puts stops on the centre lines. Of several points, it takes one that is joined to the most."""

    def __init__(self, lines: CentreLines, floor: FreeFloor, origin: np.ndarray) -> None:
        self._lines, self._floor, self._origin = lines, floor, origin
        self._nearby = KDTree(lines.points)
        self._tree = shapely.STRtree(shapely.points(lines.points + origin))

    def in_room(self, room: Node) -> int | None:
        inside = self._best_joined(self._tree.query(footprint(room), "contains"))
        distances = np.hypot(*(self._lines.points[inside] + self._origin - room.position[:2]).T)
        return int(inside[(distances - 2 * self._lines.clearances[inside]).argmin()]) if len(inside) else None

    def in_door(self, door: Node) -> int | None:
        distance, point = self._nearby.query(door.position[:2] - self._origin)
        return int(point) if distance < door["width"] / 2 and self._lines.reach[point] else None

    def branch_to(self, node: Node, xy: np.ndarray) -> tuple[int, np.ndarray] | None:
        """A point of the lines, and the spot at or near `xy` to which the robot can drive straight from there."""
        goal = xy - self._origin
        near = np.atleast_1d(self._nearby.query(goal, min(_POINTS_TRIED, len(self._lines.points)))[1])
        starts = self._lines.points[near]
        distances = np.maximum(np.hypot(*(starts - goal).T), 1e-9)
        for nudge in np.arange(0, NUDGE, CELL):
            ends = goal + (starts - goal) * np.minimum(nudge / distances, 1)[:, None]
            clear = self._floor.are_clear(np.stack([starts, ends], axis=1))
            if len(best := self._best_joined(near[clear])):
                return int(best[0]), ends[near == best[0]][0]
        return None

    def _best_joined(self, points: np.ndarray) -> np.ndarray:
        reach = self._lines.reach[points]
        return points[(reach == reach.max(initial=0)) & (reach > 0)]


def _with_coverage(lines: CentreLines, stops: list[int]) -> list[int]:
    """Adds the roomiest of the points that are far from every stop, until there are none."""
    stops = sorted(set(stops))
    if not stops:
        return stops
    both_ways = (lines.graph + lines.graph.T).tocsr()
    distances = dijkstra(both_ways, indices=stops, min_only=True)
    distances[np.isinf(distances)] = 0  # No robot gets there.
    spacing = COVERAGE
    if len(stops) == 1:  # One small room must have lanes too.
        spacing = min(COVERAGE, distances.max() / 2)
    far = np.flatnonzero(distances > spacing)
    for point in far[np.argsort(-lines.clearances[far], kind="stable")].tolist():
        if distances[point] > spacing:
            stops.append(point)
            np.minimum(distances, dijkstra(both_ways, indices=point, limit=spacing), out=distances)
    return stops


def _ways(lines: CentreLines, stops: list[int]) -> list[list[int]]:
    """The points of each way between stops: Mehlhorn's graph of neighbouring stops, thinned to a greedy spanner."""
    if not stops:
        return []
    costs, before, nearest = dijkstra(lines.graph, False, stops, True, min_only=True)
    is_bridge = np.not_equal(*nearest[lines.steps.T])
    bridges = lines.steps[is_bridge]
    totals = costs[bridges].sum(axis=1) + lines.costs[is_bridge]
    order = np.argsort(totals, kind="stable")

    def back_to_stop(point: int) -> list[int]:
        trail = [point]
        while before[trail[-1]] >= 0:
            trail.append(int(before[trail[-1]]))
        return trail

    ways = []
    kept: dict[int, dict[int, float]] = defaultdict(dict)
    for (start, end), total in zip(bridges[order].tolist(), totals[order], strict=True):
        first, second = nearest[[start, end]].tolist()
        if not _is_within(kept, first, second, DETOUR * total + LEAST_SAVING):
            kept[first][second] = kept[second][first] = total
            ways.append(back_to_stop(start)[::-1] + back_to_stop(end))

    # A way that saves nothing is still kept if it runs far from the others, as the second half of a ring does.
    off_lanes = dijkstra(lines.graph, False, sorted({*stops, *itertools.chain(*ways)}), min_only=True)
    for start, end in bridges[order].tolist():
        if off_lanes[start] > COVERAGE / 2:
            ways.append(back_to_stop(start)[::-1] + back_to_stop(end))
            np.minimum(off_lanes, dijkstra(lines.graph, False, ways[-1], min_only=True, limit=COVERAGE), out=off_lanes)
    return ways


def _is_within(ways: dict[int, dict[int, float]], start: int, goal: int, limit: float) -> bool:
    queue, done = [(0.0, start)], set()
    while queue:
        cost, stop = heapq.heappop(queue)
        if stop == goal:
            return True
        if stop not in done:
            done.add(stop)
            for other, step in ways[stop].items():
                if cost + step <= limit:
                    heapq.heappush(queue, (cost + step, other))
    return False


def _report(found: Lanes, spots: list[tuple[Node, np.ndarray]], level: Level, width: float) -> None:
    """Names what a robot on the largest network of lanes cannot get to."""
    graph = coo_array((np.ones(len(found.lanes)), found.lanes.T), (len(found.points),) * 2)
    parts = connected_components(graph, directed=False)[1]
    largest = np.bincount(parts[list(found.stops)], minlength=1).argmax()
    reached = {node.uid: found.points[row] for row, node in found.stops.items() if parts[row] == largest}
    for node, xy in spots:
        if node.uid in reached and (moved := math.dist(xy, reached[node.uid])) > _NOTICEABLE:
            level.warn(f"The lane ends {moved:.1f} m from {node['name']}, where a {width:g} m robot does not fit.")
    wanted = [node for node, _ in spots] + [room for room in level.nodes["Room"] if not room.props.get("no_go")]
    if missed := [node["name"] for node in wanted if node.uid not in reached]:
        more = f" and {len(missed) - _NAMES_LISTED} more" if len(missed) > _NAMES_LISTED else ""
        names = ", ".join(missed[:_NAMES_LISTED]) + more
        level.warn(f"On level {level.number}, no clear lane for a {width:g} m robot joins the others to {names}.")
