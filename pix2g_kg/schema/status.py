"""How a live mapper is doing, as Python, HTTP and a worker's receipt all tell it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class VisitStatus:
    """A run of a robot that is held aside, or was moved to join the site."""

    robot: str
    stream: str
    held: int
    """Observations that wait in the site folder until the visit has a place."""
    note: str
    map_from_visit: list[float] | None
    """Row-major 4 x 4, from the robot's own frame to the graph's."""


@dataclass(frozen=True)
class MappingStatus:
    """How far mapping has come, and what holds it up."""

    received: dict[str, int] = field(default_factory=dict)
    """Observations by kind: scans, frames, other."""
    skipped: dict[str, int] = field(default_factory=dict)
    """By kind, because their queue was full; `detections`, for images that the detector had no time for; `strays`,
    whose poses lay far off the robot's trail; and `refused`, which could not be mapped."""
    queued: int = 0
    lag: float = 0.0
    """Seconds that the latest observation waited for the mapper."""
    silent: dict[str, float] = field(default_factory=dict)
    """For each robot whose run has not finished, the seconds since it was last heard."""
    source_error: str | None = None
    """Set while the link to a followed robot is down."""
    last_delta: int = 0
    neo4j_delta: int | None = None
    """The last delta that Neo4j has, if there is a Neo4j."""
    neo4j_error: str | None = None
    error: str | None = None
    """The latest fault in mapping or in a followed source."""
    stalled: bool = False
    """The site cannot be written, so nothing is taken or acknowledged."""
    visits: list[VisitStatus] = field(default_factory=list)
