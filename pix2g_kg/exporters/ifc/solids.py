"""Placements, extrusions and representations."""

from __future__ import annotations

import math
from collections.abc import Sequence

import shapely
from shapely import Polygon

from pix2g_kg.exporters.ifc.step import UNSET, StepFile, listed, real, text, unset
from pix2g_kg.schema.shapes import polygons

FINEST = 0.0005
"""Metres. Finer detail in a profile is dropped, since readers take close points for repeated ones."""
SMALLEST_PROFILE = 1e-4
"""Square metres."""
STYLES = {
    "space": (0.55, 0.75, 0.95, 0.8),
    "wall": (0.88, 0.86, 0.82, 0.0),
    "slab": (0.62, 0.62, 0.62, 0.0),
    "frame": (0.35, 0.3, 0.26, 0.0),
    "leaf": (0.76, 0.55, 0.32, 0.0),
    "glass": (0.55, 0.78, 0.92, 0.6),
    "stair": (0.7, 0.68, 0.64, 0.0),
    "object": (0.36, 0.55, 0.7, 0.0),
}
"""Red, green, blue and transparency."""


def profiles(area: shapely.Geometry) -> list[Polygon]:
    """The area as polygons that IFC accepts: no repeated points, and no rings that touch."""
    cleaned = shapely.set_precision(shapely.MultiPolygon(polygons(area)), FINEST / 5).simplify(FINEST)
    if not cleaned.boundary.is_simple or any(_pinched(part) for part in polygons(cleaned)):
        cleaned = cleaned.buffer(-FINEST, join_style="mitre").simplify(FINEST)
    return [shapely.orient_polygons(part) for part in polygons(cleaned) if part.area > SMALLEST_PROFILE]


def _pinched(polygon: Polygon) -> bool:
    """Whether a hole all but touches another ring."""
    return bool(polygon.interiors) and shapely.minimum_clearance(polygon) < FINEST / 5


class Solids:
    """Each method writes one piece of geometry, and returns the reference to it."""

    def __init__(self, step: StepFile, ifc4: bool) -> None:
        self._step, self._ifc4 = step, ifc4
        self._up = step.shared("IfcDirection", "(0.,0.,1.)")
        north = step.shared("IfcDirection", "(0.,1.)")
        self.context = step.add(
            "IfcGeometricRepresentationContext", UNSET, "'Model'", "3", "1.E-05", self.axes(), north
        )
        self._subcontexts = {
            name: step.add(
                "IfcGeometricRepresentationSubContext", text(name), "'Model',*,*,*,*", self.context, UNSET, view, UNSET
            )
            for name, view in (("Body", ".MODEL_VIEW."), ("Axis", ".GRAPH_VIEW."))
        }
        self._styles: dict[str, str] = {}

    def point(self, *coordinates: float) -> str:
        return self._step.add("IfcCartesianPoint", listed(map(real, coordinates)))

    def axes(self, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> str:
        z_axis = x_axis = UNSET
        if yaw:
            z_axis = self._up
            x_axis = self._step.shared("IfcDirection", f"({real(math.cos(yaw), 9)},{real(math.sin(yaw), 9)},0.)")
        return self._step.add("IfcAxis2Placement3D", self.point(x, y, z), z_axis, x_axis)

    def placement(self, parent: str, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> str:
        return self._step.add("IfcLocalPlacement", parent, self.axes(x, y, z, yaw))

    def polyline(self, points: Sequence[Sequence[float]], closed: bool = False) -> str:
        references = [self.point(*point) for point in points]
        if closed:
            references.append(references[0])
        return self._step.add("IfcPolyline", listed(references))

    def prism(self, profile: Polygon, bottom: float, top: float, style: str) -> str:
        outer, *holes = (
            self.polyline(shapely.get_coordinates(ring)[:-1].tolist(), closed=True)
            for ring in shapely.get_rings(profile)
        )
        if holes:
            area = self._step.add("IfcArbitraryProfileDefWithVoids", ".AREA.", UNSET, outer, listed(holes))
        else:
            area = self._step.add("IfcArbitraryClosedProfileDef", ".AREA.", UNSET, outer)
        return self._extrusion(area, self.axes(z=bottom), top - bottom, style)

    def box(self, foot: Sequence[float], size: Sequence[float], style: str | None, yaw: float = 0) -> str:
        """`foot` is the middle of the underside."""
        centre = self._step.shared("IfcAxis2Placement2D", self._step.shared("IfcCartesianPoint", "(0.,0.)"), UNSET)
        length, width, height = (max(side, 2 * FINEST) for side in size)
        area = self._step.add("IfcRectangleProfileDef", ".AREA.", UNSET, centre, real(length), real(width))
        return self._extrusion(area, self.axes(foot[0], foot[1], foot[2], yaw), height, style)

    def shape(self, solids: Sequence[str], axis: str | None = None) -> str:
        """An element's representations: its body, and the polyline of its axis if it has one."""
        if not solids:
            return UNSET
        representations = [self._representation("Axis", "Curve2D", [axis])] if axis else []
        representations.append(self._representation("Body", "SweptSolid", solids))
        return self._step.add("IfcProductDefinitionShape", UNSET, UNSET, listed(representations))

    def _representation(self, name: str, kind: str, items: Sequence[str]) -> str:
        return self._step.add("IfcShapeRepresentation", self._subcontexts[name], f"'{name}','{kind}'", listed(items))

    def _extrusion(self, area: str, position: str, height: float, style: str | None) -> str:
        solid = self._step.add("IfcExtrudedAreaSolid", area, position, self._up, real(max(height, 2 * FINEST)))
        if style:
            self._step.add("IfcStyledItem", solid, self._styles.get(style) or self._style(style), UNSET)
        return solid

    def _style(self, style: str) -> str:
        *colour, transparency = map(real, STYLES[style])
        rgb = self._step.add("IfcColourRgb", UNSET, *colour)
        rendering = self._step.add("IfcSurfaceStyleRendering", rgb, transparency, *unset(6), ".NOTDEFINED.")
        surface = self._step.add("IfcSurfaceStyle", text(style), ".BOTH.", listed([rendering]))
        if not self._ifc4:
            surface = self._step.add("IfcPresentationStyleAssignment", listed([surface]))
        self._styles[style] = listed([surface])
        return self._styles[style]
