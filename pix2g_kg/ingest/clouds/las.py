"""LAS and LAZ files, with the length units and coordinate reference system that they declare."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from pathlib import Path

import laspy
import numpy as np

from pix2g_kg.ingest.clouds.laz_chunks import check_chunks
from pix2g_kg.ingest.crs import reference_system
from pix2g_kg.ingest.reading import CHUNK_POINTS, Reading, check_claim, check_length, check_not_degrees, cloud_reading
from pix2g_kg.schema.settings import Settings

log = logging.getLogger(__name__)

# GeoTIFF keys, and the EPSG codes of the metre, the foot and the US survey foot.
_MODEL_TYPE, _PROJECTED_CRS, _LINEAR_UNITS, _VERTICAL_CRS, _VERTICAL_UNITS = 1024, 3072, 3076, 4096, 4099
_GEOGRAPHIC_MODEL = 2
_METRES_PER_UNIT = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}
_LOW_NOISE, _HIGH_NOISE = 7, 18
_RECORD_COUNT_AT, _EXTENDED_COUNT_AT = 100, 243
_WANTED = laspy.DecompressionSelection.base().decompress_z().decompress_classification()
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
        with laspy.open(path, decompression_selection=_WANTED) as file:
            for chunk in file.chunk_iterator(CHUNK_POINTS):
                points = np.empty((len(chunk), 3))
                for axis, name in enumerate("XYZ"):
                    points[:, axis] = (chunk[name] * header.scales[axis] + header.offsets[axis]) * scale[axis]
                classes = np.asarray(chunk.classification)
                points[np.flatnonzero((classes == _LOW_NOISE) | (classes == _HIGH_NOISE))] = np.nan
                yield points

    if crs and scale[0] != 1:
        if not settings.crs:
            log.warning(
                "%s is in %s, whose unit is not the metre. The site is in metres, so it has no coordinate system. "
                "Give --crs with the same projection in metres to keep its place on the earth.",
                path,
                crs,
            )
        crs = ""
    return cloud_reading(path, chunks, header.point_count, crs)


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
    codes = " and ".join(f"EPSG {keys[key]}" for key in (_PROJECTED_CRS, _VERTICAL_CRS) if key in keys)
    written, keyed = reference_system(wkt), reference_system(codes)
    in_degrees = written.in_degrees or keys.get(_MODEL_TYPE) == _GEOGRAPHIC_MODEL
    check_not_degrees(path, np.array([header.mins, header.maxs]), declared=in_degrees)
    # Many writers give only a system's code, which implies the unit.
    across = written.metres_across or _METRES_PER_UNIT.get(keys.get(_LINEAR_UNITS, 0)) or keyed.metres_across or 1.0
    up = written.metres_up or _METRES_PER_UNIT.get(keys.get(_VERTICAL_UNITS, 0)) or keyed.metres_up or across
    return written.code or keyed.code, np.array([across, across, up])
