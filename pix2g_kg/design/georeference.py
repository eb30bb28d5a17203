"""Where a design model lies on the map."""

from __future__ import annotations

import math
from typing import Any

import ifcopenshell
import numpy as np
from ifcopenshell.util import geolocation, unit
from ifcopenshell.util.element import get_property_definition

from pix2g_kg.exporters.ifc.writer import LOCAL_CRS
from pix2g_kg.ingest.crs import ReferenceSystem, reference_system
from pix2g_kg.schema.transforms import planar_pose

GRID_DISTORTION = 0.01
"""`Scale` holds both a change of unit and the projection's own scale, such as UTM's 0.9996, which stays within this."""
BEYOND_REGION = 3.0
"""Degrees. Countries use one zone well past its edge."""
FARTHEST = 1e8
"""Metres from the origin of any map grid, even one that writes its zone's number before the easting."""
_PARAMETERS = "Eastings", "Northings", "OrthogonalHeight", "XAxisAbscissa", "XAxisOrdinate", "Scale"


def georeference(ifc: ifcopenshell.file, metres_per_unit: float) -> tuple[np.ndarray, str | None]:
    """`map_from_model` in metres, and the CRS if those metres are its coordinates. Sizes stay as they are built."""
    conversion, crs = _stated(ifc)
    # IFC4X3 can also give a longitude and a latitude, which are no place on a plane.
    if not conversion or crs.get("type") == "IfcGeographicCRS":
        return np.eye(4), None
    east, north, height, cos, sin, scale = conversion
    name = str(crs.get("Name") or "")
    system = reference_system(name)
    if isinstance(map_unit := crs.get("MapUnit"), ifcopenshell.entity_instance):
        stated_unit = _metres_in(map_unit)
    else:
        stated_unit = _implied_unit(scale or 1, metres_per_unit)
    # Programs write the origin in the map's unit, the model's or metres, whichever they state.
    units = stated_unit, metres_per_unit, system.metres_across or 1.0, 1.0
    metres = next((each for each in units if _lies_in(system, each * east, each * north)), stated_unit)
    map_from_model = planar_pose(metres * east, metres * north, math.atan2(sin, cos), metres * height)
    if system.plan:
        return map_from_model, system.code or None
    is_metric = math.log10(metres).is_integer()
    return map_from_model, name if is_metric and name not in ("", LOCAL_CRS) else None


def _stated(ifc: ifcopenshell.file) -> tuple[list[float] | None, dict[str, Any]]:
    """The `_PARAMETERS` of the file's map conversion, if it has one, and the attributes of its CRS."""
    if ifc.schema == "IFC2X3":
        values, crs = _extension(ifc, "MapConversion"), _extension(ifc, "ProjectedCRS")
        return [values.get(name) or 0 for name in _PARAMETERS] if values else None, crs
    helmert, crs = geolocation.get_helmert_transformation_parameters(ifc), geolocation.get_crs(ifc) or {}
    return list(helmert[: len(_PARAMETERS)]) if helmert else None, crs


def _lies_in(system: ReferenceSystem, east: float, north: float) -> bool:
    """Whether the point, in metres, is in or near the region that the system is meant for."""
    if not (system.plan and system.metres_across and (region := system.plan.area_of_use)):
        return math.hypot(east, north) < FARTHEST
    from pyproj import Transformer  # Most models have no map conversion, and it is slow to import.

    to_degrees = Transformer.from_crs(system.plan, system.plan.geodetic_crs, always_xy=True)
    longitude, latitude = to_degrees.transform(east / system.metres_across, north / system.metres_across)
    outside = region.west - longitude, longitude - region.east, region.south - latitude, latitude - region.north
    return max(outside) < BEYOND_REGION


def _extension(ifc: ifcopenshell.file, name: str) -> dict[str, Any]:
    """The property set that IFC2X3 has in place of an entity. Programs differ in its capitals and in its owner."""
    sets = (each for each in ifc.by_type("IfcPropertySet") if (each.Name or "").lower() == f"epset_{name.lower()}")
    return next(map(get_property_definition, sets), None) or {}


def _metres_in(length: Any) -> float:
    if length.is_a("IfcConversionBasedUnit"):
        if length.Name.upper() in ("METER", "METRE"):  # Revit 2020 gives it the factor of a foot.
            return 1.0
        factor = length.ConversionFactor
        return factor.ValueComponent.wrappedValue * _metres_in(factor.UnitComponent)
    return unit.get_prefix_multiplier(length.Prefix)


def _implied_unit(scale: float, metres_per_unit: float) -> float:
    """Metres in the map's unit. `scale` should turn the model's units into it, and is often written upside down."""
    if any(math.isclose(scale, value, rel_tol=GRID_DISTORTION) for value in (metres_per_unit, 1 / metres_per_unit)):
        return 1.0
    return metres_per_unit if math.isclose(scale, 1, rel_tol=GRID_DISTORTION) else metres_per_unit / scale
