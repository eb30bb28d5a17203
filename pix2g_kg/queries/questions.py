"""What a planner can ask of a site. The service offers each public method as a route and a tool.

The docstrings and the notes on the arguments are what a language model reads. Geometry is imported on first use.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated

from annotated_types import Ge, Le, MaxLen

from pix2g_kg.queries import answers
from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import SiteError

if TYPE_CHECKING:
    from pix2g_kg.queries.finder import Finder
    from pix2g_kg.queries.places import Atlas, ByWalk, Where
    from pix2g_kg.queries.routes.planner import Rules
    from pix2g_kg.queries.routes.router import Router

_PLACE = "A uid, a name, a type such as 'kitchen', or a point: [x, y] or [x, y, z]."
Place = Annotated[str | list[float], _PLACE]
Near = Annotated[str | list[float] | None, f"Nearest to this first. {_PLACE}"]
Start = Annotated[str | list[float] | None, f"Where the robot sets out. {_PLACE}"]
Width = Annotated[float, Ge(0), Le(10), "The robot's width in metres."]
Stairs = Annotated[bool, "False for a robot on wheels."]
Avoid = Annotated[list[str] | None, MaxLen(1000), "Rooms to keep out of, besides those marked no-go."]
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
        return find(atlas, self._finder, what, within, limit, self._by_walk(atlas, near))

    def locate(self, point: Annotated[list[float] | str, "[x, y] or [x, y, z] in metres."]) -> answers.Location:
        """Which room holds this point."""
        from pix2g_kg.queries.exploring import locate

        atlas = self._atlas()
        return locate(atlas, atlas.position(point))

    def route(
        self,
        start: Place,
        goal: Place,
        min_width: Width = 0.0,
        stairs: Stairs = True,
        avoid: Avoid = None,
        optimistic: Annotated[bool, "Also cross floor that was not seen, and doors that were shut."] = False,
    ) -> answers.Route:
        """A route between rooms, objects or points: its rooms, doors, length, and waypoints over seen free floor."""
        atlas = self._atlas()
        origin = atlas.place(start)
        rules = _rules(atlas, min_width, stairs, avoid, optimistic)
        return self._router.route(atlas, origin, atlas.place(goal, origin), rules)

    def goal_pose(
        self,
        target: Annotated[str, "The object's uid or name, or its type for the one nearest to `start`."],
        start: Start = None,
        min_width: Width = 0.0,
        stairs: Stairs = True,
    ) -> answers.GoalPose:
        """A pose on free floor that faces an object, and can be reached from `start` or from the room's middle."""
        atlas = self._atlas()
        origin = None if start is None else atlas.place(start)
        return self._router.goal_pose(atlas, origin, atlas.place(target, origin), _rules(atlas, min_width, stairs))

    def unexplored(self, near: Near = None, limit: Limit = 20) -> answers.Unexplored:
        """Rooms that were only partly seen, and the open frontiers where the map ends."""
        from pix2g_kg.queries.exploring import unexplored

        atlas = self._atlas()
        return unexplored(atlas, atlas.folder, near, limit)

    def check_plan(
        self,
        steps: Annotated[list[str], MaxLen(200), "Each is 'go to PLACE', or 'inspect OBJECT' in the same room."],
        start: Start = None,
        min_width: Width = 0.0,
        stairs: Stairs = True,
        avoid: Avoid = None,
    ) -> answers.PlanCheck:
        """Check a plan against the building, and name its first impossible step. By default it starts at the robot."""
        from pix2g_kg.queries.plans import check_plan

        atlas = self._atlas()
        return check_plan(self._router, atlas, steps, start, _rules(atlas, min_width, stairs, avoid))

    def _atlas(self) -> Atlas:
        from pix2g_kg.queries.places import Atlas

        graph, atlas = self.reader.graph(), self._last_atlas
        if not graph.nodes:
            raise SiteError("Nothing had been mapped by then. Ask for a later moment.")
        if atlas is None or atlas.graph is not graph:
            folder = None
            with suppress(SiteError):  # The graph has just been read, so this means Neo4j with no folder.
                folder = self.reader.folder
            atlas = self._last_atlas = Atlas(graph, folder)
        return atlas

    def _by_walk(self, atlas: Atlas, near: Where | None) -> ByWalk | None:
        return None if near is None else partial(self._router.by_walk, atlas, near)

    @cached_property
    def _finder(self) -> Finder:
        from pix2g_kg.queries.finder import Finder

        return Finder(self.reader)

    @cached_property
    def _router(self) -> Router:
        from pix2g_kg.queries.routes.router import Router

        return Router(self.reader)


def _rules(atlas: Atlas, width: float, stairs: bool, avoid: list[str] | None = None, optimistic: bool = False) -> Rules:
    from pix2g_kg.queries.routes.planner import Rules

    # A type stands for every room of that type.
    rooms = [
        room for text in set(avoid or ()) for room in atlas.named(text) or atlas.of_type(text) or [atlas.node(text)]
    ]
    return Rules(width, stairs, optimistic, frozenset((atlas.room_of(room) or room).uid for room in rooms))
