"""Every kind of correction through the command and Python, with and without a server, into Neo4j and the exports."""

import csv
import json
import subprocess

import ifcopenshell
import pytest
from ifcopenshell.util.element import get_pset

import pix2g_kg
from pix2g_kg.mapping.corrections import kinds
from pix2g_kg.mapping.corrections.operations import correcting_methods
from pix2g_kg.schema.errors import InputError
from tests.exporters import ifc_checks
from tests.mapping.floors import room_at
from tests.service.rig import PIX2G, mapped, serving, until

NOTE = '=It\'s "wet" <b>here</b>\\\n' + "very " * 100 + "wet."


def correct(db, operation, *params, options=()):
    line = [PIX2G, "correct", operation, "--db", db, *options, *(f"--param={param}" for param in params)]
    return subprocess.run(line, capture_output=True, text=True)


def short(node):
    return node.uid.partition(":")[2]


def test_every_kind_has_an_operation():
    assert {method.__doc__ for method in correcting_methods().values()} >= {
        kind.__doc__ for kind in kinds.Correction.__subclasses__()
    }


def test_the_command_reads_values_as_people_type_them(tmp_path):
    db = mapped(tmp_path / "site")
    with pix2g_kg.open(db) as site:
        west, middle, east = (short(room_at(site.graph(), x, 5)) for x in (3, 7, 11))
        assert "is called 101" in correct(db, "rename", f"uid={west}", "name=101").stdout
        assert correct(db, "merge-rooms", f"uids={middle}, {east}").returncode == 0
        assert correct(db, "split_room", "uid=101", "start=(3, 3)", "end=[3,7]", "wall=true").returncode == 0
        answer = correct(db, "annotate", "uid=101", "tags=7", "tags=wet, cold", options=["--format", "json"])
        assert json.loads(answer.stdout) == {"id": 4}
        assert site.query("MATCH (r:Room {name: '101'}) RETURN r.tags AS tags") == [{"tags": ["7", "wet, cold"]}]
        assert correct(db, "undo", "id=3").returncode == 0
        assert [entry["id"] for entry in site.corrections()["corrections"]] == [1, 2, 4]
        for params, cause in (
            (["add_dor"], "add_door"),
            (["add_door"], "point=VALUE"),
            (["add_door", "point=here"], "point"),
            (["add_door", "point=5,5", "width=-1"], "width"),
            (["set_door", f"uid={west}", "state=locked"], "label Room"),
        ):
            refusal = correct(db, *params)
            assert refusal.returncode and cause in refusal.stderr and "Traceback" not in refusal.stderr
    assert "no site" in correct(tmp_path / "typo", "undo", "id=1").stderr
    assert not (tmp_path / "typo").exists()


def test_corrections_arrive_in_neo4j_with_and_without_a_server(tmp_path, empty_neo4j):
    db, uri = mapped(tmp_path / "site"), empty_neo4j.uri

    def agree():
        with pix2g_kg.open(neo4j=uri) as remote:
            return (remote.graph().nodes, remote.graph().edges) == (site.graph().nodes, site.graph().edges)

    with pix2g_kg.open(db) as site:
        rooms = [room_at(site.graph(), x, 5).uid for x in (3, 7, 11)]
        assert correct(db, "add_place", "name=Dock", "point=3,2", options=["--neo4j", uri]).returncode == 0
        assert agree()
        with serving(db, "--neo4j", uri, PIX2G_WRITE_TOKEN="a long secret token"):
            assert correct(db, "delete_room", f"uid={rooms[0]}").returncode == 0
            merge = site.merge_rooms(rooms[1:])["id"]
            site.annotate("place:1", NOTE, ["power"])
            until(agree)
            site.undo(merge)
            with pytest.raises(InputError, match="point"):
                site.add_door([1.0])
            until(agree)
        assert len(site.graph().labelled("Room")) == 3


@pytest.mark.parametrize("schema", ["IFC4", "IFC2X3"])
def test_corrections_reach_the_exports_and_come_back_from_ifc(tmp_path, schema):
    with pix2g_kg.open(mapped(tmp_path / "site")) as site:
        room = room_at(site.graph(), 3, 5)
        site.annotate(room.uid, NOTE, ["wet", "it's cold"])
        site.add_place("Dock", [3, 2], yaw=1.0)
        site.split_room(room_at(site.graph(), 11, 5).uid, [11.8, 4], [11.8, 6], wall=True)
        site.add_door([11.8, 5])
        (door,) = site.query("MATCH (d:Door {corrected: true}) RETURN d.uid AS uid")
        site.set_door(door["uid"], "locked")
        (ifc,) = site.export(tmp_path / "site.ifc", schema=schema)
        for name in ("site.ttl", "site.geojson", "site.json"):
            text = site.export(tmp_path / name)[0].read_text()
            assert all(word in text for word in ("Dock", "locked", "it's cold")), name
        rows = csv.DictReader(site.export(tmp_path / "rooms.csv")[0].open(encoding="utf-8-sig"))
        assert [row["note"] for row in rows if row["uid"] == room.uid] == [f"'{NOTE}"]

    model = ifcopenshell.open(ifc)
    assert not ifc_checks.rule_errors(ifc) and not ifc_checks.ids_failures(model)
    assert [get_pset(each, "Pix2g_Element", "Type") for each in model.by_type("IfcAnnotation")] == ["dock"]
    graph = pix2g_kg.build(ifc, db=tmp_path / "design").graph
    assert (room_at(graph, 3, 5)["note"], room_at(graph, 3, 5)["tags"]) == (NOTE, ["wet", "it's cold"])
    (place,) = graph.labelled("Place")
    assert (place["name"], place["x"], place["y"], place["yaw"]) == ("Dock", 3, 2, pytest.approx(1.0, abs=1e-3))
    assert not graph.targets(room_at(graph, 12.5, 5).uid, "LEADS_TO")
