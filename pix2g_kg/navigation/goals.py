"""Where a robot on a mapped site should go next: for the exit, for coverage, or for a kind of object."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

import cv2
import numpy as np

from pix2g_kg.navigation.answers import Action, Heat, LikelyRoom, NextGoal
from pix2g_kg.navigation.chart import Chart, frontier
from pix2g_kg.navigation.frontier import frontier_move
from pix2g_kg.navigation.guided import follow
from pix2g_kg.navigation.prior import Prediction, predict
from pix2g_kg.navigation.sight import STEP
from pix2g_kg.navigation.site_chart import SiteChart
from pix2g_kg.navigation.ways import Ways
from pix2g_kg.queries.exploring import NARROWEST_FRONTIER, seen_by_camera
from pix2g_kg.queries.places import Atlas, effort, ref
from pix2g_kg.queries.questions import Questions, Start
from pix2g_kg.queries.routes.planner import NoRouteError
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.vocabulary import object_type
from pix2g_kg.semantics.places import chance_of

SEARCH = 15.0
"""Metres of walk that searching a room is worth."""
OVERLOOKED = 0.1
"""The chance that a camera which was in a room missed what is there."""
WIDEST_GAIN = 3.0
"""Metres. A longer frontier promises no more."""
LISTED_ROOMS = 5
HEAT_SHARE = 0.95
"""Of the exit's chance, that the heat map holds."""


class Guide:
    """One question. It only reads the site."""

    def __init__(
        self, site: Questions, atlas: Atlas, start: Start, checked: Sequence[Sequence[float]], width: float
    ) -> None:
        if start is None:
            if len(robots := atlas.graph.labelled("Robot")) != 1:
                raise InputError(f"The site has {len(robots)} robots. Say where the search starts with `start`.")
            start = robots[0].uid
        self._site, self._atlas, self._width = site, atlas, width
        self._where, self._start = start, atlas.place(start)
        self._checked = [atlas.position(point) for point in checked]

    def to(self, target: str, heat: bool) -> NextGoal:
        match target.strip().casefold():
            case "exit":
                return self._to_exit(heat)
            case "coverage":
                return self._to_frontier()
        return self._to_object(target.strip())

    def _to_exit(self, heat: bool) -> NextGoal:
        storey = self._storey()
        prediction = predict(storey.chart, storey.robot)
        usable = prediction._replace(cells=storey.for_planning(prediction.cells, prediction.corner))
        move = follow(usable, storey.robot) or frontier_move(_usable(storey), storey.robot)
        if move is None:
            return self._answer("stop", None, "All floor of this storey that the robot can reach is checked.")
        note = "The exit may be in view from there." if move.camera else "The way to the exit may lead on from there."
        answer = self._answer("camera" if move.camera else "scan", storey.goal(move.path[-1]), note)
        if heat:
            answer["heat"] = _heat(prediction, storey.xy)
        return answer

    def _to_frontier(self) -> NextGoal:
        storey = self._storey()
        chart = _usable(storey)
        ways = Ways(chart.cells, chart.corner, storey.robot)
        edge = ways.image(ways.at_spots(frontier(chart.cells))).astype(np.uint8)
        _, labels, stats, middles = cv2.connectedComponentsWithStats(edge)
        parts = ways.at_spots(labels)
        lengths = np.hypot(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]) * STEP
        gains = np.minimum(lengths, WIDEST_GAIN)[parts] * (lengths[parts] >= NARROWEST_FRONTIER) * (parts > 0)
        if not gains.any():
            return self._answer("stop", None, "No frontier is left on this storey that the robot can reach.")
        best = parts[(gains / (ways.metres + WIDEST_GAIN)).argmax()]
        cells = ways.cells[parts == best]
        middle = cells[np.hypot(*(cells - middles[best][::-1]).T).argmin()]
        return self._answer("scan", storey.goal(middle), f"The map ends there along {lengths[best]:.1f} m.")

    def _to_object(self, word: str) -> NextGoal:
        atlas, here = self._atlas, self._start.position
        seen = atlas.of_type(word) or atlas.named(word)
        for node in sorted(seen, key=lambda node: effort(here, node.position)):
            if position := self._end_of_route(node):
                return self._answer("arrive", position, f"{node['name']} ({node.uid}) was seen there.")
        kind, searched = object_type(word), {self._searched_room(point) for point in self._checked}
        rooms = [(self._chance(kind, room), room) for room in atlas.graph.labelled("Room") if room.uid not in searched]
        rooms.sort(key=lambda pair: -pair[0] / (effort(here, pair[1].position) + SEARCH))
        missing = f"No {kind[:80]!r} {'that was seen can be reached' if seen else 'was seen so far'}."
        for number, (_, room) in enumerate(rooms):
            if position := self._end_of_route(room):
                answer = self._answer("camera", position, f"{missing} {room['name']} is the best room to try.")
                likely = rooms[number : number + LISTED_ROOMS]
                answer["likely_rooms"] = [LikelyRoom(**ref(room), chance=round(chance, 3)) for chance, room in likely]
                return answer
        answer = self._to_frontier()
        answer["note"] = f"{missing} No mapped room is left to try. {answer['note']}"
        return answer

    def _searched_room(self, point: Sequence[float]) -> str | None:
        room = self._atlas.room_at((*point, self._start.position[2])[:3], STEP)
        return room.uid if room else None

    def _chance(self, kind: str, room: Node) -> float:
        unseen = max(OVERLOOKED, 1 - room["explored"]) if seen_by_camera(self._atlas.graph, room) else 1.0
        return unseen * chance_of(kind, room["type"])

    def _end_of_route(self, node: Node) -> list[float] | None:
        with suppress(NoRouteError):
            waypoints = self._site.route(self._where, node.uid, self._width)["waypoints"]
            return waypoints[-1] if waypoints else ref(node)["position"]
        return None

    def _storey(self) -> SiteChart:
        return SiteChart(self._atlas, self._site.reader.folder, self._start, self._checked, self._width)

    def _answer(self, action: Action, position: list[float] | None, note: str) -> NextGoal:
        room = self._atlas.room_at(position, STEP) if position else None
        answer = NextGoal(action=action, position=position, room=ref(room) if room else None, note=note)
        if position and self._atlas.is_levelled:
            answer["position_in_input"] = self._atlas.in_input([position])[0]
        return answer


def _usable(storey: SiteChart) -> Chart:
    return Chart(storey.for_planning(storey.chart.cells, storey.chart.corner))


def _heat(prediction: Prediction, xy: Callable[[np.ndarray], np.ndarray]) -> Heat:
    """Squares of two by two cells, which is as finely as the network draws."""
    rows, cols = prediction.exit.shape
    chances = (prediction.exit * prediction.likeliest(HEAT_SHARE)).reshape(rows // 2, 2, cols // 2, 2).sum((1, 3))
    middles = xy(2 * np.argwhere(chances) + 0.5 + prediction.corner).round(3)
    return {
        "cell": 2 * STEP,
        "squares": np.column_stack([middles, chances[chances > 0].astype(float).round(5)]).tolist(),
    }
