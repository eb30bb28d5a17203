"""PLY clouds, and the vertices of PLY meshes."""

from __future__ import annotations

import io
import logging
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from plyfile import PlyData

from pix2g_kg.ingest.reading import (
    DamageError,
    Reading,
    check_claim,
    check_length,
    cloud_reading,
    record_chunks,
    returns_only,
)
from pix2g_kg.ingest.tables import Table
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import Settings

log = logging.getLogger(__name__)

MAX_HEADER_BYTES = 65_536
SKY_GAP = 2.0
"""A splat's sky is at least this many times as far from the middle as anything nearer."""
SKY_SAMPLE = 100_000

_Chunks = Callable[[], Iterator[np.ndarray]]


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
                chunks: _Chunks = partial(Table(path, skipped, decimal_comma=True).chunks, columns, count)
            else:
                check_length(path, offset + record.itemsize * count)
                chunks = partial(record_chunks, path, offset, record, count)
            is_splat = "opacity" in record.names
            return cloud_reading(path, _without_sky(path, chunks, count) if is_splat else chunks, count)
        offset, skipped = offset + (0 if header.text else record.itemsize * count), skipped + count
    raise InputError(f"{path} does not begin with vertices that have x, y and z. Export it as a point cloud.")


def _without_sky(path: Path, chunks: _Chunks, count: int) -> _Chunks:
    """Gaussian splats paint what is far away on a shell of points around the scene."""
    stride = count // SKY_SAMPLE + 1
    sample = returns_only(np.concatenate([chunk[::stride].copy() for chunk in chunks()]))
    check_claim(path, len(sample))
    middle = np.median(sample, axis=0)
    # In steps of a thousandth of the points, so that a few floaters do not bridge the gap.
    distances = np.quantile(np.linalg.norm(sample - middle, axis=1), np.arange(250, 1000) / 1000)
    if not (gaps := distances[1:] > SKY_GAP * distances[:-1]).any():
        return chunks
    reach = SKY_GAP * distances[gaps.argmax()]
    log.warning("Leaving out the sky of the splat %s: points over %.3g units from its middle.", path, reach)

    def near() -> Iterator[np.ndarray]:
        for chunk in chunks():
            chunk[np.linalg.norm(chunk - middle, axis=1) > reach] = np.nan
            yield chunk

    return near
