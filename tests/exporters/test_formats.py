import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
import shapely
import spark_dsg
from typer.testing import CliRunner

from pix2g_kg.cli.app import app
from pix2g_kg.exporters.formats import FORMATS, export, publish
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph
from tests.exporters.buildings import AWKWARD, awkward_office, office, saved

EXAMPLES = Path(__file__).parents[2] / "exporters"
OF_THE_GRAPH = [extension for extension, about in FORMATS.items() if not about.needs_map]


@pytest.mark.parametrize("extension", OF_THE_GRAPH)
def test_the_command_writes_each_format_whatever_the_names(tmp_path, extension):
    target = tmp_path / "new folder" / f"Büro 1{extension.upper()}"
    result = CliRunner().invoke(app, ["export", str(target), "--db", str(saved(awkward_office(), tmp_path / "site"))])
    assert result.exit_code == 0, result.exception
    assert sorted(map(Path, result.stdout.splitlines())) == sorted(target.parent.iterdir())
    assert target.stat().st_size > 100


@pytest.mark.parametrize("extension", [each for each in OF_THE_GRAPH if "robot" not in FORMATS[each].takes])
def test_an_empty_graph_exports(tmp_path, extension):
    assert export(Graph(), tmp_path / f"site{extension}")[0].stat().st_size


@pytest.mark.parametrize("extension", [".ttl", ".jsonld", ".json", ".geojson", ".svg", ".csv", ".dsg.json", ".mcap"])
def test_the_order_in_which_an_engine_gives_nodes_does_not_matter(tmp_path, extension):
    graph = office()
    backwards = Graph(reversed(graph.nodes.values()), reversed(graph.edges.values()))
    first, second = (export(each, tmp_path / f"site{extension}")[0].read_bytes() for each in (graph, backwards))
    assert first == second


@pytest.mark.parametrize(
    ("name", "options", "remedy"),
    [
        ("site.graph.geojson", {"min_width": 50}, "metres"),
        ("site.building.yaml", {}, "--db"),
        ("site.yaml", {}, "--db"),
        ("site.ifc", {"shema": "IFC4"}, "schema"),
        ("site.rvt", {}, r"\.ifc"),
        ("site.ifc", {"schema": "IFC5"}, "IFC2X3"),
        ("site.ply", {}, "--db"),
    ],
)
def test_a_mistake_names_its_remedy_and_writes_nothing(tmp_path, name, options, remedy):
    with pytest.raises(InputError, match=remedy):
        export(office(1, 1), tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_failed_export_leaves_the_last_one_alone(tmp_path):
    def half_write(draft):
        draft.write_text("half")
        raise OSError(28, "No space left on device")

    (target := tmp_path / "site.ifc").write_text("whole")
    with pytest.raises(InputError, match="No space left"):
        publish(target, half_write)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_nested_json_gives_the_rooms_and_their_objects(tmp_path):
    site = json.loads(export(awkward_office(), tmp_path / "site.json")[0].read_bytes())
    corridor, first, *_ = site["buildings"][0]["storeys"][0]["rooms"]
    assert [thing["type"] for thing in first["objects"]] == [AWKWARD, "cup", "chair"]
    assert corridor["objects"] == []
    assert first["leads_to"][0]["uid"] == corridor["uid"]


def test_geojson_keeps_local_metres_and_turns_a_crs_into_degrees(tmp_path):
    def corridor(crs):
        (path,) = export(office(origin=(500_000, 5_800_000), crs=crs), tmp_path / "site.geojson")
        collection = json.loads(path.read_bytes())
        feature = next(feature for feature in collection["features"] if feature["id"] == "s1:room:1")
        return shapely.geometry.shape(feature["geometry"]), "crs" in collection

    outline, says_local = corridor(None)
    assert (outline.area, says_local) == (pytest.approx(33.04), True)
    outline, says_local = corridor("EPSG:25832")
    assert (outline.bounds[:2], says_local) == (pytest.approx((9.0, 52.35), abs=0.001), False)
    assert outline.exterior.is_ccw


def test_the_schedule_has_a_row_for_each_room_and_no_formula(tmp_path):
    with export(awkward_office(), tmp_path / "rooms.csv")[0].open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows[:2]] == [AWKWARD, "'=1+1"]
    assert (len(rows), rows[2]["area_m2"], rows[2]["objects"]) == (4, "18.24", "1 chair, 1 cup, 1 table")


def test_spark_dsg_loads_the_layers(tmp_path):
    (path,) = export(office(origin=(500_000, 5_800_000)), tmp_path / "site.dsg.json")
    scene = spark_dsg.DynamicSceneGraph.load(str(path))
    layers = [scene.get_layer(name) for name in ("BUILDINGS", "ROOMS", "OBJECTS")]
    assert [layer.num_nodes() for layer in layers] == [1, 8, 18]
    assert layers[1].num_edges() == 7
    table = scene.get_node(spark_dsg.NodeSymbol("O", 1))
    assert table.attributes.bounding_box.world_P_center == pytest.approx((1.2, 1.0, 0.37))
    assert scene.get_labelspace(2, 0).get_node_category(table) == "table"
    assert scene.get_node(scene.get_node(table.get_parent()).get_parent()).attributes.name == "Room 2"


@pytest.mark.parametrize(
    ("script", "name", "arguments", "expected"),
    [
        ("ask_sparql.py", "site.ttl", [EXAMPLES / "sparql" / "room_inventory.rq", "name=Room 2"], "chair\t1"),
        ("ifc_take_off.py", "site.ifc", [], "2\tRoom 2\t18.2 m2"),
        ("networkx_route.py", "site.json", ["Room 2", "Room 8"], "Room 2 > Room 1 > Room 5 > Room 8"),
    ],
)
def test_the_examples_run(tmp_path, script, name, arguments, expected):
    command = [sys.executable, EXAMPLES / script, *export(office(), tmp_path / name), *arguments]
    assert expected in subprocess.run(command, capture_output=True, text=True, check=True).stdout
