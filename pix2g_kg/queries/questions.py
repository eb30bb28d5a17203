"""What a planner can ask of a site. The service offers each public method as a route and a tool.

The docstrings and the notes on the arguments are what a language model reads. Geometry is imported on first use.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, TypeVar

from annotated_types import Ge, Le, MaxLen, MinLen

from pix2g_kg.queries import answers
from pix2g_kg.queries.answers import ROBOT_WIDTH
from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import InputError, NotFoundError, SiteError

if TYPE_CHECKING:
    from pix2g_kg.queries import places
    from pix2g_kg.queries.finder import Finder
    from pix2g_kg.queries.frames import RobotFrames
    from pix2g_kg.queries.places import Atlas, Where
    from pix2g_kg.queries.routes.router import Router
    from pix2g_kg.queries.routes.walks import Rules
    from pix2g_kg.schema.graph import Node

T = TypeVar("T")
_PLACE = "A uid, a name, a phrase such as 'kitchen' or 'something to drink', or a point: [x, y] or [x, y, z]."
Place = Annotated[str | list[float], _PLACE]
Goal = Annotated[str | list[float], f"{_PLACE} Of several that fit, the nearest by walking."]
Near = Annotated[str | list[float] | None, f"Nearest to this by walking first. {_PLACE}"]
Start = Annotated[str | list[float] | None, "Where the robot sets out: a uid, a name or a point."]
Width = Annotated[float, Ge(0), Le(10), "The robot's width in metres."]
Stairs = Annotated[bool, "False for a robot on wheels."]
Avoid = Annotated[list[str] | None, MaxLen(1000), "Rooms, storeys, doors or stairs to keep out of."]
Optimistic = Annotated[bool, "Also cross floor that was not seen, and doors that were shut."]
Poses = Annotated[bool, "Also give `legs`: stamped poses for Nav2, storey by storey, in the robot's own map frame."]
Robot = Annotated[str | None, MaxLen(200), "Whose map frame poses are in. By default the start's, or the only one's."]
Limit = Annotated[int, Ge(1), Le(1000), "Most entries to list."]


class Questions:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._last_atlas: Atlas | None = None

    def outline(
        self,
        node: Annotated[str | None, "The id or name of what to unfold. The whole site if left out."] = None,
        budget: Annotated[int, Ge(100), Le(100_000), "Most tokens to spend."] = 1900,
    ) -> answers.Outline:
        """The building as short text: storeys, rooms, objects and ways. Start here, then unfold node by node."""
        from pix2g_kg.queries.outline import outline

        atlas = self._atlas()
        return outline(atlas.graph, atlas.site if node is None else atlas.node(node), budget)

    def find(
        self,
        what: Annotated[
            str, MaxLen(200), "Any phrase: 'couch', 'something to drink', 'the white mug', 'people', a tag."
        ],
        near: Near = None,
        within: Annotated[str | None, "Only in this room, storey or building."] = None,
        limit: Limit = 10,
    ) -> answers.Found:
        """Find objects, rooms, doors, places or people. With no match, `note` says if they could have been seen."""
        from pix2g_kg.queries.finding import find

        atlas = self._atlas()
        by_walk = None if near is None else partial(self._router.by_walk, atlas, near)
        found = find(atlas, self._finder, what, within, limit, by_walk)
        found["note"] += _why_no_walks(atlas, near)
        return found

    def locate(self, point: Annotated[list[float] | str, "[x, y] or [x, y, z] in metres."]) -> answers.Location:
        """Which room holds this point."""
        from pix2g_kg.queries.exploring import locate

        atlas = self._atlas()
        return locate(atlas, atlas.position(point))

    def beside(
        self,
        target: Annotated[str, "An object, door, place or room. Of several that fit, the nearest by walking."],
        seen_from: Annotated[str | list[float] | None, "A uid, a name or a point. By default the robot."] = None,
        limit: Limit = 10,
    ) -> answers.Surroundings:
        """What lies left of, right of, in front of, behind, on and next to a thing, for someone who looks at it."""
        from pix2g_kg.queries.surroundings import beside

        atlas = self._atlas()
        viewer, targets = atlas.start(seen_from, "seen_from"), atlas.places(target)
        nearest = self._router.distances(atlas, viewer.position, targets, 1) if len(targets) > 1 else {}
        return beside(atlas, targets[next(iter(nearest), 0)], viewer, limit)

    def route(
        self,
        start: Place,
        goal: Goal,
        min_width: Width = ROBOT_WIDTH,
        stairs: Stairs = True,
        avoid: Avoid = None,
        optimistic: Optimistic = False,
        poses: Poses = False,
        robot: Robot = None,
    ) -> answers.Route:
        """A route to a room, object, door, place or point: its rooms, doors, length, and waypoints over free floor."""
        from pix2g_kg.queries.routes.directions import route_of

        atlas = self._atlas()
        origin, rules = atlas.place(start), _rules(atlas, min_width, stairs, avoid, optimistic)
        walk = self._router.walk_to_nearest(atlas, origin, atlas.elsewhere(atlas.places(goal), origin), rules)
        return route_of(atlas, walk, rules, _frames(atlas, robot, origin) if poses or robot else None)

    def tour(
        self,
        start: Place,
        stops: Annotated[
            list[str | list[float]],
            MinLen(1),
            MaxLen(answers.MOST_STOPS),
            "Places, in any order. 'kitchen' is the nearest one, and 'every office' or 'offices on Level 1' all.",
        ],
        min_width: Width = ROBOT_WIDTH,
        stairs: Stairs = True,
        avoid: Avoid = None,
        optimistic: Optimistic = False,
        round_trip: Annotated[bool, "End back at the start."] = False,
        poses: Poses = False,
        robot: Robot = None,
    ) -> answers.Tour:
        """The shortest order in which to visit several places, as for a patrol, with the route of each leg."""
        from pix2g_kg.queries.routes.tours import tour

        atlas = self._atlas()
        origin, rules = atlas.place(start), _rules(atlas, min_width, stairs, avoid, optimistic)
        frames = _frames(atlas, robot, origin) if poses or robot else None
        return tour(self._router, atlas, origin, _listed(stops, "stops"), rules, round_trip, frames)

    def goal_pose(
        self,
        target: Goal,
        start: Start = None,
        min_width: Width = ROBOT_WIDTH,
        stairs: Stairs = True,
        robot: Robot = None,
    ) -> answers.GoalPose:
        """A pose on free floor that faces an object or door, lies in a room, or is at a named place.

        It can be reached from `start`, or else from the middle of its room.
        """
        from pix2g_kg.queries.routes.directions import goal_pose_of

        atlas = self._atlas()
        targets, rules = atlas.places(target), _rules(atlas, min_width, stairs)
        if start is None and len({place.uid for place in targets}) == 1:
            origin = atlas.place(_open_room(targets).uid)
        else:
            origin = atlas.start(start)
        walk = self._router.walk_to_nearest(atlas, origin, atlas.elsewhere(targets, origin), rules)
        return goal_pose_of(atlas, walk, rules, _frames(atlas, robot, origin))

    def unexplored(self, near: Near = None, limit: Limit = 20) -> answers.Unexplored:
        """Rooms that were only partly seen, and the open frontiers where the map ends."""
        from pix2g_kg.queries.exploring import Nearness, unexplored

        atlas = self._atlas()
        if near is None:
            return unexplored(atlas, None, limit)
        found = unexplored(atlas, Nearness(atlas.position(near), partial(self._router.distances, atlas, near)), limit)
        found["note"] += _why_no_walks(atlas, near)
        return found

    def check_plan(
        self,
        steps: Annotated[
            list[str],
            MaxLen(200),
            "Each is 'go to PLACE' or, for things in the room that the robot is then in, 'inspect X', 'pick up X', "
            "'put down X', 'put down X on Y', 'put down X in Y', 'open X' or 'close X'.",
        ],
        start: Start = None,
        min_width: Width = ROBOT_WIDTH,
        stairs: Stairs = True,
        avoid: Avoid = None,
        carries: Annotated[int, Ge(1), Le(100), "How many things the robot can hold at once."] = 1,
    ) -> answers.PlanCheck:
        """Check a plan against the building, and name its first impossible step. By default it starts at the robot."""
        from pix2g_kg.queries.plans import check_plan

        atlas = self._atlas()
        rules = _rules(atlas, min_width, stairs, avoid)
        return check_plan(self._router, atlas, _listed(steps, "steps"), start, rules, carries)

    def changes(
        self,
        since: Annotated[str | float, "An age such as '2h', a time such as '14:30' or 'noon', or an ISO date."],
        limit: Limit = 100,
    ) -> answers.ChangesSince:
        """What is new, gone, moved, renamed, shut or locked since a time. Small shifts in the mapping are left out."""
        from pix2g_kg.queries.history import changes_since

        return changes_since(self.reader.folder, since, limit, self.reader.head()[1])

    def _atlas(self) -> Atlas:
        from pix2g_kg.queries.places import Atlas

        graph, atlas = self.reader.graph(), self._last_atlas
        if not graph.nodes:
            raise SiteError("Nothing had been mapped by then. Ask for a later moment.")
        if atlas is None or atlas.graph is not graph:
            folder = None
            with suppress(SiteError):  # The graph has just been read, so this means Neo4j with no folder.
                folder = self.reader.folder
            atlas = self._last_atlas = Atlas(graph, folder, self._finder)
        return atlas

    @cached_property
    def _finder(self) -> Finder:
        from pix2g_kg.queries.finder import Finder

        return Finder(self.reader)

    @cached_property
    def _router(self) -> Router:
        from pix2g_kg.queries.routes.router import Router

        return Router(self.reader)


def _rules(atlas: Atlas, width: float, stairs: bool, avoid: list[str] | None = None, optimistic: bool = False) -> Rules:
    from pix2g_kg.queries.routes.walks import Rules

    # A type stands for every room of that type, an object for its room, and a storey for its rooms.
    nodes = [node for text in set(_listed(avoid or [], "avoid")) for node in atlas.nodes(text)]
    avoided = [part for node in nodes for part in atlas.rooms_in(node) or [atlas.room_of(node) or node]]
    return Rules(width, stairs, optimistic, frozenset(node.uid for node in avoided))


def _why_no_walks(atlas: Atlas, near: Where | None) -> str:
    """A sentence for the note, if `near` is outdoors, say, or lacks a z."""
    try:
        if near is not None:
            atlas.place(near)
    except (InputError, NotFoundError) as error:
        return f" No walk can start at `near`, so the order is by straight line. {error}"
    return ""


def _listed(values: list[T], argument: str) -> list[T]:
    """Python would read a string as a list of letters."""
    if isinstance(values, str):
        raise InputError(f"`{argument}` is a list, such as [{values[:80]!r}].")
    return values


def _open_room(targets: list[places.Place]) -> Node:
    """The room from which to approach one thing. A door has two."""
    from pix2g_kg.queries.routes.walks import NoRouteError

    rooms = [place.room for place in targets]
    if open_rooms := [room for room in rooms if not room.props.get("no_go")]:
        return open_rooms[0]
    raise NoRouteError(f"No pose at {targets[0].name}: {rooms[0]['name']} is marked no-go.", [rooms[0].uid])


def _frames(atlas: Atlas, robot: str | None, start: places.Place) -> RobotFrames:
    from pix2g_kg.queries.frames import frames_for

    return frames_for(atlas, robot, start)
