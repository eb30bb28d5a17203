"""Sorts observations into visits, and keeps those that must wait. A visit is a run of one robot in one map frame.

A new stream or storey starts a visit. So does a sign that SLAM has restarted: the poses jump, or the whole map shrinks.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec import Struct, field

from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.pacing import Moment, Pacer
from pix2g_kg.mapping.pose_jumps import Fix, Trajectory
from pix2g_kg.mapping.progress import Progress
from pix2g_kg.schema.observations import UNSEEN, Cloud, Frame, Grid, Observation, PoseCorrection, Scan
from pix2g_kg.schema.transforms import moved
from pix2g_kg.semantics.colours import without_image

KEPT_SIZE, KEPT_PLACE = 0.7, 0.4
"""A whole map succeeds the last if it has this share of its area, and lies over this share of it. A loop closure
moves a map, but does not shrink it."""
_SQUARE = 1.0
"""Metres along the side of the squares in which a whole map's area is counted."""
_FIRST_SQUARES = 10
"""A map as small as this still flickers."""


class Visit(Struct):
    number: int
    robot: str
    stream: str
    level: int | None = None
    map_from_visit: np.ndarray | None = None
    """From its own frame to the graph's. None until it has been placed."""
    site_from_robot: tuple[float, ...] = ()
    """What its observations had been moved by when they came, as in `Settings.transforms`."""
    before_jump: np.ndarray | None = None
    """That of the visit which this one jumped out of."""
    started: float = 0.0
    ended: bool = False
    is_unchecked: bool = False
    """It has been let in with nothing to check, as only a camera without depth had sent."""
    note: str = ""
    """For the user: why it is held, or how it was moved."""
    held: list[int] = []
    """Arrival numbers of the observations that wait, in order."""
    chunks: list[int] = []
    """Likewise, of the clouds that wait for the rest of themselves."""
    chunk_points: int = 0
    size: int = 0
    """How much it has shown: its sweeps, and the squares of its whole maps."""
    judged: tuple[int, int] = (0, 0)
    """Its size, and the site's, when it was last held against the site."""
    trajectories: dict[str, Trajectory] = field(default_factory=dict, name="trails")
    extents: dict[str, np.ndarray] = {}
    """The squares of its last whole map of each type."""
    whole_maps: dict[str, int] = {}
    """The arrival numbers of those."""
    paced: dict[str, Moment] = {}

    @property
    def ready(self) -> list[int]:
        """Those held whose poses are not in doubt."""
        doubted = {fix.arrival for trajectory in self.trajectories.values() for fix in trajectory.doubted}
        return [arrival for arrival in self.held if arrival not in doubted]

    @property
    def waiting(self) -> int:
        return len(self.held) + len(self.chunks)

    @property
    def report(self) -> str:
        if self.map_from_visit is not None:
            return f"The input from '{self.robot}' {self.note}"
        return (
            f"The input from '{self.robot}' {self.note} It is held aside in the site folder until it fits in one "
            f"place, or until the mapper's settings give `transforms.{self.robot}`."
        )


class Visits:
    """What waits is saved with each checkpoint, so it is as safe as what is mapped."""

    def __init__(self, progress: Progress, checkpoint: Checkpoint) -> None:
        self._progress, self._checkpoint = progress, checkpoint
        self.all: list[Visit] = sorted(checkpoint.values("visit/", Visit), key=lambda visit: visit.number)
        self._current = {(each.robot, each.stream, each.level): each for each in self.all if not each.ended}
        self._unsaved: dict[int, Observation] = {}
        self._changed: dict[int, Visit] = {}

    def of(self, robot: str, stream: str, level: int | None, time: float = 0.0) -> Visit:
        visit = self._current.get((robot, stream, level)) or self._begin(robot, stream, level, time)
        self._changed[visit.number] = visit
        return visit

    def latest_of(self, robot: str) -> Visit | None:
        """Among those that have shown something."""
        return next((visit for visit in reversed(self.all) if visit.robot == robot and visit.size), None)

    def unfinished(self) -> list[Visit]:
        """Those with observations that wait."""
        found = [visit for visit in self.all if visit.waiting]
        self._changed |= {visit.number: visit for visit in found}
        return found

    def hold(self, arrival: int, observation: Observation) -> Visit:
        """Files the observation with its visit."""
        key = observation.robot, observation.stream, observation.level
        is_elsewhere = isinstance(observation, PoseCorrection) and key not in self._current
        visit = (is_elsewhere and self.latest_of(observation.robot)) or self.of(*key, observation.time)
        self._changed[visit.number] = visit
        visit.site_from_robot = observation.site_from_robot or visit.site_from_robot
        if visit.map_from_visit is None and visit.note and not Pacer(visit.paced).keeps(observation):
            return visit
        self._unsaved[arrival] = observation
        if isinstance(observation, Grid) or (isinstance(observation, Cloud) and observation.replaces):
            return self._hold_whole_map(visit, arrival, observation)
        if isinstance(observation, Cloud):
            visit.chunks.append(arrival)
            visit.chunk_points += len(observation.points)
            visit.size += 1
            return visit
        visit.held.append(arrival)
        if isinstance(observation, Scan) or (isinstance(observation, Frame) and observation.depth is not None):
            return self._follow(visit, arrival, observation)
        if isinstance(observation, PoseCorrection):
            for trajectory in visit.trajectories.values():
                trajectory.last, trajectory.steady = None, False
            has_jumped = visit.map_from_visit is None and visit.before_jump is not None
            if has_jumped and observation.times[0] < visit.started:
                visit.map_from_visit, visit.note = visit.before_jump, ""  # The jump was a loop closure.
        return visit

    def read(self, arrivals: Iterable[int]) -> Iterator[Observation]:
        return (
            self._unsaved.get(number) or self._checkpoint.get(_held_name(number), Observation) for number in arrivals
        )

    def drop(self, visit: Visit, arrivals: Iterable[int], reason: str = "") -> None:
        """With a reason they count as set aside, and otherwise as mapped or superseded."""
        for arrival in list(arrivals):
            (visit.held if arrival in visit.held else visit.chunks).remove(arrival)
            if self._unsaved.pop(arrival, None) is None:
                self._checkpoint.delete(_held_name(arrival))
            if reason:
                self._progress.set_aside[reason] = self._progress.set_aside.get(reason, 0) + 1
        if not visit.chunks:
            visit.chunk_points = 0

    def end(self, stream: str) -> None:
        for visit in [visit for visit in self._current.values() if visit.stream == stream]:
            self._close(visit, for_good=not stream)

    def save(self) -> None:
        for arrival, observation in self._unsaved.items():
            stored = without_image(observation) if isinstance(observation, Frame) else observation
            self._checkpoint.put(_held_name(arrival), stored)
        for number, visit in self._changed.items():
            self._checkpoint.put(f"visit/{number}", visit)
        self._unsaved, self._changed = {}, {}

    def _begin(self, robot: str, stream: str, level: int | None, time: float) -> Visit:
        self._progress.visits += 1
        visit = self._current[robot, stream, level] = Visit(self._progress.visits, robot, stream, level, started=time)
        self.all.append(visit)
        self._changed[visit.number] = visit
        return visit

    def _close(self, visit: Visit, for_good: bool) -> None:
        """A named stream that goes on after its end is still in the same frame."""
        self._changed[visit.number] = visit
        for trajectory in visit.trajectories.values():
            self.drop(visit, trajectory.end(), "strays")
        if for_good:
            visit.ended = True
            del self._current[visit.robot, visit.stream, visit.level]

    def _after_restart(self, old: Visit, time: float) -> Visit:
        self._close(old, for_good=True)
        visit = self._begin(old.robot, old.stream, old.level, time)
        visit.before_jump, visit.site_from_robot = old.map_from_visit, old.site_from_robot
        return visit

    def _follow(self, visit: Visit, arrival: int, seen: Scan | Frame) -> Visit:
        visit.size += 1
        sensor = type(seen).__name__
        trajectory = visit.trajectories.setdefault(sensor, Trajectory())
        x, y, z = (seen.map_from_sensor if isinstance(seen, Scan) else seen.map_from_camera)[:3, 3].tolist()
        outcome = trajectory.step(Fix(arrival, 0.0 if seen.time_made_up else seen.time, (x, y, z)))
        self.drop(visit, outcome.strays, "strays")
        if not outcome.after_jump or seen.recorded or seen.placed:
            return visit
        since_jump = [number for number in visit.held if number >= outcome.after_jump[0]]
        visit.held = [number for number in visit.held if number < outcome.after_jump[0]]
        visit.trajectories = {name: Trajectory() for name in visit.trajectories}
        new = self._after_restart(visit, seen.time)
        new.held, new.size, new.trajectories = since_jump, len(since_jump), {sensor: trajectory}
        return new

    def _hold_whole_map(self, visit: Visit, arrival: int, whole: Grid | Cloud) -> Visit:
        kind, extent = type(whole).__name__, _extent(whole)
        last = visit.extents.get(kind, extent[:0])
        has_shrunk = len(extent) < KEPT_SIZE * len(last) or np.isin(last, extent).sum() < KEPT_PLACE * len(last)
        if has_shrunk and len(last) > _FIRST_SQUARES:
            visit, last = self._after_restart(visit, whole.time), extent[:0]
        if visit.whole_maps.get(kind) in visit.held:
            self.drop(visit, [visit.whole_maps[kind]])
        visit.held.append(arrival)
        visit.extents[kind], visit.whole_maps[kind] = extent, arrival
        visit.size += max(len(extent) - len(last), not visit.size)
        return visit


def _held_name(arrival: int) -> str:
    return f"held/{arrival}"


def _extent(whole: Grid | Cloud) -> np.ndarray:
    """The squares that the map shows anything of, as sorted numbers."""
    if isinstance(whole, Grid):
        step = max(int(_SQUARE / 2 / whole.resolution), 1)
        rows, cols = np.nonzero(whole.cells[::step, ::step] != UNSEEN)
        points = moved(whole.map_from_grid, np.column_stack([cols, rows, 0 * rows]) * step * whole.resolution)
    else:
        points = whole.points[:: len(whole.points) // 200_000 + 1]
    squares = np.floor(points[:, :2] / _SQUARE).astype(np.int64)
    return np.unique((squares[:, 0] << 32) + squares[:, 1])
