"""Our reader against files that libE57Format writes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pye57 import libe57
from pyproj import CRS

from pix2g_kg.ingest.clouds import e57
from pix2g_kg.ingest.clouds.e57_file import E57File
from pix2g_kg.schema.errors import InputError
from tests.ingest.inputs import points_of, read


def write(path, columns, system=""):
    """One station with no pose. A column is its values, the class of its field, and that class's arguments."""
    file = libe57.ImageFile(str(path), "w")
    file.extensionsAdd("", libe57.E57_V1_0_URI)
    stations, station, prototype = libe57.VectorNode(file, True), libe57.StructureNode(file), libe57.StructureNode(file)
    file.root().set("coordinateMetadata", libe57.StringNode(file, system))
    file.root().set("data3D", stations)
    buffers = libe57.VectorSourceDestBuffer()
    arrays = [np.array(values, float) for values, *_ in columns.values()]
    for (name, (_, field, *arguments)), array in zip(columns.items(), arrays, strict=True):
        prototype.set(name, field(file, *arguments))
        buffers.append(libe57.SourceDestBuffer(file, name, array, len(array), True, True))
    station.set("points", points := libe57.CompressedVectorNode(file, prototype, libe57.VectorNode(file, True)))
    stations.append(station)
    writer = points.writer(buffers)
    writer.write(len(arrays[0]))
    writer.close()
    file.close()
    return path


def cartesian(points):
    return {f"cartesian{axis}": (values, libe57.FloatNode) for axis, values in zip("XYZ", points.T, strict=True)}


@given(bits=st.integers(0, 63), count=st.integers(1, 300), batch=st.integers(1, 99), least=st.integers(-999, 0))
def test_integers_of_any_width_come_back_in_batches_of_any_size(tmp_path_factory, bits, count, batch, least):
    values = least + np.random.default_rng(bits).integers(2 ** min(bits, 52), size=count)
    columns = {"rowIndex": (values, libe57.IntegerNode, least, least, least + 2**bits - 1)}
    path = write(tmp_path_factory.mktemp("e57") / "a.e57", cartesian(np.ones((count, 3))) | columns)
    with path.open("rb") as stream:
        file = E57File(stream)
        batches = list(file.records(file.tree().find("data3D/*/points"), columns, batch))
    assert np.concatenate([each["rowIndex"] for each in batches]).tolist() == values.tolist()


def test_a_spherical_scan_over_many_packets_keeps_its_valid_returns(tmp_path, monkeypatch):
    monkeypatch.setattr(e57, "CHUNK_POINTS", 7001)
    distance, azimuth, elevation, chance = np.random.default_rng(0).uniform((1, -3, -1, 0), (9, 3, 1, 1), (30_000, 4)).T
    columns = {
        "intensity": (chance, libe57.FloatNode, 0.0, libe57.E57_SINGLE),
        "sphericalRange": (distance, libe57.ScaledIntegerNode, 0, -50_000, 50_000, 0.0001, 5.0),
        "sphericalAzimuth": (azimuth, libe57.FloatNode, 0.0, libe57.E57_SINGLE),
        "sphericalElevation": (elevation, libe57.FloatNode),
        "sphericalInvalidState": (2 * (chance < 0.1), libe57.IntegerNode, 0, 0, 2),
    }
    x, y, z = points_of(write(tmp_path / "a.e57", columns)).T
    found = np.sqrt(x * x + y * y + z * z), np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
    assert abs(np.array(found) - np.array([distance, azimuth, elevation])[:, chance >= 0.1]).max() < 1e-4


def test_a_compound_system_gives_its_horizontal_code(tmp_path):
    path = write(tmp_path / "a.e57", cartesian(np.eye(3)), CRS("EPSG:25832+7837").to_wkt("WKT1_GDAL"))
    assert read(path)[0].crs == "EPSG:25832"


def test_one_flipped_bit_among_the_points_is_noticed(tmp_path):
    path = write(tmp_path / "a.e57", cartesian(np.ones((900, 3))))
    data = bytearray(path.read_bytes())
    data[5000] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match="checksum"):
        read(path)
