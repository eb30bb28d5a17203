"""Objects, each as a box of its proper class, and named places. A new label in the schema is written like these."""

from __future__ import annotations

from typing import NamedTuple

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.global_ids import WITHOUT_GLOBAL_ID
from pix2g_kg.exporters.ifc.model import Container, Model
from pix2g_kg.exporters.ifc.step import UNSET, text, unset
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.model import CONTENTS, ELEMENTS
from pix2g_kg.schema.vocabulary import OBJECTS

USER_DEFINED = "USERDEFINED"
LABELS = {*CONTENTS, *ELEMENTS} - {"Wall", "Stair", *WITHOUT_GLOBAL_ID}
"""What is written here: as a box if it has a size, and otherwise as a point."""


class IfcClass(NamedTuple):
    entity: str
    """In IFC4."""
    predefined_type: str = USER_DEFINED
    predefined_type_in_2x3: str | None = None
    """Where it differs. IFC2X3 counts everything with a plug as an electric appliance."""


CLASSES = {
    "chair": IfcClass("IfcFurniture", "CHAIR"),
    "table": IfcClass("IfcFurniture", "TABLE"),
    "desk": IfcClass("IfcFurniture", "DESK"),
    "bed": IfcClass("IfcFurniture", "BED"),
    "shelf": IfcClass("IfcFurniture", "SHELF"),
    "sofa": IfcClass("IfcFurniture", "SOFA"),
    "sink": IfcClass("IfcSanitaryTerminal", "SINK"),
    "toilet": IfcClass("IfcSanitaryTerminal", "TOILETPAN"),
    "urinal": IfcClass("IfcSanitaryTerminal", "URINAL"),
    "shower": IfcClass("IfcSanitaryTerminal", "SHOWER"),
    "bathtub": IfcClass("IfcSanitaryTerminal", "BATH"),
    "refrigerator": IfcClass("IfcElectricAppliance", "REFRIGERATOR"),
    "oven": IfcClass("IfcElectricAppliance", "ELECTRICCOOKER"),
    "microwave": IfcClass("IfcElectricAppliance", "MICROWAVE"),
    "dishwasher": IfcClass("IfcElectricAppliance", "DISHWASHER"),
    "washing machine": IfcClass("IfcElectricAppliance", "WASHINGMACHINE"),
    "vending machine": IfcClass("IfcElectricAppliance", "VENDINGMACHINE"),
    "water cooler": IfcClass("IfcElectricAppliance", "FREESTANDINGWATERCOOLER", "WATERCOOLER"),
    "coffee machine": IfcClass("IfcElectricAppliance", "KITCHENMACHINE", USER_DEFINED),
    "kettle": IfcClass("IfcElectricAppliance", "KITCHENMACHINE", USER_DEFINED),
    "radiator": IfcClass("IfcSpaceHeater", "RADIATOR", USER_DEFINED),
    "toaster": IfcClass("IfcElectricAppliance"),
    "tv": IfcClass("IfcAudioVisualAppliance", "DISPLAY", "TV"),
    "monitor": IfcClass("IfcAudioVisualAppliance", "DISPLAY", USER_DEFINED),
    "phone": IfcClass("IfcAudioVisualAppliance", "TELEPHONE"),
    "remote": IfcClass("IfcAudioVisualAppliance"),
    "laptop": IfcClass("IfcCommunicationsAppliance", "COMPUTER"),
    "printer": IfcClass("IfcCommunicationsAppliance", "PRINTER"),
    "keyboard": IfcClass("IfcCommunicationsAppliance"),
    "mouse": IfcClass("IfcCommunicationsAppliance"),
    "lamp": IfcClass("IfcLightFixture"),
    "fire extinguisher": IfcClass("IfcFireSuppressionTerminal"),
} | dict.fromkeys(("bicycle", "motorcycle", "car", "truck"), IfcClass("IfcTransportElement"))
_FURNITURE, _PROXY = IfcClass("IfcFurniture"), IfcClass("IfcBuildingElementProxy")
"""For the rest of the vocabulary, and for a type from outside it."""
_OCCURRENCES_IN_2X3 = {
    "IfcFurniture": ("IfcFurnishingElement", 0),
    "IfcTransportElement": ("IfcTransportElement", 3),
    "IfcSpaceHeater": ("IfcEnergyConversionDevice", 0),
    "IfcBuildingElementProxy": ("IfcBuildingElementProxy", 1),
}
"""IFC2X3 has only general classes for elements; each is given with the number of its attributes after the tag."""


def add_objects(model: Model, parent: Node, container: Container) -> None:
    # Spaces stand on their storey's level, so their contents follow a floor that drifted.
    x0, y0, _ = container.origin
    z0 = parent.props.get("floor_z", container.origin[2])
    for node in shapes.children(model.graph, parent):
        if node.label in LABELS:
            x, y, z = node.position
            foot = x - x0, y - y0, z - node.props.get("size_z", 0) / 2 - z0
            placement = model.solids.placement(container.placement, *foot, node.props.get("yaw", 0.0))
            add = _add_box if "size_z" in node.props else _add_point
            add(model, node, container, placement)


def _add_point(model: Model, place: Node, container: Container, placement: str) -> None:
    annotation = model.rooted("IfcAnnotation", place.uid, place["name"], text(place["type"]), placement, UNSET)
    model.contain(container, annotation)
    model.describe(place, annotation)


def _add_box(model: Model, thing: Node, container: Container, placement: str) -> None:
    size = thing["size_x"], thing["size_y"], thing["size_z"]
    shape = model.solids.shape([model.solids.box((0, 0, 0), size, "object")])
    word = thing["type"]
    entity, predefined_type, predefined_type_in_2x3 = CLASSES.get(word) or (_FURNITURE if word in OBJECTS else _PROXY)
    # A furniture type also has an assembly place, and in IFC2X3 it has no predefined type.
    assembly_place = [".NOTDEFINED."] if entity == _FURNITURE.entity else []
    if model.ifc4:
        # A typed element takes its predefined type from its type.
        element = model.element(entity, thing, container, placement, shape, UNSET)
        type_attributes = [*assembly_place, f".{predefined_type}."]
    else:
        occurrence, attribute_count = _OCCURRENCES_IN_2X3.get(entity, ("IfcFlowTerminal", 0))
        element = model.element(occurrence, thing, container, placement, shape, *unset(attribute_count))
        entity = "IfcElectricAppliance" if entity.endswith("Appliance") else entity
        type_attributes = assembly_place or [f".{predefined_type_in_2x3 or predefined_type}."]
    model.give_type(element, f"{entity}Type", word, text(word), *type_attributes)
