"""PCL's point cloud files. Text and plain binary ones are read in chunks."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pypcd4 import Encoding, MetaData, PointCloud

from pix2g_kg.ingest.reading import (
    CHUNK_POINTS,
    MAX_UNCHUNKED_POINTS,
    Reading,
    check_claim,
    check_length,
    cloud_reading,
    record_chunks,
)
from pix2g_kg.ingest.tables import Table
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import Settings

MAX_HEADER_LINES = 200
MAX_VALUES_PER_POINT = 4096
"""PCL's longest descriptors have about 2,000."""
MAX_LZF_RATIO = 90
"""LZF's longest back-reference stands for 264 bytes in 3."""


def open_pcd(path: Path, settings: Settings) -> Reading:
    header, lines, offset = _header(path)
    check_claim(path, header.points)
    if not {"x", "y", "z"} <= set(header.fields) or sum(header.count) > MAX_VALUES_PER_POINT:
        raise InputError(f"{path} has the fields {' '.join(header.fields)}. Export it with x, y and z.")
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
    return cloud_reading(path, partial(_compressed_chunks, path), header.points)


def _header(path: Path) -> tuple[MetaData, int, int]:
    """Also the number of lines and of bytes that it takes."""
    lines = []
    with path.open("rb") as file:
        for _ in range(MAX_HEADER_LINES):
            lines.append(file.readline(4096).decode("utf-8-sig", "replace").strip())
            if lines[-1].startswith("DATA"):
                fields = next((line.split()[1:] for line in lines if line.startswith("FIELDS")), [])
                defaults = ["COUNT" + " 1" * len(fields)]
                return MetaData.parse_header(defaults + lines), len(lines), file.tell()
    raise InputError(f"{path} has no complete PCD header. Copy or export it again.")


def _compressed_chunks(path: Path) -> Iterator[np.ndarray]:
    records = PointCloud.from_path(path).pc_data
    for start in range(0, len(records), CHUNK_POINTS):
        yield np.stack([records[axis][start : start + CHUNK_POINTS] for axis in "xyz"], axis=1)
