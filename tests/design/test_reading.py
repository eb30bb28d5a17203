import zipfile

import ifcopenshell
import ifcopenshell.api.root
import pytest
from ifcopenshell.util.unit import convert_file_length_units

import pix2g_kg
from pix2g_kg.design import model_file
from pix2g_kg.design.names import object_type_in, room_type_in
from pix2g_kg.design.reading import read_design
from pix2g_kg.exporters.formats import export
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.shapes import footprint
from tests.exporters.buildings import AWKWARD, change, foreign, office
from tests.exporters.test_ifc import ragged_office


def named_edges(graph, *kinds):
    return {(graph.nodes[a]["name"], kind, graph.nodes[b]["name"]) for a, kind, b in graph.edges if kind in kinds}


def assert_same_building(graph, read):
    for label in ("Storey", "Room", "Door", "Window", "Wall", "Stair"):
        assert sorted(n["name"] for n in read.labelled(label)) == sorted(n["name"] for n in graph.labelled(label))
    twins = {node["name"]: node for node in read.nodes.values()}
    for room in graph.labelled("Room"):
        assert footprint(twins[room["name"]]).symmetric_difference(footprint(room)).area < 0.005 * room["area"]
    for door in graph.labelled("Door") + graph.labelled("Window"):
        twin = twins[door["name"]]
        assert (*twin.position, twin["width"]) == pytest.approx((*door.position, door["width"]), abs=0.002)
        assert twin["type"] == door["type"]
    kinds = "CONNECTS", "LEADS_TO", "ADJACENT_TO", "BOUNDS", "HOSTS"
    assert named_edges(read, *kinds) == named_edges(graph, *kinds)


@pytest.mark.parametrize("schema", ["IFC4", "IFC2X3"])
def test_an_export_reads_back_as_the_same_graph(tmp_path, schema):
    graph = office(origin=(500_000, 5_800_000), yaw=0.4, crs="EPSG:25832")
    change(graph, "s1:room:2", name=AWKWARD, no_go=True)
    change(graph, "s1:stair:1", type="elevator" if schema == "IFC2X3" else "stair")
    graph.remove_node("s1:wall:5")  # which leaves its doors and its opening with no host
    read = read_design(export(graph, tmp_path / "site.ifczip", schema=schema)[0], "s1")
    assert_same_building(graph, read)
    assert read.labelled("Site")[0]["crs"] == "EPSG:25832"
    assert read.labelled("Stair")[0]["type"] == graph.labelled("Stair")[0]["type"]
    assert [room["name"] for room in read.labelled("Room") if room["no_go"]] == [AWKWARD]
    things = [{(n["name"], n["type"], g.parent(n.uid)["name"]) for n in g.labelled("Object")} for g in (graph, read)]
    assert things[0] == things[1]


def test_every_class_of_object_reads_back(tmp_path):
    read = read_design(export(ragged_office(), tmp_path / "site.ifc")[0], "s1")
    assert sorted(n["type"] for n in read.labelled("Object")) == sorted(
        n["type"] for n in ragged_office().labelled("Object")
    )


@pytest.mark.parametrize("unit", ["METER", "MILLIMETER", "FOOT"])
def test_another_program_s_model_is_read_from_its_geometry_in_any_unit(tmp_path, unit):
    graph = office(yaw=0.4)
    path = foreign(graph, tmp_path / "design.ifc")
    convert_file_length_units(ifcopenshell.open(path), unit).write(path)
    assert_same_building(graph, read_design(path, "s1"))


def placed(tmp_path, edit, schema="IFC4"):
    """The CRS and the first room's corner of a model 500 km east and 5,800 km north, after an edit of its file."""
    graph = office(1, 1, origin=(500_000, 5_800_000), crs="EPSG:25832")
    (path,) = export(graph, tmp_path / "design.ifc", schema=schema)
    edit(path)
    read = read_design(path, "s1")
    corners = [min(footprint(room).bounds[:2] for room in each.labelled("Room")) for each in (read, graph)]
    return read.labelled("Site")[0].props.get("crs"), corners[0] == pytest.approx(corners[1], rel=0, abs=0.002)


@pytest.mark.parametrize(
    ("model_unit", "map_unit", "written_in", "scale"),
    [
        ("METER", None, 1, 0.9996),
        ("MILLIMETER", None, 1, 0.0009996),
        ("MILLIMETER", None, 1, 1000.0),
        ("MILLIMETER", None, 1, 1.0),
        ("MILLIMETER", None, 0.001, 1.0),
        ("MILLIMETER", "MILLI", 0.001, 1.0),
        ("MILLIMETER", "MILLI", 1, 1.0),
        ("METER", ("US survey foot", 1200 / 3937), 1200 / 3937, 3937 / 1200),
        ("METER", ("METER", 0.3048), 1, None),
        ("MILLIMETER", ("METER", 0.3048), 0.001, None),
    ],
)
def test_a_map_conversion_is_read_in_the_unit_that_puts_it_on_its_map(
    tmp_path, model_unit, map_unit, written_in, scale
):
    def edit(path):
        before = ifcopenshell.open(path)
        east, north = list(before.by_type("IfcMapConversion")[0])[2:4]
        model = convert_file_length_units(before, model_unit)
        (conversion,), unit = model.by_type("IfcMapConversion"), None
        if map_unit:
            unit = model.createIfcSIUnit(None, "LENGTHUNIT", "MILLI" if map_unit == "MILLI" else None, "METRE")
        if isinstance(map_unit, tuple):
            factor = model.createIfcMeasureWithUnit(model.createIfcLengthMeasure(map_unit[1]), unit)
            unit = model.createIfcConversionBasedUnit(None, "LENGTHUNIT", map_unit[0], factor)
        conversion.Eastings, conversion.Northings = east / written_in, north / written_in
        conversion.Scale, conversion.TargetCRS.MapUnit = scale, unit
        model.write(path)

    assert placed(tmp_path, edit) == ("EPSG:25832", True)


@pytest.mark.parametrize(("name", "crs"), [("EPSG:5555", "EPSG:25832"), ("EPSG:2263", None), ("Works grid",) * 2])
def test_a_model_keeps_only_a_system_that_describes_its_metres(tmp_path, name, crs):
    def edit(path):
        path.write_text(path.read_text().replace("EPSG:25832", name))

    assert placed(tmp_path, edit) == (crs, True)


def test_ifc2x3_s_georeference_is_found_on_the_site_and_in_other_capitals(tmp_path):
    def edit(path):
        model = ifcopenshell.open(path)
        for tie in model.by_type("IfcProject")[0].IsDefinedBy:
            tie.RelatedObjects = model.by_type("IfcSite")
            tie.RelatingPropertyDefinition.Name = tie.RelatingPropertyDefinition.Name.replace("ePSet", "EPset")
        model.write(path)

    assert placed(tmp_path, edit, "IFC2X3") == ("EPSG:25832", True)


def test_ifc4x3_is_read_and_its_degrees_are_not_taken_for_metres(tmp_path):
    graph = office(yaw=0.4)
    path = foreign(graph, tmp_path / "design.ifc")
    path.write_text(path.read_text().replace("'IFC4'", "'IFC4X3_ADD2'"))
    model = ifcopenshell.open(path)
    context, globe = model.by_type("IfcProject")[0].RepresentationContexts[0], model.createIfcGeographicCRS("EPSG:4326")
    model.createIfcRigidOperation(context, globe, *map(model.createIfcPlaneAngleMeasure, (0.9, 0.2)))
    model.write(path)
    assert_same_building(graph, read_design(path, "s1"))


def test_a_model_without_spaces_gets_the_rooms_that_its_walls_enclose(tmp_path):
    model = ifcopenshell.open(foreign(office(objects_per_room=0), tmp_path / "design.ifc"))
    for space in model.by_type("IfcSpace"):
        ifcopenshell.api.root.remove_product(model, product=space)
    model.write(tmp_path / "design.ifc")
    read = read_design(tmp_path / "design.ifc", "s1")
    assert sorted(room["area"] for room in read.labelled("Room")) == pytest.approx([18.24] * 6 + [33.04] * 2)
    assert len(named_edges(read, "LEADS_TO")) == 14


def test_a_bent_wall_becomes_straight_pieces(tmp_path):
    model = ifcopenshell.open(foreign(office(1, 1), tmp_path / "design.ifc"))
    wall = next(wall for wall in model.by_type("IfcWall") if wall.Name == "Wall 4")
    corners = [(0, -0.1), (4.1, -0.1), (4.1, 3), (3.9, 3), (3.9, 0.1), (0, 0.1)]
    points = [model.createIfcCartesianPoint([float(x), float(y)]) for x, y in corners]
    wall.Representation.Representations[1].Items[0].SweptArea.OuterCurve.Points = [*points, points[0]]
    model.write(tmp_path / "design.ifc")
    pieces = [n for n in read_design(tmp_path / "design.ifc", "s1").labelled("Wall") if n["name"] == "Wall 4"]
    assert [piece["thickness"] for piece in pieces] == pytest.approx([0.2, 0.2])


def test_a_public_model_answers_cypher_before_any_robot_has_been_there(data, tmp_path):
    pix2g_kg.build(data / "ifc" / "AC20-FZK-Haus.ifc", db=tmp_path / "site")
    with pix2g_kg.open(tmp_path / "site") as site:
        rooms = {row["room"]: row["type"] for row in site.query("rooms")}
        ways = site.query("MATCH (:Room {name: 'Wohnen'})-[:LEADS_TO]->(r:Room) RETURN r.name AS name ORDER BY name")
    assert (len(rooms), rooms["Küche"], rooms["Flur"]) == (7, "kitchen", "corridor")
    assert [way["name"] for way in ways] == ["Flur", "Galerie", "Küche"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: b"", "not an IFC file"),
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: text.replace(b"'IFC4'", b"'IFC9'"), "IFC9"),
        (lambda text: text.replace(b"IFCPROJECT(", b"IFCNOTHING("), "IfcProject"),
    ],
)
def test_a_damaged_file_gets_a_message_that_names_the_cause(tmp_path, damage, cause):
    (path,) = export(office(1, 1), tmp_path / "design.ifc")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=cause):
        read_design(path, "s1")


def test_a_file_saved_with_plain_accents_a_byte_order_mark_and_windows_line_ends_reads_the_same(tmp_path):
    (path,) = export(office(1, 1), tmp_path / "design.ifc")
    path.write_bytes(path.read_text().replace("'Room 2'", "'Küche'").replace("\n", "\r\n").encode("utf-8-sig"))
    assert [room["name"] for room in read_design(path, "s1").labelled("Room")] == ["Room 1", "Küche"]


def test_a_missing_roomless_or_huge_model_gets_a_message(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        read_design(tmp_path / "absent.ifc", "s1")
    with pytest.raises(InputError, match="no room"):
        read_design(export(Graph(), tmp_path / "empty.ifc")[0], "s1")
    with zipfile.ZipFile(tmp_path / "huge.ifczip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.ifc", b" " * 2000)
    monkeypatch.setattr(model_file, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="holds over"):
        read_design(tmp_path / "huge.ifczip", "s1")


def test_types_follow_from_names_in_several_languages():
    names = "Living Room A102", "Flur 1.OG Treppe", "Salle de réunion", "WC Damen", "R301"
    assert list(map(room_type_in, names)) == ["living room", "corridor", "meeting room", "bathroom", "unknown"]
    assert [object_type_in(None, name) for name in ("M_Table-Coffee:0610", "Stuhl")] == ["table", "chair"]
