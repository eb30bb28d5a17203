"""An IFC model being written: identified entities, their properties, and the relationships between them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping
from importlib.metadata import version
from typing import NamedTuple

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.global_ids import global_id, global_ids
from pix2g_kg.exporters.ifc.solids import Solids
from pix2g_kg.exporters.ifc.step import UNSET, StepFile, listed, real, text, unset
from pix2g_kg.schema.graph import Graph, Node

ELEMENT_PSET = "Pix2g_Element"
"""The property set that says what a thing is, and which of its sizes are measured. It changes with the building."""
OBSERVATION_PSET = "Pix2g_Observation"
"""The property set that says when and how surely it was seen. It changes whenever a robot passes."""
FLAGS = {
    "height_measured": "HeightMeasured",
    "thickness_measured": "ThicknessMeasured",
    "no_go": "NoGo",
    "corrected": "Corrected",
}
TEXTS = {"state": "State", "colour": "Colour"}
RATIOS = {"confidence": "Confidence", "explored": "Explored"}
_TIMES = {"first_seen": "FirstSeen", "last_seen": "LastSeen"}
_VIEWS = {"IFC4": "DesignTransferView", "IFC2X3": "CoordinationView_V2.0, QuantityTakeOffAddOnView"}


def boolean(value: bool) -> str:
    return "IFCBOOLEAN(.T.)" if value else "IFCBOOLEAN(.F.)"


def label(value: str) -> str:
    return f"IFCLABEL({text(value)})"


def length(value: float) -> str:
    return f"IFCLENGTHMEASURE({real(value)})"


def _element_properties(node: Node) -> dict[str, str]:
    values = {"Uid": f"IFCIDENTIFIER({text(node.uid)})", "Type": label(node["type"])}
    values |= {title: boolean(node[name]) for name, title in FLAGS.items() if name in node.props}
    values |= {title: label(node[name]) for name, title in TEXTS.items() if name in node.props}
    if "note" in node.props:
        values["Note"] = f"IFCTEXT({text(node['note'], longest=None)})"
    if "tags" in node.props:
        values["Tags"] = listed(map(label, node["tags"]))
    return values


class Container(NamedTuple):
    """A site, storey or space, and where its own origin lies in the graph."""

    uid: str
    entity: str
    placement: str
    origin: tuple[float, float, float]


class Model:
    def __init__(self, graph: Graph, schema: str) -> None:
        self.graph, self.schema, self.ifc4 = graph, schema, schema == "IFC4"
        self.site = shapes.site_of(graph)
        self.step = StepFile()
        self.solids = Solids(self.step, self.ifc4)
        self.entities: dict[str, str] = {}
        """By uid."""
        self._global_ids = global_ids(graph)
        self._version = version("pix2g-kg")
        self._history = UNSET if self.ifc4 else self._owner_history()
        self._relationships: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        """The members of each one-to-many relationship, by its class, its key and its one end. Written last."""
        self._types: dict[str, str] = {}
        self._layer_sets: dict[str, str] = {}

    def since_ifc4(self, *attributes: str) -> tuple[str, ...]:
        """Attributes that IFC2X3 does not have."""
        return attributes if self.ifc4 else ()

    def rooted(self, entity: str, key: str, name: str | None, *attributes: str) -> str:
        """An `IfcRoot` entity, whose GlobalId follows from `key`; `attributes` are those after the description."""
        name = UNSET if name is None else text(name)
        identity = self._global_ids.get(key) or global_id(key)
        return self.step.add(entity, f"'{identity}'", self._history, name, UNSET, *attributes)

    def element(
        self, entity: str, node: Node, container: Container | None, placement: str, shape: str, *rest: str, **own: str
    ) -> str:
        """The element that stands for a node; `rest` are the attributes after the tag, and `own` more properties."""
        head = text(node["type"]), placement, shape, text(node.uid)
        element = self.rooted(entity, node.uid, node["name"], *head, *rest)
        if container:
            self.contain(container, element)
        self.describe(node, element, **own)
        return element

    def describe(self, node: Node, entity: str, **own: str) -> None:
        """Records the entity as the node's, and gives it our two property sets. `own` are more for the first."""
        self.entities[node.uid] = entity
        self.properties(node.uid, entity, ELEMENT_PSET, _element_properties(node) | own)
        self.properties(node.uid, entity, OBSERVATION_PSET, self._observation_properties(node))

    def properties(self, key: str, entity: str, name: str, values: Mapping[str, str]) -> None:
        if values:
            items = (self._property(title, value) for title, value in values.items())
            self._define(key, entity, "IfcPropertySet", name, listed(items))

    def quantities(self, key: str, entity: str, kind: str, **values: float) -> None:
        """A quantity is an area or a volume if its name ends so, and otherwise a length."""
        items = []
        for name, value in values.items():
            measure = "Area" if name.endswith("Area") else "Volume" if name.endswith("Volume") else "Length"
            attributes = f"'{name}',$,$", real(max(value, 0)), *self.since_ifc4(UNSET)
            items.append(self.step.add(f"IfcQuantity{measure}", *attributes))
        self._define(key, entity, "IfcElementQuantity", f"Qto_{kind}BaseQuantities", "'BaseQuantities'", listed(items))

    def contain(self, container: Container, element: str) -> None:
        self._relationships["IfcRelContainedInSpatialStructure", container.uid, container.entity].append(element)

    def aggregate(self, key: str, whole: str, part: str) -> None:
        self._relationships["IfcRelAggregates", key, whole].append(part)

    def give_type(self, element: str, entity: str, name: str, *rest: str) -> str:
        """Types are shared by class and name; `rest` are the attributes after the tag."""
        key = f"{self.site.uid}/{entity}/{name}"
        if key not in self._types:
            self._types[key] = self.rooted(entity, key, name, *unset(4), *rest)
        self._relationships["IfcRelDefinesByType", key, self._types[key]].append(element)
        return self._types[key]

    def give_layered_type(self, key: str, element: str, kind: str, name: str, thickness: float) -> None:
        """Gives a 'Wall' or a 'Slab' a type with one layer of unknown material."""
        if kind == "Wall":
            # buildingSMART's validation refuses STANDARD from IFC4 on.
            predefined_type = ".NOTDEFINED." if self.ifc4 else ".STANDARD."
            direction, offset = ".AXIS2.", -thickness / 2  # The layer is centred on the wall's axis.
        else:
            predefined_type, direction, offset = ".FLOOR.", ".AXIS3.", 0.0
        name = f"{name} {thickness * 1000:.0f} mm"
        layers_key = f"{self.site.uid}/layers/{name}"
        is_new = layers_key not in self._layer_sets
        if is_new:
            self._layer_sets[layers_key] = self._layer_set(name, thickness)
        layers = self._layer_sets[layers_key]
        element_type = self.give_type(element, f"Ifc{kind}Type", name, UNSET, predefined_type)
        if is_new:
            self._relationships["IfcRelAssociatesMaterial", layers_key, layers].append(element_type)
        position = direction, ".POSITIVE.", real(offset)
        usage = self.step.add("IfcMaterialLayerSetUsage", layers, *position, *self.since_ifc4(UNSET))
        self._relationships["IfcRelAssociatesMaterial", key, usage].append(element)

    def contents(self, name: str) -> bytes:
        for (relationship, key, one), many in self._relationships.items():
            ends = (one, listed(many)) if relationship == "IfcRelAggregates" else (listed(many), one)
            self.rooted(relationship, f"{key}/{relationship}", None, *ends)
        return self.step.contents(name, self.schema, _VIEWS[self.schema], f"pix2g-kg - pix2g - {self._version}")

    def _observation_properties(self, node: Node) -> dict[str, str]:
        values = {}
        for name, title in RATIOS.items():
            if name in node.props:
                values[title] = f"IFCNORMALISEDRATIOMEASURE({real(min(max(node[name], 0), 1))})"
        if "sightings" in node.props:
            values["Sightings"] = f"IFCINTEGER({node['sightings']})"
        if not self.site.props.get("times_made_up"):
            kind = "IFCDATETIME" if self.ifc4 else "IFCLABEL"
            for name, title in _TIMES.items():
                values[title] = f"{kind}('{shapes.iso_time(node[name])}')"
        return values

    def _layer_set(self, name: str, thickness: float) -> str:
        material = self.step.shared("IfcMaterial", "'Unknown'", *self.since_ifc4(UNSET, UNSET))
        layer = self.step.add("IfcMaterialLayer", material, real(thickness), UNSET, *self.since_ifc4(*unset(4)))
        return self.step.add("IfcMaterialLayerSet", listed([layer]), text(name), *self.since_ifc4(UNSET))

    def _property(self, name: str, value: str) -> str:
        kind = "IfcPropertyListValue" if value.startswith("(") else "IfcPropertySingleValue"
        return self.step.shared(kind, f"'{name}',$", value, UNSET)

    def _define(self, key: str, entity: str, kind: str, name: str, *attributes: str) -> None:
        definition = self.rooted(kind, f"{key}/{name}", name, *attributes)
        self.rooted("IfcRelDefinesByProperties", f"{key}/{name}/link", None, f"({entity})", definition)

    def _owner_history(self) -> str:
        add = self.step.add
        maker = add("IfcOrganization", UNSET, "'pix2g-kg'", UNSET, UNSET, UNSET)
        user = add("IfcPersonAndOrganization", add("IfcPerson", UNSET, "'Unknown'", *unset(6)), maker, UNSET)
        program = add("IfcApplication", maker, text(self._version), "'pix2g'", "'pix2g'")
        return add("IfcOwnerHistory", user, program, UNSET, ".NOCHANGE.", UNSET, UNSET, UNSET, str(int(time.time())))
