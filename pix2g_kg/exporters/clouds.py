"""The map's points coloured by room and labelled by class, as PLY, PCD, LAS or LAZ, written a tile at a time."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pix2g_kg.exporters.crs import projected_crs
from pix2g_kg.exporters.room_colours import RoomCloud, RoomColours, packed_colours
from pix2g_kg.exporters.shapes import local_origin
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.semantics.point_labels import Labeller

if TYPE_CHECKING:
    from pix2g_kg.mapping.stored import StoredMap

_LAS_UNIT = 0.001
"""Metres."""
_LAS_BATCH = 8
"""Tiles that go to the compressor at once, which spreads them over the cores."""
_PLY_TYPES = {"f4": "float", "f8": "double", "u1": "uchar", "u4": "uint"}
_RGB = "red", "green", "blue"

Tile = tuple[RoomCloud, np.ndarray]
"""Points with their rooms and colours, and their labels."""


def write_cloud(graph: Graph, path: Path, stored: StoredMap) -> None:
    colours, labeller = RoomColours(graph), Labeller(graph)
    tiles: Iterator[Tile] = ((colours(points), labeller(points)) for points in stored.points())
    if (first := next(tiles, None)) is None:
        raise InputError("This site has no points, as when it comes from a design model. Export .ifc or .png instead.")
    tiles = itertools.chain([first], tiles)
    legend = [f"label {code} {json.dumps(name)}" for code, name in enumerate(labeller.names)]
    # Many readers take only single precision, which is enough near the origin.
    precision = "f8" if any(local_origin(graph)) else "f4"
    match path.suffix.lower():
        case ".ply":
            _write_ply(path, tiles, precision, legend)
        case ".pcd":
            _write_pcd(path, tiles, precision)
        case _:
            _write_las(path, tiles, graph, np.floor(first[0].points[0]), legend)


def _write_ply(path: Path, tiles: Iterable[Tile], precision: str, legend: list[str]) -> None:
    fields = dict.fromkeys("xyz", precision) | dict.fromkeys(_RGB, "u1") | {"room": "u4", "label": "u1"}

    def header(count: int, padding: str) -> list[str]:
        return [
            "ply",
            "format binary_little_endian 1.0",
            f"comment pix2g{padding}",
            *(f"comment {line}" for line in legend),
            f"element vertex {count}",
            *(f"property {_PLY_TYPES[kind]} {name}" for name, kind in fields.items()),
            "end_header",
        ]

    columns = ([*cloud.points.T, *cloud.colours.T, cloud.rooms, labels] for cloud, labels in tiles)
    _write_table(path, header, fields, columns)


def _write_pcd(path: Path, tiles: Iterable[Tile], precision: str) -> None:
    fields = dict.fromkeys("xyz", precision) | {"rgb": "f4", "room": "u4", "label": "u1"}

    def header(count: int, padding: str) -> list[str]:
        return [
            f"# pix2g{padding}",
            "VERSION 0.7",
            f"FIELDS {' '.join(fields)}",
            f"SIZE {' '.join(kind[1] for kind in fields.values())}",
            f"TYPE {' '.join(kind[0].upper() for kind in fields.values())}",
            f"COUNT{' 1' * len(fields)}",
            f"WIDTH {count}",
            "HEIGHT 1",
            "VIEWPOINT 0 0 0 1 0 0 0",
            f"POINTS {count}",
            "DATA binary",
        ]

    columns = ([*cloud.points.T, packed_colours(cloud.colours), cloud.rooms, labels] for cloud, labels in tiles)
    _write_table(path, header, fields, columns)


def _write_table(
    path: Path, header: Callable[[int, str], list[str]], fields: dict[str, str], tiles: Iterable[list[np.ndarray]]
) -> None:
    """The header holds the count, so it is written last, into room that was left. The formats' libraries cannot."""

    def encoded(count: int, padding: int = 0) -> bytes:
        return "".join(f"{line}\n" for line in header(count, " " * padding)).encode()

    room, count = len(encoded(10**15)), 0
    with path.open("wb") as file:
        file.seek(room)
        for columns in tiles:
            table = np.rec.fromarrays(columns, dtype=[(name, f"<{kind}") for name, kind in fields.items()])
            file.write(table.data)
            count += len(table)
        file.seek(0)
        file.write(encoded(count, room - len(encoded(count))))


def _write_las(path: Path, tiles: Iterator[Tile], graph: Graph, origin: np.ndarray, legend: list[str]) -> None:
    import laspy

    header = laspy.LasHeader(version="1.4", point_format=7)
    header.offsets, header.scales = origin, np.full(3, _LAS_UNIT)
    header.add_extra_dims([laspy.ExtraBytesParams("room", np.uint32), laspy.ExtraBytesParams("label", np.uint8)])
    header.vlrs.append(laspy.VLR("pix2g", 1, "Names of the labels", "\n".join(legend).encode()))
    if crs := projected_crs(graph):
        header.add_crs(crs)

    def records(cloud: RoomCloud, labels: np.ndarray) -> np.ndarray:
        table = np.zeros(len(labels), header.point_format.dtype())
        units = np.rint((cloud.points - origin) / _LAS_UNIT)
        columns = *units.T, *(cloud.colours.T * np.uint16(257)), cloud.rooms, labels
        for name, column in zip((*"XYZ", *_RGB, "room", "label"), columns, strict=True):
            table[name] = column
        return table.view(np.uint8)

    with laspy.open(path, "w", header=header) as writer:
        while batch := [records(*tile) for tile in itertools.islice(tiles, _LAS_BATCH)]:
            writer.write_points(laspy.PackedPointRecord.from_buffer(np.concatenate(batch).data, header.point_format))
