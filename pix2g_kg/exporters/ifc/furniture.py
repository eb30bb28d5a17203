"""Objects, each as a box of its proper class, and named places."""

from __future__ import annotations

from typing import NamedTuple

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.ifc.model import Container, Model
from pix2g_kg.exporters.ifc.step import UNSET, text
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.vocabulary import OBJECTS

OTHER = "USERDEFINED"


class IfcClass(NamedTuple):
    entity: str
    kind: str = OTHER
    kind_in_2x3: str | None = None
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
    "coffee machine": IfcClass("IfcElectricAppliance", "KITCHENMACHINE", OTHER),
    "kettle": IfcClass("IfcElectricAppliance", "KITCHENMACHINE", OTHER),
    "radiator": IfcClass("IfcSpaceHeater", "RADIATOR", OTHER),
    "toaster": IfcClass("IfcElectricAppliance"),
    "tv": IfcClass("IfcAudioVisualAppliance", "DISPLAY", "TV"),
    "monitor": IfcClass("IfcAudioVisualAppliance", "DISPLAY", OTHER),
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
_IN_2X3 = {
    "IfcFurniture": "IfcFurnishingElement",
    "IfcTransportElement": "IfcTransportElement",
    "IfcSpaceHeater": "IfcEnergyConversionDevice",
}


def add_objects(model: Model, parent: Node, container: Container) -> None:
    # Spaces stand on their storey's level, so their contents follow a floor that drifted.
    x0, y0, z0 = *container.origin[:2], parent.props.get("floor_z", container.origin[2])
    for thing in shapes.children(model.graph, parent, "Object"):
        x, y, z = thing.position
        size = thing["size_x"], thing["size_y"], thing["size_z"]
        foot = x - x0, y - y0, z - size[2] / 2 - z0
        placement = model.solids.placement(container.placement, *foot, thing.props.get("yaw", 0.0))
        _classify(model, thing, container, placement, model.solids.shape([model.solids.box((0, 0, 0), size, "object")]))
    for place in shapes.children(model.graph, parent, "Place"):
        x, y, z = place.position
        placement = model.solids.placement(container.placement, x - x0, y - y0, z - z0, place["yaw"])
        annotation = model.rooted("IfcAnnotation", place.uid, place["name"], text(place["type"]), placement, UNSET)
        model.contain(container, annotation)
        model.describe(place, annotation)


def _classify(model: Model, thing: Node, container: Container, placement: str, shape: str) -> None:
    word = thing["type"]
    entity, kind, kind_in_2x3 = CLASSES.get(word) or (_FURNITURE if word in OBJECTS else _PROXY)
    furniture = entity == _FURNITURE.entity
    if model.ifc4:
        # A typed element takes its predefined type from its type.
        element = model.element(entity, thing, container, placement, shape, UNSET)
        rest = [".NOTDEFINED."] * furniture + [f".{kind}."]
    else:
        occurrence = entity if entity == _PROXY.entity else _IN_2X3.get(entity, "IfcFlowTerminal")
        unset = {"IfcTransportElement": 3, _PROXY.entity: 1}.get(occurrence, 0)
        element = model.element(occurrence, thing, container, placement, shape, *[UNSET] * unset)
        entity = "IfcElectricAppliance" if entity.endswith("Appliance") else entity
        rest = [".NOTDEFINED." if furniture else f".{kind_in_2x3 or kind}."]
    model.give_type(element, f"{entity}Type", word, text(word), *rest)
