"""The shapes of answers. They are plain dictionaries, the same from Python, HTTP and MCP."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # Before Python 3.12, pydantic cannot read the standard one.

XYZ = list[float]
ROBOT_WIDTH = 0.5
"""Metres, wherever no width is given."""
MOST_STOPS = 200


class Ref(TypedDict):
    """A node in brief."""

    uid: str
    label: str
    name: str
    type: str
    position: XYZ


class Rows(TypedDict):
    """`truncated` says that more rows matched than the limit lets through. `note` says why there may be none."""

    rows: list[dict[str, Any]]
    truncated: bool
    note: NotRequired[str]


class Header(TypedDict):
    stamp: dict[str, int]
    frame_id: str


class Pose(TypedDict):
    position: dict[str, float]
    orientation: dict[str, float]


class PoseStamped(TypedDict):
    """The fields of geometry_msgs/PoseStamped, in a robot's own map frame."""

    header: Header
    pose: Pose


class Leg(TypedDict):
    """The part of a route on one storey. `then` is the stair or lift that leads on to the next leg."""

    storey: Ref
    level: int
    poses: list[PoseStamped]
    then: Ref | None


class Route(TypedDict):
    """Rooms, doors and stairs are in walking order. Waypoints lie on the floor, joined by straight lines."""

    rooms: list[Ref]
    doors: list[Ref]
    stairs: list[Ref]
    waypoints: list[XYZ]
    length: float
    min_width: float
    warnings: list[str]
    goal: NotRequired[Ref]
    yaw: NotRequired[float]
    waypoints_in_input: NotRequired[list[XYZ]]
    legs: NotRequired[list[Leg]]


class Stop(Ref):
    """`given` is the index of the entry in `stops` that asked for it. A point has an empty uid."""

    given: int


class Tour(TypedDict):
    """Each leg is the route to the stop of the same index. A round trip has one more, which leads back."""

    stops: list[Stop]
    legs: list[Route]
    length: float
    min_width: float
    warnings: list[str]


class GoalPose(TypedDict):
    """Where to stand at `object`, and the heading in radians. `pose` is the same in the robot's own map frame."""

    object: Ref | None
    room: Ref
    position: XYZ
    yaw: float
    min_width: float
    warnings: list[str]
    pose: NotRequired[PoseStamped]
    position_in_input: NotRequired[XYZ]
    facing_in_input: NotRequired[XYZ]


class Neighbour(Ref):
    """`side` is 'left', 'right', 'in front', 'behind', 'on' or 'under'. `gap` is the metres of air in plan."""

    side: str
    gap: float
    next_to: bool


class Surroundings(TypedDict):
    """Nearest first. `total` counts the neighbours, listed or not."""

    target: Ref
    seen_from: XYZ
    neighbours: list[Neighbour]
    total: int


class Location(TypedDict):
    room: Ref | None
    storey: Ref | None
    nearest_room: Ref | None
    note: str


class Named(TypedDict):
    uid: str
    name: str


class Match(Ref):
    """`distance` is the walk in metres, where there is a way. `people` were counted in a room at `people_seen`."""

    room: Named | None
    distance: NotRequired[float]
    colour: NotRequired[str]
    people: NotRequired[int]
    people_seen: NotRequired[int]


class Found(TypedDict):
    """`total` counts every match, listed or not. `note` says how much of the site was looked at."""

    matches: list[Match]
    total: int
    note: str


class PartlySeen(Ref):
    explored: float
    seen_by_camera: bool
    distance: NotRequired[float]


class Frontier(TypedDict):
    """Where the map ends with no wall: along a room's outline, or at a door with nothing mapped behind it."""

    kind: Literal["edge", "door"]
    room: Ref
    position: XYZ
    width: float
    distance: NotRequired[float]
    position_in_input: NotRequired[XYZ]


class Unexplored(TypedDict):
    """Given `near`, each entry that can be reached has the `distance` of the walk there."""

    rooms: list[PartlySeen]
    frontiers: list[Frontier]
    note: str


class Outline(TypedDict):
    """`complete` is false where the budget left something folded."""

    text: str
    complete: bool


class PlanCheck(TypedDict):
    """`step` counts from 1, and is the first that cannot be done. `length` is the walk up to it, in metres."""

    possible: bool
    step: int | None
    reason: str
    length: float
    min_width: float


class Change(TypedDict):
    """`change` is 'added', 'removed' or 'changed'. `what` says it in words, and `before` and `after` as properties."""

    change: str
    label: str
    uid: str
    name: str
    type: str
    room: str | None
    what: str
    before: dict[str, Any] | None
    after: dict[str, Any] | None


class ChangesSince(TypedDict):
    """`total` counts every change, listed or not. `since` is in seconds since the Unix epoch."""

    changes: list[Change]
    total: int
    since: float
    note: str


class BriefSchema(TypedDict):
    text: str


class PropertySchema(TypedDict):
    kind: str
    unit: str
    meaning: str


class LabelSchema(TypedDict):
    """`types` counts the nodes of each type that the site has now."""

    meaning: str
    properties: dict[str, PropertySchema]
    types: dict[str, int]


class RelationshipSchema(TypedDict):
    meaning: str
    between: list[str]
    properties: dict[str, PropertySchema]


class NamedQuerySchema(TypedDict):
    meaning: str
    parameters: dict[str, str]


class Schema(TypedDict):
    notes: list[str]
    common_properties: dict[str, PropertySchema]
    labels: dict[str, LabelSchema]
    relationships: dict[str, RelationshipSchema]
    named_queries: dict[str, NamedQuerySchema]
    examples: dict[str, str]
