"""Labels, properties and relationships. Constraints, the guard, the API and RDF terms derive from these tables."""

from __future__ import annotations

from typing import Literal, NamedTuple

UNKNOWN = "unknown"
FURTHEST = 1e9
"""Metres from the origin. The Earth's grids stay far below it."""


class Property(NamedTuple):
    kind: Literal["string", "float", "integer", "boolean", "strings", "floats"]
    meaning: str
    unit: str = ""


Role = Literal["space", "opening", "element", "content"]
"""A space holds others. Openings sit in walls. Elements are the rest of what is built. Contents lie in rooms."""


class Label(NamedTuple):
    meaning: str
    properties: dict[str, Property]
    role: Role | None


class Relationship(NamedTuple):
    meaning: str
    ends: tuple[tuple[str, str], ...]
    properties: dict[str, Property]


def _metres(meaning: str) -> Property:
    return Property("float", meaning, "m")


COMMON: dict[str, Property] = {
    "uid": Property("string", "Identity, which lasts as long as the thing does"),
    "site": Property("string", "Id of the site that owns the node"),
    "name": Property("string", "Name for people"),
    "type": Property("string", "Lower-case words; 'unknown' where there is no evidence"),
    "x": _metres("Position"),
    "y": _metres("Position"),
    "z": _metres("Position, up"),
    "first_seen": Property("float", "First observation, since the Unix epoch", "s"),
    "last_seen": Property("float", "Latest observation, since the Unix epoch", "s"),
    "former_uids": Property("strings", "Retired nodes that this one took over; unset if there are none"),
    "note": Property("string", "What an operator or planner wrote about it; unset if nothing"),
    "tags": Property("strings", "Words that an operator or planner gave it; unset if there are none"),
}

_FOOTPRINT = Property("string", "Outline as a WKT polygon in x and y", "m")
_CONFIDENCE = Property("float", "Belief in the type, 0 to 1")
_DESIGN_ID = Property("string", "GlobalId in the design model that it was read from; unset if it was mapped")
_YAW = Property("float", "Heading, anticlockwise from the x axis", "rad")


def _label(meaning: str, role: Role | None, **own: Property) -> Label:
    return Label(meaning, COMMON | own, role)


LABELS: dict[str, Label] = {
    "Site": _label(
        "Everything that one site folder knows",
        "space",
        map_from_input=Property("floats", "Row-major 4 x 4 transform from the input's frame to the graph's"),
        crs=Property("string", "Coordinate reference system of x and y, such as EPSG:25832; unset if local"),
        times_made_up=Property("boolean", "The input had no usable clock, so times give the order only"),
        last_delta=Property("integer", "Number of the last delta applied"),
        design_id=_DESIGN_ID,
    ),
    "Building": _label("Rooms that no open space parts", "space", footprint=_FOOTPRINT, design_id=_DESIGN_ID),
    "Storey": _label(
        "One floor of a building",
        "space",
        level=Property("integer", "As given with the input; otherwise 0 for the lowest storey seen, counting up"),
        elevation=_metres("z of the floor"),
        height=_metres("To the next floor, or to the ceiling on the top storey"),
        design_id=_DESIGN_ID,
    ),
    "Room": _label(
        "A room or corridor; x, y, z is a free spot on its floor",
        "space",
        footprint=_FOOTPRINT,
        area=Property("float", "Area of the footprint", "m2"),
        floor_z=_metres("z of the floor"),
        height=_metres("Floor to ceiling"),
        height_measured=Property("boolean", "False where no ceiling was seen and the height is assumed"),
        explored=Property("float", "How much of the room was seen, 0 to 1"),
        confidence=_CONFIDENCE,
        design_id=_DESIGN_ID,
        number=Property("string", "Room number in the design model; unset for a mapped room"),
        no_go=Property("boolean", "An operator has closed the room to routes"),
        doorways=Property("string", "In a merged room, where its parts' doors were, as WKT; otherwise unset", "m"),
        people=Property("integer", "People that a camera counted here at `people_seen`; unset if none has looked"),
        people_seen=Property("float", "When `people` was counted, since the Unix epoch", "s"),
    ),
    "Scene": _label(
        "The kind of place that the camera saw; x, y, z is where the robot stood",
        "content",
        indoor=Property("boolean", "Indoors or outdoors"),
        confidence=_CONFIDENCE,
    ),
    "Object": _label(
        "A thing that the camera saw; x, y, z is the centre of its box",
        "content",
        size_x=_metres("Box length, along yaw"),
        size_y=_metres("Box width"),
        size_z=_metres("Box height"),
        yaw=_YAW,
        confidence=_CONFIDENCE,
        design_id=_DESIGN_ID,
        sightings=Property("integer", "Detections merged into this object"),
        colour=Property("string", "Its main colour, such as 'red'; unset where no image showed it"),
    ),
    "Place": _label("A point that a person or planner named, such as a 'dock' or a 'waypoint'", "content", yaw=_YAW),
    "Door": _label(
        "A 'door' or a wider 'opening'; x, y, z is the middle of the threshold",
        "opening",
        width=_metres("Clear width"),
        height=_metres("Clear height"),
        state=Property("string", "'open', 'shut' or 'locked'; 'unknown' where the map does not show it"),
        height_measured=Property("boolean", "False where no lintel was seen and the height is assumed"),
        design_id=_DESIGN_ID,
        corrected=Property("boolean", "An operator added the door or set its state; otherwise unset"),
        yaw=Property("float", "Direction of the threshold, along its wall", "rad"),
    ),
    "Wall": _label(
        "An 'interior' or 'exterior' wall, running on through its doors; x, y, z is the middle of its foot",
        "element",
        axis=Property("string", "Centre line as a two-point WKT line string in x and y", "m"),
        height=_metres("Height"),
        thickness=_metres("Thickness"),
        design_id=_DESIGN_ID,
        thickness_measured=Property("boolean", "False where one face was seen and the thickness is assumed"),
        corrected=Property("boolean", "An operator added the wall or deleted a door in it; otherwise unset"),
    ),
    "Window": _label(
        "A window; x, y, z is the middle of its sill",
        "opening",
        width=_metres("Clear width"),
        height=_metres("Clear height"),
        design_id=_DESIGN_ID,
        yaw=Property("float", "Direction of the sill, along its wall", "rad"),
    ),
    "Stair": _label(
        "A stair between two floors; x, y, z is its foot",
        "element",
        footprint=_FOOTPRINT,
        path=Property("string", "Walking line from foot to head, as a WKT line string with z", "m"),
        width=_metres("Width of the flight"),
        design_id=_DESIGN_ID,
        rise=_metres("Height from foot to head"),
    ),
    "Robot": _label("A robot, at its latest sensor position", None, yaw=_YAW),
}


def _playing(*roles: Role) -> tuple[str, ...]:
    return tuple(name for name, label in LABELS.items() if label.role in roles)


OPENINGS = _playing("opening")
ELEMENTS = _playing("element")
BUILT = ELEMENTS + OPENINGS
"""What a storey holds besides its rooms."""
CONTENTS = _playing("content")


def _ends(starts: str, ends: str) -> tuple[tuple[str, str], ...]:
    return tuple((start, end) for start in starts.split() for end in ends.split())


RELATIONSHIPS: dict[str, Relationship] = {
    "CONTAINS": Relationship(
        "The tree of the site. What lies in no room hangs on the nearest level above",
        _ends("Site", "Building")
        + _ends("Building", "Storey")
        + _ends("Storey", " ".join(("Room", *BUILT)))
        + _ends("Room Storey Site", " ".join(CONTENTS)),
        {},
    ),
    "OBSERVED": Relationship("The object was in view during the scene", _ends("Scene", "Object"), {}),
    "CONNECTS": Relationship("The door or stair opens into the room", _ends("Door Stair", "Room"), {}),
    "LEADS_TO": Relationship(
        "One can walk from room to room; stored both ways, by the shortest door or stair",
        _ends("Room", "Room"),
        {
            "distance": _metres("From one room's spot through the door to the other's"),
            "width": _metres("Clear width of the door or stair"),
            "via": Property("string", "uid of the door or stair"),
        },
    ),
    "ADJACENT_TO": Relationship("The rooms share a wall; stored both ways", _ends("Room", "Room"), {}),
    "BOUNDS": Relationship("The wall has a face in the room", _ends("Wall", "Room"), {}),
    "HOSTS": Relationship("The door or window sits in the wall", _ends("Wall", " ".join(OPENINGS)), {}),
    "WINDOW_OF": Relationship("The room has the window", _ends("Window", "Room"), {}),
    "RESTS_ON": Relationship("The first object stands on the second", _ends("Object", "Object"), {}),
    "LOCATED_IN": Relationship("The robot is in the room now", _ends("Robot", "Room"), {}),
}
