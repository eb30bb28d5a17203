"""Doors and windows. Their frames and panels are symbols: only the clear size is measured."""

from __future__ import annotations

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.ifc.model import Container, Model, boolean, length
from pix2g_kg.exporters.ifc.solids import Solids
from pix2g_kg.exporters.ifc.step import UNSET, real, unset
from pix2g_kg.schema.graph import Graph, Node

FRAME = 0.04
"""Metres across a frame member."""
LEAF, PANE = 0.04, 0.02
"""Metres through a door's leaf and a window's pane."""
SMALLEST_SIZE = 0.01
"""Metres. IFC refuses a width or height of zero."""


def add_door_or_window(model: Model, node: Node, floor: Container, placement: str, depth: float) -> str:
    """`placement` lies at one bottom corner, on the wall's axis, with x along the width."""
    kind = "Window" if node.label == "Window" else "Door"
    width, height = max(node["width"], SMALLEST_SIZE), max(node["height"], SMALLEST_SIZE)
    if shapes.is_bare_opening(node):
        # With no wall to cut, all that is left of an opening is the imaginary plane between its rooms.
        # No standard quantity set applies to one.
        own = {"Width": length(width), "Height": length(height)}
        return model.element("IfcVirtualElement", node, floor, placement, UNSET, **own)
    shape = _frame_and_panel(model.solids, width, height, depth, is_window=kind == "Window")
    sizes = real(height), real(width), *model.since_ifc4(*unset(3))
    element = model.element(f"Ifc{kind}", node, floor, placement, shape, *sizes)
    if model.ifc4:
        model.give_type(element, f"Ifc{kind}Type", kind, UNSET, f".{kind.upper()}.", ".NOTDEFINED.", UNSET, UNSET)
    else:
        model.give_type(element, f"Ifc{kind}Style", kind, ".NOTDEFINED.", ".NOTDEFINED.", ".F.", ".F.")
    model.properties(node.uid, element, f"Pset_{kind}Common", {"IsExternal": boolean(is_external(model.graph, node))})
    model.quantities(node.uid, element, kind, Width=width, Height=height, Area=width * height)
    return element


def is_external(graph: Graph, element: Node) -> bool:
    """Whether it is an exterior wall, or sits in one and does not join two rooms."""
    wall = element if element.label == "Wall" else shapes.host(graph, element)
    return wall is not None and wall["type"] == "exterior" and len(graph.targets(element.uid, "CONNECTS")) < 2


def _frame_and_panel(solids: Solids, width: float, height: float, depth: float, is_window: bool) -> str:
    frame = min(FRAME, width / 4, height / 4)
    middle, clear_width = width / 2, width - 2 * frame
    left_jamb = solids.box((frame / 2, 0, 0), (frame, depth, height), "frame")
    right_jamb = solids.box((width - frame / 2, 0, 0), (frame, depth, height), "frame")
    head = solids.box((middle, 0, height - frame), (clear_width, depth, frame), "frame")
    if is_window:
        sill = solids.box((middle, 0, 0), (clear_width, depth, frame), "frame")
        pane = solids.box((middle, 0, frame), (clear_width, min(PANE, depth), height - 2 * frame), "glass")
        return solids.shape([left_jamb, right_jamb, head, sill, pane])
    leaf = solids.box((middle, 0, 0), (clear_width, min(LEAF, depth), height - frame), "leaf")
    return solids.shape([left_jamb, right_jamb, head, leaf])
