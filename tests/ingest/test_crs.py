import laspy
import numpy as np
import pytest
from pyproj import CRS

from pix2g_kg.ingest.crs import reference_system
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from tests.ingest.inputs import read

ROOM = np.random.default_rng(0).uniform(0, (12, 4, 2.6), (50, 3))
US_FOOT = 1200 / 3937


def write_las(path, points, system="", step=0.001):
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.scales, header.offsets = [step, step, 0.001], points.min(axis=0)
    header.vlrs.extend([laspy.vlrs.known.WktCoordinateSystemVlr(system)] if system else [])
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = points.T
    cloud.write(path)
    return path


@pytest.mark.parametrize("dialect", ["WKT1_GDAL", "WKT1_ESRI", "WKT2_2015", "WKT2_2019"])
@pytest.mark.parametrize(
    ("system", "code", "metres"),
    [
        ("EPSG:25832", "EPSG:25832", (1, 1, 1)),
        ("EPSG:25832+7837", "EPSG:25832", (1, 1, 1)),
        ("EPSG:5555", "EPSG:25832", (1, 1, 1)),
        ("EPSG:26918+6360", "EPSG:26918", (1, 1, US_FOOT)),
        ("EPSG:2263+5703", "", (US_FOOT, US_FOOT, 1)),
    ],
)
def test_every_dialect_of_wkt_gives_the_horizontal_code_and_both_units(tmp_path, dialect, system, code, metres):
    (cloud,) = read(write_las(tmp_path / "a.las", ROOM, CRS(system).to_wkt(dialect)))
    assert cloud.crs == code
    assert cloud.points == pytest.approx(ROOM * metres, abs=0.001)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("ETRS89 / UTM zone 32N", "EPSG:25832"),
        ("UTM 32 (epsg 25832), heights EPSG:7837", "EPSG:25832"),
        ("+proj=utm +zone=32 +datum=WGS84", "EPSG:32632"),
        (CRS(25832).to_wkt("WKT1_GDAL").replace('"7019"]]', '"7019"]],TOWGS84[0,0,0,0,0,0,0]'), "EPSG:25832"),
        *((text, "") for text in ("", "local", "UTM", "EPSG:4326", "EPSG:4978", "EPSG:99999999", "PROJCS[")),
    ],
)
def test_only_a_map_projection_in_metres_has_a_code(text, code):
    assert reference_system(text).code == code


def test_degrees_are_told_by_the_coordinates(tmp_path):
    degrees = ROOM / (70_000, 111_000, 1) + (9.2, 48.8, 250)
    with pytest.raises(InputError, match="degrees"):
        open_source(write_las(tmp_path / "unnamed.las", degrees, step=1e-8))
    metres = ROOM + np.array([500_000, 5_400_000, 250])
    (cloud,) = read(write_las(tmp_path / "misnamed.las", metres, CRS(4326).to_wkt()))
    assert (cloud.crs, cloud.points) == ("", pytest.approx(metres, rel=0, abs=0.001))
