"""Checks the sizes inside a LAZ file. The decoder sets memory aside by them, and ends the process if it cannot."""

from __future__ import annotations

import os
import struct
from pathlib import Path
from typing import IO

import laspy
import lazrs

from pix2g_kg.ingest.reading import check_length

MAX_CHUNK_POINTS = 20_000_000
"""Writers use 50,000."""
MAX_POINTS_PER_BYTE = 1000
"""Real scans take 2 to 10 bytes for each point, and a perfect grid a few hundredths."""

_LAYERED = 3
_LAYERS = {10: 9, 11: 1, 12: 2, 13: 1}
"""By type of item: the point, colour, colour with infrared, and a wave packet. Each extra byte is one more."""
_CHUNK_POINTS_AT, _ITEMS_AT = 12, 34


def check_chunks(path: Path, header: laspy.LasHeader) -> None:
    record = header.vlrs.get("LasZipVlr")[0].record_data
    start = header.offset_to_point_data + 8
    check_length(path, max(start, header.point_count // MAX_POINTS_PER_BYTE))
    with path.open("rb") as file:
        file.seek(start - 8)
        (table_at,) = struct.unpack("<q", file.read(8))
        if table_at == -1:  # A writer that cannot go back puts it last.
            file.seek(-8, os.SEEK_END)
            (table_at,) = struct.unpack("<q", file.read(8))
        check_length(path, table_at + 8)
        if table_at < start:
            raise ValueError("it has no table of chunks")
        file.seek(table_at)
        _, chunks = struct.unpack("<II", file.read(8))
        (chunk_points,) = struct.unpack_from("<i", record, _CHUNK_POINTS_AT)  # -1 means that they vary.
        _require(chunks <= min(header.point_count + 1, table_at) and -1 <= chunk_points <= MAX_CHUNK_POINTS)
        file.seek(start - 8)
        table = lazrs.read_chunk_table(file, layout := lazrs.LazVlr(record))
        _require(layout.item_size() == header.point_format.size)
        for points, size in table:
            _require(points <= MAX_CHUNK_POINTS and start + size <= table_at)
            if points and size and record[0] == _LAYERED:
                # A chunk begins with one plain point, a count, and the size of each layer.
                file.seek(start + layout.item_size() + 4)
                _require(_layer_bytes(file, record) <= size)
            start += size


def _layer_bytes(file: IO[bytes], record: bytes) -> int:
    layers = sum(_LAYERS.get(kind, size) for kind, size, _ in struct.iter_unpack("<3H", record[_ITEMS_AT:]))
    return sum(struct.unpack(f"<{layers}I", file.read(4 * layers)))


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("the sizes of its chunks make no sense")
