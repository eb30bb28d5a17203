"""Doors and windows. Their frames and panels are symbols: only the clear size is measured."""

from __future__ import annotations

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.ifc.model import Container, Model, boolean, length
from pix2g_kg.exporters.ifc.step import UNSET, real
from pix2g_kg.schema.graph import Node

FRAME = 0.04
"""Metres across a frame member."""
PANEL = {"Door": 0.04, "Window": 0.02}
"""Metres through a leaf or a pane."""


def add_filling(model: Model, node: Node, floor: Container, placement: str, depth: float) -> str:
    """`placement` lies at one bottom corner, on the wall's axis, with x along the width."""
    kind, width, height, solids = node.label, max(node["width"], 0.01), max(node["height"], 0.01), model.solids
    if shapes.is_bare_opening(node):
        # With no wall to cut, all that is left of an opening is the imaginary plane between its rooms.
        # No standard quantity set applies to one.
        own = {"Width": length(width), "Height": length(height)}
        return model.element("IfcVirtualElement", node, floor, placement, UNSET, **own)
    frame = min(FRAME, width / 4, height / 4)
    sill, clear = (frame if kind == "Window" else 0), width - 2 * frame
    parts = [solids.box((x, 0, 0), (frame, depth, height), "frame") for x in (frame / 2, width - frame / 2)]
    parts += [
        solids.box((width / 2, 0, z), (clear, depth, frame), "frame") for z in [height - frame, *[0] * bool(sill)]
    ]
    panel = clear, min(PANEL[kind], depth), height - frame - sill
    parts.append(solids.box((width / 2, 0, sill), panel, "glass" if sill else "leaf"))
    sizes = real(height), real(width), *model.since_ifc4(UNSET, UNSET, UNSET)
    element = model.element(f"Ifc{kind}", node, floor, placement, solids.shape(parts), *sizes)
    if model.ifc4:
        model.give_type(element, f"Ifc{kind}Type", kind, UNSET, f".{kind.upper()}.", ".NOTDEFINED.", UNSET, UNSET)
    else:
        model.give_type(element, f"Ifc{kind}Style", kind, ".NOTDEFINED.", ".NOTDEFINED.", ".F.", ".F.")
    wall = shapes.host(model.graph, node)
    external = wall is not None and wall["type"] == "exterior" and len(model.graph.targets(node.uid, "CONNECTS")) < 2
    model.properties(node.uid, element, f"Pset_{kind}Common", {"IsExternal": boolean(external)})
    model.quantities(node.uid, element, kind, Width=width, Height=height, Area=width * height)
    return element
