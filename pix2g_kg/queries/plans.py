"""Walks through a plan before the robot does, and names the first step that cannot be done."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from pix2g_kg.queries import answers
from pix2g_kg.queries.exploring import coverage
from pix2g_kg.queries.places import Atlas, Place, Where
from pix2g_kg.queries.routes.planner import Rules
from pix2g_kg.queries.routes.router import Router
from pix2g_kg.schema.errors import InputError, NotFoundError

_STEP = re.compile(r"(go[ _]?to|inspect)(?:\((.+)\)|:? (.+))", re.IGNORECASE | re.DOTALL)


def check_plan(
    router: Router, atlas: Atlas, steps: Sequence[str], start: Where | None, rules: Rules
) -> answers.PlanCheck:
    """With no start and no single robot, the plan begins at its first step."""
    robots = atlas.graph.labelled("Robot")
    start = robots[0].uid if start is None and len(robots) == 1 else start
    here = None if start is None else atlas.place(start)
    length = 0.0
    for number, step in enumerate(steps, 1):
        try:
            goal = _goal(atlas, step, here)
            walk = router.walk(atlas, here or goal, goal, rules)
        except (InputError, NotFoundError) as error:
            reason = f"Step {number}, {step[:80]!r}: {error}"
            return {"possible": False, "step": number, "reason": reason, "length": round(length, 2)}
        length += walk.length
        x, y, z = walk.points[-1] if walk.points else goal.position
        here = Place("point", goal.name, (x, y, z), goal.room)
    return {"possible": True, "step": None, "reason": "Every step can be done.", "length": round(length, 2)}


def _goal(atlas: Atlas, step: str, here: Place | None) -> Place:
    if not (parts := _STEP.fullmatch(step.strip())):
        raise InputError("A step reads 'go to PLACE' or 'inspect OBJECT'.")
    words = (parts[2] or parts[3]).strip().strip("'\"")
    inspecting = parts[1].lower() == "inspect"
    if inspecting and here and not atlas.named(words) and (kind := atlas.of_type(words)):
        if not (at_hand := [node for node in kind if atlas.room_of(node) is here.room]):
            elsewhere = dict.fromkeys(room["name"] for node in kind if (room := atlas.room_of(node)))
            raise NotFoundError(
                f"None has been seen in {here.room['name']}, where the robot would be. "
                f"{coverage(atlas.graph, [here.room])} Go first to: {', '.join(list(elsewhere)[:5])}."
            )
        words = min(at_hand, key=lambda node: math.dist(here.position, node.position)).uid
    goal = atlas.place(words, here)
    if inspecting and here and goal.room is not here.room:
        raise InputError(
            f"{goal.name} is in {goal.room['name']}, but the robot would be in {here.room['name']}. Go there first."
        )
    return goal
