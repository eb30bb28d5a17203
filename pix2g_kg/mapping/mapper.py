"""The loop: observations in, deltas out. What it does depends on the data alone, never on the wall clock."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import shapely

from pix2g_kg.mapping import framing
from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.mapping.evidence import DEPTH, GROUND, LASER, LIDAR, Evidence, SensorKind
from pix2g_kg.mapping.findings import findings
from pix2g_kg.mapping.intake import Intake
from pix2g_kg.mapping.layout import Layout, Touched
from pix2g_kg.mapping.overrides import Record
from pix2g_kg.mapping.progress import Progress
from pix2g_kg.mapping.robots import Whereabouts, publish_robots
from pix2g_kg.mapping.surveying import survey_window
from pix2g_kg.schema.corrections import Correction, Delete, Merge, Split
from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.schema.graph import Graph, GraphDelta, label_of
from pix2g_kg.schema.observations import Cloud, Finished, Frame, Grid, Observation, PoseCorrection, Scan
from pix2g_kg.schema.settings import Settings
from pix2g_kg.semantics.room_types import type_room
from pix2g_kg.store.folder import SiteFolder
from pix2g_kg.structure.fusion import windows
from pix2g_kg.structure.fusion.voxels import places_in

if TYPE_CHECKING:
    from pix2g_kg.mapping.contents import Contents

TIDY_EVERY = 100
"""Updates between saves of the tiles. A restart replays the sweeps since the last."""
SWEEPS_BEHIND_A_FRAME = 3
"""Detections are lifted through this many sweeps, as one has too few beams on a chair."""
_FRAME_EFFORT = 1 / 100
"""Share of an update that a camera frame earns, so that objects appear even if no range sensor sends."""
_AGEING = 1.2
"""Per update, so that a small change is not passed over for ever."""


class Mapper:
    """Online, it commits a delta every metre or two of travel. Offline, it segments once, in `settle`."""

    def __init__(self, folder: SiteFolder, settings: Settings | None = None, *, online: bool = True) -> None:
        self.online = online
        self.hold_commits = False
        """Keeps everything in memory until `commit` is called."""
        self._held: list[GraphDelta] = []
        self.on_commit: list[Callable[[GraphDelta | None], None]] = []
        self._checkpoint = Checkpoint(folder)
        self.progress: Progress = self._checkpoint.get("mapper", Progress) or Progress()
        self.progress.settings = settings or self.progress.settings
        self.acknowledged = dict(self.progress.cursors)
        """Per stream, the last observation that a commit covers."""
        self._draft = GraphDraft(folder.site, folder.graph(), self.progress.counters)
        self._draft.now, self._draft.latest = self.progress.now, self.progress.latest
        self.evidence = Evidence(self._checkpoint)
        self.intake = Intake(self.progress, self.evidence, self._take)
        self._layout = Layout(self._draft, self._checkpoint, self.evidence.floors)
        self.folder = folder
        self._behind: dict[str, np.ndarray | None] = {}
        self._has_contents = bool(folder.state_keys("contents/"))

    @property
    def graph(self) -> Graph:
        return self._draft.graph

    def observe(self, observation: Observation) -> None:
        if self.progress.is_design:
            raise SiteError(f"{self.folder.path} holds a design model. Map into another --db, then `pix2g compare`.")
        self.intake.receive(observation)

    def flush(self) -> None:
        """Settles everything received, and commits."""
        self.settle()
        self.commit()

    def settle(self) -> None:
        """Segments all that has changed in wide windows, which see every room whole."""
        self.intake.drain()
        self.evidence.ground_all()
        self._update(list(windows.covering(self.evidence.unsettled)), regroup=True)
        self.evidence.unsettled.clear()
        self.evidence.map.tidy()

    def commit(self) -> None:
        """Saves the map, the cursors and the delta together. It changes no later result, so it may come at any time."""
        if not self.graph.nodes:
            return
        delta = self._draft.take_delta()
        self.progress.now, self.progress.latest = self._draft.now, self._draft.latest
        self._checkpoint.put("mapper", self.progress)
        self.evidence.save()
        if self._has_contents:
            self._checkpoint.put_raw(self._contents.unsaved())
        self._checkpoint.commit([*self._held, delta] if delta else self._held)
        self._held = []
        self.acknowledged = dict(self.progress.cursors)
        for listener in self.on_commit:
            listener(delta)

    def findings(self) -> list[str]:
        return findings(self.graph, self.evidence, self._checkpoint)

    def correct(self, correction: Correction) -> int:
        """Commits an operator's correction, and returns the number by which to undo it."""
        if isinstance(correction, Merge | Split | Delete) and self.progress.is_design:
            raise InputError("This site is a design model. Make that change in the model, and build it again.")
        record = self._layout.overrides.add(correction, self._layout.rooms.near)
        touched = []
        if isinstance(correction, Merge | Split):
            touched = [self._layout.reshape(record.level, shapely.from_wkt(record.anchor))]
        elif isinstance(correction, Delete):
            self._contents.suppress(correction.uid)
        self._publish(touched, regroup=False)
        self.commit()
        return record.id

    def undo(self, number: int) -> None:
        record = self._layout.overrides.remove(number)
        self._retype(self._layout.overrides.pin(undone=record))
        keys = []
        if isinstance(record.correction, Merge | Split):
            rooms = self._layout.rooms.near(record.level, shapely.from_wkt(record.anchor).buffer(0.1)).values()
            keys = [(record.level, *place) for room in rooms for place in places_in(*room.footprint.bounds)]
        elif isinstance(record.correction, Delete):
            self._contents.restore(record.correction.uid)
        self._update(list(windows.covering(keys)), regroup=False)
        self.commit()

    def corrections(self) -> list[Record]:
        return list(self._layout.overrides.records)

    def _take(self, observation: Observation) -> None:
        """One observation, in the graph's frame. A cloud's points are in the map already."""
        self._draft.now = observation.time or self._draft.now
        match observation:
            case Scan(planar=planar, map_from_sensor=pose):
                self._sweep(LASER if planar else LIDAR, observation, pose, lambda: observation.points)
            case Frame():
                self._look(observation)
            case Grid():
                self.evidence.add_grid(observation)
            case PoseCorrection():
                self._close_loop(observation)
            case Finished():
                self.progress.finished.append(observation.stream)
                self.settle()
                return self._autosave()
        if isinstance(observation, Grid | Cloud | PoseCorrection):
            if self.online and not self.intake.holds_clouds():
                due = [key for key, change in self.evidence.changes.items() if change >= windows.WORTHWHILE]
                self._update(list(windows.covering(due)), regroup=False)
                self._autosave()
        elif self.progress.effort >= 1:
            self._tick()

    def _tick(self) -> None:
        self.progress.effort = 0.0
        self.progress.updates += 1
        if self.online:
            window = windows.busiest(self.evidence.changes)
            self._update([window] if window else [], regroup=False)
            for key, change in self.evidence.changes.items():
                self.evidence.changes[key] = min(change * _AGEING, 1e9) if change >= windows.WORTHWHILE else change
            self._autosave()
        if self.progress.updates % TIDY_EVERY == 0:
            self.evidence.map.tidy()
            self._put_site()
            self._autosave()

    def _sweep(self, kind: SensorKind, seen: Scan | Frame, pose: np.ndarray, points: Callable[[], np.ndarray]) -> None:
        if isinstance(seen, Scan):
            self._locate(seen, pose)
        if self.evidence.wants(kind, seen.robot, seen.time, pose):
            self.progress.effort += self.evidence.effort(kind, seen.robot, pose)
            self.evidence.add_sweep(kind, seen.robot, seen.time, pose, points())
            self._behind.pop(seen.robot, None)

    def _look(self, frame: Frame) -> None:
        pose = frame.map_from_camera
        if not self.evidence.has_range_sensor(frame.robot):
            self._locate(frame, pose[:, [2, 0, 1, 3]] * (1, -1, -1, 1))
        if frame.depth is not None:
            self._sweep(DEPTH, frame, pose, lambda: framing.points_of_depth(frame))
        elif frame.ground is not None:
            height = pose[2, 3] - self.evidence.floor_under(pose[2, 3])
            self._sweep(GROUND, frame, pose, lambda: framing.points_of_ground(frame, height))
        if frame.detections is not None:
            if frame.depth is None and frame.robot not in self._behind:
                self._behind[frame.robot] = self.evidence.recent_points(frame.robot, SWEEPS_BEHIND_A_FRAME)
            self._contents.see(frame, self._behind[frame.robot] if frame.depth is None else None)
            self.progress.effort += _FRAME_EFFORT

    def _locate(self, seen: Observation, pose: np.ndarray) -> None:
        known = self.progress.robots.get(seen.robot)
        self.progress.robots[seen.robot] = Whereabouts(seen.time, pose, known.uid if known else "")

    def _close_loop(self, correction: PoseCorrection) -> None:
        new_from_old, shift_near = self.evidence.correct(correction)
        if shift_near:
            self._layout.carry(shift_near)
            self._behind.pop(correction.robot, None)
            if robot := self.progress.robots.get(correction.robot):
                robot.pose = new_from_old(robot.time) @ robot.pose
            if self._has_contents:
                self._contents.shift(correction.robot, new_from_old)

    def _update(self, due: Sequence[windows.Window], regroup: bool) -> None:
        self._put_site()
        touched = []
        for window in due:
            plan = survey_window(window, self.evidence, self._checkpoint, self.progress.settings)
            touched.append(self._layout.lay(window, plan))
            for key in window.tiles(window.core):
                self.evidence.changes.pop(key, None)
        self._publish(touched, regroup and bool(due))

    def _publish(self, touched: Sequence[Touched], regroup: bool) -> None:
        layout = self._layout
        layout.tie_up(touched, regroup)
        self.evidence.add_stairs([stair for stair in self.evidence.take_stairs() if not layout.add_stair(stair)])
        rooms = {room for part in touched for room in part.rooms}
        if self._has_contents:
            rooms |= self._contents.publish(layout.holder, layout.strays(touched))
        self._retype([*sorted(rooms), *layout.overrides.pin()])
        publish_robots(self._draft, self.progress.robots, layout.holder)

    def _retype(self, uids: Sequence[str]) -> None:
        for uid in uids:
            if label_of(uid) == "Room" and uid in self.graph.nodes and not self.progress.is_design:
                kind, confidence = type_room(self.graph, self.graph.nodes[uid])
                pinned = "type" in self._draft.pins.get(uid, {})
                self._draft.amend(uid, type=kind, confidence=1.0 if pinned else confidence)

    def _put_site(self) -> None:
        progress, sites = self.progress, self.graph.labelled("Site")
        if progress.map_from_input is not None:
            self._draft.put(
                "Site",
                sites[0].uid if sites else self._draft.new_uid("Site"),
                name=progress.name,
                x=0,
                y=0,
                z=0,
                map_from_input=progress.map_from_input.ravel(),
                crs=progress.settings.crs or progress.crs or None,
                times_made_up=progress.times_made_up,
                last_delta=self.graph.seq,
            )

    def _autosave(self) -> None:
        if not self.hold_commits:
            self.commit()
        elif self.online and (delta := self._draft.take_delta()):
            self._held.append(delta)

    @cached_property
    def _contents(self) -> Contents:
        from pix2g_kg.mapping.contents import Contents  # A map without a camera never pays for this import.

        self._has_contents = True
        return Contents(self._draft, self.folder.states("contents/"))
