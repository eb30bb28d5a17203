"""KITTI's .bin scans: float32 x, y, z and intensity, with no header."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.reading import DamageError, Reading, check_claim, cloud_reading, record_chunks
from pix2g_kg.schema.settings import Settings

_RECORD = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity")])


def open_kitti_scan(path: Path, settings: Settings) -> Reading:
    count, rest = divmod(path.stat().st_size, _RECORD.itemsize)
    if rest:
        raise DamageError(f"{path} is not a KITTI scan, which has 16 bytes for each point. Convert it to PCD.")
    check_claim(path, count)
    return cloud_reading(path, partial(record_chunks, path, 0, _RECORD, count), count)
