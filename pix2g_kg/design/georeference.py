"""Where a design model lies on the map."""

from __future__ import annotations

import math
from typing import Any

import ifcopenshell
import numpy as np
from ifcopenshell.util import geolocation, unit
from ifcopenshell.util.element import get_property_definition

from pix2g_kg.exporters.ifc.writer import LOCAL_CRS
from pix2g_kg.schema.transforms import planar_pose

GRID_DISTORTION = 0.01
"""`Scale` holds both a change of unit and the projection's own scale, such as UTM's 0.9996, which stays within this."""
_PARAMETERS = "Eastings", "Northings", "OrthogonalHeight", "XAxisAbscissa", "XAxisOrdinate", "Scale"


def georeference(ifc: ifcopenshell.file, metres_per_unit: float) -> tuple[np.ndarray, str | None]:
    """`map_from_model` in metres, and the CRS if those metres are its coordinates. Sizes stay as they are built."""
    if ifc.schema == "IFC2X3":
        stated, crs = _extension(ifc, "MapConversion"), _extension(ifc, "ProjectedCRS")
        conversion = [stated.get(name) or 0 for name in _PARAMETERS] if stated else None
    else:
        found, crs = geolocation.get_helmert_transformation_parameters(ifc), geolocation.get_crs(ifc) or {}
        conversion = list(found[: len(_PARAMETERS)]) if found else None
    # IFC4X3 can also give a longitude and a latitude, which are no place on a plane.
    if not conversion or crs.get("type") == "IfcGeographicCRS":
        return np.eye(4), None
    east, north, height, along, across, scale = conversion
    if isinstance(map_unit := crs.get("MapUnit"), ifcopenshell.entity_instance):
        metres, is_metric = _metres_in(map_unit), map_unit.is_a("IfcSIUnit")
    else:
        metres = _implied_unit(scale or 1, metres_per_unit)
        is_metric = metres == 1
    named = crs.get("Name") if is_metric and crs.get("Name") != LOCAL_CRS else None
    return planar_pose(metres * east, metres * north, math.atan2(across, along), metres * height), named


def _extension(ifc: ifcopenshell.file, name: str) -> dict[str, Any]:
    """IFC2X3's stand-in for an entity. Programs differ in its capitals, and put it on the project or on the site."""
    sets = (each for each in ifc.by_type("IfcPropertySet") if (each.Name or "").lower() == f"epset_{name.lower()}")
    return next(map(get_property_definition, sets), None) or {}


def _metres_in(length: Any) -> float:
    if length.is_a("IfcConversionBasedUnit"):
        factor = length.ConversionFactor
        return factor.ValueComponent.wrappedValue * _metres_in(factor.UnitComponent)
    return unit.get_prefix_multiplier(length.Prefix)


def _implied_unit(scale: float, metres_per_unit: float) -> float:
    """Metres in the map's unit. `scale` should turn the model's units into it, and is often written upside down."""
    if any(math.isclose(scale, value, rel_tol=GRID_DISTORTION) for value in (metres_per_unit, 1 / metres_per_unit)):
        return 1.0
    return metres_per_unit if math.isclose(scale, 1, rel_tol=GRID_DISTORTION) else metres_per_unit / scale
