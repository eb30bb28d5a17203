"""Sites of format 1 open whole and map on, and the records of format 2 are those that the manual lists."""

import json
import re
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

import pix2g_kg
from pix2g_kg.ingest import sources
from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.evidence import LATTICE
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.schema.observations import Cloud, Frame
from pix2g_kg.schema.settings import Settings, saved_settings
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.store import records
from pix2g_kg.store.folder import SiteFolder
from tests.mapping.floors import assert_sound, grid, room_at, scans
from tests.structure.clouds import DOORS, ROOMS, storey

INPUTS = {"map": "map.yaml", "log": "run.log", "cloud": "cloud.xyz", "design": "design.ifc"}
KILLED = """
import os, sys
from pix2g_kg.store import migration
from pix2g_kg.store.folder import SiteFolder
convert, calls = migration.in_format_2, iter(range(100))
migration.in_format_2 = lambda *given: os.kill(os.getpid(), 9) if next(calls) == 8 else convert(*given)
SiteFolder.open(sys.argv[1], write=True)
"""


@pytest.fixture(autouse=True)
def old_sites(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parent / "format_1" / "sites.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def assert_as_released(name, stored_format):
    then = json.loads(Path("answers.json").read_text())[name]
    with pix2g_kg.open(name) as site:
        graph = site.graph()
        assert site.reader.folder.format == stored_format
        states = {uid: {"state": "unknown"} if ":door:" in uid else {} for uid in then["nodes"]}
        assert {uid: node.props for uid, node in graph.nodes.items()} == {
            uid: props | states[uid] for uid, props in then["nodes"].items()
        }
        assert sorted(map(list, graph.edges)) == then["edges"]
        past = [site.reader.frozen(at_seq=seq).graph() for seq in range(1, graph.seq + 1)]
        assert [len(each.nodes) for each in past] == then["history"]
        logged = [node for delta in site.reader.folder.deltas(0) for node in delta.nodes]
        logged += [door for each in past for door in each.labelled("Door")]
        assert {node["state"] for node in logged if node.label == "Door"} == {"unknown"}
        assert site.route(*then["route"][:2])["length"] == pytest.approx(then["route"][2], rel=0.2)
        assert len(site.unexplored(limit=1000)["frontiers"]) == then["frontiers"]


@pytest.mark.parametrize("name", [*INPUTS, "camera"])
def test_an_old_site_reads_the_same_before_and_after_its_migration(name):
    assert_as_released(name, 1)
    with SiteFolder.open(name, write=True) as folder:
        for key, data in folder.states(""):
            if not key.startswith("map/body/"):
                records.decode(data, records.record_type(key))
    assert_as_released(name, 2)


@pytest.mark.parametrize("name", INPUTS)
def test_an_old_site_knows_its_input(name):
    files = {"map": "map.png", "design": "design.ifc"}
    for _ in range(2):
        with pix2g_kg.open(name) as site:
            assert site.reader.is_input(Path("input", files.get(name, INPUTS[name])))
            assert not site.reader.is_input(Path("answers.json"))
        assert not pix2g_kg.build(Path("input", INPUTS[name]), db=name).changed
    with pytest.raises((SiteError, InputError), match="other input"):
        pix2g_kg.build(Path("input", INPUTS["map" if name == "log" else "log"]), db=name)


def test_an_old_site_knows_a_large_input_by_its_sample(monkeypatch):
    """The whole file is hashed now, which gives another fingerprint. Here it is made to, for a small one."""
    whole = sources._fingerprint
    monkeypatch.setattr(sources, "_fingerprint", lambda *given: whole(*given) + "new" * (len(given) == 2))
    assert not pix2g_kg.build("input/run.log", db="log").changed


@pytest.mark.parametrize("name", ["map", "log", "cloud", "camera"])
def test_an_old_site_maps_on_with_its_uids_and_corrections(name):
    more = {
        "map": lambda: [grid(4)],
        "log": lambda: scans(3, [1, 2], stream="later", start=5000),
        "cloud": lambda: [Cloud(points=storey(ROOMS, DOORS)[1::6])],
        "camera": lambda: walk(
            make_office(3, 1, 4), 3, duration=20, scan_rate=1, frame_rate=3, azimuths=300, start=2e9
        ),
    }[name]()
    with SiteFolder.open(name, write=True) as folder:
        mapper = Mapper(folder, online=False)
        before, corrections = folder.graph(), mapper.corrections()["corrections"]
        for observation in more:
            mapper.observe(observation)
        mapper.flush()
        graph = mapper.graph
        assert_sound(graph)
        assert not any(visit.waiting for visit in mapper.visits.all)
        (lab,) = [room for room in before.labelled("Room") if room["name"] == "Lab"]
        assert graph.nodes[lab.uid]["name"] == "Lab"
        if name == "map":
            assert room_at(graph, 7, 5) is room_at(graph, 11, 5) is not room_at(graph, 15, 5)
        if name == "log":
            assert room_at(graph, 11, 5)["area"] > 14
        if name == "cloud":
            assert graph.labelled("Site")[0]["crs"] == "EPSG:25832"
        if name == "camera":
            assert all(graph.nodes[old.uid]["sightings"] >= old["sightings"] for old in before.labelled("Object"))
            assert max(thing["last_seen"] for thing in graph.labelled("Object")) > 2e9
            assert corrections[1]["uid"] not in graph.nodes
        mapper.undo(corrections[0]["id"])
        assert graph.nodes[lab.uid]["name"] != "Lab"


@pytest.mark.parametrize("name", ["map", "camera"])
def test_an_old_merge_or_deletion_is_in_force_and_can_be_undone(name):
    with pix2g_kg.open(name) as site:
        renaming, other = site.corrections()["corrections"]
        assert renaming["in_force"] and other["in_force"]
        uids = set(other.get("uids") or [other["uid"]])
        assert not uids <= site.graph().nodes.keys()
        site.undo(other["id"])
        assert uids <= site.graph().nodes.keys()
        assert site.graph().nodes[renaming["uid"]]["name"] == "Lab"
        assert_sound(site.graph())


def test_an_old_split_keeps_its_sides_through_more_mapping_and_is_undone():
    def said_of(graph):
        return [(room.uid, room["name"], room["no_go"]) for room in (room_at(graph, 3, 2), room_at(graph, 9, 2))]

    with tarfile.open(Path(__file__).parent / "format_1" / "split.tar.xz") as archive:
        archive.extractall(filter="data")
    with SiteFolder.open("split", write=True) as folder:
        porch, hall = said_of(folder.graph())
        mapper = Mapper(folder, online=False)
        mapper.observe(grid(4))
        mapper.flush()
        assert said_of(mapper.graph) == [porch, hall]
        mapper.undo(1)
        assert said_of(mapper.graph) == [hall, hall]
        assert_sound(mapper.graph)


def test_a_migration_that_is_killed_leaves_the_old_site():
    assert subprocess.run([sys.executable, "-c", KILLED, "camera"]).returncode == -9
    assert_as_released("camera", 1)
    SiteFolder.open("camera", write=True).close()
    assert_as_released("camera", 2)


def test_an_old_site_can_be_replaced():
    pix2g_kg.build("input/map.yaml", db="log", replace=True)
    with closing(sqlite3.connect("log/site.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_setting_that_no_longer_exists_is_left_out():
    assert saved_settings({"gone": 1, "crs": "EPSG:3857", "ros": {"gone": 2}}) == Settings(crs="EPSG:3857")


def test_a_field_that_its_record_lacks_cannot_be_stored():
    with pytest.raises(msgspec.ValidationError, match="novelty"):
        records.encode("map/floors", [{"elevation": 0.0, "novelty": 1}])
    frame = Frame(map_from_camera=np.eye(4), intrinsics=np.eye(3), size=(4, 4), level=2)
    assert records.decode(records.encode("held/1", frame), records.record_type("held/1")).level == 2


def test_a_site_with_other_cells_is_refused():
    assert records.Lattice() == LATTICE
    with SiteFolder.open("map", write=True) as folder:
        (checkpoint := Checkpoint(folder)).put("lattice", replace(LATTICE, cell=0.1))
        checkpoint.commit([])
        with pytest.raises(SiteError, match="cells of another size"):
            Mapper(folder)


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[2] / "docs" / "storage.md").read_text()
    assert [key for key in records.RECORDS if not re.search(rf"^\| `{key}", manual, re.MULTILINE)] == []
