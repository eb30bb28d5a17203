"""Files each observation's geometry in the sparse map, on the right level, and notes which tiles changed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import shapely
from msgspec import Struct, field
from msgspec.structs import replace

from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.schema.observations import Cloud, Grid, PoseCorrection
from pix2g_kg.schema.transforms import motion_between
from pix2g_kg.structure.fusion import loop_closure
from pix2g_kg.structure.fusion.sparse_map import SparseMap, TileKey
from pix2g_kg.structure.fusion.submaps import (
    Patch,
    Sweep,
    SweepKind,
    kept_returns,
    offsets_of,
    patches_of_cloud,
    patches_of_grid,
)
from pix2g_kg.structure.fusion.windows import WORTHWHILE
from pix2g_kg.structure.plan import StairShape
from pix2g_kg.structure.storeys.floors import Floor, split_by_floor
from pix2g_kg.structure.storeys.tracking import DRIFT_STEP, SAME_LEVEL, STOREY_RISE, FloorTracker


class SensorKind(Struct, frozen=True):
    """A sweep is kept once the sensor has moved `step` metres, turned `turn` radians or waited `pause` seconds."""

    name: str
    sweep: SweepKind
    step: float
    turn: float
    pause: float
    effort: float
    """Share of a structural update that one kept sweep earns."""
    patience: int = 0
    """Sweeps to see before choosing the first floor."""


LIDAR = SensorKind("lidar", "spatial", 0.4, 0.35, 1.0, 1 / 4, patience=6)
LASER = SensorKind("laser", "planar", 0.1, 0.1, 0.5, 1 / 16)
DEPTH = SensorKind("depth", "spatial", 0.2, 0.2, 1.0, 1 / 8, patience=30)
GROUND = SensorKind("ground", "ground", 0.2, 0.2, 1.0, 1 / 16)

UPDATE_TRAVEL = 2.0
"""Most metres that a sensor moves between structural updates."""
WALKING_HEIGHTS = 0.1, 1.8
"""Metres above the floor between which an empty voxel counts as seen-free space."""
SAME_MAP = 0.7
"""Share of an earlier grid's free space that a new version of it has too."""
_WAITING_SWEEPS = 100
_FEWEST_RETURNS = 10


class _Sensor(Struct):
    footing: FloorTracker = field(default_factory=FloorTracker)
    recent: list[int] = []
    """Numbers of its latest sweeps."""


class _State(Struct):
    sensors: dict[str, _Sensor] = {}
    changes: dict[TileKey, float] = {}
    unsettled: set[TileKey] = set()
    stairs: list[tuple[str, np.ndarray, float]] = []


class Evidence:
    """All coordinates are in the graph's frame already. A level is an index into `floors`, in order of discovery."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._state: _State = checkpoint.get("map/state", _State) or _State()
        self.map = SparseMap(checkpoint)
        self.floors: list[Floor] = checkpoint.get("map/floors", list[Floor]) or []
        self.changes = self._state.changes
        """Changed cells per tile since it was last segmented."""
        self.unsettled = self._state.unsettled
        """Tiles that changed at all since a wide window last covered them."""

    def add_stairs(self, stairs: Iterable[StairShape]) -> None:
        self._state.stairs += [(stair.footprint.wkt, stair.path, stair.width) for stair in stairs]

    def take_stairs(self) -> list[StairShape]:
        """Those found and not yet in the graph."""
        stairs, self._state.stairs = self._state.stairs, []
        return [StairShape(shapely.from_wkt(footprint), path, width) for footprint, path, width in stairs]

    def save(self) -> None:
        self._checkpoint.put("map/state", self._state)

    def wants(self, kind: SensorKind, robot: str, time: float, pose: np.ndarray) -> bool:
        last = next(reversed(self._recent(kind, robot)), None)
        if last is None:
            return True
        metres, radians = motion_between(last.map_from_sensor, pose)
        return metres >= kind.step - 1e-6 or radians >= kind.turn or abs(time - last.time) >= kind.pause

    def effort(self, kind: SensorKind, robot: str, pose: np.ndarray) -> float:
        """Share of a structural update that a sweep from here earns: more where scans lie far apart."""
        travel = [motion_between(last.map_from_sensor, pose)[0] for last in self._recent(kind, robot)[-1:]]
        return max([kind.effort, *(metres / UPDATE_TRAVEL for metres in travel)])

    def has_range_sensor(self, robot: str) -> bool:
        return any(f"{kind.name}/{robot}" in self._state.sensors for kind in (LIDAR, LASER))

    def recent_points(self, robot: str, sweeps: int) -> np.ndarray | None:
        clouds = [
            offsets_of(sweep, returns) + sweep.map_from_sensor[:3, 3]
            for sweep in (self._recent(LIDAR, robot) or self._recent(LASER, robot))[-sweeps:]
            if (returns := self.map.returns(sweep.number)) is not None
        ]
        return np.concatenate(clouds) if clouds else None

    def add_sweep(self, kind: SensorKind, robot: str, time: float, pose: np.ndarray, points: np.ndarray) -> None:
        returns = kept_returns(points, kind.sweep)
        if len(returns) < _FEWEST_RETURNS:
            return
        sensor = self._state.sensors.setdefault(f"{kind.name}/{robot}", _Sensor())
        sweep = Sweep(self.map.next_number(), robot, kind.name, time, kind.sweep, pose)
        footing = sensor.footing
        if kind.sweep == "spatial":
            floor_z = footing.step(pose[:3, 3], offsets_of(sweep, returns), self._elevations(), kind.patience)
            if floor_z is not None:
                self._arrive(sensor, floor_z)
        else:
            footing.floor_z = self.floor_under(pose[2, 3])
            footing.level = self._level_at(footing.floor_z)
        sweep.level, sweep.height = footing.level, pose[2, 3] - footing.floor_z
        sensor.recent = [*sensor.recent[-_WAITING_SWEEPS:], sweep.number]
        for key, change in self.map.add_sweep(sweep, returns).items():
            self._touch([key], change)

    def floor_under(self, z: float) -> float:
        """For a sensor that cannot see the floor: a known one, else z = 0 as ROS has it, else just below."""
        below = [floor for floor in self._elevations() if -DRIFT_STEP < z - floor < STOREY_RISE]
        return max(below, default=0.0 if -DRIFT_STEP < z < STOREY_RISE else float(z))

    def ground_all(self) -> None:
        """At the end of a short stream, gives a floor to the sensors that were still choosing one."""
        for sensor in self._state.sensors.values():
            if sensor.footing.mount is None and sensor.footing.trail:
                self._arrive(sensor, sensor.footing.first_floor(self._elevations()))

    def add_grid(self, grid: Grid) -> None:
        level = self._level_at(self.floor_under(grid.map_from_grid[2, 3]))
        patches = {(level, *place): patch for place, patch in patches_of_grid(grid).items()}
        family, owner = f"grid/{grid.robot}/", f"grid/{grid.robot}/{grid.stream}"
        for other in self.map.owners():
            if other != owner and other.startswith(family) and _supersedes(patches, self.map.patches_of(other)):
                self._touch(self.map.add_patches(other, {}, replace=True))
        self._touch(self.map.add_patches(owner, patches, replace=True))

    def levels_for(self, floors: Sequence[Floor]) -> list[int]:
        """The known level of each floor, or a new one."""
        known = dict(enumerate(self._elevations()))
        return [self._level_at(floor.elevation, floor, known) for floor in floors]

    def add_cloud(self, cloud: Cloud, floors: Sequence[Floor], levels: Sequence[int]) -> None:
        patches: dict[TileKey, Patch] = {}
        empties = split_by_floor(np.empty((0, 3)) if cloud.free is None else cloud.free, floors)
        for level, floor, points, free in zip(
            levels, floors, split_by_floor(cloud.points, floors), empties, strict=True
        ):
            points[:, 2] -= floor.elevation
            heights = free[:, 2] - floor.elevation
            free = free[(heights > WALKING_HEIGHTS[0]) & (heights < WALKING_HEIGHTS[1])]
            patches |= {(level, *place): patch for place, patch in patches_of_cloud(points, free, cloud.voxel).items()}
        self._touch(self.map.add_patches(f"cloud/{cloud.robot}", patches, cloud.replaces))

    def correct(
        self, correction: PoseCorrection
    ) -> tuple[Callable[[float], np.ndarray], loop_closure.ShiftNear | None]:
        """Moves the robot's sweeps. Returns the shift by time and, unless nothing moved, the shift by place."""
        own = [sweep for sweep in self.map.sweeps.values() if sweep.robot == correction.robot]
        kind = next((kind for kind in (LIDAR, LASER, DEPTH) if self._recent(kind, correction.robot)), LIDAR)
        new_from_old = loop_closure.shifts([sweep for sweep in own if sweep.sensor == kind.name], correction)
        pairs = [(old, replace(old, map_from_sensor=new_from_old(old.time) @ old.map_from_sensor)) for old in own]
        pairs = [
            (old, new) for old, new in pairs if loop_closure.is_noticeable(old.map_from_sensor, new.map_from_sensor)
        ]
        for name, sensor in self._state.sensors.items():
            if pairs and name.partition("/")[2] == correction.robot:
                sensor.footing.shift(new_from_old(max(sweep.time for sweep in own)))
        shift_near = (
            loop_closure.shifts_by_place(list(self.map.sweeps.values()), [new for _, new in pairs]) if pairs else None
        )
        self._touch(self.map.move_sweeps(new for _, new in pairs))
        return new_from_old, shift_near

    def _arrive(self, sensor: _Sensor, floor_z: float) -> None:
        """The sweeps taken on this floor before it was recognised join it too."""
        first = sensor.footing.mount is None
        level = self._level_at(floor_z)
        if stair := sensor.footing.arrive(level, floor_z):
            self.add_stairs([stair])
        waiting = []
        for sweep in (self.map.sweeps.get(number) for number in reversed(sensor.recent)):
            if sweep is None or sweep.level is not None:
                break
            z = sweep.map_from_sensor[2, 3]
            if first or abs(z - sensor.footing.trail[-1][2]) < 2 * DRIFT_STEP:
                waiting.append(replace(sweep, level=level, height=z - floor_z))
        self._touch(self.map.move_sweeps(waiting))

    def _level_at(self, z: float, floor: Floor | None = None, known: dict[int, float] | None = None) -> int:
        """A level that is chosen leaves `known`."""
        known = dict(enumerate(self._elevations())) if known is None else known
        level = min(known, key=lambda level: abs(known[level] - z), default=None)
        if level is not None and abs(known[level] - z) < SAME_LEVEL:
            del known[level]
            return level
        self.floors.append(floor or Floor.flat(round(z, 3)))
        self._checkpoint.put("map/floors", self.floors)
        return len(self.floors) - 1

    def _elevations(self) -> list[float]:
        return [floor.elevation for floor in self.floors]

    def _recent(self, kind: SensorKind, robot: str) -> list[Sweep]:
        sensor = self._state.sensors.get(f"{kind.name}/{robot}")
        return [self.map.sweeps[n] for n in sensor.recent[-4:] if n in self.map.sweeps] if sensor else []

    def _touch(self, keys: Iterable[TileKey], change: float = WORTHWHILE) -> None:
        for key in keys if change else ():
            self.changes[key] = self.changes.get(key, 0.0) + change
            self.unsettled.add(key)


def _supersedes(new: dict[TileKey, Patch], old: dict[TileKey, Patch]) -> bool:
    """A grid from another file or run is a new version if it covers most of the old one, and else another wing."""
    floors = {key: patch.free for key, patch in old.items() if patch.free is not None}
    covered = sum(np.count_nonzero(free & new[key].free) for key, free in floors.items() if key in new)
    return bool(covered > SAME_MAP * sum(np.count_nonzero(free) for free in floors.values()))
