"""One GeoJSON feature for each node. Buildings and rooms come first, so that viewers draw the rest on top."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.crs import projected_crs
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.model import CONTENTS, ELEMENTS, OPENINGS

DRAWN = ("Building", "Room", *ELEMENTS, *OPENINGS, *CONTENTS, "Robot")
LOCAL_METRES = {"type": "name", "properties": {"name": 'LOCAL_CS["pix2g site",UNIT["metre",1]]'}}
"""RFC 7946 knows only longitude and latitude. This member of the 2008 format says that these are not."""


def write_geojson(graph: Graph, path: Path) -> None:
    nodes = [node for label in DRAWN for node in shapes.in_order(graph.labelled(label))]
    outlines = np.array([shapes.outline_of(graph, node) for node in nodes], object)
    collection: dict[str, Any] = {"type": "FeatureCollection"}
    if crs := projected_crs(graph):
        from pyproj import Transformer

        to_degrees = Transformer.from_crs(crs, "OGC:CRS84", always_xy=True).transform
        outlines = shapely.transform(outlines, lambda xy: np.column_stack(to_degrees(*xy.T)).round(9))
    else:
        outlines = shapely.transform(outlines, lambda xy: xy.round(4))
        collection["crs"] = LOCAL_METRES
    collection["features"] = []
    for node, geometry in zip(nodes, shapely.to_geojson(outlines), strict=True):
        parent, storey = graph.parent(node.uid), shapes.ancestor(graph, node, "Storey")
        place = {"label": node.label, "parent": parent and parent.uid, "level": storey and storey["level"]}
        own = {name: value for name, value in sorted(node.props.items()) if name not in ("footprint", "axis")}
        feature = {"type": "Feature", "id": node.uid, "geometry": msgspec.Raw(geometry), "properties": place | own}
        collection["features"].append(feature)
    path.write_bytes(msgspec.json.encode(collection) + b"\n")
