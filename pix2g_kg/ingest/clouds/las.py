"""LAS and LAZ files, with the length units and coordinate reference system that they declare."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import laspy
import numpy as np

from pix2g_kg.ingest.clouds.laz_chunks import check_chunks
from pix2g_kg.ingest.reading import CHUNK_POINTS, Reading, check_claim, check_length, cloud_reading
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import Settings

# GeoTIFF keys, and the EPSG codes of the metre, the foot and the US survey foot.
_MODEL_TYPE, _PROJECTED_CRS, _LINEAR_UNITS, _VERTICAL_CRS, _VERTICAL_UNITS = 1024, 3072, 3076, 4096, 4099
_GEOGRAPHIC_MODEL, _USER_DEFINED = 2, 32767
_METRES_PER_UNIT = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}
_NOISE_CLASSES = (7, 18)
_RECORD_COUNT_AT, _EXTENDED_COUNT_AT = 100, 243
MAX_RECORDS = 10_000


def open_las(path: Path, settings: Settings) -> Reading:
    _check_record_counts(path)
    with laspy.open(path) as file:
        header = file.header
    check_claim(path, header.point_count)
    if header.are_points_compressed:
        check_chunks(path, header)
    else:
        check_length(path, header.offset_to_point_data + header.point_count * header.point_format.size)
    crs, scale = _reference(path, header)
    if settings.units != "auto":
        scale = np.ones(3)

    def chunks() -> Iterator[np.ndarray]:
        with laspy.open(path) as file:
            for chunk in file.chunk_iterator(CHUNK_POINTS):
                points = (np.stack([chunk.X, chunk.Y, chunk.Z], axis=1) * header.scales + header.offsets) * scale
                points[np.isin(np.asarray(chunk.classification), _NOISE_CLASSES)] = np.nan
                yield points

    # The name of a system in feet would be wrong for coordinates that are now in metres.
    return cloud_reading(path, chunks, header.point_count, crs if scale[0] == 1 else "")


def _check_record_counts(path: Path) -> None:
    """laspy would go on reading empty records for as long as the header says."""
    with path.open("rb") as file:
        start = file.read(_EXTENDED_COUNT_AT + 4)
    places = (_RECORD_COUNT_AT, _EXTENDED_COUNT_AT) if start[24:26] >= b"\1\4" else (_RECORD_COUNT_AT,)
    if any(int.from_bytes(start[at : at + 4], "little") > MAX_RECORDS for at in places):
        raise ValueError(f"it claims over {MAX_RECORDS} header records")


def _reference(path: Path, header: laspy.LasHeader) -> tuple[str, np.ndarray]:
    """The system's name, and metres per unit along each axis."""
    records = [*header.vlrs, *(header.evlrs or ())]
    keys = {key.id: key.value_offset for record in records for key in getattr(record, "geo_keys", ())}
    wkt = next((record.string for record in records if isinstance(record, laspy.vlrs.known.WktCoordinateSystemVlr)), "")
    plan, *vertical = re.split(r"VERT_?C(?:R)?S\[", wkt)
    if keys.get(_MODEL_TYPE) == _GEOGRAPHIC_MODEL or ("GEOG" in plan and "PROJC" not in plan):
        raise InputError(f"{path} is in degrees of latitude and longitude. Project it first, to UTM for example.")
    across = _wkt_unit(plan) or _keyed_unit(keys, _LINEAR_UNITS, _PROJECTED_CRS) or 1.0
    up = _wkt_unit("".join(vertical)) or _keyed_unit(keys, _VERTICAL_UNITS, _VERTICAL_CRS) or across
    # In WKT, only an authority that closes the system names the system itself.
    named = re.search(r'(?:AUTHORITY|ID)\["EPSG", ?"?(\d+)"?\]\s*\][\s,]*$', plan)
    code = int(named[1]) if named else keys.get(_PROJECTED_CRS, 0)
    return f"EPSG:{code}" if 0 < code != _USER_DEFINED else "", np.array([across, across, up])


def _keyed_unit(keys: dict[int, int], unit_key: int, system_key: int) -> float | None:
    """Many writers give only the system's code, which implies the unit."""
    if keys.get(unit_key) in _METRES_PER_UNIT:
        return _METRES_PER_UNIT[keys[unit_key]]
    if not 0 < keys.get(system_key, 0) < _USER_DEFINED:
        return None
    import pyproj

    try:
        system = pyproj.CRS.from_epsg(keys[system_key])
    except pyproj.exceptions.CRSError:
        return None
    return system.axis_info[0].unit_conversion_factor if system.is_projected or system.is_vertical else None


def _wkt_unit(wkt: str) -> float | None:
    units = re.findall(r'\b(?:LENGTH)?UNIT\["(?![Dd]egree)[^"]*", ?([\d.]+)', wkt)
    return float(units[-1]) if units else None
