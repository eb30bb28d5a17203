"""An IFC model being written: identified entities, their properties, and the relationships that gather them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping
from importlib.metadata import version
from typing import NamedTuple

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.global_ids import global_id, global_ids
from pix2g_kg.exporters.ifc.solids import Solids
from pix2g_kg.exporters.ifc.step import UNSET, StepFile, listed, real, text
from pix2g_kg.schema.graph import Graph, Node

IDENTITY = "Pix2g_Element"
"""What a thing is, and which of its sizes are measured. These change only when the building does."""
OBSERVATION = "Pix2g_Observation"
"""When and how surely it was seen. These change whenever a robot passes."""
FLAGS = {
    "height_measured": "HeightMeasured",
    "thickness_measured": "ThicknessMeasured",
    "no_go": "NoGo",
    "corrected": "Corrected",
}
WORDS = {"state": "State", "colour": "Colour"}
RATIOS = {"confidence": "Confidence", "explored": "Explored"}
_TIMES = {"first_seen": "FirstSeen", "last_seen": "LastSeen"}
_VIEWS = {"IFC4": "DesignTransferView", "IFC2X3": "CoordinationView_V2.0, QuantityTakeOffAddOnView"}


def boolean(value: bool) -> str:
    return "IFCBOOLEAN(.T.)" if value else "IFCBOOLEAN(.F.)"


def label(value: str) -> str:
    return f"IFCLABEL({text(value)})"


def length(value: float) -> str:
    return f"IFCLENGTHMEASURE({real(value)})"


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
        self._gathered: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        self._types: dict[str, str] = {}

    def since_ifc4(self, *attributes: str) -> tuple[str, ...]:
        return attributes if self.ifc4 else ()

    def rooted(self, entity: str, key: str, name: str | None, *attributes: str) -> str:
        """An entity with a GlobalId that follows from `key`; `attributes` are those after the description."""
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
        self.entities[node.uid] = entity
        props = node.props
        identity = {"Uid": f"IFCIDENTIFIER({text(node.uid)})", "Type": label(node["type"])}
        identity |= {name: boolean(props[flag]) for flag, name in FLAGS.items() if flag in props}
        identity |= {name: label(props[word]) for word, name in WORDS.items() if word in props}
        identity |= {"Note": f"IFCTEXT({text(node['note'], None)})"} if "note" in props else {}
        identity |= {"Tags": listed(map(label, node["tags"]))} if "tags" in props else {}
        identity |= {"Width": length(node["width"])} if node.label == "Stair" else {}
        self.properties(node.uid, entity, IDENTITY, identity | own)
        seen = {
            name: f"IFCNORMALISEDRATIOMEASURE({real(min(max(props[ratio], 0), 1))})"
            for ratio, name in RATIOS.items()
            if ratio in props
        }
        if "sightings" in props:
            seen["Sightings"] = f"IFCINTEGER({props['sightings']})"
        if not self.site.props.get("times_made_up"):
            kind = "IFCDATETIME" if self.ifc4 else "IFCLABEL"
            seen |= {name: f"{kind}('{shapes.iso_time(props[moment])}')" for moment, name in _TIMES.items()}
        self.properties(node.uid, entity, OBSERVATION, seen)

    def properties(self, key: str, entity: str, name: str, values: Mapping[str, str]) -> None:
        if values:
            items = (self._property(title, value) for title, value in values.items())
            self._define(key, entity, "IfcPropertySet", name, listed(items))

    def quantities(self, key: str, entity: str, kind: str, **values: float) -> None:
        """A quantity is an area or a volume if its name ends so, and otherwise a length."""
        items = []
        for name, value in values.items():
            measure = next((measure for measure in ("Area", "Volume") if name.endswith(measure)), "Length")
            attributes = f"'{name}',$,$", real(max(value, 0)), *self.since_ifc4(UNSET)
            items.append(self.step.add(f"IfcQuantity{measure}", *attributes))
        self._define(key, entity, "IfcElementQuantity", f"Qto_{kind}BaseQuantities", "'BaseQuantities'", listed(items))

    def contain(self, container: Container, element: str) -> None:
        self._gathered["IfcRelContainedInSpatialStructure", container.uid, container.entity].append(element)

    def aggregate(self, key: str, whole: str, part: str) -> None:
        self._gathered["IfcRelAggregates", key, whole].append(part)

    def give_type(self, element: str, entity: str, name: str, *rest: str) -> str:
        """Types are shared by class and name; `rest` are the attributes after the tag."""
        key = f"{self.site.uid}/{entity}/{name}"
        if key not in self._types:
            self._types[key] = self.rooted(entity, key, name, *[UNSET] * 4, *rest)
        self._gathered["IfcRelDefinesByType", key, self._types[key]].append(element)
        return self._types[key]

    def give_layer(self, key: str, element: str, kind: str, name: str, thickness: float) -> None:
        """Types a 'Wall' or 'Slab' with one layer of unknown material: about the wall's axis, under the slab's top."""
        step, wall = self.step, kind == "Wall"
        name = f"{name} {thickness * 1000:.0f} mm"
        material = step.shared("IfcMaterial", "'Unknown'", *self.since_ifc4(UNSET, UNSET))
        type_key = f"{self.site.uid}/layers/{name}"
        fresh = type_key not in self._types
        if fresh:
            layer = step.add("IfcMaterialLayer", material, real(thickness), UNSET, *self.since_ifc4(*[UNSET] * 4))
            self._types[type_key] = step.add(
                "IfcMaterialLayerSet", listed([layer]), text(name), *self.since_ifc4(UNSET)
            )
        layers = self._types[type_key]
        # buildingSMART's validation refuses STANDARD from IFC4 on.
        sort = ".FLOOR." if not wall else ".NOTDEFINED." if self.ifc4 else ".STANDARD."
        own_type = self.give_type(element, f"Ifc{kind}Type", name, UNSET, sort)
        if fresh:
            self._gathered["IfcRelAssociatesMaterial", type_key, layers].append(own_type)
        position = (".AXIS2.", ".POSITIVE.", real(-thickness / 2)) if wall else (".AXIS3.", ".POSITIVE.", "0.")
        usage = step.add("IfcMaterialLayerSetUsage", layers, *position, *self.since_ifc4(UNSET))
        self._gathered["IfcRelAssociatesMaterial", key, usage].append(element)

    def contents(self, name: str) -> bytes:
        for (relationship, key, one), many in self._gathered.items():
            ends = (one, listed(many)) if relationship == "IfcRelAggregates" else (listed(many), one)
            self.rooted(relationship, f"{key}/{relationship}", None, *ends)
        return self.step.contents(name, self.schema, _VIEWS[self.schema], f"pix2g-kg - pix2g - {self._version}")

    def _property(self, name: str, value: str) -> str:
        kind = "IfcPropertyListValue" if value.startswith("(") else "IfcPropertySingleValue"
        return self.step.shared(kind, f"'{name}',$", value, UNSET)

    def _define(self, key: str, entity: str, kind: str, name: str, *attributes: str) -> None:
        definition = self.rooted(kind, f"{key}/{name}", name, *attributes)
        self.rooted("IfcRelDefinesByProperties", f"{key}/{name}/link", None, f"({entity})", definition)

    def _owner_history(self) -> str:
        add = self.step.add
        maker = add("IfcOrganization", UNSET, "'pix2g-kg'", UNSET, UNSET, UNSET)
        user = add("IfcPersonAndOrganization", add("IfcPerson", UNSET, "'Unknown'", *[UNSET] * 6), maker, UNSET)
        program = add("IfcApplication", maker, text(self._version), "'pix2g'", "'pix2g'")
        return add("IfcOwnerHistory", user, program, UNSET, ".NOCHANGE.", UNSET, UNSET, UNSET, str(int(time.time())))
