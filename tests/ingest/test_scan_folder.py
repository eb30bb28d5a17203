import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation, Slerp

from pix2g_kg.ingest.poses import LINK_FROM_OPTICAL, blend, rigid, seven_numbers
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.transforms import planar_pose
from tests.ingest.inputs import POINTS, START, pose_at, read

POSES = np.array([pose_at(0.5 * step) for step in range(11)])
TIMES = START + 0.5 * np.arange(11)
SEVEN = seven_numbers(POSES)
quaternions = st.tuples(*[st.floats(-1, 1)] * 4).filter(lambda q: np.linalg.norm(q) > 0.1)


def scans(folder, names=range(11)):
    folder.mkdir(exist_ok=True)
    for name in names:
        np.c_[POINTS, np.ones(len(POINTS))].astype("f4").tofile(folder / f"{name}.bin")


def images(folder, count=11):
    folder.mkdir()
    for number in range(count):
        Image.new("RGB", (32, 24), (number, 0, 0)).save(folder / f"{number:06}.png")


@given(quaternions, quaternions, st.floats(0, 1))
def test_poses_convert_and_blend_as_scipy_does(first, second, share):
    turns = Rotation.from_quat([first, second])
    ends = np.c_[[[0, 0, 0], [2, 4, 6]], turns.as_quat()]
    assert np.allclose(rigid(seven_numbers(rigid(ends)))[:, :3, :3], turns.as_matrix())
    if abs(ends[0, 3:] @ ends[1, 3:]) > 1e-3:  # Half a turn apart, both ways round are as short.
        between = rigid(blend(*ends, share))
        assert np.allclose(between[:3, :3], Slerp([0, 1], turns)(share).as_matrix(), atol=1e-6)
        assert np.allclose(between[:3, 3], np.multiply(share, (2, 4, 6)))


@pytest.mark.parametrize(
    ("name", "rows", "header", "separator"),
    [
        ("groundtruth.txt", np.c_[TIMES, SEVEN], "# timestamp tx ty tz qx qy qz qw", " "),
        ("poses.txt", POSES[:, :3].reshape(-1, 12), "", " "),
        ("Poses.CSV", np.c_[TIMES * 1e9, SEVEN[:, [0, 1, 2, 6, 3, 4, 5]]], "#timestamp [ns],x,y,z,qw,qx,qy,qz", ","),
        ("slam_trajectory.csv", np.c_[SEVEN[:, :2], np.degrees(0.15 * np.arange(11))], "X (m);Y (m);Yaw (deg)", ";"),
    ],
)
def test_each_kind_of_pose_file_gives_the_same_scans(tmp_path, name, rows, header, separator):
    scans(tmp_path / "clouds")
    np.savetxt(tmp_path / name, rows, header=header, delimiter=separator, comments="", newline="\r\n")
    found = read(tmp_path)
    assert np.allclose([scan.map_from_sensor for scan in found], POSES)
    assert np.array_equal(found[0].points, POINTS)
    assert [scan.time for scan in found] == pytest.approx(TIMES if "time" in header else 0.1 * np.arange(11), abs=1e-3)


def test_clouds_named_by_time_get_interpolated_poses(tmp_path):
    scans(tmp_path, [f"{START + elapsed:.2f}" for elapsed in (0.25, 1.6, 60)])
    np.savetxt(tmp_path / "poses.txt", np.c_[TIMES, SEVEN])
    assert np.allclose([scan.map_from_sensor for scan in read(tmp_path)], [pose_at(0.25), pose_at(1.6)], atol=1e-6)


def test_images_become_frames_once_the_camera_is_described(tmp_path, caplog):
    scans(tmp_path / "clouds")
    images(tmp_path / "images")
    np.savetxt(tmp_path / "poses.txt", np.c_[TIMES, SEVEN])
    assert len(read(tmp_path)) == 11
    assert "camera_mount" in caplog.text
    frame = read(tmp_path, intrinsics=[40, 40, 16, 12], camera_mount=[0.1, 0, 0, 0])[5]
    assert np.allclose(frame.map_from_camera, POSES[2] @ planar_pose(0.1, 0, 0) @ LINK_FROM_OPTICAL)
    assert frame.colour[0, 0, 0] == 2


def test_kitti_poses_of_the_camera_become_those_of_the_lidar(tmp_path):
    scans(tmp_path / "velodyne")
    images(tmp_path / "image_2")
    camera_from_lidar = LINK_FROM_OPTICAL.T @ planar_pose(-0.3, 0, 0)
    np.savetxt(
        tmp_path / "poses.txt", (camera_from_lidar @ POSES @ np.linalg.inv(camera_from_lidar))[:, :3].reshape(-1, 12)
    )
    np.savetxt(tmp_path / "times.txt", TIMES - START)
    numbers = " ".join(map(str, camera_from_lidar[:3].ravel()))
    (tmp_path / "calib.txt").write_text(f"P2: 40 0 16 0 0 40 12 0 0 0 1 0\nTr: {numbers}\n")
    scan, frame = read(tmp_path)[-2:]
    assert np.allclose(scan.map_from_sensor, POSES[-1])
    assert np.allclose(frame.map_from_camera, POSES[-1] @ np.linalg.inv(camera_from_lidar))
    assert (scan.time, scan.time_made_up) == (5, True)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (None, "no poses"),
        (np.c_[TIMES, SEVEN][:7], "7 poses for 11 files"),
        (SEVEN[:, :5], "5 columns"),
        (np.c_[SEVEN, TIMES], "quaternion"),
        (np.ones((11, 12)), "not a rotation"),
    ],
)
def test_poses_that_do_not_fit_are_named(tmp_path, rows, words):
    scans(tmp_path)
    if rows is not None:
        np.savetxt(tmp_path / "poses.txt", rows)
    with pytest.raises(InputError, match=words):
        open_source(tmp_path)


@pytest.mark.parametrize(
    ("header", "end", "per_metre"),
    [
        ("time,x,y,z,qw,qx,qy,qz", ",", 1),
        ("# Columns: time x y z qw qx qy qz", "", 1),
        ("Time,posX,posY,posZ,quatW,quatX,quatY,quatZ", "", 1),
        ("time,x,y,height,qw,qx,qy,qz", "", 1),
        ("time,x_mm,y (mm),z [millimetres],qw,qx,qy,qz", "", 1000),
    ],
)
def test_the_header_of_a_pose_file_is_obeyed_however_it_is_typed(tmp_path, header, end, per_metre):
    scans(tmp_path)
    rows = np.c_[TIMES, (SEVEN[:, :3] + (0, 0, 2)) * per_metre, SEVEN[:, [6, 3, 4, 5]]]
    np.savetxt(tmp_path / "poses.csv", rows, delimiter=",", newline=end + "\n")
    (tmp_path / "poses.csv").write_text(f"{header}\n{(tmp_path / 'poses.csv').read_text()}")
    assert np.allclose([scan.map_from_sensor for scan in read(tmp_path)], planar_pose(0, 0, 0, 2) @ POSES)


def test_the_given_unit_applies_to_scans_and_poses(tmp_path):
    scans(tmp_path)
    np.savetxt(tmp_path / "poses.txt", SEVEN)
    scan = read(tmp_path, units="ft")[-1]
    assert np.allclose(scan.points, POINTS * 0.3048)
    assert np.allclose(scan.map_from_sensor[:3, 3], POSES[-1, :3, 3] * 0.3048)


def test_times_that_a_spreadsheet_rounded_are_refused(tmp_path):
    scans(tmp_path, [f"{time:.1f}" for time in TIMES])
    np.savetxt(tmp_path / "poses.txt", np.c_[np.floor(TIMES), SEVEN])
    with pytest.raises(InputError, match="rounded"):
        open_source(tmp_path)


@pytest.mark.parametrize("name", ["poses.txt", "TIMES.TXT", "calib.txt", "intrinsics.txt"])
def test_one_corrected_digit_in_a_side_file_makes_another_input(tmp_path, name):
    scans(tmp_path / "clouds")
    texts = {
        "poses.txt": "1 0 0 7 0 1 0 0 0 0 1 0\n" * 11,
        "TIMES.TXT": "\n".join(map(str, range(11))),
        "calib.txt": "Tr: 1 0 0 7 0 1 0 0 0 0 1 0",
        "intrinsics.txt": "47 47 16 12",
    }
    for file, text in texts.items():
        (tmp_path / file).write_text("\n" * 500 + "#" * 4000 + "\n" + text)
    before = open_source(tmp_path).fingerprint
    (tmp_path / name).write_text((tmp_path / name).read_text().replace("7", "8"))
    assert open_source(tmp_path).fingerprint != before
