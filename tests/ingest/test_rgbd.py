import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pix2g_kg.ingest.poses import LINK_FROM_OPTICAL
from pix2g_kg.ingest.rgbd.upright import find_upright
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.pinhole import depth_points
from pix2g_kg.schema.transforms import moved, planar_pose
from tests.ingest.depth_camera import INTRINSICS, PINHOLE, pan, replica, scannet, seven_scenes, stored, tum, turned
from tests.ingest.inputs import read


def assert_same(found, frames=None):
    for ours, true in zip(found, frames or pan(), strict=True):
        assert np.allclose(ours.map_from_camera, true.map_from_camera, atol=1e-4)
        assert np.allclose(ours.depth, true.depth, atol=1e-3)
        assert np.array_equal(ours.colour, true.colour)
        assert np.allclose(ours.intrinsics, INTRINSICS)


@pytest.mark.parametrize("layout", [seven_scenes, tum, replica, scannet])
def test_every_layout_gives_the_same_frames(tmp_path, layout):
    folder = layout(tmp_path)
    assert_same(read(folder))
    assert open_source(folder).map_from_input is None


def test_a_tum_folder_with_depth_in_millimetres_gives_the_same_frames(tmp_path):
    assert_same(read(tum(tmp_path, scale=1000)))


@pytest.mark.parametrize(
    ("encode", "blank", "suffix"),
    [
        (stored, 0, "png"),
        (stored, 65535, "png"),
        (np.copy, np.nan, "tiff"),
        (np.copy, np.inf, "tiff"),
        (lambda depth: depth * 1000, 0, "tiff"),
    ],
)
def test_depth_units_and_marks_for_no_reading_give_the_same_frames(tmp_path, encode, blank, suffix):
    hole = np.zeros(pan()[0].depth.shape, bool)
    hole[40:60, 30:70] = True
    seven_scenes(tmp_path, depth=lambda depth: np.where(hole, blank, encode(depth)), suffix=suffix)
    assert_same(read(tmp_path), [replace(frame, depth=frame.depth * ~hole) for frame in pan()])


@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize(
    "axes", [np.eye(4), LINK_FROM_OPTICAL.T, np.diag([1.0, -1, -1, 1])], ids=["optical", "link", "OpenGL"]
)
def test_poses_of_the_link_frame_or_inverted_are_put_right(tmp_path, axes, inverted):
    assert_same(read(seven_scenes(tmp_path, pose=lambda pose: np.linalg.inv(pose @ axes) if inverted else pose @ axes)))


def test_positions_in_millimetres_are_refused(tmp_path):
    seven_scenes(tmp_path, pose=lambda pose: np.column_stack([pose[:, :3], pose[:, 3] * (1000, 1000, 1000, 1)]))
    with pytest.raises(InputError, match=r"do not fit its depth images.*metres"):
        open_source(tmp_path)


@settings(max_examples=15)
@given(st.tuples(*[st.floats(-2, 2)] * 3))
def test_up_and_the_floor_are_found_in_any_frame(rotation):
    input_from_map = turned(*rotation) @ planar_pose(3, -2, 0, 5)
    frames = [replace(frame, map_from_camera=input_from_map @ frame.map_from_camera) for frame in pan()[::2]]
    level = find_upright(frames)
    if input_from_map[2, 2] > np.cos(np.radians(0.9)):
        assert level is None
    elif input_from_map[2, 2] < np.cos(np.radians(1.1)):
        assert np.allclose((level @ input_from_map)[2], (0, 0, 1, 0), atol=0.02)


def test_colour_from_a_lens_of_its_own_is_lined_up_with_depth(tmp_path):
    wider = np.array([[0.9, 0, 10], [0, 0.9, 5]])
    frames = [
        replace(f, colour=cv2.warpAffine(f.colour, wider, f.size, borderMode=cv2.BORDER_REPLICATE)) for f in pan()
    ]

    def misplaced(found):
        return np.mean([abs(a.colour.astype(int) - b.colour) > 60 for a, b in zip(found, pan(), strict=True)])

    assert misplaced(read(seven_scenes(tmp_path, frames))) < misplaced(frames) / 4


def test_a_frame_whose_tracking_was_lost_is_left_out_and_said_so(tmp_path, caplog):
    np.savetxt(scannet(tmp_path) / "pose" / "0.txt", np.full((4, 4), -np.inf))
    assert_same(read(tmp_path), pan()[1:])
    assert "1 of the 24 frames" in caplog.text


def test_lists_saved_on_windows_give_the_same_frames(tmp_path):
    for file in tum(tmp_path).glob("*.txt"):
        file.write_text(file.read_text().replace("/", "\\") + "\n", encoding="utf-8-sig", newline="\r\n")
    assert_same(read(tmp_path))


def test_the_setting_stands_in_for_a_calibration_file(tmp_path):
    (seven_scenes(tmp_path) / "camera-intrinsics.txt").unlink()
    with pytest.raises(InputError, match="no calibration"):
        open_source(tmp_path)
    assert_same(read(tmp_path, intrinsics=PINHOLE))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("camera-intrinsics.txt", "585 585 320 120", "does not fit depth images of 160 x 120"),
        ("frame-000003.pose.txt", "1 2 3 4\n" * 4, "frame-000003.pose.txt is no pose"),
        ("poses.txt", "0 0 0 0 0 0 1\n" * 3, "3 poses"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, words):
    (seven_scenes(tmp_path) / name).write_text(content)
    with pytest.raises(InputError, match=words):
        read(tmp_path)


@pytest.mark.parametrize("name", ["frame-000000.depth.png", "frame-000000.color.png"])
def test_a_damaged_image_costs_only_its_frame(tmp_path, caplog, name):
    (seven_scenes(tmp_path) / name).write_text("cut off")
    assert_same(read(tmp_path), pan()[1:])
    assert f"{name} is damaged" in caplog.text


def test_the_real_kitchens_table_is_level_at_a_tables_height(data):
    source = open_source(data / "kitchen_rgbd")
    frame = next(source.observations())
    table_top = depth_points(frame.depth, frame.intrinsics)[275:300:5, 300:480:10].reshape(-1, 3)
    heights = moved(source.map_from_input @ frame.map_from_camera, table_top[table_top[:, 2] > 0])[:, 2]
    assert np.quantile(heights, [0.25, 0.75]) == pytest.approx(0.73, abs=0.04)


@pytest.mark.parametrize("layout", [seven_scenes, tum, replica, scannet])
def test_names_in_upper_case_give_the_same_frames(tmp_path, layout):
    folder = layout(tmp_path)
    for path in sorted(tmp_path.rglob("*"), reverse=True):
        if path != folder:
            path.rename(path.with_name(path.name.upper()))
    for listing in (*tmp_path.glob("RGB.TXT"), *tmp_path.glob("DEPTH.TXT")):
        listing.write_text(listing.read_text().upper())
    assert_same(read(folder))


def test_a_list_saved_by_a_spreadsheet_gives_the_same_frames_unless_its_times_were_rounded(tmp_path):
    listing = tum(tmp_path) / "depth.txt"
    before = open_source(tmp_path).fingerprint
    rows = [line.split() for line in listing.read_text().splitlines()[1:]]
    listing.write_text("timestamp;file\n" + "".join(f'{time};"{name}";\n' for time, name in rows))
    assert_same(read(tmp_path))
    assert open_source(tmp_path).fingerprint != before
    listing.write_text("".join(f"{time[:10]} {name}\n" for time, name in rows))
    with pytest.raises(InputError, match="line 2: another image has this time"):
        open_source(tmp_path)
