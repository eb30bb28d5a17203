"""E57 files from survey scanners. Each station's points are moved by its pose."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pye57 import E57, ScanHeader
from pye57.utils import convert_spherical_to_cartesian

from pix2g_kg.ingest.poses import rigid
from pix2g_kg.ingest.reading import CHUNK_POINTS, Reading, check_claim, cloud_reading, returns_only
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import moved

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ", "cartesianInvalidState")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation", "sphericalInvalidState")


def open_e57(path: Path, settings: Settings) -> Reading:
    with E57(str(path)) as file:
        count = sum(file.get_header(index).point_count for index in range(file.scan_count))
        system = file.root["coordinateMetadata"].value() if file.root.isDefined("coordinateMetadata") else ""
    check_claim(path, count)
    codes = re.findall(r"EPSG\W+(\d+)", system)

    def chunks() -> Iterator[np.ndarray]:
        with E57(str(path)) as file:
            for index in range(file.scan_count):
                yield from _station(file, file.get_header(index))

    return cloud_reading(path, chunks, None, f"EPSG:{codes[-1]}" if codes else "")


def _station(file: E57, header: ScanHeader) -> Iterator[np.ndarray]:
    if not header.point_count:
        return
    names = _CARTESIAN if _CARTESIAN[0] in header.point_fields else _SPHERICAL
    present = [name for name in names if name in header.point_fields]
    columns, buffers = file.make_buffers(present, min(CHUNK_POINTS, header.point_count))
    pose = _pose(header)
    reader, due = header.points.reader(buffers), header.point_count
    try:
        while count := reader.read():
            due -= count
            points = np.stack([columns[name][:count] for name in names[:3]], axis=1)
            if names[3] in columns:
                points = points[columns[names[3]][:count] == 0]
            yield moved(pose, returns_only(points if names is _CARTESIAN else convert_spherical_to_cartesian(points)))
    finally:
        reader.close()
    if due > 0:
        raise ValueError(f"a station lacks {due:,} of the points that it claims")


def _pose(header: ScanHeader) -> np.ndarray:
    """By name, because writers do not agree on the order of a quaternion's parts."""
    numbers: list[float] = []
    for part, axes in (("translation", "xyz"), ("rotation", "xyzw")):
        given = header.node.isDefined("pose") and header["pose"].isDefined(part)
        numbers += [header["pose"][part][axis].value() if given else 0.0 for axis in axes]
    return rigid(np.array(numbers))
