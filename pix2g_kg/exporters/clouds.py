"""The map's points coloured by room and labelled by class, as PLY, PCD, LAS or LAZ."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pix2g_kg.exporters.crs import projected_crs
from pix2g_kg.exporters.room_colours import RoomCloud, colour_by_room, packed_colours
from pix2g_kg.exporters.shapes import local_origin
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.semantics.point_labels import Labeller

if TYPE_CHECKING:
    from pix2g_kg.mapping.stored import StoredMap


def write_cloud(graph: Graph, path: Path, stored: StoredMap) -> None:
    cloud = colour_by_room(graph, stored.points())
    if not len(cloud.points):
        raise InputError("This site has no points, as when it comes from a design model. Export .ifc or .png instead.")
    labeller = Labeller(graph)
    fields = {"room": cloud.rooms, "label": labeller(cloud.points)}
    legend = [f"label {code} {json.dumps(name)}" for code, name in enumerate(labeller.names)]
    if path.suffix.lower() in (".las", ".laz"):
        _write_las(graph, cloud, fields, legend, path)
        return
    # Many readers take only single precision, which is enough near the origin.
    precision = np.float64 if any(local_origin(graph)) else np.float32
    xyz = dict(zip("xyz", cloud.points.T.astype(precision), strict=True))
    if path.suffix.lower() == ".ply":
        from plyfile import PlyData, PlyElement

        table = _table(xyz | dict(zip(("red", "green", "blue"), cloud.colours.T, strict=True)) | fields)
        PlyData([PlyElement.describe(table, "vertex")], byte_order="<", comments=legend).write(path)
    else:
        from pypcd4 import Encoding, PointCloud

        columns = xyz | {"rgb": packed_colours(cloud.colours)} | fields
        kinds = [column.dtype.type for column in columns.values()]
        PointCloud.from_points(list(columns.values()), list(columns), kinds).save(path, Encoding.BINARY)


def _table(columns: dict[str, np.ndarray]) -> np.ndarray:
    return np.rec.fromarrays(list(columns.values()), dtype=[(name, own.dtype) for name, own in columns.items()])


def _write_las(graph: Graph, cloud: RoomCloud, fields: dict[str, np.ndarray], legend: list[str], path: Path) -> None:
    import laspy

    header = laspy.LasHeader(version="1.4", point_format=7)
    header.offsets, header.scales = np.floor(cloud.points.min(axis=0)), np.full(3, 0.001)
    header.add_extra_dims([laspy.ExtraBytesParams(name, column.dtype) for name, column in fields.items()])
    header.vlrs.append(laspy.VLR("pix2g", 1, "Names of the labels", "\n".join(legend).encode()))
    if crs := projected_crs(graph):
        header.add_crs(crs)
    las = laspy.LasData(header)
    las.xyz = cloud.points
    las.red, las.green, las.blue = cloud.colours.T.astype(np.uint16) * 257
    for name, column in fields.items():
        las[name] = column
    las.write(path)
