"""Two robots, an operator, faults, a full disk and crashes in any order. What was acknowledged is in the site."""

import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from msgspec.structs import replace

from pix2g_kg.ingest.placing import placed
from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.corrections.kinds import Rename
from pix2g_kg.mapping.evidence import Evidence
from pix2g_kg.mapping.live import LiveMapper
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.schema.errors import NotFoundError, SiteError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.observations import Observation, PoseCorrection, Scan
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.store import records
from pix2g_kg.store.folder import SiteFolder
from tests.mapping.floors import assert_sound, cells, contents_of, scan

ROBOTS = st.sampled_from(["ada", "bo"])
POISON = 0.123
"""The part of a second in the time of a scan that makes the mapper fail."""
add_to_map = Evidence.add


def add_or_fail(evidence, observation, *more):
    effort = add_to_map(evidence, observation, *more)
    if abs(observation.time % 1 - POISON) < 1e-6:
        raise RuntimeError("after it has changed the map")
    return effort


@cache
def scan_at(robot, step):
    """Up and down a corridor, and never so often at one spot that a sweep is dropped as a repeat."""
    lap, along = divmod(step, 44)
    x = 1.4 + 0.26 * (43 - along if lap % 2 else along)
    turn = planar_pose(0, 0, np.pi / 4 * (lap + 4 * (robot == "bo")) + 0.1)
    seen = scan(cells(3), x, 2.0)
    return replace(seen, points=seen.points @ turn[:3, :3].astype("f4"), map_from_sensor=seen.map_from_sensor @ turn)


class Mission(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home, self.faults = Path(tempfile.mkdtemp()), mock.patch.object(Evidence, "add", add_or_fail)
        self.faults.start()
        self.mapper = LiveMapper(self.home, settings={"segmenter": "classical"})
        self.sent = {"ada": [], "bo": []}
        """Each robot's spool, from which nothing is ever removed."""
        self.taken, self.steps, self.acknowledged = ({"ada": 0, "bo": 0} for _ in range(3))
        self.good, self.renames = {"ada": {}, "bo": {}}, set()

    def teardown(self):
        with suppress(SiteError):
            self.mapper.close()
        self.faults.stop()
        shutil.rmtree(self.home)

    @initialize()
    def make_a_site(self):
        self.drive("ada", 8)
        self.flush()

    @rule(robot=ROBOTS, count=st.integers(1, 9))
    def drive(self, robot, count):
        for _ in range(min(count, 170 - self.steps[robot])):
            self.steps[robot] += 1
            sent = self.spool(robot, scan_at(robot, self.steps[robot]))
            self.good[robot][sent.seq] = sent
        self.send(robot)

    @rule(robot=ROBOTS)
    def cause_a_fault(self, robot):
        self.drive(robot, 3)
        self.spool(robot, scan_at(robot, self.steps[robot]), POISON)
        self.send(robot)

    @rule(robot=ROBOTS, error=st.sampled_from([(100, 0, 0), (0, 0, 0, 9)]))
    def stray(self, robot, error):
        self.drive(robot, 3)
        self.spool(robot, placed(scan_at(robot, self.steps[robot]), planar_pose(*error)))
        self.drive(robot, 1)

    @rule(robot=ROBOTS, metres=st.sampled_from([-0.04, 0.04]))
    def close_a_loop(self, robot, metres):
        self.drive(robot, 3)
        times, poses = zip(*((each.time, each.map_from_sensor) for each in self.good[robot].values()), strict=True)
        self.spool(robot, PoseCorrection(times=np.array(times), map_from_sensor=planar_pose(0, metres, 0) @ poses))
        self.send(robot)

    @rule(robot=ROBOTS)
    def send_all_again(self, robot):
        self.taken[robot] = 0
        self.send(robot)

    @rule()
    def rename(self):
        for room in self.mapper.folder.graph().labelled("Room")[:1]:
            with suppress(SiteError, NotFoundError):
                self.renames.add(self.mapper.correct(Rename(uid=room.uid, name=f"Lab {len(self.renames)}")))

    @rule(pages=st.sampled_from([1, 1, 10**6]))
    def fill_or_free_the_disk(self, pages):
        """SQLite then fails as on a full disk, as soon as its file has to grow."""
        with self.mapper.folder.steady() as db:
            db.execute(f"PRAGMA max_page_count = {pages}")

    @rule()
    def flush(self):
        with suppress(SiteError):
            self.mapper.flush()

    @rule(crash=st.booleans())
    def restart(self, crash):
        with suppress(SiteError):
            if crash:
                self.mapper._broken = SiteError("killed")  # From here on it writes nothing.
            self.mapper.close()
        self.mapper = LiveMapper(self.home)
        self.taken = {robot: self.mapper.acknowledged(robot) for robot in self.sent}

    @invariant()
    def what_was_acknowledged_is_in_the_site(self):
        self.mapper._wait_for(lambda: None)
        acknowledged = {robot: self.mapper.acknowledged(robot) for robot in self.sent}
        assert all(acknowledged[robot] >= self.acknowledged[robot] for robot in self.sent)
        self.acknowledged = acknowledged
        with self.mapper.folder.steady(), SiteFolder.open(self.home) as folder:
            state, graph, replayed = Checkpoint(folder), folder.graph(), Graph()
            kept = {(robot, time) for robot, trail in StoredMap(folder).trajectories().items() for time in trail[:, 0]}
            kept |= {(each.robot, each.time) for each in state.values("held/", Observation) if isinstance(each, Scan)}
            corrections = list(state.values("corrections/record/", records.Correction))
            for delta in folder.deltas(0):
                replayed.apply(delta)
        for robot, scans in self.good.items():
            assert not [
                seq for seq, each in scans.items() if seq <= acknowledged[robot] and (robot, each.time) not in kept
            ]
        assert {record.id for record in corrections} == self.renames
        assert contents_of(replayed) == contents_of(graph)
        assert len(graph.labelled("Building")) == len(graph.labelled("Storey")) == 1
        assert_sound(graph)

    def spool(self, robot, observation, fraction=0.0):
        seq = len(self.sent[robot]) + 1
        self.sent[robot].append(replace(observation, robot=robot, stream=robot, seq=seq, time=1000 + seq + fraction))
        return self.sent[robot][-1]

    def send(self, robot):
        with suppress(SiteError):  # The disk is full, and the robot tries again later.
            for observation in self.sent[robot][self.taken[robot] :]:
                self.mapper.observe(observation)
                self.taken[robot] += 1


TestMission = Mission.TestCase
TestMission.settings = settings(max_examples=8, stateful_step_count=25)
