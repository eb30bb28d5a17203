import subprocess
import sys

import numpy as np
import pytest

import pix2g_kg
from pix2g_kg.mapping import replay
from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.schema.transforms import moved
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.recording import write_mcap
from pix2g_kg.simulation.scoring import match_rooms
from tests.mapping.floors import assert_sound, contents_of, room_at, write_map
from tests.structure.clouds import storey

ROOMS = "MATCH (r:Room) RETURN count(r) AS n"


def pix2g(*args):
    command = [sys.executable, "-c", "from pix2g_kg.cli.app import main; main()", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def stored(db):
    with pix2g_kg.open(db) as site:
        return contents_of(site.graph())


def test_the_same_input_again_does_nothing_and_other_input_is_refused(tmp_path):
    db, first = tmp_path / "site", write_map(tmp_path / "a")
    assert_sound(pix2g_kg.build(first, db=db).graph)
    before = stored(db)
    assert not pix2g_kg.build(first, db=db).changed
    with pytest.raises(SiteError, match=r"--append.*--replace"):
        pix2g_kg.build(write_map(tmp_path / "b", 2), db=db)
    with pytest.raises(SiteError, match="other settings"):
        pix2g_kg.build(first, db=db, settings=pix2g_kg.Settings(segmenter="classical"))
    assert stored(db) == before


def test_append_adds_another_building_and_updates_a_known_one(tmp_path):
    db = tmp_path / "site"
    uid = room_at(pix2g_kg.build(write_map(tmp_path / "a", 2), db=db).graph, 3, 5).uid
    pix2g_kg.build(write_map(tmp_path / "b", 2, x=50), db=db, append=True)
    graph = pix2g_kg.build(write_map(tmp_path / "c", 3, x=0.2), db=db, append=True).graph
    assert (len(graph.labelled("Building")), len(graph.labelled("Room"))) == (2, 7)
    assert room_at(graph, 3, 5).uid == uid


@pytest.mark.parametrize(("chosen", "words"), [({"units": "ft"}, "another unit"), ({"up": "y"}, "another up axis")])
def test_a_cloud_appended_in_another_frame_is_refused(tmp_path, chosen, words):
    np.savetxt(cloud := tmp_path / "room.xyz", storey([(0, 0, 4, 5)], ())[::2], "%.3f")
    pix2g_kg.build(cloud, db=tmp_path / "site")
    with pytest.raises(SiteError, match=words):
        pix2g_kg.build(cloud, db=tmp_path / "site", append=True, settings=pix2g_kg.Settings(**chosen))


def test_a_failed_replace_keeps_the_site_and_a_failed_build_leaves_none(tmp_path):
    db, empty = tmp_path / "site", write_map(tmp_path / "empty")
    empty.write_text(empty.read_text().replace("resolution: 0.05", "resolution: 0.002"))
    with pytest.raises(InputError, match="no room"):
        pix2g_kg.build(empty, db=db)
    assert not db.exists()
    old = pix2g_kg.build(write_map(tmp_path / "a"), db=db)
    with pytest.raises(InputError):
        pix2g_kg.build(empty, db=db, replace=True)
    assert stored(db) == contents_of(old.graph)
    assert pix2g_kg.build(write_map(tmp_path / "b", 2), db=db, replace=True).site != old.site


def test_a_mistake_gets_one_message_and_no_traceback(tmp_path):
    for args in ([tmp_path / "missing.pcd"], [write_map(tmp_path / "a"), "--units", "furlongs"]):
        done = pix2g("build", *args, "--db", tmp_path / "site")
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)


def test_a_cloud_too_large_to_hold_gives_the_same_rooms(tmp_path, monkeypatch):
    world = make_office(1, 1, 4)
    sweeps = [moved(s.map_from_sensor, s.points) for s in walk(world, 1, frame_rate=0, scan_rate=0.5, azimuths=900)]
    points = np.concatenate(sweeps).astype("<f4")
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz") + "end_header\n"
    (tmp_path / "map.ply").write_bytes(header.encode() + points.tobytes())
    monkeypatch.setattr(replay, "MOST_POINTS_HELD", len(points) * 2 // 3)
    graph = pix2g_kg.build(tmp_path / "map.ply", db=tmp_path / "site").graph
    assert len(match_rooms(world, graph)) == len(world.rooms)


def test_two_recordings_go_into_neo4j_as_two_robots(tmp_path, empty_neo4j):
    world = make_office(1, 1, 6)
    bags = [tmp_path / "ada.mcap", tmp_path / "bo.mcap"]
    for share, bag in enumerate(bags):
        write_mcap(bag, walk(world, 1, robot=bag.stem, share=(share, 2), azimuths=600))
    built = pix2g_kg.build(*bags, db=tmp_path / "site", neo4j=empty_neo4j.uri, online=True)
    assert len(match_rooms(world, built.graph)) == len(world.rooms)
    with pix2g_kg.open(neo4j=empty_neo4j.uri) as site:
        assert contents_of(site.graph()) == contents_of(built.graph)
        assert site.query(ROOMS) == [{"n": len(world.rooms)}]
        assert site.query("MATCH (r:Robot) RETURN r.name AS n ORDER BY n") == [{"n": "ada"}, {"n": "bo"}]


def test_a_build_that_neo4j_refuses_keeps_the_site_and_names_sync(tmp_path, neo4j, monkeypatch):
    monkeypatch.setenv("NEO4J_PASSWORD", "not the password")
    done = pix2g("build", write_map(tmp_path / "a"), "--db", tmp_path / "site", "--neo4j", neo4j.uri)
    assert done.returncode == 1
    assert "pix2g sync" in done.stderr
    with pix2g_kg.open(tmp_path / "site") as site:
        assert site.query(ROOMS) == [{"n": 4}]


@pytest.mark.parametrize("name", ["clouds/geb079.bt", "rooms/slam/fr079/map.yaml", "laser/csail-corrected.log.gz"])
def test_real_input_gives_rooms_doors_and_exports(data, tmp_path, name):
    graph = pix2g_kg.build(data / name, db=tmp_path / "site").graph
    assert_sound(graph)
    assert len(graph.labelled("Room")) >= 8
    assert len(graph.labelled("Door")) >= 6
    with pix2g_kg.open(tmp_path / "site") as site:
        assert all(site.export(tmp_path / f"out.{kind}")[0].stat().st_size > 5000 for kind in ("ifc", "ttl", "png"))


def test_an_online_build_has_the_same_history_when_it_replaces_a_site(tmp_path):
    bag, db = tmp_path / "run.mcap", tmp_path / "site"
    write_mcap(bag, walk(make_office(3, 1, 4), 3, frame_rate=0, azimuths=600, duration=15))
    first, second = (pix2g_kg.build(bag, db=db, online=True, replace=again).graph for again in (False, True))
    assert first.seq == second.seq > 3
    with pix2g_kg.open(db) as site:
        assert [] != site.reader.frozen(at_seq=2).graph().labelled("Room") != second.labelled("Room")
