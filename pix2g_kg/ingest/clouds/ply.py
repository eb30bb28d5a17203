"""PLY clouds, and the vertices of PLY meshes."""

from __future__ import annotations

import io
import re
from functools import partial
from pathlib import Path

from plyfile import PlyData

from pix2g_kg.ingest.reading import DamageError, Reading, check_claim, check_length, cloud_reading, record_chunks
from pix2g_kg.ingest.tables import Table
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import Settings

MAX_HEADER_BYTES = 65_536


def open_ply(path: Path, settings: Settings) -> Reading:
    with path.open("rb") as file:
        start = file.read(MAX_HEADER_BYTES)
    if not (end := re.search(rb"end_header[ \t]*(\r\n|\n|\r)", start)):
        raise DamageError(f"{path} has no complete PLY header. Copy or export it again.")
    lines = [line.strip() for line in start[: end.end()].removeprefix(b"\xef\xbb\xbf").splitlines()]
    # plyfile would read every element whole, so it is given the layout alone, with no rows.
    counts = [int(line.split()[2]) for line in lines if line.startswith(b"element")]
    layout = [re.sub(rb"^(element\s+\S+).*", rb"\1 0", line) for line in lines if line and line.isascii()]
    header = PlyData.read(io.BytesIO(b"\n".join(layout) + b"\n"), mmap=False)
    offset, skipped = end.end(), len(lines)
    for element, count in zip(header.elements, counts, strict=True):
        record = element.dtype(header.byte_order)
        if record.hasobject:
            break
        if element.name == "vertex" and set("xyz") <= set(record.names):
            check_claim(path, count)
            if header.text:
                check_length(path, offset + 2 * len(record) * count - 1)
                columns = [record.names.index(axis) for axis in "xyz"]
                table = Table(path, skipped, decimal_comma=True)
                return cloud_reading(path, partial(table.chunks, columns, count), count)
            check_length(path, offset + record.itemsize * count)
            return cloud_reading(path, partial(record_chunks, path, offset, record, count), count)
        offset, skipped = offset + (0 if header.text else record.itemsize * count), skipped + count
    raise InputError(f"{path} does not begin with vertices that have x, y and z. Export it as a point cloud.")
