"""What `next_goal` answers. The service imports this without the geometry behind it."""

from __future__ import annotations

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from pix2g_kg.queries.answers import XYZ, PoseStamped, Ref

Action = Literal["scan", "camera", "arrive", "stop"]


class Heat(TypedDict):
    """A guess, not an observation: [x, y, chance of the exit] for squares of `cell` metres."""

    cell: float
    squares: list[list[float]]


class LikelyRoom(Ref):
    chance: float


class NextGoal(TypedDict):
    """Go to `position`, then: 'scan' and ask again; use the 'camera', and if in vain ask again with the position
    added to `checked`; or 'arrive' at what was sought. 'stop' means that nowhere is left to look.
    `pose` is the position in the robot's own map frame."""

    action: Action
    position: XYZ | None
    room: Ref | None
    note: str
    min_width: float
    pose: NotRequired[PoseStamped]
    position_in_input: NotRequired[XYZ]
    likely_rooms: NotRequired[list[LikelyRoom]]
    heat: NotRequired[Heat]
