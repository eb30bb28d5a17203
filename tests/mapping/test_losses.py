"""Ways in which input could be lost, or do harm, after the mapper has taken it."""

import resource
import threading
import time

import numpy as np
import psutil
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from msgspec.structs import replace

import pix2g_kg
from pix2g_kg.ingest import sources
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.mapping import live, mapper
from pix2g_kg.mapping.corrections.kinds import Rename
from pix2g_kg.mapping.evidence import Evidence
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.schema.observations import OCCUPIED, UNSEEN, Cloud, Frame, Grid, PoseCorrection
from pix2g_kg.schema.packing import pack
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.semantics.vision.perceiver import Perceiver
from pix2g_kg.service import observation_routes
from pix2g_kg.service.client import Client
from pix2g_kg.service.worker.relay import relay
from pix2g_kg.service.worker.sender import Sender
from pix2g_kg.store.folder import SiteFolder
from tests.mapping.floors import cells, contents_of, grid, hall, room_at, scan, scans, write_log, write_map
from tests.mapping.test_offline import pix2g
from tests.service.rig import serving, until
from tests.structure.clouds import storey


def graph_of(db):
    with pix2g_kg.open(db) as site:
        return site.graph()


def count(db, label):
    return len(graph_of(db).labelled(label))


def times_stored(db):
    with SiteFolder.open(db) as folder:
        return StoredMap(folder).trajectories()["robot"][:, 0].tolist()


def mapped_live(db, observations):
    with pix2g_kg.live(db) as session:
        for observation in observations:
            session.observe(observation)
    return session


def straight(count=100, **fields):
    """Each from a spot of its own, so that every one is kept."""
    world = cells(7)
    stops = [(1.3 + 0.26 * k, 2.0) for k in range(count)]
    return [scan(world, *xy, time=1000.0 + k, **{"stream": "run", "seq": k + 1} | fields) for k, xy in enumerate(stops)]


@pytest.mark.parametrize("restart", [False, True])
def test_a_full_disk_acknowledges_nothing_and_the_worker_makes_it_good(tmp_path, restart):
    """A limit on file size makes the mapper's writes fail as a full disk does."""
    source = open_source(write_log(tmp_path / "run.log", scans(3)))
    expected = contents_of(pix2g_kg.build(source.name, db=tmp_path / "unbroken", online=True).graph)

    def send(url):
        with Sender(url, spool=tmp_path / "spool") as sender:
            relay(source, sender)

    with serving(tmp_path / "site") as server:
        (mapping,) = psutil.Process(server.process.pid).children()
        mapping.rlimit(resource.RLIMIT_FSIZE, (300_000, resource.RLIM_INFINITY))
        sender = Sender(server.url, spool=tmp_path / "spool")
        for observation in source.observations():
            sender.forward(observation, wait=True)
        until(lambda: server.http.get("/healthz").status_code == 503)
        assert "disk space" in server.http.get("/v1/status").json()["mapping"]["error"]
        assert sender.spool.count
        sender.link.close(), sender.spool.close()
        if not restart:
            mapping.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            until(lambda: server.http.get("/healthz").status_code == 200)
            send(server.url)
    if restart:
        with serving(tmp_path / "site") as server:
            send(server.url)
    assert [row for row in contents_of(graph_of(tmp_path / "site")) if not row.startswith("('Site'")] == [
        row for row in expected if not row.startswith("('Site'")
    ]


def test_a_wild_cloud_among_good_scans_costs_none_of_them(tmp_path):
    run = straight()
    wild = Cloud(points=np.random.default_rng(0).uniform(-1e9, 1e9, (500, 3)), replaces=True, stream="run")
    numbered = [replace(each, seq=seq) for seq, each in enumerate([*run[:50], wild, *run[50:]], 1)]
    session = mapped_live(tmp_path, numbered)
    assert session.acknowledged("run") == 101
    assert times_stored(tmp_path) == [each.time for each in run]
    assert session.status().skipped == {"refused": 1}
    assert count(tmp_path, "Building") == 1


@pytest.mark.parametrize("broken", [1, 37])
def test_a_fault_costs_only_the_observation_that_caused_it(tmp_path, monkeypatch, broken):
    run, add = straight(50), Evidence.add

    def faulty(self, observation, *more):
        effort = add(self, observation, *more)
        return effort / (observation.seq != broken)

    monkeypatch.setattr(Evidence, "add", faulty)
    status = mapped_live(tmp_path, run).status()
    assert times_stored(tmp_path) == [each.time for each in run if each.seq != broken]
    assert status.skipped == {"refused": 1}
    assert "ZeroDivisionError" in status.error


def test_a_fault_in_segmenting_costs_no_observation(tmp_path, monkeypatch):
    run, survey, calls = straight(50), mapper.survey_window, iter(range(1000))
    monkeypatch.setattr(mapper, "survey_window", lambda *given: 1 / (next(calls) != 1) and survey(*given))
    status = mapped_live(tmp_path, run).status()
    assert times_stored(tmp_path) == [each.time for each in run]
    assert not status.skipped
    assert "No observation was lost" in status.error


def test_colour_frames_over_http_wait_for_a_busy_mapper(tmp_path, monkeypatch):
    looked_at, busy = [], threading.Event()
    monkeypatch.setattr(Perceiver, "__call__", lambda _, frame: looked_at.append(frame.seq) or frame)
    frame = Frame(map_from_camera=np.eye(4), intrinsics=np.eye(3), size=(4, 4), colour=np.zeros((4, 4, 3), np.uint8))
    with pix2g_kg.live(tmp_path) as session:
        (app := FastAPI()).include_router(observation_routes.router(session))
        session.on_commit(lambda _: busy.is_set() or (busy.set(), time.sleep(0.7)))
        session.observe(grid(1))
        assert busy.wait(60)
        batch = pack([replace(frame, stream="camera", seq=seq, placed=True) for seq in range(1, 101)])
        assert TestClient(app).post("/v1/observations", content=batch).status_code == 200
    assert looked_at == list(range(1, 101))
    assert (session.status().received["frames"], session.status().skipped) == (100, {})
    assert session.acknowledged("camera") == 100


def test_a_room_seen_once_through_its_door_survives_a_patrol_and_a_loop_closure(open_mapper):
    opened, shut, site = cells(3), cells(3), open_mapper(online=False)
    shut[59:61] = np.where(shut[59:61] == UNSEEN, UNSEEN, OCCUPIED)
    corridor = [(x, 2.75) for x in np.arange(1.5, 12.6, 0.25)]
    run = [scan(world, *xy) for world in (opened, shut, shut, shut) for xy in corridor]
    run = [replace(each, time=float(k)) for k, each in enumerate(run, 1)]
    for each in run:
        site.observe(each)
    site.flush()
    uids = [room_at(site.graph, x, 5).uid for x in (3, 7, 11)]
    assert len(site.evidence.map.sweeps) < len(run)
    poses = planar_pose(0.05, 0, 0) @ np.array([each.map_from_sensor for each in run])
    site.observe(PoseCorrection(times=np.array([each.time for each in run]), map_from_sensor=poses))
    site.flush()
    assert [room_at(site.graph, x, 5).uid for x in (3, 7, 11)] == uids


@pytest.mark.parametrize("naming", [{"stream": "", "seq": 0}, {"seq": 0}, {}])
def test_a_few_scans_make_a_site_without_a_flush_or_numbers(tmp_path, naming):
    mapped_live(tmp_path, straight(10, **naming))
    assert len(times_stored(tmp_path)) == 10
    assert room_at(graph_of(tmp_path), 3, 2)


def test_the_graph_settles_when_live_input_pauses_but_not_for_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "PAUSE", 0.0)
    with pix2g_kg.live(tmp_path / "live") as session:
        for each in straight(10):
            session.observe(each)
        until(lambda: session.acknowledged("run") == 10)
        assert not mapper.Mapper(session.folder).evidence.unsettled
    mapped_live(tmp_path / "file", straight(10, recorded=True))
    with SiteFolder.open(tmp_path / "file") as folder:
        assert mapper.Mapper(folder).evidence.unsettled


@pytest.mark.parametrize("together", [False, True])
def test_a_second_floor_never_replaces_the_first(tmp_path, together):
    upper = cells(3)
    upper[61:139, 99:101], upper[61:139, 129:131] = 0, OCCUPIED
    db, first, second = tmp_path / "site", write_map(tmp_path / "a"), write_map(tmp_path / "b", own=upper)
    if together:
        with pytest.raises(InputError, match="--level"):
            pix2g_kg.build(first, second, db=db)
        graph = pix2g_kg.build(first, second, db=db, level=[0, 1]).graph
    else:
        before = contents_of(pix2g_kg.build(first, db=db).graph)
        with pytest.raises(InputError, match="--level"):
            pix2g_kg.build(second, db=db, append=True)
        assert contents_of(graph_of(db)) == before
        graph = pix2g_kg.build(second, db=db, append=True, level=1).graph
    storeys = sorted(
        (s["level"], s["elevation"], len(graph.targets(s.uid, "CONTAINS", "Room"))) for s in graph.labelled("Storey")
    )
    assert storeys == [(0, 0, 4), (1, 3, 4)]


@pytest.mark.parametrize("restarted", [hall(3, 3), np.full((40, 40), UNSEEN, np.int8)])
@pytest.mark.parametrize("stream", ["slam", "another run"])
def test_a_restarted_slams_small_map_deletes_nothing(open_mapper, restarted, stream):
    site = open_mapper()
    site.observe(grid(4, stream="slam", seq=1))
    site.correct(Rename(uid=room_at(site.graph, 3, 5).uid, name="Lab"))
    site.flush()
    before = contents_of(site.graph)
    site.observe(
        Grid(cells=restarted, resolution=0.05, map_from_grid=planar_pose(-0.7, -0.9, 0.5), stream=stream, seq=2)
    )
    site.flush()
    assert contents_of(site.graph) == before
    assert site.acknowledged[stream] == 2


def test_a_robots_whole_map_leaves_the_survey_that_the_site_was_built_from(tmp_path):
    np.savetxt(tmp_path / "survey.xyz", points := storey()[::3], "%.3f")
    rooms = {room.uid for room in pix2g_kg.build(tmp_path / "survey.xyz", db=tmp_path / "site").graph.labelled("Room")}
    session = mapped_live(tmp_path / "site", [Cloud(points=points[points[:, 0] < 4.3], replaces=True)])
    assert {room.uid for room in graph_of(tmp_path / "site").labelled("Room")} == rooms
    assert not session.status().visits


def test_a_robot_in_another_building_is_held_aside_and_its_worker_says_so(tmp_path):
    db, world = tmp_path / "site", hall(9, 11)
    before = contents_of(pix2g_kg.build(write_map(tmp_path / "a"), db=db).graph)
    log = write_log(tmp_path / "other.log", [scan(world, 2 + k / 4, 4, time=1000.0 + k) for k in range(20)])
    with pytest.raises(InputError, match=r"contradicts.*--level.*transforms.*--db"):
        pix2g_kg.build(log, db=db, append=True)
    with serving(db) as server, Client(server.url) as client:
        done = pix2g("worker", log, "--to", server.url, "--spool", tmp_path / "spool")
        (visit,) = client.status()["mapping"]["visits"]
    assert (done.returncode, visit["held"]) == (1, 40)
    assert "held aside" in done.stderr
    assert contents_of(graph_of(db)) == before
    pix2g_kg.live(db, settings=pix2g_kg.Settings(transforms={"robot": (50, 0, 0, 0)})).close()
    assert room_at(graph_of(db), 54, 4)["area"] == pytest.approx(99, rel=0.1)


def test_the_transform_of_one_unnamed_input_does_not_place_the_next(tmp_path):
    db, first = tmp_path / "site", write_map(tmp_path / "a")
    pix2g_kg.build(first, db=db)
    for _ in range(2):
        pix2g_kg.build(
            write_map(tmp_path / "b", 2), db=db, append=True, settings={"transforms": {"robot": (50, 0, 0, 0)}}
        )
    assert not pix2g_kg.build(first, db=db).changed
    with pytest.raises(InputError, match="contradicts"):
        pix2g_kg.build(write_map(tmp_path / "c", own=hall(9, 11)), db=db, append=True)


def test_a_map_of_another_building_that_cuts_into_a_corner_is_refused(data, tmp_path):
    pix2g_kg.build(data / "rooms/slam/fr079/map.yaml", db=tmp_path)
    with pytest.raises(InputError, match="contradicts"):
        pix2g_kg.build(data / "ros_maps/tb3_sandbox.yaml", db=tmp_path, append=True)


def test_a_marked_plan_never_replaces_an_input(tmp_path):
    pix2g_kg.build(write_map(tmp_path / "a"), db=tmp_path / "site")
    before = (image := tmp_path / "a/map.png").read_bytes()
    done = pix2g("compare", tmp_path / "design.ifc", "--db", tmp_path / "site", "--plan", image)
    assert "an input of this site" in done.stderr
    assert image.read_bytes() == before


def test_appending_with_one_setting_keeps_the_others(tmp_path):
    db = tmp_path / "site"
    pix2g_kg.build(write_map(tmp_path / "a"), db=db, settings=pix2g_kg.Settings(crs="EPSG:25832", detector="mine"))
    assert not pix2g(
        "build", write_map(tmp_path / "b", x=50), "--db", db, "--append", "--segmenter", "classical"
    ).returncode
    assert graph_of(db).labelled("Site")[0]["crs"] == "EPSG:25832"
    with pix2g_kg.live(db) as session:
        assert session.settings == pix2g_kg.Settings(crs="EPSG:25832", detector="mine", segmenter="classical")
    with pix2g_kg.live(db, settings={"segmenter": "learned"}) as session:
        assert session.settings == pix2g_kg.Settings(crs="EPSG:25832", detector="mine")


def test_an_export_never_replaces_an_input(tmp_path):
    pix2g_kg.build(write_map(tmp_path / "a"), db=tmp_path / "first")
    with pix2g_kg.open(tmp_path / "first") as site:
        for name in ("design.ifc", "design.ifc", "depot.yaml"):
            site.export(tmp_path / "files" / name)
    (tmp_path / "files/depot.yaml").rename(tmp_path / "files/described.yaml")
    for name, output in (("design.ifc", "design.ifc"), ("described.yaml", "depot.yaml")):
        pix2g_kg.build(tmp_path / "files" / name, db=tmp_path / name)
        home = (tmp_path / "files").rename(tmp_path / "moved")
        before = {file.name: file.read_bytes() for file in home.iterdir()}
        with pix2g_kg.open(tmp_path / name) as site, pytest.raises(InputError, match="an input of this site"):
            site.export(home / output)
        assert {file.name: file.read_bytes() for file in home.iterdir()} == before
        home.rename(tmp_path / "files")
    refused = pytest.raises(InputError, match="an input of this site")
    with serving(tmp_path / "design.ifc", "--read-only") as server, Client(server.url) as client, refused:
        client.export(tmp_path / "files/design.ifc")


def test_any_edit_to_a_large_file_makes_it_another_input(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_SAMPLED_BYTES", 8192)
    np.savetxt(path := tmp_path / "cloud.xyz", np.full((5000, 3), 1.5), "%.1f")
    before = open_source(path)
    former = before.former_fingerprint
    path.write_bytes(path.read_bytes()[:6000] + path.read_bytes()[6000:].replace(b"1.5", b"2.5", 1))
    assert open_source(path).former_fingerprint == former
    assert open_source(path).fingerprint != before.fingerprint


@pytest.mark.parametrize("error", [planar_pose(100, 0, 0), planar_pose(0, 0, 0, 5)])
@pytest.mark.parametrize("stray", [0, 1, 12, 29])
def test_one_stray_pose_makes_no_building_or_storey(open_mapper, error, stray):
    run, site = straight(30), open_mapper(online=False)
    run[stray] = replace(run[stray], map_from_sensor=error @ run[stray].map_from_sensor)
    for each in run:
        site.observe(each)
    site.flush()
    assert [len(site.graph.labelled(label)) for label in ("Building", "Storey")] == [1, 1]
    assert times_stored(site.folder.path) == [each.time for each in run if each is not run[stray]]


def test_a_grid_with_its_resolution_in_centimetres_is_refused(tmp_path):
    with pix2g_kg.live(tmp_path) as session, pytest.raises(InputError, match=r"resolution.*square metres"):
        session.observe(Grid(cells=np.zeros((280, 640), np.int8), resolution=5, map_from_grid=np.eye(4)))


def test_a_design_takes_no_observations_and_still_takes_corrections(tmp_path):
    pix2g_kg.build(write_map(tmp_path / "a"), db=tmp_path / "mapped")
    with pix2g_kg.open(tmp_path / "mapped") as site:
        graph = pix2g_kg.build(site.export(tmp_path / "a.ifc")[0], db=tmp_path / "site").graph
    with pix2g_kg.live(tmp_path / "site") as session:
        with pytest.raises(SiteError, match="design model"):
            session.observe(grid())
        session.correct(Rename(uid=room_at(graph, 3, 5).uid, name="Lab"))
    assert room_at(graph_of(tmp_path / "site"), 3, 5)["name"] == "Lab"
