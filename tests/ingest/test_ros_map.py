import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.transforms import moved
from tests.ingest.inputs import read

SHADES = np.array([[0, 205, 254], [254, 254, 0]], np.uint8)
CELLS = [[0, 0, 100], [100, -1, 0]]


def saved(folder, pixels=SHADES, file="map.png", **fields):
    Image.fromarray(pixels).save(folder / file)
    fields = {"image": file, "resolution": 0.05, "origin": [0, 0, 0], "negate": 0, "free_thresh": 0.196} | fields
    (folder / "map.yaml").write_text("".join(f"{key}: {value}\n" for key, value in fields.items()), "utf-8")
    return folder / "map.yaml"


def with_alpha(shades, alpha=255):
    return np.dstack([shades] * 3 + [np.broadcast_to(np.uint8(alpha), shades.shape)])


@pytest.mark.parametrize(
    "options",
    [
        {"file": "map.pgm"},
        {"free_thresh": 0.25},
        {"image": "/home/someone/maps/map.png"},
        {"image": r"C:\maps\MAP.PNG"},
        {"pixels": 255 - SHADES, "negate": 1},
        {"pixels": with_alpha(255 - SHADES), "negate": "true"},
        {"pixels": with_alpha(SHADES)},
        {"pixels": np.dstack([SHADES] * 3), "mode": "Scale"},
        {"pixels": with_alpha(SHADES | (SHADES == 205) * np.uint8(255), 255 * (SHADES != 205)), "mode": "scale"},
        {"pixels": np.array([[100, 255, 0], [0, 0, 100]], np.uint8), "mode": "raw"},
        {"pixels": SHADES.astype(np.uint16) * 257},
        *({"resolution": spelling} for spelling in ("5e-2", ".05", "+0.05", "5.e-2", "00.05")),
        *({"negate": spelling} for spelling in ("no", "Off", "n", "00", "FALSE")),
        *({"pixels": 255 - SHADES, "negate": spelling} for spelling in ("yes", "+1", 2)),
        {"origin": "[-0., +.0, 0.]", "occupied_thresh": ".65"},
        {"pixels": 255 - SHADES, "Negate": 1},
        {"file": "e\N{COMBINING ACUTE ACCENT}tage.png", "image": "étage.png"},
    ],
)
def test_maps_as_their_owners_save_them_give_the_same_cells(tmp_path, options):
    (grid,) = read(saved(tmp_path, **options))
    assert grid.cells.tolist() == CELLS
    assert grid.resolution == 0.05


def test_the_origin_and_its_yaw_place_the_lower_left_corner(tmp_path):
    (grid,) = read(saved(tmp_path, origin=[10, 20, np.pi / 2]))
    assert np.allclose(moved(grid.map_from_grid, np.array([[1.0, 0, 0]])), [[10, 21, 0]])


@pytest.mark.parametrize("yaw", ["-nan", "nan", ".NaN"])
def test_a_yaw_that_is_no_number_is_taken_as_zero_and_said_so(tmp_path, caplog, yaw):
    (grid,) = read(saved(tmp_path, origin=f"[-02.5, 3, {yaw}]"))
    assert np.allclose(moved(grid.map_from_grid, np.array([[1.0, 0, 0]])), [[-1.5, 3, 0]])
    assert "taken as 0" in caplog.text


def test_a_description_that_opencv_wrote_is_read(tmp_path):
    path = saved(tmp_path)
    path.write_text("%YAML:1.0\n---\n" + path.read_text())
    assert read(path)[0].cells.tolist() == CELLS


def test_windows_text_in_a_path_with_accents_reads_the_same(tmp_path):
    (folder := tmp_path / "étage 2").mkdir()
    text = saved(folder).read_text()
    (folder / "map.yaml").unlink()
    (folder / "MAP.YAML").write_bytes(("\ufeff\n" + text.replace(": ", ":\t")).replace("\n", "\r\n").encode())
    assert read(folder / "MAP.YAML")[0].cells.tolist() == read(folder)[0].cells.tolist() == CELLS


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"image": "gone.pgm"}, "gone.pgm, which is missing"),
        ({"resolution": "0,05"}, "resolution"),
        ({"resolution": 0}, "resolution"),
        ({"origin": "[0, nan, 0]"}, "origin"),
        ({"origin": "[" * 3000}, "does not describe a map"),
        ({"occupied_threshold": 0.5}, "Spell it occupied_thresh"),
        ({"resolution": 5, "pixels": np.zeros((200, 200), np.uint8)}, "resolution, 5, is in metres"),
        ({"mode": "fancy"}, "trinary, scale or raw"),
    ],
)
def test_a_faulty_description_is_named(tmp_path, fields, words):
    with pytest.raises(InputError, match=words):
        open_source(saved(tmp_path, **fields))


@pytest.mark.parametrize("side", [13_000, 100_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    path = saved(tmp_path)
    data = bytearray((tmp_path / "map.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "map.png").write_bytes(data)
    with pytest.raises(InputError, match="limit"):
        open_source(path)


def test_a_cut_off_image_fails_on_opening(tmp_path):
    path = saved(tmp_path, file="map.pgm")
    (tmp_path / "map.pgm").write_bytes((tmp_path / "map.pgm").read_bytes()[:-2])
    with pytest.raises(InputError, match=r"map\.pgm"):
        open_source(path)


def test_the_grey_of_a_real_map_with_a_loose_threshold_stays_unseen(data):
    (grid,) = read(data / "ros_maps" / "depot.yaml")
    assert (grid.cells[::-1][np.asarray(Image.open(data / "ros_maps" / "depot.pgm")) == 205] == -1).all()
