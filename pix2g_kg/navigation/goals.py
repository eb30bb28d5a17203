"""Where a robot on a mapped site should go next: for the exit, for coverage, or for a kind of object."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import cv2
import numpy as np

from pix2g_kg.navigation.answers import Action, Heat, LikelyRoom, NextGoal
from pix2g_kg.navigation.chart import Chart, frontier
from pix2g_kg.navigation.frontier import frontier_move
from pix2g_kg.navigation.guided import follow
from pix2g_kg.navigation.prior import Prediction, predict
from pix2g_kg.navigation.sight import STEP
from pix2g_kg.navigation.site_chart import SiteChart, Storey
from pix2g_kg.navigation.ways import Ways
from pix2g_kg.queries.exploring import NARROWEST_FRONTIER, seen_by_camera
from pix2g_kg.queries.frames import frames_for
from pix2g_kg.queries.places import Atlas, Place, Where, ref
from pix2g_kg.queries.routes.directions import final_heading, heading
from pix2g_kg.queries.routes.router import Router
from pix2g_kg.queries.routes.walks import NoRouteError, Rules, Walk
from pix2g_kg.schema.errors import SiteError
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
        self,
        router: Router,
        atlas: Atlas,
        start: Where | None,
        checked: Sequence[Sequence[float]],
        rules: Rules,
        robot: str | None,
    ) -> None:
        self._router, self._atlas, self._rules = router, atlas, rules
        self._start = atlas.start(start)
        self._checked = [atlas.position(point) for point in checked]
        self._frames = frames_for(atlas, robot, self._start)

    def to(self, target: str, heat: bool, new: bool) -> NextGoal:
        match target.strip().casefold():
            case "exit":
                return self._to_exit(heat)
            case "coverage":
                return self._to_frontier()
        return self._to_object(target.strip(), new)

    def _to_exit(self, heat: bool) -> NextGoal:
        for storey in self._charts():
            prediction = predict(storey.chart, storey.robot)
            usable = prediction._replace(cells=storey.for_planning(prediction.cells, prediction.corner))
            if move := follow(usable, storey.robot) or frontier_move(_usable(storey), storey.robot):
                break
        else:
            return self._answer("stop", None, "All floor of this storey that the robot can reach is checked.")
        note = "The exit may be in view from there." if move.camera else "The way to the exit may lead on from there."
        answer = self._answer("camera" if move.camera else "scan", storey.goal(move.path[-1]), note)
        if heat:
            answer["heat"] = _heat(prediction, storey.xy)
        return answer

    def _to_frontier(self) -> NextGoal:
        for storey in self._charts():
            if best := _best_frontier(_usable(storey), storey.robot):
                return self._answer("scan", storey.goal(best[0]), f"The map ends there along {best[1]:.1f} m.")
        return self._answer("stop", None, "No frontier is left on this storey that the robot can reach.")

    def _to_object(self, word: str, new: bool) -> NextGoal:
        atlas = self._atlas
        seen = [place for node in atlas.matching(word) for place in atlas.places_of(node)]
        if seen and not new and (walk := self._walk_to(seen)):
            note = f"{walk.goal.name} ({walk.goal.uid}) was seen there."
            return self._answer("arrive", list(walk.end.position), note, final_heading(walk))
        kind, searched = object_type(word), {self._searched_room(point) for point in self._checked}
        rooms = [atlas.places_of(room)[0] for room in atlas.graph.labelled("Room") if room.uid not in searched]
        chains = self._router.planner(atlas, self._rules).estimates(self._start, rooms)
        leads = [(self._chance(kind, rooms[chain.goal].room), chain.cost, rooms[chain.goal]) for chain in chains]
        leads.sort(key=lambda lead: -lead[0] / (lead[1] + SEARCH))
        missing = f"No {kind[:80]!r} {'that was seen can be reached' if seen else 'was seen so far'}."
        missing = f"Looking for another {kind[:80]!r}." if new else missing
        for number, (_, _, place) in enumerate(leads):
            if walk := self._walk_to([place]):
                note = f"{missing} {place.name} is the best room to try."
                answer = self._answer("camera", list(walk.end.position), note, final_heading(walk))
                likely = leads[number : number + LISTED_ROOMS]
                answer["likely_rooms"] = [
                    LikelyRoom(**ref(at.room), chance=round(chance, 3)) for chance, _, at in likely
                ]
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

    def _walk_to(self, places: list[Place]) -> Walk | None:
        with suppress(NoRouteError):
            return self._router.walk_to_nearest(self._atlas, self._start, places, self._rules)
        return None

    def _charts(self) -> Iterator[SiteChart]:
        floors = self._router.floors()
        if floors is None:
            raise SiteError("Exploring needs the map, which Neo4j does not hold. Give the site folder with --db.")
        return Storey(self._atlas, floors, self._start, self._checked).charts(self._rules.min_width)

    def _answer(self, action: Action, position: list[float] | None, note: str, yaw: float | None = None) -> NextGoal:
        """By default the robot looks on in the direction of its goal."""
        answer = NextGoal(action=action, position=None, room=None, note=note, min_width=self._rules.min_width)
        if position:
            position = answer["position"] = [round(value, 3) for value in position]
            room = self._atlas.room_at(position, STEP)
            answer["room"] = ref(room) if room else None
            if not self._frames.problem:
                yaw = heading(self._start.position, position) if yaw is None else yaw
                answer["pose"] = self._frames.stamped(position, yaw)
            if self._atlas.is_levelled:
                answer["position_in_input"] = self._atlas.in_input([position])[0]
        return answer


def _usable(storey: SiteChart) -> Chart:
    return Chart(storey.for_planning(storey.chart.cells, storey.chart.corner))


def _best_frontier(chart: Chart, robot: np.ndarray) -> tuple[np.ndarray, float] | None:
    """The middle cell and the length of the frontier that promises most for the walk."""
    _, labels, stats, middles = cv2.connectedComponentsWithStats(frontier(chart.cells).view(np.uint8))
    lengths = np.hypot(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]) * STEP
    gains = np.minimum(lengths, WIDEST_GAIN) * (lengths >= NARROWEST_FRONTIER)
    gains[0] = 0
    if not gains.any():
        return None
    ways = Ways(chart.cells, chart.corner, robot)
    parts = ways.at_spots(labels)
    if not (best := parts[(gains[parts] / (ways.metres + WIDEST_GAIN)).argmax()]) or not gains[best]:
        return None
    cells = ways.cells[parts == best]
    return cells[np.hypot(*(cells - middles[best][::-1]).T).argmin()], lengths[best]


def _heat(prediction: Prediction, xy: Callable[[np.ndarray], np.ndarray]) -> Heat:
    """Squares of two by two cells, which is as finely as the network draws."""
    rows, cols = prediction.exit.shape
    chances = (prediction.exit * prediction.likeliest(HEAT_SHARE)).reshape(rows // 2, 2, cols // 2, 2).sum((1, 3))
    middles = xy(2 * np.argwhere(chances) + 0.5 + prediction.corner).round(3)
    return {
        "cell": 2 * STEP,
        "squares": np.column_stack([middles, chances[chances > 0].astype(float).round(5)]).tolist(),
    }
