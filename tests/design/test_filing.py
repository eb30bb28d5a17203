"""Models whose filing is wrong or incomplete, as design programs export them. Each is an edit of a sound one."""

import csv

import ifcopenshell
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from ifcopenshell.api import aggregate, feature, geometry, root
from ifcopenshell.util.placement import get_local_placement
from ifcopenshell.util.shape_builder import ShapeBuilder

from pix2g_kg.design.bodies import Body
from pix2g_kg.design.reading import read_design
from pix2g_kg.exporters.formats import export
from tests.design.test_reading import assert_same_building, named_edges
from tests.exporters import ifc_checks
from tests.exporters.buildings import foreign, office

GRAPH = office(objects_per_room=0)


@pytest.fixture
def model(tmp_path):
    return ifcopenshell.open(foreign(GRAPH, tmp_path / "design.ifc"))


@pytest.fixture
def read(model, tmp_path):
    def read():
        model.write(tmp_path / "edited.ifc")
        return read_design(tmp_path / "edited.ifc", "s1")

    return read


def space(model, number):
    return next(each for each in model.by_type("IfcSpace") if each.LongName == f"Room {number}")


def remove(model, elements):
    for element in elements:
        root.remove_product(model, product=element)


def add_space(model, name, boxes, z=0.0, height=2.7):
    builder, context = ShapeBuilder(model), space(model, 1).Representation.Representations[0].ContextOfItems
    solids = [builder.extrude(builder.rectangle(size, corner), height, (0.0, 0.0, z)) for corner, size in boxes]
    added = root.create_entity(model, "IfcSpace", name=name)
    geometry.edit_object_placement(model, added)
    geometry.assign_representation(model, added, builder.get_representation(context, solids))


def assert_same_layout(read):
    """Whatever the rooms are called."""
    assert [storey["elevation"] for storey in read.labelled("Storey")] == pytest.approx([0, 3])
    rooms = [sorted((round(r["floor_z"], 2), round(r["area"], 2)) for r in g.labelled("Room")) for g in (read, GRAPH)]
    assert rooms[0] == rooms[1]
    assert len(named_edges(read, "LEADS_TO")) == len(named_edges(GRAPH, "LEADS_TO"))


@pytest.mark.parametrize("kinds", ["FootPrint Box", "FootPrint", "Box"])
def test_a_space_without_a_solid_is_read_from_its_footprint_or_box(model, read, kinds):
    for each in model.by_type("IfcSpace")[1:]:
        (body,) = each.Representation.Representations
        curve = body.Items[0].SweptArea.OuterCurve
        low, high = (extreme([point.Coordinates for point in curve.Points], axis=0) for extreme in (np.min, np.max))
        box = model.createIfcBoundingBox(model.createIfcCartesianPoint([*low.tolist(), 0.0]), *(high - low), 2.7)
        items = {"FootPrint": ("Curve2D", [curve]), "Box": ("BoundingBox", [box])}
        each.Representation.Representations = [
            model.createIfcShapeRepresentation(body.ContextOfItems, kind, *items[kind]) for kind in kinds.split()
        ]
    assert_same_building(GRAPH, graph := read())
    assert graph.labelled("Room")[1]["height_measured"] == ("Box" in kinds)


def test_spaces_with_no_shape_name_the_rooms_that_their_walls_enclose(model, read):
    for each in model.by_type("IfcSpace"):
        each.Representation = None
    assert_same_building(GRAPH, read())


def test_areas_copies_and_voids_are_left_out_and_named(model, read, caplog):
    add_space(model, "Gross area", [((0.0, 0.0), (12.0, 8.0))], height=5.7)
    add_space(model, "Let area", [((0.0, 0.0), (4.0, 5.0))], z=3.0)
    add_space(model, "Copy", [((0.1, 0.1), (3.8, 4.8))])
    add_space(model, "Plenum", [((0.1, 0.1), (3.8, 4.8))], z=2.4, height=0.3)
    assert_same_building(GRAPH, read())
    assert "have no shape (4): 'Gross area'" in caplog.text


def test_a_hall_keeps_a_booth_in_it_and_a_space_in_two_parts_keeps_both(model, read):
    add_space(model, "Booth", [((1.0, 1.0), (1.2, 1.2))])
    add_space(model, "Stores", [((20.0, 0.0), (2.0, 2.0)), ((23.0, 0.0), (2.0, 3.0))])
    added = read().labelled("Room")
    assert sum(room["area"] for room in added) == pytest.approx(sum(r["area"] for r in GRAPH.labelled("Room")) + 11.44)


def test_rooms_filed_under_the_storey_below_are_put_on_their_own(model, read):
    aggregate.assign_object(model, [space(model, n) for n in range(5, 9)], model.by_type("IfcBuildingStorey")[0])
    assert_same_building(GRAPH, read())


def test_furniture_is_in_the_room_where_it_stands(tmp_path):
    furnished = office(objects_per_room=1)
    model = ifcopenshell.open(foreign(furnished, tmp_path / "design.ifc"))
    for table in model.by_type("IfcFurniture"):
        table.ContainedInStructure[0].RelatingStructure = space(model, 1)
    model.write(tmp_path / "design.ifc")
    graphs = furnished, read_design(tmp_path / "design.ifc", "s1")
    homes = [{thing["name"]: g.parent(thing.uid)["name"] for thing in g.labelled("Object")} for g in graphs]
    assert homes[0] == homes[1]


def test_rooms_that_rise_through_the_floor_above_hide_nothing_there(model, read):
    for number in range(1, 5):
        space(model, number).Representation.Representations[0].Items[0].Depth = 4.0
    remove(model, [space(model, 6)])
    assert_same_layout(read())


def test_two_stated_storeys_at_one_height_are_one(model, read):
    twin = root.create_entity(model, "IfcBuildingStorey", name="Annex")
    aggregate.assign_object(model, [twin], model.by_type("IfcBuilding")[0])
    aggregate.assign_object(model, [space(model, 3)], twin)
    assert_same_building(GRAPH, read())


@pytest.mark.parametrize("storeys", [True, False])
@pytest.mark.parametrize("undrawn", [(), (3,), (5, 6, 7, 8), range(1, 9)])
def test_rooms_and_storeys_that_the_file_lacks_follow_from_walls_and_doors(model, read, caplog, undrawn, storeys):
    remove(model, [space(model, number) for number in undrawn])
    for storey in [] if storeys else model.by_type("IfcBuildingStorey"):
        for tie in (*storey.IsDecomposedBy, *storey.ContainsElements, *storey.Decomposes):
            model.remove(tie)
        model.remove(storey)
    assert_same_layout(read())
    assert (f"no space for {len(undrawn)} of its rooms" in caplog.text) == bool(undrawn)
    assert "Left out" not in caplog.text


@pytest.mark.parametrize(("gables", "storeys"), [(True, 2), (False, 1)])
def test_low_walls_enclose_an_attic_only_between_gables(model, read, gables, storeys):
    remove(model, [space(model, number) for number in range(5, 9)])
    for wall in model.by_type("IfcWall"):
        pose = get_local_placement(wall.ObjectPlacement)
        is_gable = gables and abs(pose[1, 0]) > 0.5
        if pose[2, 3] > 1 and not is_gable:
            (solid,) = (each for each in model.traverse(wall.Representation) if each.is_a("IfcExtrudedAreaSolid"))
            solid.Depth = 0.8
    assert len(read().labelled("Storey")) == storeys


def test_an_enclosure_with_no_door_beside_drawn_rooms_is_a_shaft(model, read):
    remove(model, [space(model, 3)])
    door = next(door for door in model.by_type("IfcDoor") if door.Name == "Door 3")
    hole = door.FillsVoids[0].RelatingOpeningElement
    remove(model, [door])
    feature.remove_feature(model, hole)
    assert len(read().labelled("Room")) == 7


def test_an_opening_is_what_stands_in_it_though_the_file_does_not_link_them(model, read):
    window = model.by_type("IfcWindow")[0]
    passage = next(hole for hole in model.by_type("IfcOpeningElement") if hole.Name == "Door 4")
    window.ObjectPlacement = passage.ObjectPlacement
    for tie in model.by_type("IfcRelFillsElement"):
        model.remove(tie)
    graph = read()
    assert {door["name"] for door in graph.labelled("Door")} == {f"Door {number}" for number in (1, 2, 3, 5, 6, 7)}
    assert len(graph.labelled("Door")) == len(graph.labelled("Window")) == 6
    assert named_edges(graph, "LEADS_TO") == {way for way in named_edges(GRAPH, "LEADS_TO") if "Room 4" not in way}


def test_what_cannot_be_placed_is_counted_and_named(model, read, caplog):
    door = root.create_entity(model, "IfcDoor", name="Hatch")
    assert_same_building(GRAPH, read())
    assert f"doors that stand on no floor, or have no shape (1): 'Hatch' {door.GlobalId}" in caplog.text


@given(st.tuples(*[st.integers(-20_000, 20_000)] * 2), st.lists(st.floats(-1e-12, 1e-12), min_size=12, max_size=12))
def test_a_footprint_is_whole_wherever_its_corners_round_to(corner, noise):
    square = np.array([[(0, 0), (4, 0), (4, 4)], [(0, 0), (4, 4), (0, 4)]]) + np.array(corner) * 0.00005
    footprint = Body(np.insert(square + np.reshape(noise, (2, 3, 2)), 2, 0, axis=2), 0.0).footprint
    assert isinstance(footprint, shapely.Polygon)
    assert footprint.area == pytest.approx(16, abs=0.001)


def test_a_design_s_global_ids_survive_import_and_export(model, read, tmp_path):
    for element in model.by_type("IfcProduct"):
        element.GlobalId = ifcopenshell.guid.new()
    first, repeated, malformed = model.by_type("IfcWall")[:3]
    repeated.GlobalId, malformed.GlobalId = first.GlobalId, "it's no id"
    (path,) = export(graph := read(), tmp_path / "again.ifc")
    again = ifcopenshell.open(path)
    kinds = "IfcSite", "IfcBuilding", "IfcBuildingStorey", "IfcSpace", "IfcWall", "IfcDoor", "IfcWindow", "IfcStair"
    for element in {each for kind in kinds for each in model.by_type(kind)} - {repeated, malformed}:
        assert again.by_guid(element.GlobalId).is_a() == element.is_a()
    assert len({each.GlobalId for each in again.by_type("IfcRoot")}) == len(again.by_type("IfcRoot"))
    assert ifc_checks.ids_failures(again) == []
    with export(graph, tmp_path / "rooms.csv")[0].open(encoding="utf-8-sig") as schedule:
        assert {row["global_id"] for row in csv.DictReader(schedule)} == {s.GlobalId for s in model.by_type("IfcSpace")}
    assert f'globalId "{space(model, 1).GlobalId}"' in export(graph, tmp_path / "site.ttl")[0].read_text()
