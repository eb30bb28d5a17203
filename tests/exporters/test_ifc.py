import ifcopenshell
import numpy as np
import pytest
import shapely
from ifcdiff import IfcDiff
from ifcopenshell.util.element import get_container, get_material, get_predefined_type, get_pset, get_psets, get_type
from ifcopenshell.util.geolocation import auto_xyz2enh
from ifcopenshell.util.placement import get_local_placement
from ifcopenshell.util.pset import get_template

from pix2g_kg.exporters.formats import export
from pix2g_kg.exporters.global_ids import global_id
from pix2g_kg.exporters.ifc.furniture import CLASSES
from pix2g_kg.schema.graph import Edge, Graph, Node
from tests.conftest import unavailable
from tests.exporters import ifc_checks
from tests.exporters.buildings import AWKWARD, awkward_office, change, office

FAR = (500_123.4, 5_800_456.7)


def ragged_office():
    """What real maps bring: every class of object, a pinched room, doors with no wall, a wall that is all door."""
    graph = office(origin=FAR, crs="EPSG:25832")
    for number, kind in enumerate([*CLASSES, "cup", "gizmo"], 100):
        uid = f"s1:object:{number}"
        graph.put_node(Node("Object", graph.nodes["s1:object:1"].props | {"uid": uid, "type": kind}))
        graph.put_edge(Edge(("s1:room:2", "s1:storey:1", "s1:site:1")[number % 3], "CONTAINS", uid))
    pinched = shapely.Polygon(
        [(0.1, 0.1), (4.2, 0.1), (4.2, 0.1), (3.9, 4.9), (0.1, 4.9)], [[(0.1, 2), (1, 2), (1, 3)]]
    )
    change(graph, "s1:room:2", footprint=shapely.transform(pinched, lambda xy: xy + FAR).wkt)
    graph.remove_edge(("s1:wall:5", "HOSTS", "s1:door:2"))
    graph.remove_edge(("s1:wall:5", "HOSTS", "s1:door:4"))
    return change(graph, "s1:door:1", width=14.0, height=2.7)


def exported(graph, folder, schema="IFC4", name="site.ifc"):
    return ifcopenshell.open(export(graph, folder / name, schema=schema)[0])


@pytest.fixture(scope="module", params=["IFC4", "IFC2X3"])
def written(request, tmp_path_factory):
    (path,) = export(ragged_office(), tmp_path_factory.mktemp("ifc") / "site.ifc", schema=request.param)
    model = ifcopenshell.open(path)
    return path, model, ifc_checks.meshes(model)


def test_passes_the_express_rules_and_our_delivery_specification(written):
    path, model, _ = written
    assert ifc_checks.rule_errors(path) == []
    assert ifc_checks.ids_failures(model) == []


@pytest.mark.parametrize("schema", ["IFC4", "IFC2X3"])
def test_an_empty_graph_is_valid(tmp_path, schema):
    assert ifc_checks.ids_failures(exported(Graph(), tmp_path, schema)) == []
    assert ifc_checks.rule_errors(tmp_path / "site.ifc") == []


def test_the_delivery_specification_catches_a_nameless_space(tmp_path):
    model = exported(office(1, 1), tmp_path)
    model.by_type("IfcSpace")[0].LongName = None
    assert len(ifc_checks.ids_failures(model)) == 1


def test_all_geometry_builds_and_wall_volume_is_gross_less_openings(written):
    _, model, meshes = written
    assert {product.GlobalId for product in model.by_type("IfcProduct") if product.Representation} == meshes.keys()
    for wall in model.by_type("IfcWall"):
        stated = get_pset(wall, "Qto_WallBaseQuantities")
        assert ifc_checks.volume(*meshes[wall.GlobalId]) == pytest.approx(stated["NetVolume"], rel=0.001)
    south = get_pset(model.by_guid(global_id("s1:wall:4")), "Qto_WallBaseQuantities")
    assert south["NetVolume"] == pytest.approx(0.2 * (12 * 2.7 - 3 * 1.6 * 1.2))


def test_a_second_reader_meshes_every_space_wall_and_door(written):
    if not ifc_checks.has_web_ifc():
        unavailable(f"web-ifc needs node, and 'npm install --no-package-lock' in {ifc_checks.WEB_IFC}")
    path, model, meshes = written
    wanted = [element.GlobalId for kind in ("IfcSpace", "IfcWall", "IfcDoor") for element in model.by_type(kind)]
    volumes = {guid: ifc_checks.volume(*meshes[guid]) for guid in wanted}
    assert ifc_checks.web_ifc_volumes(path) == pytest.approx(volumes, rel=0.01)


def test_geometry_stays_near_the_origin_and_the_map_conversion_places_it(written):
    _, model, meshes = written
    assert max(np.abs(vertices).max() for vertices, _ in meshes.values()) < 1000
    corner = meshes[global_id("s1:room:5")][0].min(axis=0)
    assert auto_xyz2enh(model, *corner) == pytest.approx((FAR[0] + 0.1, FAR[1] + 5.1, 3.0), abs=0.001)


def test_walls_are_typed_layered_joined_and_contained_once(written):
    _, model, _ = written
    for wall in model.by_type("IfcWall"):
        assert [shape.RepresentationIdentifier for shape in wall.Representation.Representations] == ["Axis", "Body"]
        assert get_material(wall).ForLayerSet == get_material(get_type(wall))
        assert len(wall.ConnectedTo + wall.ConnectedFrom) >= 2
    for element in model.by_type("IfcElement"):
        assert len(element.ContainedInStructure) == (0 if element.is_a("IfcOpeningElement") else 1)
    for storey in model.by_type("IfcBuildingStorey"):
        assert get_local_placement(storey.ObjectPlacement)[2, 3] == storey.Elevation
        assert [get_container(slab) for slab in model.by_type("IfcSlab")].count(storey) == 1


def test_spaces_do_not_overlap_and_know_their_walls_doors_and_windows(written):
    _, model, meshes = written
    floors = [
        shapely.union_all(shapely.polygons(v[t][..., :2]), grid_size=1e-4)
        for v, t in (meshes[global_id(f"s1:room:{n}")] for n in (2, 3))
    ]
    assert floors[0].intersection(floors[1]).area < 0.001
    bounding = [tie.RelatedBuildingElement.is_a()[:7] for tie in model.by_guid(global_id("s1:room:3")).BoundedBy]
    assert sorted(bounding) == ["IfcDoor", *["IfcWall"] * 4, "IfcWind"]


def test_objects_get_their_proper_class(tmp_path):
    model = exported(ragged_office(), tmp_path)
    classes = {e.ObjectType: (e.is_a(), get_predefined_type(e)) for e in model.by_type("IfcElement")}
    assert classes["chair"] == ("IfcFurniture", "CHAIR")
    assert classes["toilet"] == ("IfcSanitaryTerminal", "TOILETPAN")
    assert [proxy.ObjectType for proxy in model.by_type("IfcBuildingElementProxy")] == ["gizmo"]


def test_standard_sets_and_types_are_used_as_buildingsmart_defines_them(tmp_path):
    graph = ragged_office()
    graph.remove_node("s1:wall:5")
    model = exported(graph, tmp_path)
    assert model.by_type("IfcVirtualElement")
    for element in model.by_type("IfcProduct"):
        for name, values in get_psets(element).items():
            if not name.startswith("Pix2g_"):
                template = get_template("IFC4").get_by_name(name)
                assert element.is_a(template.ApplicableEntity)
                assert values.keys() - {"id"} <= {each.Name for each in template.HasPropertyTemplates}
    assert {wall.PredefinedType for wall in model.by_type("IfcWallType")} == {"NOTDEFINED"}


def test_a_second_export_differs_only_in_what_changed(tmp_path):
    before, after = office(origin=FAR), office(origin=FAR)
    before.remove_node("s1:object:1")
    for uid, node in list(after.nodes.items()):
        change(after, uid, last_seen=node["last_seen"] + 500)
    change(after, "s1:object:3", x=after.nodes["s1:object:3"]["x"] + 0.5)
    change(after, "s1:room:3", name="Post room")
    models = exported(before, tmp_path, name="before.ifc"), exported(after, tmp_path, name="after.ifc")
    diff = IfcDiff(*models, relationships=["attributes", "geometry", "type"])
    diff.diff()
    assert diff.added_elements == {global_id("s1:object:1")}
    assert not diff.deleted_elements
    assert diff.change_register.keys() == {global_id("s1:object:3"), global_id("s1:room:3")}


@pytest.mark.parametrize("name", ["site.ifc", "site.ifczip"])
def test_names_stay_text(tmp_path, name):
    model = exported(awkward_office(), tmp_path, name=name)
    assert model.by_guid(global_id("s1:room:1")).LongName == AWKWARD
    assert get_type(model.by_guid(global_id("s1:object:1"))).Name == AWKWARD
