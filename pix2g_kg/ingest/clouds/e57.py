"""E57 files from survey scanners. Each station's points are moved by its pose."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from pix2g_kg.ingest.clouds.e57_file import E57File, number
from pix2g_kg.ingest.crs import reference_system
from pix2g_kg.ingest.poses import rigid
from pix2g_kg.ingest.reading import CHUNK_POINTS, Reading, check_claim, cloud_reading, returns_only
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import moved

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ", "cartesianInvalidState")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation", "sphericalInvalidState")


def open_e57(path: Path, settings: Settings) -> Reading:
    with path.open("rb") as file:
        tree = E57File(file).tree()
    stations = [(points, _pose(station)) for station in tree.iterfind("data3D/*") for points in station.iter("points")]
    check_claim(path, sum(int(points.attrib["recordCount"]) for points, _ in stations))

    def chunks() -> Iterator[np.ndarray]:
        with path.open("rb") as file:
            for points, pose in stations:
                for chunk in _points(E57File(file), points):
                    yield moved(pose, returns_only(chunk))

    # The standard prescribes metres whatever the system's own unit, so nothing is scaled.
    return cloud_reading(path, chunks, None, reference_system(tree.findtext("coordinateMetadata", "")).code)


def _points(file: E57File, vector: Element) -> Iterator[np.ndarray]:
    names = _SPHERICAL if vector.find("prototype/cartesianX") is None else _CARTESIAN
    for columns in file.records(vector, names, CHUNK_POINTS):
        coordinates = [columns[name] for name in names[:3]]
        points = np.stack(coordinates if names is _CARTESIAN else _cartesian(*coordinates), axis=1)
        yield points[columns[names[3]] == 0] if names[3] in columns else points


def _cartesian(distance: np.ndarray, azimuth: np.ndarray, elevation: np.ndarray) -> list[np.ndarray]:
    across = distance * np.cos(elevation)
    return [across * np.cos(azimuth), across * np.sin(azimuth), distance * np.sin(elevation)]


def _pose(station: Element) -> np.ndarray:
    """By name, because writers do not agree on the order of a quaternion's parts."""
    parts = [f"translation/{axis}" for axis in "xyz"] + [f"rotation/{axis}" for axis in "xyzw"]
    return rigid(np.array([number(station.find(f"pose/{part}")) for part in parts]))
