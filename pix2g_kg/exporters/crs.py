"""The site's coordinate reference system, for formats that have rules about one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pix2g_kg.exporters.shapes import site_of
from pix2g_kg.schema.graph import Graph

if TYPE_CHECKING:
    from pyproj import CRS


def projected_crs(graph: Graph) -> CRS | None:
    """None if the site's metres are local, or name no map projection in metres that PROJ knows."""
    if not (name := site_of(graph).props.get("crs")):
        return None
    import pyproj

    try:
        crs = pyproj.CRS.from_user_input(name).to_2d()
    except pyproj.exceptions.CRSError:
        return None
    return crs if crs.is_projected and crs.axis_info[0].unit_conversion_factor == 1 else None
