import struct

import laspy
import numpy as np
import plyfile
import pye57
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypcd4 import Encoding, PointCloud

from pix2g_kg.ingest import reading, tables
from pix2g_kg.ingest.clouds import e57, las, pcd
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from tests.ingest.inputs import POINTS, points_of, read

FAR = POINTS + np.array([500_000.001, 5_800_000.002, 0])


def write_pcd(encoding):
    return lambda path, points: PointCloud.from_points(points, ("x", "y", "z"), [np.float64] * 3).save(path, encoding)


def write_ply(**options):
    def write(path, points):
        vertices = np.rec.fromarrays([np.ones(len(points), "u1"), *points.T], names="red,x,y,z")
        faces = np.array([([0, 1, 2],)], [("vertex_indices", "i4", 3)])
        elements = [plyfile.PlyElement.describe(vertices, "vertex"), plyfile.PlyElement.describe(faces, "face")]
        plyfile.PlyData(elements, **options).write(path)

    return write


def write_las(path, points, *records):
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.scales, header.offsets = [0.0001] * 3, points.min(axis=0).round()
    header.vlrs.extend(records)
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = points.T
    cloud.write(path)


def write_e57(path, points):
    """Two stations, turned by a quarter."""
    with pye57.E57(str(path), "w") as file:
        for part in (points[:3], points[3:]):
            x, y, z = (part - part[0] + 1).T
            local = {"cartesianX": y, "cartesianY": -x, "cartesianZ": z}
            file.write_scan_raw(local, rotation=np.sqrt([0.5, 0, 0, 0.5]), translation=part[0] - 1)


WRITERS = {
    "text.pcd": write_pcd(Encoding.ASCII),
    "binary.pcd": write_pcd(Encoding.BINARY),
    "packed.pcd": write_pcd(Encoding.BINARY_COMPRESSED),
    "text.ply": write_ply(text=True),
    "little.ply": write_ply(byte_order="<"),
    "big.ply": write_ply(byte_order=">"),
    "a.las": write_las,
    "a.laz": write_las,
    "a.e57": write_e57,
    "a.xyz": np.savetxt,
}


@pytest.mark.parametrize("name", WRITERS)
def test_far_away_points_keep_their_millimetres_across_chunks(tmp_path, monkeypatch, name):
    for module in (reading, pcd, las, e57):
        monkeypatch.setattr(module, "CHUNK_POINTS", 2)
    monkeypatch.setattr(tables, "BLOCK_CHARACTERS", 60)
    WRITERS[name](tmp_path / name, FAR)
    path = (tmp_path / name).rename(tmp_path / f"Salle à manger {name}".upper())
    clouds = read(path)
    assert [cloud.seq for cloud in clouds] == list(range(1, len(clouds) + 1)) != [1]
    assert abs(np.concatenate([cloud.points for cloud in clouds]) - FAR).max() < 2e-4


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"a.xyz"}))
def test_a_cut_off_cloud_gets_a_message_and_is_left_alone(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path, np.random.default_rng(0).uniform(1, 9, (900, 3)))
    path.write_bytes(cut := path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=name):
        read(path) if name.startswith("text") else open_source(path)
    assert path.read_bytes() == cut


@pytest.mark.parametrize("claim", [1_000_000_000, 90_000_000])
@pytest.mark.parametrize("name", ["text.pcd", "binary.pcd", "packed.pcd", "text.ply", "little.ply", "a.las", "a.laz"])
def test_a_header_that_claims_too_many_points_is_refused_on_opening(tmp_path, name, claim):
    path = tmp_path / name
    WRITERS[name](path, POINTS)
    data = path.read_bytes().replace(b"POINTS 5", b"POINTS %d" % claim).replace(b"vertex 5", b"vertex %d" % claim)
    path.write_bytes(data[:247] + struct.pack("<Q", claim) + data[255:] if name.startswith("a.la") else data)
    with pytest.raises(InputError, match=r"claims|cut off"):
        open_source(path)


def test_a_las_header_that_claims_endless_records_is_refused(tmp_path):
    write_las(path := tmp_path / "a.las", POINTS)
    path.write_bytes(path.read_bytes()[:100] + b"\xff" * 4 + path.read_bytes()[104:])
    with pytest.raises(InputError, match="header records"):
        open_source(path)


def test_beams_that_hit_nothing_are_dropped(tmp_path):
    WRITERS["binary.pcd"](tmp_path / "a.pcd", np.vstack([POINTS, [[0, 0, 0], [np.nan, 1, 1], [1, np.inf, 1]]]))
    assert np.array_equal(points_of(tmp_path / "a.pcd"), POINTS)


@pytest.mark.parametrize("encoding", [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"FIELDS a x y z b", b"FIELDS Roughness_(0.1) x y z H\xc3\xb6he[m]"),
        (b"FIELDS a x y z b", b"COLUMNS\tsame  x y z same"),
        (b"VERSION 0.7", b"VERSION .5\n# DATA comes last\n"),
        (b"POINTS 5\n", b""),
        (b"SIZE 4 4 4 4 4\nTYPE F F F F F\nCOUNT 1 1 1 1 1\n", b""),
    ],
)
def test_a_pcd_header_is_read_as_pcl_reads_it(tmp_path, encoding, old, new):
    rows = np.c_[np.full(5, 9), POINTS, np.full(5, 8)]
    PointCloud.from_points(rows, tuple("axyzb"), [np.float32] * 5).save(path := tmp_path / "a.pcd", encoding)
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))
    assert np.array_equal(points_of(path), POINTS)


@pytest.mark.parametrize(("sky", "dome"), [(0, False), (100, False), (3000, False), (1500, True)])
def test_a_cloud_loses_its_sky_and_nothing_else(tmp_path, monkeypatch, sky, dome):
    monkeypatch.setattr("pix2g_kg.ingest.reading.CHUNK_POINTS", 4000)
    random = np.random.default_rng(0)
    scene, directions = random.uniform(0, (30, 3, 4), (4000, 3)), random.normal(size=(sky, 3))
    directions[:, 2] = abs(directions[:, 2]) if dome else directions[:, 2]
    points = np.vstack([scene, 200 * directions / np.linalg.norm(directions, axis=1, keepdims=True)])
    vertices = np.rec.fromarrays(points.T, names="x,y,z")
    plyfile.PlyData([plyfile.PlyElement.describe(vertices, "vertex")]).write(tmp_path / "a.ply")
    assert np.array_equal(points_of(tmp_path / "a.ply"), scene)


@pytest.mark.parametrize("places", [[(90, 0, 0)], [(90, 0, 0), (-90, 0, 0), (0, 90, 0), (0, -90, 0)]])
def test_far_buildings_are_no_sky(tmp_path, places):
    house = np.random.default_rng(0).uniform(0, (9, 9, 9), (2000, 3))
    points = np.vstack([house, *(house[::9] + place for place in places)])
    np.savetxt(tmp_path / "a.xyz", points)
    assert np.array_equal(points_of(tmp_path / "a.xyz"), points)


def test_any_cloud_in_degrees_is_refused(tmp_path):
    house = np.random.default_rng(0).uniform(0, (30, 20, 3), (200, 3))
    np.savetxt(tmp_path / "a.xyz", house / (70_000, 111_000, 1) + (9.2, 48.8, 250))
    with pytest.raises(InputError, match="degrees"):
        read(tmp_path / "a.xyz")


def projected(unit, code):
    return laspy.vlrs.known.WktCoordinateSystemVlr(
        'PROJCS["Grid",GEOGCS["G",UNIT["degree",0.01745],AUTHORITY["EPSG","4258"]],'
        f'UNIT["u",{unit},AUTHORITY["EPSG","9001"]],AUTHORITY["EPSG","{code}"]]'
    )


def test_las_gives_its_reference_system(tmp_path):
    write_las(tmp_path / "a.las", FAR, projected(1, 25832))
    assert read(tmp_path / "a.las")[0].crs == "EPSG:25832"


def test_las_in_feet_becomes_metres_unless_the_user_names_the_unit(tmp_path):
    write_las(tmp_path / "a.las", POINTS, projected(0.3048, 2222))
    assert np.allclose(points_of(tmp_path / "a.las"), POINTS * 0.3048)
    assert np.allclose(points_of(tmp_path / "a.las", units="ft"), POINTS)


def test_las_that_gives_only_the_code_of_a_system_in_feet_becomes_metres(tmp_path):
    cloud = laspy.create(point_format=3, file_version="1.2")
    cloud.header.add_crs(pyproj.CRS.from_epsg(2263))
    cloud.x, cloud.y, cloud.z = POINTS.T
    cloud.write(tmp_path / "a.las")
    assert np.allclose(points_of(tmp_path / "a.las"), POINTS * 0.3048, atol=0.005)
    assert read(tmp_path / "a.las")[0].crs == ""


@pytest.mark.parametrize("point_format", range(11))
def test_laz_of_each_point_format_passes_the_check_of_its_chunks(tmp_path, point_format):
    cloud = laspy.create(point_format=point_format, file_version="1.4")
    cloud.add_extra_dim(laspy.ExtraBytesParams("range", "f4"))
    cloud.x, cloud.y, cloud.z = np.tile(POINTS, (10_001, 1)).T
    cloud.write(tmp_path / "a.laz")
    assert len(points_of(tmp_path / "a.laz")) == 50_005


def test_a_laz_layer_that_claims_gigabytes_is_refused_before_decoding(tmp_path):
    write_las(path := tmp_path / "a.laz", POINTS)
    data = bytearray(path.read_bytes())
    data[laspy.read(path).header.offset_to_point_data + 45] = 0xFF
    path.write_bytes(data)
    with pytest.raises(InputError, match="sizes of its chunks"):
        open_source(path)


@pytest.mark.parametrize("name", ["text.pcd", "text.ply", "a.xyz"])
def test_numbers_written_in_a_nordic_language_give_the_same_points(tmp_path, name):
    WRITERS[name](path := tmp_path / name, POINTS)
    rows = path.read_text().splitlines(keepends=True)
    local = (row if row[0].isalpha() else row.replace(".", ",").replace("-", "\N{MINUS SIGN}") for row in rows)
    path.write_text("".join(local), "utf-8")
    assert np.allclose(points_of(path), POINTS)


def test_las_in_degrees_is_refused(tmp_path):
    write_las(tmp_path / "a.las", POINTS, laspy.vlrs.known.WktCoordinateSystemVlr(pyproj.CRS(4326).to_wkt()))
    with pytest.raises(InputError, match="latitude"):
        open_source(tmp_path / "a.las")


def test_a_folder_of_survey_tiles_is_one_map(tmp_path):
    write_las(tmp_path / "north.las", FAR[:2])
    write_las(tmp_path / "south.laz", FAR[2:])
    assert open_source(tmp_path).kind == "map"
    assert abs(points_of(tmp_path) - FAR).max() < 2e-4


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{x} {y} {z} 255 0 0"),
        ("5\n", "  {x}   {y}\t{z}"),
        ("//X,Y,Z,Intensity\n", "{x},{y},{z},7"),
        ("", "{x}, {y}, {z},"),
        ('Survey of level 2\n\n"Name";"Z";"Y";"X"\n', '"P {n}";"{z}";"{y}";"{x}"'),
        ("id\tnorthing\teasting\televation\n", "{n}\t{y}\t{x}\t{z}"),
        ("# x (mm) y (mm) z (mm)\n", "{x}e3 {y}e3 {z}e3"),
        ("Points:0,Points:1,Points:2\n", "{x},{y},{z}\n,,"),
        ("", "{n},{x},{y},{z}"),
        ("Z,Y,X\n", "{z},{y},{x},"),
        ("# z y x\n", "{z},{y},{x}"),
        ("", "{x}, {y}, {z}, 0, 0, 0, 1"),
    ],
)
@pytest.mark.parametrize("windows", [False, True])
def test_text_clouds_as_people_save_them_give_the_same_points(tmp_path, header, row, windows):
    text = header + "\n".join(row.format(n=n, x=x, y=y, z=z) for n, (x, y, z) in enumerate(POINTS, 1))
    if windows:
        text = "\ufeff" + (text if "," in row else text.replace(".", ",")).replace("\n", "\r\n") + "\r\n\r\n"
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert np.allclose(points_of(tmp_path / "a.csv"), POINTS)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1 2 3\n\n4 5 6\n7 oops 9\n", "line 4"),
        ("1 2 3\n4 5", "line 2"),
        ("n/a 2 3\n4 5 6\n", "line 1"),
        (",2,3,255,0\n4,5,6,255,0\n", "line 1"),
        ("x,y,z\n1,5,2,25,3,5\n", "header of 3 names above rows of 6"),
        ("x,y\n1,2\n3,4\n", "at least 3"),
        ("lat,lon,alt\n52.1,13.2,30\n", "x, y and z"),
        ("1" * 2_000_000, "million characters"),
    ],
    ids=range(8),
)
def test_a_text_cloud_that_cannot_be_read_says_where(tmp_path, text, words):
    (tmp_path / "a.xyz").write_text(text)
    with pytest.raises(InputError, match=words):
        read(tmp_path / "a.xyz")


def test_a_pts_file_may_hold_several_stations(tmp_path):
    (tmp_path / "a.pts").write_text("2\n1 2 3 9\n4 5 6 9\n1\n7 8 9 9\n")
    assert points_of(tmp_path / "a.pts").ravel().tolist() == list(range(1, 10))


def octree(voxels, size=16, corner=(-(2**15),) * 3):
    """The inner node at `corner`, then its inner children. `voxels` says of each whether it is occupied."""
    half, codes, below = 2 ** (size - 1), 0, b""
    for child in range(8):
        low = tuple(start + half * (child >> axis & 1) for axis, start in enumerate(corner))
        inside = {key: state for key, state in voxels.items() if not (np.subtract(key, low) // half).any()}
        if len(inside) == half**3 and len(set(inside.values())) == 1:
            codes |= (2 if all(inside.values()) else 1) << 2 * child
        elif inside:
            codes |= 3 << 2 * child
            below += octree(inside, size - 1, low)
    return struct.pack("<H", codes) + below


def octomap(voxels):
    return b"# Octomap OcTree binary file\nid OcTree\nsize 1\nres 0.1\ndata\n" + octree(voxels)


@given(st.dictionaries(st.tuples(*[st.integers(-40, 40)] * 3), st.booleans(), max_size=4))
def test_an_octomap_gives_back_its_occupied_and_free_voxels(tmp_path_factory, voxels):
    voxels = voxels | {(100 + x, y, z): True for x, y, z in np.ndindex(2, 2, 2)} | {(-100, 0, 0): False}
    (path := tmp_path_factory.getbasetemp() / "tree.bt").write_bytes(octomap(voxels))
    (cloud,) = read(path)
    keys = [map(tuple, np.floor(centres / cloud.voxel).astype(int).tolist()) for centres in (cloud.points, cloud.free)]
    assert dict.fromkeys(keys[0], True) | dict.fromkeys(keys[1], False) == voxels


def test_an_octomap_that_is_cut_off_or_solid_for_kilometres_is_refused(tmp_path):
    (tmp_path / "cut.bt").write_bytes(octomap({(1, 2, 3): True})[:-2])
    (tmp_path / "solid.bt").write_bytes(octomap({})[:-2] + struct.pack("<H", 2))
    (tmp_path / "vast.bt").write_bytes(octomap({(1, 2, 3): True}).replace(b"size 1", b"size 1000000000"))
    for name, words in (("cut.bt", "cut off"), ("vast.bt", "claims"), ("solid.bt", "limit")):
        with pytest.raises(InputError, match=words):
            open_source(tmp_path / name)
