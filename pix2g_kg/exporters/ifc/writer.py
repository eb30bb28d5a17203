"""The graph as IFC4 or IFC2X3: project, site, buildings and storeys, and everything on them."""

from __future__ import annotations

import zipfile
from pathlib import Path

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.ifc.floors import add_slab, add_stair
from pix2g_kg.exporters.ifc.furniture import add_objects
from pix2g_kg.exporters.ifc.model import Container, Model, label, length
from pix2g_kg.exporters.ifc.spaces import add_boundaries, add_spaces
from pix2g_kg.exporters.ifc.step import UNSET, listed, real, text, unset
from pix2g_kg.exporters.ifc.walls import add_walls
from pix2g_kg.exporters.shapes import children
from pix2g_kg.exporters.wall_joints import join_walls
from pix2g_kg.schema.graph import Graph, Node

LOCAL_CRS = "Local"
"""Names the graph's own frame, where it lies far from its origin and no CRS was given."""
_UNITS = {"LENGTH": "METRE", "AREA": "SQUARE_METRE", "VOLUME": "CUBIC_METRE", "PLANEANGLE": "RADIAN"}


def write_ifc(graph: Graph, path: Path, schema: str) -> None:
    model = Model(graph, schema)
    site, origin = model.site, shapes.local_origin(graph)
    units = [model.step.add("IfcSIUnit", "*", f".{kind}UNIT.", UNSET, f".{name}.") for kind, name in _UNITS.items()]
    contexts, assignment = listed([model.solids.context]), model.step.add("IfcUnitAssignment", listed(units))
    project = model.rooted("IfcProject", f"{site.uid}/project", site["name"], UNSET, UNSET, UNSET, contexts, assignment)
    _georeference(model, project, origin, metre=units[0])

    root = Container(f"{site.uid}/project", project, UNSET, origin)
    in_site = _spatial(model, "IfcSite", site, root, 0, *unset(5))
    add_objects(model, site, in_site)
    for building in shapes.in_order(graph.labelled("Building")):
        in_building = _spatial(model, "IfcBuilding", building, in_site, 0, *unset(3))
        storeys = sorted(children(graph, building, "Storey"), key=lambda storey: storey["elevation"])
        for below, storey, above in zip([None, *storeys], storeys, [*storeys[1:], None], strict=False):
            _add_storey(model, in_building, below, storey, above)
    add_boundaries(model)

    name = path.with_suffix(".ifc").name
    if path.suffix.lower() == ".ifczip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, model.contents(name))
    else:
        path.write_bytes(model.contents(name))


def _add_storey(model: Model, building: Container, below: Node | None, storey: Node, above: Node | None) -> None:
    graph, elevation = model.graph, storey["elevation"]
    floor = _spatial(model, "IfcBuildingStorey", storey, building, elevation, real(elevation))
    model.quantities(storey.uid, floor.entity, "BuildingStorey", GrossHeight=storey["height"])
    walls = join_walls(children(graph, storey, "Wall"))
    add_walls(model, storey, floor, walls)
    add_slab(model, storey, floor, walls, below)
    for stair in children(graph, storey, "Stair"):
        add_stair(model, stair, floor)
    add_objects(model, storey, floor)
    for room, space in add_spaces(model, storey, floor, above):
        add_objects(model, room, space)


def _spatial(model: Model, entity: str, node: Node, parent: Container, z: float, *rest: str) -> Container:
    """A site, building or storey, `z` metres above its parent. `rest` are the attributes of its own class."""
    placement = model.solids.placement(parent.placement, z=z)
    element = model.rooted(entity, node.uid, node["name"], UNSET, placement, UNSET, UNSET, ".ELEMENT.", *rest)
    model.aggregate(parent.uid, parent.entity, element)
    model.describe(node, element)
    return Container(node.uid, element, placement, (*parent.origin[:2], z))


def _georeference(model: Model, project: str, origin: tuple[float, float, float], metre: str) -> None:
    crs = model.site.props.get("crs")
    if not crs and not any(origin):
        return
    if model.ifc4:
        target = model.step.add("IfcProjectedCRS", text(crs or LOCAL_CRS), *unset(5), metre)
        model.step.add("IfcMapConversion", model.solids.context, target, *map(real, origin), "1.", "0.", "1.")
        return
    # IFC2X3 has no entities for this; buildingSMART's georeferencing guide puts the same values in property sets.
    values = dict(zip(("Eastings", "Northings", "OrthogonalHeight"), map(length, origin), strict=True))
    values |= {"XAxisAbscissa": "IFCREAL(1.)", "XAxisOrdinate": "IFCREAL(0.)", "Scale": "IFCREAL(1.)"}
    model.properties(model.site.uid, project, "ePSet_ProjectedCRS", {"Name": label(crs or LOCAL_CRS)})
    model.properties(model.site.uid, project, "ePSet_MapConversion", values)
