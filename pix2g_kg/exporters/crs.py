"""The site's coordinate reference system, for formats that have rules about one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pix2g_kg.exporters.shapes import site_of
from pix2g_kg.ingest.crs import reference_system
from pix2g_kg.schema.graph import Graph

if TYPE_CHECKING:
    from pyproj import CRS


def projected_crs(graph: Graph) -> CRS | None:
    """None if the site's metres are local, or name no map projection in metres that PROJ knows."""
    return reference_system(site_of(graph).props.get("crs") or "").projection
