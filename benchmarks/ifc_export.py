"""IFC export time against size, and against building the same model with one `ifcopenshell.api` call per entity."""

from __future__ import annotations

import math
import tempfile
from pathlib import Path

import ifcopenshell
import shapely
from ifcopenshell.api import aggregate, context, feature, geometry, project, pset, root, spatial, unit

from benchmarks.measure import print_table, seconds
from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.formats import export
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.transforms import planar_pose
from tests.exporters.buildings import office

CLASSES = {"Site": "IfcSite", "Building": "IfcBuilding", "Storey": "IfcBuildingStorey", "Room": "IfcSpace"}
CLASSES |= {"Wall": "IfcWall", "Door": "IfcDoor", "Window": "IfcWindow", "Stair": "IfcStair", "Object": "IfcFurniture"}


class ApiWriter:
    """The baseline. It writes less than we do: no types, layers, joints, slabs, boundaries, styles or quantities."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.file = graph, project.create_file()
        whole = root.create_entity(self.file, "IfcProject", name="Project")
        unit.assign_unit(self.file, [unit.add_si_unit(self.file, "LENGTHUNIT")])
        model = context.add_context(self.file, "Model")
        self.body = context.add_context(self.file, "Model", "Body", "MODEL_VIEW", model)
        self.made: dict[str, ifcopenshell.entity_instance] = {}
        self.add(graph.labelled("Site")[0], whole)
        for start, relationship, end in graph.edges:
            if relationship == "HOSTS":
                opening = root.create_entity(self.file, "IfcOpeningElement")
                self.shape(opening, graph.nodes[end])
                feature.add_feature(self.file, opening, self.made[start])
                feature.add_filling(self.file, opening, self.made[end])

    def add(self, node: Node, parent: ifcopenshell.entity_instance) -> None:
        element = self.made[node.uid] = root.create_entity(self.file, CLASSES[node.label], name=node["name"])
        if element.is_a("IfcElement"):
            spatial.assign_container(self.file, [element], parent)
        else:
            aggregate.assign_object(self.file, [element], parent)
        self.shape(element, node)
        for name, keys in (("Pix2g_Element", ("uid", "type")), ("Pix2g_Observation", ("first_seen", "last_seen"))):
            pset.edit_pset(self.file, pset.add_pset(self.file, element, name), properties={k: node[k] for k in keys})
        for child in shapes.children(self.graph, node):
            if child.label in CLASSES:
                self.add(child, element)

    def shape(self, element: ifcopenshell.entity_instance, node: Node) -> None:
        geometry.edit_object_placement(self.file, element, planar_pose(node["x"], node["y"], 0, node["z"]))
        if node.label not in ("Site", "Building", "Storey"):
            outline = shapes.outline_of(self.graph, node)
            outline = outline.buffer(node["thickness"] / 2, cap_style="flat") if node.label == "Wall" else outline
            corners = (shapely.get_coordinates(outline)[:-1] - node.position[:2]).tolist()
            height = node.props.get("height") or node.props.get("size_z") or node["rise"]
            solid = geometry.add_slab_representation(self.file, self.body, height, polyline=[*corners, corners[0]])
            geometry.assign_representation(self.file, element, solid)


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "site.ifc")
        export(office(), path)
        for storeys in (1, 5, 10, 20):
            graph = office(100, storeys, objects_per_room=10)
            rooms, objects = (len(graph.labelled(label)) for label in ("Room", "Object"))
            ours = seconds(lambda graph=graph: export(graph, path))
            theirs = seconds(lambda graph=graph: ApiWriter(graph).file.write(path)) if storeys == 10 else math.nan
            against = ("", "") if math.isnan(theirs) else (theirs, theirs / ours)
            rows.append((rooms, objects, f"{ours:.2f}", f"{1000 * ours / rooms:.2f}", *against))
    print_table(("Rooms", "Objects", "pix2g, s", "ms a room", "ifcopenshell.api, s", "Times faster"), rows)


if __name__ == "__main__":
    main()
