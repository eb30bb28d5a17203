"""Poses that do not mean what they seem to: the scans and depth images say what they do mean."""

from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace
from pypcd4 import PointCloud

from pix2g_kg.ingest.poses import LINK_FROM_OPTICAL, seven_numbers
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Frame, Scan
from pix2g_kg.schema.transforms import moved, planar_pose
from pix2g_kg.simulation import recording as ros
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from tests.ingest.depth_camera import INTRINSICS, pan, photograph, save, seven_scenes, stored, tum, turned
from tests.ingest.inputs import START, points_of, read, sweeps

W_FIRST = [0, 1, 2, 6, 3, 4, 5]


@cache
def drive():
    mission = walk(
        make_office(3, storeys=1, rooms_per_storey=4), 3, duration=26, scan_rate=0.5, frame_rate=0, azimuths=180
    )
    return [each for each in mission if isinstance(each, Scan)]


def poses():
    return np.array([scan.map_from_sensor for scan in drive()])


def save_pcd(path, points, viewpoint=None):
    path.parent.mkdir(exist_ok=True)
    cloud = PointCloud.from_xyz_points(points.astype("f4"))
    if viewpoint is not None:
        cloud.metadata.viewpoint = tuple(seven_numbers(viewpoint)[W_FIRST].round(7).tolist())
    cloud.save(path)


def save_scans(folder, first=0, in_world=False, viewpoints=False, name="{}.pcd"):
    for number, scan in enumerate(drive()[:-1], first):
        points = moved(scan.map_from_sensor, scan.points) if in_world else scan.points
        save_pcd(folder / name.format(number), points, scan.map_from_sensor if viewpoints else None)


def assert_in_place(found, true=None):
    for ours, scan in zip(found, true or drive()[:-1], strict=True):
        assert np.allclose(ours.map_from_sensor, scan.map_from_sensor, atol=1e-4)
        assert np.allclose(ours.points, scan.points, atol=1e-3)


def numbered(rows, first):
    return np.c_[np.arange(len(rows)) + first, rows]


def timed(rows):
    return np.c_[START + 0.5 + np.arange(len(rows)), rows]


FORMS = {
    "w first": lambda p: seven_numbers(p)[:, W_FIRST],
    "inverted": lambda p: seven_numbers(np.linalg.inv(p)),
    "rotation inverted": lambda p: seven_numbers(p) * (1, 1, 1, -1, -1, -1, 1),
    "COLMAP": lambda p: numbered(seven_numbers(np.linalg.inv(p))[:, [6, 3, 4, 5, 0, 1, 2]], 0),
    "four lines": lambda p: p.reshape(-1, 4),
    "three lines": lambda p: p[:, :3].reshape(-1, 4),
    "by column": lambda p: p.transpose(0, 2, 1).reshape(-1, 16),
    "ids from one": lambda p: numbered(seven_numbers(p), 1),
    "ids last, shuffled": lambda p: np.c_[timed(seven_numbers(p)), np.arange(len(p))][::-1],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_to_write_poses_gives_the_same_scans(tmp_path, form):
    save_scans(tmp_path)
    np.savetxt(tmp_path / "poses.txt", FORMS[form](poses()[:-1]))
    assert_in_place(read(tmp_path))


@pytest.mark.parametrize("form", FORMS)
def test_every_way_to_write_poses_gives_the_same_frames(tmp_path, form):
    seven_scenes(tmp_path, pose=None)
    true = np.array([frame.map_from_camera for frame in pan()])
    np.savetxt(tmp_path / "poses.txt", FORMS[form](true))
    assert np.allclose([frame.map_from_camera for frame in read(tmp_path)], true, atol=1e-4)


@pytest.mark.parametrize("header", ["", "timestamp x y z qx qy qz qw id"])
def test_files_numbered_from_one_beside_more_poses_get_their_own(tmp_path, header):
    save_scans(tmp_path, first=1)
    rows = timed(seven_numbers(poses()))
    np.savetxt(tmp_path / "poses.txt", np.c_[rows, 1 + np.arange(len(rows))] if header else rows, header=header)
    assert_in_place(read(tmp_path))


def test_a_column_that_names_the_frame_is_not_taken_for_ids(tmp_path):
    save_scans(tmp_path)
    rows = (f"map,{','.join(map(str, row))}\n" for row in seven_numbers(poses()[:-1]))
    (tmp_path / "poses.csv").write_text("frame_id,x,y,z,qx,qy,qz,qw\n" + "".join(rows))
    assert_in_place(read(tmp_path))


def test_a_first_scan_that_was_deleted_is_told_from_numbering_from_one(tmp_path, caplog):
    save_scans(tmp_path)
    (tmp_path / "0.pcd").unlink()
    np.savetxt(tmp_path / "poses.txt", seven_numbers(poses()))
    assert_in_place(read(tmp_path), drive()[1:-1])
    assert "numbered from 0" in caplog.text


def test_scans_in_the_world_frame_get_their_rays_back(tmp_path, caplog):
    save_scans(tmp_path, in_world=True)
    np.savetxt(tmp_path / "traj.txt", timed(seven_numbers(poses()[:-1])))
    assert_in_place(read(tmp_path))
    assert "already in the world frame" in caplog.text


@pytest.mark.parametrize(
    "wrong",
    [
        lambda p: p[::-1],
        lambda p: p @ turned(np.pi / 2, 0, 0),
        lambda p: p * np.where(np.eye(4)[3] > np.eye(4), 1000, 1),
    ],
    ids=["another order", "another frame", "millimetres"],
)
def test_poses_that_fit_no_reading_are_refused(tmp_path, wrong):
    save_scans(tmp_path)
    np.savetxt(tmp_path / "poses.txt", seven_numbers(wrong(poses()[:-1])))
    with pytest.raises(InputError, match="do not fit its scans"):
        open_source(tmp_path)


def test_poses_with_a_slam_systems_errors_are_taken_as_they_are(tmp_path, caplog):
    save_scans(tmp_path)
    errors = np.random.default_rng(0).normal(0, (0.04, 0.04, 0.01), (len(drive()) - 1, 3))
    noisy = poses()[:-1] @ [planar_pose(*error) for error in errors]
    np.savetxt(tmp_path / "poses.txt", seven_numbers(noisy))
    assert np.allclose([scan.map_from_sensor for scan in read(tmp_path)], noisy)
    assert not caplog.text


def station(pose, room):
    """What a survey scanner sees in one of a row of bare rooms that are alike."""
    rays = np.random.default_rng(room).normal(size=(3000, 3))
    walls = np.where(rays > 0, (5 * room + 4.9, 4, 2.7), (5 * room, 0, 0))
    ends = pose[:3, 3] + rays * ((walls - pose[:3, 3]) / rays).min(axis=1, keepdims=True)
    return moved(np.linalg.inv(pose), ends)


@pytest.mark.parametrize("count", [2, 6])
@pytest.mark.parametrize("in_world", [False, True])
def test_stations_that_do_not_overlap_keep_their_poses(tmp_path, count, in_world):
    true = np.array([planar_pose(5 * room + 2.4, 2, 0.1 * room, 1.5) for room in range(1, count + 1)])
    scans = [station(pose, room) for room, pose in enumerate(true, 1)]
    for number, (pose, points) in enumerate(zip(true, scans, strict=True)):
        save_pcd(tmp_path / f"{number}.pcd", moved(pose, points) if in_world else points)
    np.savetxt(tmp_path / "poses.txt", seven_numbers(true))
    found = read(tmp_path)
    assert np.allclose([scan.map_from_sensor for scan in found], true)
    assert np.allclose([scan.points for scan in found], scans, atol=1e-4)


@pytest.mark.parametrize("origin", [(0, 0), (3000, 2000)])
def test_a_map_of_many_scans_is_not_moved_by_a_viewpoint_inside_it(tmp_path, origin):
    shift = planar_pose(*origin, 0)
    points = np.concatenate([moved(shift @ scan.map_from_sensor, scan.points) for scan in drive()])
    save_pcd(tmp_path / "map.pcd", points, shift @ poses()[-1])
    assert np.allclose(points_of(tmp_path / "map.pcd"), points, atol=1e-3)


def test_a_lost_pose_and_a_cut_off_scan_are_left_out_and_said_so(tmp_path, caplog):
    save_scans(tmp_path)
    rows = seven_numbers(poses()[:-1])
    rows[3] = np.nan
    np.savetxt(tmp_path / "poses.txt", rows)
    (tmp_path / "0.pcd").write_bytes(b"")
    (tmp_path / "5.pcd").write_bytes((tmp_path / "5.pcd").read_bytes()[:-100])
    assert_in_place(read(tmp_path), [scan for number, scan in enumerate(drive()[:-1]) if number not in (0, 3, 5)])
    assert "Leaving out 1 files" in caplog.text
    assert "Left out 2 damaged files" in caplog.text
    for number in range(8):
        (tmp_path / f"{number}.pcd").write_bytes(b"")
    with pytest.raises(InputError, match="Most files"):
        read(tmp_path)


def test_a_pose_file_whose_logger_was_killed_loses_its_last_line(tmp_path, caplog):
    save_scans(tmp_path)
    np.savetxt(path := tmp_path / "poses.txt", seven_numbers(poses()[:-1]))
    path.write_text(path.read_text()[:-60])
    assert_in_place(read(tmp_path), drive()[:-2])
    assert "cut off" in caplog.text


def test_a_dump_with_a_folder_for_each_keyframe_is_read(tmp_path):
    save_scans(tmp_path, name="{:06}/cloud.pcd")
    for number, pose in enumerate(poses()[:-1]):
        estimate, odometry = ("\n".join(" ".join(map(str, row)) for row in matrix) for matrix in (pose, np.eye(4)))
        text = f"stamp 1700000001 0\nestimate\n{estimate}\nodom\n{odometry}\nfloor_coeffs 0 0 1 2\nid {number}\n"
        (tmp_path / f"{number:06}" / "data").write_text(text)
    (tmp_path / "special_nodes.csv").write_text("anchor_node -1\n")
    assert_in_place(read(tmp_path))


@pytest.mark.parametrize("in_world", [False, True])
def test_a_viewpoint_moves_the_points_unless_they_lie_around_it(tmp_path, in_world):
    save_scans(tmp_path, in_world=in_world, viewpoints=True)
    assert_in_place(read(tmp_path))
    for number, scan in enumerate(drive()[:-1]):
        assert np.allclose(points_of(tmp_path / f"{number}.pcd"), moved(scan.map_from_sensor, scan.points), atol=1e-3)


def test_a_phones_folder_is_read_with_the_calibration_of_its_larger_image(tmp_path):
    for number, frame in enumerate(pan()):
        save(stored(frame.depth), tmp_path / "depth" / f"{number:06}.png")
    true = np.array([frame.map_from_camera for frame in pan()])
    header = "timestamp, frame, x, y, z, qx, qy, qz, qw"
    np.savetxt(
        tmp_path / "odometry.csv", timed(numbered(seven_numbers(true), 0)), "%f", ", ", header=header, comments=""
    )
    np.savetxt(tmp_path / "camera_matrix.csv", np.diag([12, 12, 1]) @ INTRINSICS, delimiter=", ")
    found = read(tmp_path)
    assert np.allclose([frame.map_from_camera for frame in found], true, atol=1e-4)
    assert np.allclose(found[0].intrinsics, INTRINSICS)


@pytest.mark.parametrize("scale", [1000, 5000])
def test_on_a_tripod_the_depth_unit_is_the_one_that_gives_a_believable_room(tmp_path, scale):
    frames = [photograph(planar_pose(-1, 0, 0.3 * step, 1.3) @ LINK_FROM_OPTICAL) for step in range(8)]
    seven_scenes(tmp_path, frames, depth=lambda depth: stored(depth, scale))
    assert np.allclose(read(tmp_path)[0].depth, frames[0].depth, atol=1e-3)


def test_a_depth_unit_that_no_layout_names_is_found(tmp_path, caplog):
    assert np.allclose(read(tum(tmp_path, scale=4000))[0].depth, pan()[0].depth, atol=1e-3)
    assert "4000 depth units" in caplog.text


def looking_up(pitch):
    poses = (planar_pose(-1 + 0.1 * step, 0, 0.25 * step, 0.4) @ turned(0, -pitch, 0) for step in range(10))
    return [photograph(pose @ LINK_FROM_OPTICAL, step) for step, pose in enumerate(poses)]


@pytest.mark.parametrize("pitch", [1.0, np.pi / 2])
def test_a_camera_in_a_folder_that_looks_at_the_ceiling_stays_so(tmp_path, pitch):
    source = open_source(seven_scenes(tmp_path, looking_up(pitch)))
    assert source.map_from_input is None
    assert np.allclose(next(source.observations()).map_from_camera, looking_up(pitch)[0].map_from_camera, atol=1e-6)


@pytest.mark.parametrize(("pitch", "written"), [(np.pi / 2, np.eye(4)), (0, LINK_FROM_OPTICAL.T)], ids=["up", "link"])
def test_beside_a_lidar_depth_tells_a_camera_that_looks_up_from_a_link_frame(tmp_path, pitch, written):
    frames = looking_up(pitch)
    sent = [replace(frame, map_from_camera=frame.map_from_camera @ written) for frame in frames]
    published = [each for frame in sent for each in ros.messages_of(frame)]
    ros.write_messages(tmp_path / "a.mcap", [*published, *sweeps([frames[-1].time - START], frame="map")])
    found = [each.map_from_camera for each in read(tmp_path / "a.mcap") if isinstance(each, Frame)]
    assert np.allclose(found, [frame.map_from_camera for frame in frames], atol=1e-5)
