import sys
from itertools import islice

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.odometry import trajectory_error
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.odometry.depth_camera import close_loops, estimate_poses, follow
from pix2g_kg.schema.errors import InputError, MissingExtraError
from pix2g_kg.simulation import recording
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from tests.ingest.depth_camera import pan, seven_scenes


def without_tf(path, observations):
    messages = (message for each in observations for message in recording.messages_of(each))
    recording.write_messages(path, (message for message in messages if message[0] != "/tf"))
    return path


@pytest.mark.parametrize("kind", ["folder", "bag"])
def test_depth_frames_without_poses_are_placed_and_levelled(tmp_path, kind):
    path = seven_scenes(tmp_path, pose=None) if kind == "folder" else without_tf(tmp_path / "a.mcap", pan())
    source = open_source(path)
    poses = [source.map_from_input @ frame.map_from_camera for frame in source.observations()]
    assert trajectory_error(poses, [frame.map_from_camera for frame in pan()]) < 0.02
    assert np.allclose([pose[2] for pose in poses], [frame.map_from_camera[2] for frame in pan()], atol=0.03)


def test_a_blank_frame_is_left_out_and_tracking_goes_on():
    frames = [replace(frame, depth=frame.depth * (index != 11)) for index, frame in enumerate(pan())]
    poses = estimate_poses("walk", frames)
    assert [index for index, pose in enumerate(poses) if pose is None] == [11]
    assert trajectory_error(poses, [frame.map_from_camera for frame in frames]) < 0.02


def test_frames_that_cannot_be_followed_are_refused():
    with pytest.raises(InputError, match="could not be aligned"):
        estimate_poses("walk", [replace(frame, depth=frame.depth * 0) for frame in pan()])


def test_closing_loops_cuts_the_drift_in_the_real_kitchen(data):
    frames = list(islice(open_source(data / "kitchen_rgbd").observations(), 0, None, 2))
    track, true = follow(frames), [frame.map_from_camera for frame in frames]
    chained = trajectory_error(track.poses([keyframe.pose for keyframe in track.keyframes]), true)
    assert trajectory_error(track.poses(close_loops(track.keyframes)), true) < min(0.05, 0.85 * chained)


def test_lidar_sweeps_without_poses_are_placed(tmp_path):
    scans = list(walk(make_office(0, 1, 4), 0, scan_rate=10, frame_rate=0, azimuths=450, duration=9))[50:]
    true = [scan.map_from_sensor for scan in scans]
    found = [scan.map_from_sensor for scan in open_source(without_tf(tmp_path / "a.mcap", scans)).observations()]
    assert np.linalg.norm(true[-1][:3, 3] - true[0][:3, 3]) > 0.4
    assert trajectory_error(found, true) < 0.08


def test_without_the_extra_the_install_command_is_given(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    with pytest.raises(MissingExtraError, match=r'no poses.*pip install "\.\[odometry\]"'):
        open_source(seven_scenes(tmp_path, pose=None))
