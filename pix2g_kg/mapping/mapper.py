"""The loop: observations in, deltas out. What it does depends on the data alone, never on the wall clock."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.corrections.kinds import Correction
from pix2g_kg.mapping.corrections.operations import Corrected, Correcting, Corrections
from pix2g_kg.mapping.corrections.stack import CorrectionStack
from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.mapping.evidence import LATTICE, Evidence
from pix2g_kg.mapping.findings import findings
from pix2g_kg.mapping.intake import Admitted, Intake
from pix2g_kg.mapping.layout import ChangedArea, Layout
from pix2g_kg.mapping.progress import Progress
from pix2g_kg.mapping.robots import Whereabouts, lift_between, publish_robots
from pix2g_kg.mapping.surveying import survey_window
from pix2g_kg.mapping.visits import Visits
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.schema.graph import Graph, GraphDelta, label_of
from pix2g_kg.schema.observations import Cloud, Finished, Frame, Grid, Observation, PoseCorrection, Scan
from pix2g_kg.schema.settings import Choices, Settings, amended, changed_settings, saved_settings
from pix2g_kg.schema.shapes import parsed
from pix2g_kg.semantics.room_types import type_room
from pix2g_kg.store import records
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


class Mapper(Correcting):
    """Online, it makes a delta every metre or two of travel. Offline, it segments once, in `settle`."""

    def __init__(self, folder: SiteFolder, settings: Choices | None = None, *, online: bool = True) -> None:
        """`settings` amend those that the site has."""
        self.folder, self.online = folder, online
        self.commits_itself = True
        """Otherwise its owner calls `commit`, when `is_commit_due` or later."""
        self.is_commit_due = False
        self.segments = True
        """Cleared to get past a fault in segmenting. The tiles then stay due."""
        self.on_commit: list[Callable[[GraphDelta | None], None]] = []
        checkpoint = self._checkpoint = Checkpoint(folder)
        if checkpoint.get("lattice", records.Lattice) not in (None, LATTICE):
            raise SiteError(f"{folder.path} was mapped with cells of another size. Build it again with --replace.")
        self.saved_settings = saved_settings(checkpoint.get("settings", dict) or {})
        self.settings = amended(_inherited(self.saved_settings), settings)
        self.progress: Progress = checkpoint.get("mapper", Progress) or Progress()
        self.inputs: list[records.Input] = checkpoint.get("inputs", list[records.Input]) or []
        """The files that the site is built from."""
        self.acknowledged = dict(self.progress.cursors)
        """Per stream, the last observation that a commit covers."""
        self.evidence = Evidence(checkpoint)
        self.visits = Visits(self.progress, checkpoint)
        self.intake = Intake(self.progress, self.settings, self.evidence, self.visits)
        self._draft = GraphDraft(folder.site, folder.graph(), self.progress.counters)
        self._draft.now, self._draft.latest = self.progress.now, self.progress.latest
        self._layout = Layout(self._draft, checkpoint, self.evidence.floors, self.evidence.storeys)
        self._corrections = CorrectionStack(self._draft, self._layout, checkpoint, self.progress)
        self._deltas: list[GraphDelta] = []
        self._behind: dict[str, np.ndarray | None] = {}
        self._has_contents = bool(folder.state_keys("contents/"))
        checkpoint.put("lattice", LATTICE)
        checkpoint.put("settings", changed_settings(self.settings))

    @property
    def graph(self) -> Graph:
        return self._draft.graph

    def observe(self, observation: Observation) -> None:
        """The one way in. A commit covers all of an observation or none of it."""
        self.check_can_map()
        self._map(self.intake.admit(observation))
        if self.is_commit_due and self.commits_itself:
            self.commit()

    def _map(self, admitted: Iterable[Admitted]) -> None:
        for observation, visit, study in admitted:
            self._draft.now = observation.time or self._draft.now
            self._locate_robot(observation)
            if isinstance(observation, PoseCorrection):
                self._close_loop(observation)
            elif effort := self.evidence.add(observation, visit, study):
                self.progress.effort += effort
                self._behind.pop(observation.robot, None)
            if isinstance(observation, Frame) and observation.detections is not None:
                self._track_objects(observation)
            self.intake.at_work_on = ()

            if isinstance(observation, Finished):
                self._finish(observation.stream)
            elif observation.stream in self.intake.studies:
                self._update([], regroup=False)  # A chunk of a file is not worth segmenting before the rest has come.
            elif isinstance(observation, Grid | Cloud | PoseCorrection):
                self._update_changes()
            elif self.progress.effort >= 1:
                self._tick()

    def flush(self) -> None:
        """Maps and settles everything received, and commits."""
        self.hurry()
        self.commit()

    def hurry(self) -> None:
        """Settles, without waiting for more input to show a first floor, a tilt or the rest of a cloud."""
        self._map(self.intake.hurry())
        self.evidence.ground_all()
        self.settle()

    def settle(self) -> None:
        """Segments all that has changed in wide windows, which see every room whole."""
        self.intake.at_work_on = ()
        self._update(list(windows.settling(self.evidence.unsettled, self.evidence.map.keys())), regroup=True)
        self.evidence.map.tidy()

    def commit(self) -> None:
        """Saves the map, the cursors and the deltas together. It changes no later result, so it may come at any time,
        and may be tried again if it fails."""
        if not self.graph.nodes:
            return
        self._end_delta()
        self.progress.now, self.progress.latest = self._draft.now, self._draft.latest
        self._checkpoint.put("mapper", self.progress)
        self.evidence.save()
        self.visits.save()
        if self._has_contents:
            self._checkpoint.put_encoded(self._contents.unsaved())
        self._checkpoint.commit(self._deltas)
        deltas, self._deltas, self.is_commit_due = self._deltas, [], False
        self.acknowledged = dict(self.progress.cursors)
        for listener in self.on_commit:
            for delta in deltas or (None,):
                listener(delta)

    def check_can_map(self) -> None:
        if self.progress.is_design:
            raise SiteError(f"{self.folder.path} holds a design model. Map into another --db, then `pix2g compare`.")

    def note_input(self, known: records.Input) -> None:
        """Adds a file to `inputs`, or saves a change to one."""
        if known not in self.inputs:
            self.inputs.append(known)
        self._checkpoint.put("inputs", self.inputs)

    def adopt(self, design: Graph) -> None:
        """Makes a finished graph the whole of a new site, in place of observations."""
        self.progress.map_from_input, self.progress.is_design = np.eye(4), True
        self.evidence.add_floors(sorted({storey["elevation"] for storey in design.labelled("Storey")}))
        nodes, edges = tuple(design.nodes.values()), tuple(design.edges.values())
        self._deltas.append(GraphDelta(site=self.folder.site, seq=1, time=0.0, nodes=nodes, edges=edges))
        self.graph.apply(self._deltas[-1])

    def findings(self) -> list[str]:
        return findings(self.graph, self.evidence)

    def correct(self, correction: Correction) -> int:
        """Commits an operator's correction, and returns the number by which to undo it."""
        if not self.graph.nodes:
            raise SiteError("Nothing has been mapped yet, so there is nothing to correct.")
        number = self._corrections.add(correction)
        self.commit()
        return number

    def undo(self, id: int) -> Corrected:
        record = self._corrections.record(id)
        self._corrections.remove(record)
        if record.is_in_measured_graph:
            anchors = [anchor for uid, anchor in record.anchors.items() if label_of(uid) == "Room" and anchor.shape]
            rooms = [(a.level, self._layout.index.near("Room", a.level, parsed(a.shape), 0.1)) for a in anchors]
            boxes = [(level, room.bounds) for level, near in rooms for room in near.values()]
            tiles = [(level, *place) for level, box in boxes for place in places_in(*box)]
            self._update(list(windows.covering(tiles)), regroup=False)
        self.commit()
        return {"id": id}

    def corrections(self) -> Corrections:
        return {"corrections": [record.entry() for record in self._corrections.records]}

    def _writer(self) -> Mapper:
        return self

    def _locate_robot(self, seen: Observation) -> None:
        if isinstance(seen, Scan):
            pose = seen.map_from_sensor
        elif isinstance(seen, Frame) and not self.evidence.has_range_sensor(seen.robot):
            pose = seen.map_from_camera[:, [2, 0, 1, 3]] * (1, -1, -1, 1)
        else:
            return
        before = self.progress.robots.get(seen.robot)
        now = self.progress.robots[seen.robot] = Whereabouts(seen.time, pose, before.uid if before else "", seen.level)
        if before and (lift := lift_between(before, now, self.evidence.storeys)):
            self.evidence.add_stairs([lift])

    def _track_objects(self, frame: Frame) -> None:
        if frame.depth is None and frame.robot not in self._behind:
            self._behind[frame.robot] = self.evidence.recent_points(frame.robot, SWEEPS_BEHIND_A_FRAME)
        self._contents.see(frame, self._behind[frame.robot] if frame.depth is None else None)
        self.progress.effort += _FRAME_EFFORT

    def _close_loop(self, correction: PoseCorrection) -> None:
        new_from_old, shift_near = self.evidence.correct(correction)
        if shift_near:
            with self._corrections.lifted():
                self._layout.carry(shift_near)
                self._corrections.move(partial(self._layout.carried, shift_near))
            self._behind.pop(correction.robot, None)
            if robot := self.progress.robots.get(correction.robot):
                robot.pose = new_from_old(robot.time) @ robot.pose
            if self._has_contents:
                self._contents.shift(correction.robot, new_from_old)

    def _finish(self, stream: str) -> None:
        for known in self.inputs:
            if known.stream == stream:
                known.finished = True
                self.note_input(known)
        self.evidence.ground_all()
        self.settle()

    def _tick(self) -> None:
        self.progress.effort = 0.0
        self.progress.updates += 1
        if self.online:
            window = windows.most_urgent(self.evidence.changes)
            self._update([window] if window else [], regroup=False)
            # Each robot earns updates of its own, and a change ages no faster for there being many.
            self.evidence.age_changes(windows.AGEING ** (1 / max(len(self.progress.robots), 1)))
        if self.progress.updates % TIDY_EVERY == 0:
            self.evidence.map.tidy()
            with self._corrections.lifted():
                self._put_site()
            self.is_commit_due = True

    def _update_changes(self) -> None:
        """Online, segments all that a whole map or a loop closure has changed."""
        if self.online:
            self._update(list(windows.covering(self.evidence.changes)), regroup=False)

    def _update(self, due: Sequence[windows.Window], regroup: bool) -> None:
        if not self.segments:
            return
        with self._corrections.lifted():
            self._put_site()
            self._publish([self._segment(window, regroup) for window in due], regroup and bool(due))
        self._end_delta()
        self.is_commit_due = True

    def _segment(self, window: windows.Window, settles: bool) -> ChangedArea:
        plan = survey_window(window, self.evidence, self.settings)
        for key in window.tiles(window.core):
            self.evidence.changes.pop(key, None)
            if settles:
                self.evidence.unsettled.discard(key)
        return self._layout.lay(window, plan)

    def _publish(self, changed_areas: Sequence[ChangedArea], regroup: bool) -> None:
        layout = self._layout
        layout.derive_relations(changed_areas, regroup)
        self.evidence.add_stairs([stair for stair in self.evidence.take_stairs() if not layout.add_stair(stair)])
        rooms = {room for part in changed_areas for room in part.rooms}
        if self._has_contents:
            rooms |= self._contents.publish(layout.holder, layout.displaced_contents(changed_areas))
        self._retype(sorted(rooms))
        publish_robots(self._draft, self.progress.robots, layout.holder)

    def _end_delta(self) -> None:
        if delta := self._draft.take_delta():
            self._deltas.append(delta)

    def _retype(self, uids: Sequence[str]) -> None:
        for uid in uids:
            if label_of(uid) == "Room" and uid in self.graph.nodes and not self.progress.is_design:
                kind, confidence = type_room(self.graph, self.graph.nodes[uid])
                self._draft.amend(uid, type=kind, confidence=confidence)

    def _put_site(self) -> None:
        progress, sites = self.progress, self.graph.labelled("Site")
        if progress.map_from_input is not None and not progress.is_design:
            self._draft.put(
                "Site",
                sites[0].uid if sites else self._draft.new_uid("Site"),
                name=progress.name,
                x=0,
                y=0,
                z=0,
                map_from_input=progress.map_from_input.ravel(),
                crs=self.settings.crs or progress.crs or None,
                times_made_up=progress.times_made_up,
                last_delta=self.graph.seq,
            )

    @cached_property
    def _contents(self) -> Contents:
        from pix2g_kg.mapping.contents import Contents  # A map without a camera never pays for this import.

        self._has_contents = True
        return Contents(self._draft, self.folder.states("contents/"))


def _inherited(saved: Settings) -> Settings:
    """All input without a name is called "robot", so the place that was given for one is not that of the next."""
    named = {robot: pose for robot, pose in saved.transforms.items() if robot != "robot"}
    return replace(saved, transforms=named)
