"""Files each observation's geometry in the sparse map, on the right level, and notes which tiles changed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import shapely
from cachetools import LRUCache
from msgspec import Struct, field
from msgspec.structs import replace

from pix2g_kg.mapping import framing
from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.pacing import DEPTH, GROUND, LASER, LIDAR, SensorKind
from pix2g_kg.schema.observations import Cloud, Frame, Grid, Observation, PoseCorrection, Scan
from pix2g_kg.schema.transforms import motion_between
from pix2g_kg.store.records import Lattice, Stair
from pix2g_kg.structure import topdown
from pix2g_kg.structure.fusion import loop_closure
from pix2g_kg.structure.fusion.sparse_map import SparseMap, TileKey, tile_name
from pix2g_kg.structure.fusion.submaps import (
    RETURN_STEP,
    Patch,
    Sweep,
    kept_returns,
    patches_of_cloud,
    patches_of_grid,
)
from pix2g_kg.structure.fusion.tiles import TileView
from pix2g_kg.structure.fusion.voxels import TILE_CELLS
from pix2g_kg.structure.fusion.windows import URGENT
from pix2g_kg.structure.plan import StairShape
from pix2g_kg.structure.storeys.floors import Floor, split_by_floor
from pix2g_kg.structure.storeys.shapes import LOWEST_STOREY, SAME_LEVEL
from pix2g_kg.structure.storeys.tracking import DRIFT_STEP, FloorTracker

LATTICE = Lattice(topdown.CELL, TILE_CELLS, topdown.LAYER, topdown.LAYERS, topdown.BASE, RETURN_STEP)
UPDATE_TRAVEL = 2.0
"""Most metres that a sensor moves between structural updates."""
WALKING_HEIGHTS = 0.1, 1.8
"""Metres above the floor between which an empty voxel counts as seen-free space."""
USUAL_RISE = 3.0
"""Metres from floor to floor, for storeys that are named and not measured."""
SEEN_AT_REST = 1000.0
"""What changes before a sensor that stands still is the building and not the view, so it counts this much more."""
_VIEWS_IN_MEMORY = 128
_WAITING_SWEEPS = 100
_FEWEST_RETURNS = 10


class _Sensor(Struct):
    tracker: FloorTracker = field(default_factory=FloorTracker)
    recent: list[int] = []
    """Numbers of its latest sweeps."""
    visit: int = 0


class _State(Struct):
    sensors: dict[str, _Sensor] = {}
    changes: dict[TileKey, float] = {}
    unsettled: set[TileKey] = set()
    stairs: list[Stair] = []
    storeys: dict[int, float] = {}


class Evidence:
    """All coordinates are in the graph's frame already. A level is an index into `floors`, in order of discovery."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._state: _State = checkpoint.get("map/state", _State) or _State()
        self.map = SparseMap(checkpoint)
        self._views: LRUCache[TileKey, TileView | None] = LRUCache(_VIEWS_IN_MEMORY)
        self.floors: list[Floor] = checkpoint.get("map/floors", list[Floor]) or []
        self.changes = self._state.changes
        """Changed cells per tile since it was last segmented."""
        self.unsettled = self._state.unsettled
        """Tiles that changed at all since a wide window last covered them."""
        self.storeys = self._state.storeys
        """Elevations by the numbers that users gave. Empty until one is given."""

    def add(self, observation: Observation, visit: int = 0, study: framing.CloudStudy | None = None) -> float:
        """Returns the share of a structural update that it earns. A cloud comes with its study."""
        match observation:
            case Scan(planar=planar, map_from_sensor=pose):
                return self._add_sweep(LASER if planar else LIDAR, observation, visit, pose, lambda: observation.points)
            case Frame(depth=np.ndarray(), map_from_camera=pose):
                return self._add_sweep(DEPTH, observation, visit, pose, lambda: framing.points_of_depth(observation))
            case Frame(ground=np.ndarray(), map_from_camera=pose):
                height = pose[2, 3] - self.floor_under(pose[2, 3])
                return self._add_sweep(
                    GROUND, observation, visit, pose, lambda: framing.points_of_ground(observation, height)
                )
            case Grid():
                self._add_grid(observation, visit)
            case Cloud() if study and study.grid:
                self._add_grid(study.grid, visit)
            case Cloud() if study:
                self._add_cloud(observation, visit, study.floors)
            case PoseCorrection():
                self.correct(observation)
        return 0.0

    def age_changes(self, factor: float) -> None:
        for key in self.changes:
            self.changes[key] *= factor

    def view(self, key: TileKey) -> TileView | None:
        """The tile from above, as last segmented."""
        if key not in self._views:
            self._views[key] = self._checkpoint.get(tile_name("view", key), TileView)
        return self._views[key]

    def save_view(self, key: TileKey, view: TileView) -> None:
        """This is the map that other processes read."""
        self._views[key] = view
        self._checkpoint.put(tile_name("view", key), view)

    def add_floors(self, elevations: Iterable[float]) -> None:
        self.floors += map(Floor.flat, elevations)
        self._checkpoint.put("map/floors", self.floors)

    def storey_elevation(self, number: int, own_floor: float, has_height: bool) -> float:
        """Of the storey with that number, which is noted if it is new. `own_floor` is where its input has the floor."""
        storeys = self.storeys
        elevations = sorted({*self._elevations(), *storeys.values()})
        for known, elevation in zip(storey_numbers(elevations, storeys), elevations, strict=True):
            storeys.setdefault(known, elevation)
        if number not in storeys:
            below = max((known for known in storeys if known < number), default=None)
            above = min((known for known in storeys if known > number), default=None)
            if has_height:
                storeys[number] = own_floor
            elif below is not None and above is not None:
                storeys[number] = float(np.interp(number, (below, above), (storeys[below], storeys[above])))
            elif (nearest := above if below is None else below) is not None:
                storeys[number] = storeys[nearest] + (number - nearest) * USUAL_RISE
            else:
                storeys[number] = own_floor + number * USUAL_RISE
        return storeys[number]

    def add_stairs(self, stairs: Iterable[StairShape]) -> None:
        self._state.stairs += [Stair(stair.footprint.wkt, stair.path, stair.width) for stair in stairs]

    def take_stairs(self) -> list[StairShape]:
        """Those found and not yet in the graph."""
        stairs, self._state.stairs = self._state.stairs, []
        return [StairShape(shapely.from_wkt(stair.footprint), stair.path, stair.width) for stair in stairs]

    def save(self) -> None:
        self._checkpoint.put("map/state", self._state)

    def has_range_sensor(self, robot: str) -> bool:
        return any(f"{kind.name}/{robot}" in self._state.sensors for kind in (LIDAR, LASER))

    def recent_points(self, robot: str, sweeps: int) -> np.ndarray | None:
        """(n, 3) returns of its latest sweeps, in the map."""
        latest = (self._recent(LIDAR, robot) or self._recent(LASER, robot))[-sweeps:]
        clouds = [self.map.offsets(sweep).T + sweep.map_from_sensor[:3, 3:] for sweep in latest]
        return np.concatenate(clouds, axis=1).T if clouds else None

    def _add_sweep(
        self, kind: SensorKind, seen: Observation, visit: int, pose: np.ndarray, points: Callable[[], np.ndarray]
    ) -> float:
        """Keeps it if the sensor has moved enough. It earns more of an update where scans lie far apart."""
        effort, weight = kind.effort, 1.0
        for last in self._recent(kind, seen.robot)[-1:]:
            if not kind.is_due((last.time, last.map_from_sensor), seen, pose):
                return 0.0
            metres, radians = motion_between(last.map_from_sensor, pose)
            effort = max(effort, metres / UPDATE_TRAVEL)
            if metres < kind.step / 4 and radians < kind.turn / 4:
                weight = SEEN_AT_REST
        returns = kept_returns(points(), kind.sweep)
        if len(returns) < _FEWEST_RETURNS:
            return effort
        sensor = self._state.sensors.setdefault(f"{kind.name}/{seen.robot}", _Sensor())
        sweep = Sweep(self.map.next_number(), seen.robot, kind.name, seen.time, kind.sweep, pose)
        if sensor.visit != visit:
            self._begin_visit(sensor, visit, pose[2, 3])
        self.map.put_returns(sweep, returns)
        self._find_floor(sensor, kind, sweep)
        sweep.level, sweep.height = sensor.tracker.level, pose[2, 3] - sensor.tracker.floor_z
        sensor.recent = [*sensor.recent[-_WAITING_SWEEPS:], sweep.number]
        for key, change in self.map.add_sweep(sweep).items():
            self._touch([key], weight * change)
        return effort

    def _begin_visit(self, sensor: _Sensor, visit: int, z: float) -> None:
        """On another storey it finds its floor afresh, as it did not travel there."""
        sensor.visit = visit
        if sensor.tracker.trajectory and abs(z - sensor.tracker.trajectory[-1][2]) > SAME_LEVEL:
            self._ground(sensor)
            sensor.tracker, sensor.recent = FloorTracker(), []

    def _find_floor(self, sensor: _Sensor, kind: SensorKind, sweep: Sweep) -> None:
        position, tracker = sweep.map_from_sensor[:3, 3], sensor.tracker
        if kind.sweep == "spatial":
            floor_z = tracker.step(position, self.map.offsets(sweep), self._elevations(), kind.patience)
        elif tracker.mount is None:
            tracker.trajectory, floor_z = [tuple(position.tolist())], self.floor_under(position[2])
        else:
            floor_z = tracker.step_blind(position, self._elevations())
        if floor_z is not None:
            self._arrive(sensor, floor_z)

    def floor_under(self, z: float) -> float:
        """For a sensor that cannot see the floor: a known one, else z = 0 as ROS has it, else just below."""
        below = [
            floor for floor in (*self._elevations(), *self.storeys.values()) if -DRIFT_STEP < z - floor < LOWEST_STOREY
        ]
        return max(below, default=0.0 if -DRIFT_STEP < z < LOWEST_STOREY else float(z))

    def ground_all(self) -> None:
        """At the end of a short stream, gives a floor to the sensors that were still choosing one."""
        for sensor in self._state.sensors.values():
            self._ground(sensor)

    def _ground(self, sensor: _Sensor) -> None:
        if sensor.tracker.mount is None and sensor.tracker.trajectory:
            self._arrive(sensor, sensor.tracker.first_floor(self._elevations()))

    def _add_grid(self, grid: Grid, visit: int) -> None:
        """It replaces the last of its own visit, and lies over those of others, which stay where it shows nothing."""
        level = self._level_at(self.floor_under(grid.map_from_grid[2, 3]))
        patches = {(level, *place): patch for place, patch in patches_of_grid(grid).items()}
        self._touch(self.map.add_patches(f"visit {visit}/grid", patches, replace=True))

    def _add_cloud(self, cloud: Cloud, visit: int, floors: Sequence[Floor]) -> None:
        known = dict(enumerate(self._elevations()))
        levels = [self._level_at(floor.elevation, floor, known) for floor in floors]
        patches: dict[TileKey, Patch] = {}
        empties = split_by_floor(np.empty((0, 3)) if cloud.free is None else cloud.free, floors)
        for level, floor, points, free in zip(
            levels, floors, split_by_floor(cloud.points, floors), empties, strict=True
        ):
            points[:, 2] -= floor.elevation
            heights = free[:, 2] - floor.elevation
            free = free[(heights > WALKING_HEIGHTS[0]) & (heights < WALKING_HEIGHTS[1])]
            patches |= {(level, *place): patch for place, patch in patches_of_cloud(points, free, cloud.voxel).items()}
        self._touch(self.map.add_patches(f"visit {visit}/cloud", patches, cloud.replaces))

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
                sensor.tracker.shift(new_from_old(max(sweep.time for sweep in own)))
        shift_near = (
            loop_closure.shifts_by_place(list(self.map.sweeps.values()), [new for _, new in pairs]) if pairs else None
        )
        self._touch(self.map.move_sweeps(new for _, new in pairs))
        return new_from_old, shift_near

    def _arrive(self, sensor: _Sensor, floor_z: float) -> None:
        """The sweeps taken on this floor before it was recognised join it too."""
        first = sensor.tracker.mount is None
        level = self._level_at(floor_z)
        if stair := sensor.tracker.arrive(level, floor_z):
            self.add_stairs([stair])
        waiting = []
        for sweep in (self.map.sweeps.get(number) for number in reversed(sensor.recent)):
            if sweep is None or sweep.level is not None:
                break
            z = sweep.map_from_sensor[2, 3]
            if first or abs(z - sensor.tracker.trajectory[-1][2]) < 2 * DRIFT_STEP:
                waiting.append(replace(sweep, level=level, height=z - floor_z, is_first_view=True))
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

    def _touch(self, keys: Iterable[TileKey], change: float = URGENT) -> None:
        for key in keys if change else ():
            self.changes[key] = self.changes.get(key, 0.0) + change
            self.unsettled.add(key)


def storey_numbers(elevations: Sequence[float], named: dict[int, float]) -> list[int]:
    """For rising elevations. They count up from 0, or from the nearest storey whose number a user gave."""
    given = {i: number for number, z in named.items() for i, own in enumerate(elevations) if abs(own - z) < SAME_LEVEL}
    anchors = [min(given, key=lambda other: abs(other - index), default=0) for index in range(len(elevations))]
    return [given.get(anchor, 0) + index - anchor for index, anchor in enumerate(anchors)]
