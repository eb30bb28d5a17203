import queue
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import uvicorn
import zstandard
from fastapi import Depends, FastAPI, Header, HTTPException
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from pix2g_kg.ingest.ros import foxglove
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.mapping.live import LiveMapper
from pix2g_kg.schema.errors import InputError, LinkError
from pix2g_kg.schema.observations import Finished, Frame, Scan
from pix2g_kg.schema.packing import pack
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.validation import check
from pix2g_kg.service import observation_routes
from pix2g_kg.service.worker import link, wire
from pix2g_kg.service.worker.compact import compact
from pix2g_kg.service.worker.relay import relay
from pix2g_kg.service.worker.sender import Sender
from pix2g_kg.service.worker.spool import Spool
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.recording import write_mcap
from tests.ingest.test_foxglove import Robot
from tests.service.rig import until

EXAMPLES = Path(__file__).parents[2] / "ingest" / "workers"
TOKEN = "a token for tests"
SCAN = Scan(points=np.ones((4, 3), "f4"), map_from_sensor=np.eye(4))


@pytest.fixture(autouse=True)
def robot_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIX2G_WRITE_TOKEN", TOKEN)
    monkeypatch.setattr(link, "RETRY_S", 0.1)


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def url(port):
    return f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def mission():
    return list(walk(make_office(3, storeys=1, rooms_per_storey=4), 3, duration=12, scan_rate=5, azimuths=360))


class Watched(LiveMapper):
    def __init__(self, db):
        super().__init__(db, settings=Settings(segmenter="classical"))
        self.seen = []

    def submit(self, observation, wait=False):
        self.seen.append(observation)
        return super().submit(observation, wait)


class Doomed(Watched):
    """Takes observations and dies before a checkpoint covers those after the tenth."""

    def submit(self, observation, wait=False):
        return super().submit(observation, wait) if observation.seq <= 10 else not self.seen.append(observation)


@contextmanager
def serving(port, db="site", kind=Watched):
    def guard(authorization: str = Header("")):
        if authorization != f"Bearer {TOKEN}":
            raise HTTPException(401)

    with kind(db) as live:
        app = FastAPI()
        app.include_router(observation_routes.router(live), dependencies=[Depends(guard)])
        server = uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=port, log_level="error"))
        (thread := threading.Thread(target=server.run, daemon=True)).start()
        try:
            until(lambda: server.started)
            yield live
        finally:
            server.should_exit = True
            thread.join()


def outline(live):
    nodes = live.folder.graph().nodes.values()
    return sorted((node.uid.partition(":")[2], node.props["x"], node.props["y"]) for node in nodes)


def test_a_killed_worker_and_a_restarted_mapper_end_with_the_same_graph(port, url, mission):
    write_mcap(Path("a.mcap"), mission)
    source = open_source("a.mcap")
    with serving(port, "unbroken") as live, Sender(url) as sender:
        relay(source, sender)
        expected = outline(live)
    assert any(uid.startswith("room") for uid, *_ in expected)

    command = [Path(sys.executable).with_name("pix2g"), "worker", "a.mcap", "--to", url]
    with serving(port, kind=Doomed) as live, subprocess.Popen(command) as worker:
        until(lambda: len(live.seen) > 20 or worker.poll() is not None)
        worker.kill()
    with Sender(url) as sender:
        assert sender.spool.count >= 10
        threading.Thread(target=relay, args=(source, sender), daemon=True).start()
        with serving(port, kind=Doomed) as live:
            until(lambda: any(isinstance(each, Finished) for each in live.seen))
        with serving(port) as live:
            sender.drain(120)
            assert outline(live) == expected


def test_what_a_lost_link_leaves_in_the_spool_goes_out_next_time(port, url, mission):
    sender = Sender(url, robot="scout")
    for observation in mission:
        assert sender.send(observation)
    waiting = sender.spool.count
    with pytest.raises(LinkError, match="safe in"):
        sender.close(timeout=0)
    with serving(port) as live:
        Sender(url, robot="scout").close(120)
        assert [each.seq for each in live.seen] == list(range(1, waiting + 2))
        assert [node.props["name"] for node in live.folder.graph().labelled("Robot")] == ["scout"]
    assert 0 < sum(isinstance(each, Scan) for each in live.seen) < sum(isinstance(each, Scan) for each in mission) / 2


def test_a_live_robot_is_relayed_until_its_source_is_closed(port, url, monkeypatch):
    monkeypatch.setattr(foxglove, "SURVEY_S", 0.3)
    robot = Robot()
    with serving(port) as live:
        source, heard = open_source(robot.url), queue.SimpleQueue()
        monkeypatch.setattr(live, "seen", SimpleNamespace(append=heard.put))
        with Sender(url, robot="scout") as sender:
            (thread := threading.Thread(target=relay, args=(source, sender), daemon=True)).start()
            try:
                scan = robot.drive_until(heard, Scan, 0)
            finally:
                source.close()
                thread.join()
                robot.server.stop()
        assert scan.robot == "scout"
        assert live.acknowledged(scan.stream) > scan.seq


def test_a_full_spool_drops_and_counts_and_has_one_owner(url, mission):
    sender = Sender(url, spool="spool", spool_mb=0.1)
    taken = [sender.send(observation) for observation in mission]
    assert 0 < taken.count(False) == sender.dropped
    with pytest.raises(InputError, match="Another worker"):
        Spool(Path("spool"), 1)
    with pytest.raises(LinkError):
        sender.close(timeout=0)
    assert sum(file.stat().st_size for file in Path("spool").iterdir()) < 200_000


def test_a_wrong_token_is_named_and_loses_nothing(port, url):
    with serving(port) as live, pytest.raises(InputError, match="PIX2G_WRITE_TOKEN"), Sender(url, token="no") as sender:
        sender.send(SCAN)
    assert not live.seen
    assert sender.spool.count


def test_the_example_workers_run(port, url, mission):
    red = np.full((24, 32, 3), (255, 0, 0), np.uint8)
    view = Frame(
        map_from_camera=np.eye(4), intrinsics=np.diag([40.0, 40, 1]), size=(32, 24), colour=red, time=mission[0].time
    )
    write_mcap(Path("a.mcap"), [view, mission[0]])
    with serving(port) as live:
        subprocess.run([sys.executable, EXAMPLES / "own_lidar.py", url], check=True)
        (room,) = live.folder.graph().labelled("Room")
        assert room.props["area"] == pytest.approx(24, rel=0.05)
        subprocess.run([sys.executable, EXAMPLES / "own_detector.py", "a.mcap", url], check=True)
    (frame,) = [each for each in live.seen if isinstance(each, Frame)]
    assert (frame.colour, frame.detections[0].label) == (None, "fire extinguisher")


def test_a_compact_scan_is_smaller_and_lies_on_the_same_surfaces(mission):
    scan = mission[0]
    (back,) = wire.decode(wire.batch([data := wire.encode(compact(scan))[0]]))
    assert len(data) < 0.55 * scan.points.nbytes
    assert abs(scan.points[::40, None] - back.points).max(axis=2).min(axis=1).max() < 0.035


def test_the_route_refuses_a_bad_batch_whole(monkeypatch):
    monkeypatch.setattr(wire, "MAX_BATCH_BYTES", 100_000)
    bodies = {
        pack([SCAN, replace(SCAN, points=np.full((1, 3), np.nan))]): 422,
        pack([{"type": "Scan", "points": ["O", [1, 3], b"12345678" * 3], "map_from_sensor": np.eye(4)}]): 422,
        pack([{"type": "Cloud", "points": ["<f8", [10**9, 3], b""]}]): 422,
        b"\x91\x82\xa4type\xa5Cloud\xa6points" + b"\x91" * 90_000: 422,
        pack([Finished()] * 501): 422,
        b'{"json": true}': 422,
        bytes(100_001): 413,
        zstandard.compress(bytes(50_000_000)): 413,
    }
    with Watched("site") as live:
        (app := FastAPI()).include_router(observation_routes.router(live))
        client = TestClient(app)
        assert [client.post("/v1/observations", content=body).status_code for body in bodies] == list(bodies.values())
        assert client.post("/v1/observations", content=iter([bytes(60_000)] * 2)).status_code == 413
        assert client.post("/v1/observations?run=earlier", content=pack([SCAN])).status_code == 409
        assert not live.seen
        assert client.post("/v1/observations", content=pack([SCAN])).status_code == 200
        assert len(live.seen) == 1


@given(st.lists(st.tuples(st.integers(0, 150), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_mangled_body_is_decoded_or_refused(edits):
    body = bytearray(pack([SCAN]))
    for at, byte in edits:
        body[at] = byte
    try:
        for observation in wire.decode(body):
            check(observation)
    except InputError as error:
        assert "must be" in str(error) or "MessagePack" in str(error)
