"""PCL's point cloud files. Text and plain binary ones are read in chunks."""

from __future__ import annotations

import io
import logging
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace as changed
from pypcd4 import Encoding, MetaData, PointCloud

from pix2g_kg.ingest.poses import rigid
from pix2g_kg.ingest.reading import (
    CHUNK_POINTS,
    MAX_UNCHUNKED_POINTS,
    DamageError,
    Reading,
    check_claim,
    check_length,
    cloud_reading,
    record_chunks,
)
from pix2g_kg.ingest.tables import Table
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Cloud
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import moved
from pix2g_kg.schema.validation import MAX_COORDINATE_M

log = logging.getLogger(__name__)

MAX_HEADER_LINES = 200
MAX_VALUES_PER_POINT = 4096
"""PCL's longest descriptors have about 2,000."""
MAX_LZF_RATIO = 90
"""LZF's longest back-reference stands for 264 bytes in 3."""


def open_pcd(path: Path, settings: Settings) -> Reading:
    """PCL's viewer and CloudCompare move the points by VIEWPOINT. Other tools only note the sensor's place in it."""
    stored, viewpoint = as_stored(path), viewpoint_of(path)
    if np.allclose(viewpoint, np.eye(4)):
        return stored
    from pix2g_kg.ingest.posing.agreement import is_seen_from

    def clouds() -> Iterator[Cloud]:
        return (each for each in stored.read() if isinstance(each, Cloud))

    if is_seen_from(viewpoint[:3, 3], next(clouds()).points):
        log.warning("The points of %s already lie around its VIEWPOINT, so they are not moved by it.", path)
        return stored
    log.warning("Moving the points of %s by its VIEWPOINT, as CloudCompare and pcl_viewer do.", path)
    return replace(stored, read=lambda: (changed(each, points=moved(viewpoint, each.points)) for each in clouds()))


def viewpoint_of(path: Path) -> np.ndarray:
    x, y, z, qw, qx, qy, qz = numbers = _header(path)[0].viewpoint
    if not (np.abs(numbers) < MAX_COORDINATE_M).all():
        raise InputError(f"{path} has a VIEWPOINT that is no pose. Set that line to VIEWPOINT 0 0 0 1 0 0 0.")
    return rigid(np.array([x, y, z, qx, qy, qz, qw]))


def as_stored(path: Path) -> Reading:
    """The points, not moved by VIEWPOINT."""
    header, lines, offset = _header(path)
    check_claim(path, header.points)
    record = header.build_dtype()
    if header.data == Encoding.ASCII:
        names = record.names or ()
        check_length(path, offset + 2 * len(names) * header.points - 1)
        columns = [names.index(axis) for axis in "xyz"]
        return cloud_reading(path, partial(Table(path, lines, decimal_comma=True).chunks, columns), header.points)
    if header.data == Encoding.BINARY:
        check_length(path, offset + record.itemsize * header.points)
        return cloud_reading(path, partial(record_chunks, path, offset, record, header.points), header.points)
    check_claim(path, header.points, MAX_UNCHUNKED_POINTS)
    with path.open("rb") as file:
        file.seek(offset)
        packed, unpacked = struct.unpack("<II", file.read(8))
    check_length(path, offset + 8 + max(packed, max(unpacked, record.itemsize * header.points) // MAX_LZF_RATIO))
    return cloud_reading(path, partial(_compressed_chunks, path, header, offset), header.points)


def _header(path: Path) -> tuple[MetaData, int, int]:
    """Also the number of lines and of bytes that it takes."""
    entries: dict[str, list[str]] = {}
    with path.open("rb") as file:
        for lines in range(1, MAX_HEADER_LINES):
            key, *words = file.readline(4096).decode("utf-8-sig", "replace").lower().split() or [""]
            entries[key] = words
            if key == "data":
                return _layout(path, entries), lines, file.tell()
    raise DamageError(f"{path} has no complete PCD header. Copy or export it again.")


def _layout(path: Path, entries: dict[str, list[str]]) -> MetaData:
    """As PCL does, this takes any word for a field's name, and one float for a field that is not described."""
    names = entries.get("fields") or entries.get("columns", [])
    sizes = entries.get("size", ["4"] * len(names))
    types = entries.get("type", ["f"] * len(names))
    counts = [int(count) for count in entries.get("count", ["1"] * len(names))]
    if not {"x", "y", "z"} <= set(names) or sum(counts) > MAX_VALUES_PER_POINT:
        raise InputError(f"{path} has the fields {' '.join(names)}. Export it with x, y and z.")
    if not len(names) == len(sizes) == len(types) == len(counts):
        raise InputError(f"{path} has more or fewer FIELDS than SIZE, TYPE or COUNT. Name each field with one word.")
    # pypcd4 cuts the list at the first unusual character, so it is given plain names.
    plain = [name if name in ("x", "y", "z") else f"field{index}" for index, name in enumerate(names)]
    encoding = Encoding(entries["data"][0])
    absent = "_" if encoding == Encoding.BINARY_COMPRESSED else ""  # Padding is not compressed.
    stored = [index for index, count in enumerate(counts) if count and names[index] != absent]
    points = int(entries["points"][0]) if "points" in entries else int(entries["width"][0]) * int(entries["height"][0])
    columns: dict[str, list] = {
        "fields": plain,
        "size": sizes,
        "type": [letter.upper() for letter in types],
        "count": counts,
    }
    layout = {key: [column[index] for index in stored] for key, column in columns.items()}
    viewpoint = entries.get("viewpoint", (0, 0, 0, 1, 0, 0, 0))
    return MetaData.model_validate(dict(layout, points=points, width=points, viewpoint=viewpoint, data=encoding))


def _compressed_chunks(path: Path, header: MetaData, offset: int) -> Iterator[np.ndarray]:
    with path.open("rb") as file:
        file.seek(offset)
        plain: Any = io.BytesIO(header.compose_header().encode() + file.read())
    records = PointCloud.from_fileobj(plain).pc_data
    for start in range(0, len(records), CHUNK_POINTS):
        yield np.stack([records[axis][start : start + CHUNK_POINTS] for axis in "xyz"], axis=1)
