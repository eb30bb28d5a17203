import sqlite3
from contextlib import closing

import numpy as np
import pytest
import zstandard
from mcap.writer import IndexType, Writer
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pix2g_kg.ingest.ros.messages import standard_types
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Cloud, Grid, PoseCorrection, Scan
from pix2g_kg.schema.transforms import moved, planar_pose
from pix2g_kg.simulation import recording as ros
from tests.ingest.inputs import POINTS, START, bag, driving, mounted, pose_at, read, sweeps

MOUNT = planar_pose(0.3, 0, 0.5, 0.8)
TIMES = [0.12, 0.43, 0.77]
POSES = [pose_at(time) @ MOUNT for time in TIMES]


def drive():
    return sorted([*driving(), mounted("lidar", MOUNT), *sweeps(TIMES, frame="/lidar")], key=lambda each: each[1])


def assert_poses(observations, poses=POSES):
    assert len(observations) == len(poses)
    assert np.allclose([each.map_from_sensor for each in observations], poses, atol=1e-5)


def as_ros1():
    types, old = standard_types(), get_typestore(Stores.ROS1_NOETIC)
    old.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    for topic, time, message in drive():
        name = message.__msgtype__
        yield topic, name, old, round(time * 1e9), bytes(types.cdr_to_ros1(types.serialize_cdr(message, name), name))


def as_ros2():
    for topic, time, message in drive():
        name = message.__msgtype__
        yield topic, name, standard_types(), round(time * 1e9), standard_types().serialize_cdr(message, name)


def record(writer, messages):
    connections = {}
    with writer:
        for topic, name, types, time, data in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=types)
            writer.write(connections[topic], time, data)


def test_a_ros1_bag_opens(tmp_path):
    record(rosbag1.Writer(tmp_path / "a.bag"), as_ros1())
    assert_poses(read(tmp_path / "a.bag"))


@pytest.mark.parametrize("indexed", [True, False])
def test_an_mcap_with_the_ros1_profile_opens(tmp_path, indexed):
    with (tmp_path / "a.mcap").open("wb") as file:
        bare = {"index_types": IndexType.NONE, "use_statistics": False, "use_chunking": False}
        writer, channels = Writer(file, **({} if indexed else bare)), {}
        writer.start("ros1")
        for topic, name, types, time, data in as_ros1():
            if topic not in channels:
                schema = writer.register_schema(
                    name.replace("/msg", ""), "ros1msg", types.generate_msgdef(name)[0].encode()
                )
                channels[topic] = writer.register_channel(topic, "ros1", schema)
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    assert_poses(read(tmp_path / "a.mcap"))


def test_a_db3_opens_without_type_definitions_or_metadata(tmp_path):
    folder = tmp_path / "lap #2 50%"
    record(rosbag2.Writer(tmp_path / "a", version=8), as_ros2())
    (tmp_path / "a").rename(folder)
    with closing(sqlite3.connect(folder / "a.db3")) as db, db:
        db.execute("DELETE FROM message_definitions")
    for path in (folder, folder / "metadata.yaml", folder / "a.db3"):
        assert_poses(read(path))
    (folder / "metadata.yaml").unlink()
    assert_poses(read(folder))


@pytest.mark.parametrize("plugin", [rosbag2.StoragePlugin.SQLITE3, rosbag2.StoragePlugin.MCAP])
@pytest.mark.parametrize("mode", ["file", "message"])
def test_a_bag_that_rosbag2_compressed_opens(tmp_path, plugin, mode):
    writer, messages = rosbag2.Writer(tmp_path / "a", version=8, storage_plugin=plugin), as_ros2()
    if mode == "file":
        writer.set_compression(rosbag2.CompressionMode.FILE, rosbag2.CompressionFormat.ZSTD)
    else:  # `rosbags` would compress an MCAP's chunks instead, which rosbag2 does not.
        messages = [(*rest, zstandard.compress(bytes(data))) for *rest, data in messages]
    record(writer, messages)
    assert_poses(read(tmp_path / "a"))


def test_a_split_recording_is_read_as_one(tmp_path):
    for number, part in ((9, drive()[:12]), (10, drive()[12:])):
        bag(tmp_path, part, name=f"drive_{number}.mcap")
    assert_poses(read(tmp_path))


@pytest.mark.parametrize("time_type", [None, "<f4", "<u4", "<f8"])
@pytest.mark.parametrize(("number", "row_padding"), [("<f4", 0), ("<f4", 7), (">f8", 0)])
def test_any_layout_of_a_cloud_gives_the_same_points(tmp_path, time_type, number, row_padding):
    points = np.vstack([POINTS, [[0, 0, 0], [np.nan, 1, 1], [1, -np.inf, 1]]])
    layout = {"z": (number, 2), "x": (number, 12), "y": (number, 21)} | ({"t": (time_type, 30)} if time_type else {})
    formats, offsets = zip(*layout.values(), strict=True)
    records = np.ones(8, {"names": list(layout), "formats": formats, "offsets": offsets, "itemsize": 48})
    records["x"], records["y"], records["z"] = points.T
    data = np.pad(records.view("u1").reshape(2, -1), ((0, 0), (0, row_padding)))
    codes = {"f4": 7, "f8": 8, "u4": 6}
    fields = [
        ros.message("sensor_msgs/PointField", name, at, codes[kind[1:]], 1) for name, (kind, at) in layout.items()
    ]
    shape = (2, 4, fields, number[0] == ">", 48, data.shape[1])
    cloud = ros.message("sensor_msgs/PointCloud2", ros.header(START, "base_link"), *shape, data.ravel(), False)
    (scan,) = read(bag(tmp_path, driving(), [("/points", START, cloud)]))
    assert np.array_equal(scan.points, POINTS)


def laser(time=START):
    ranges = np.array([1, np.inf, 2, 30, 0.01, np.nan], "f4")
    fan = (0, 0, np.pi / 4, 0, 0, 0.1, 30, ranges, np.zeros(0, "f4"))
    return "/scan", time, ros.message("sensor_msgs/LaserScan", ros.header(time, "base_link"), *fan)


def test_a_laser_scan_keeps_only_its_returns(tmp_path):
    path = bag(tmp_path, driving(), [laser()])
    assert read(path)[0].planar
    assert np.allclose(read(path)[0].points, [[1, 0, 0], [0, 2, 0]], atol=1e-6)
    assert np.allclose(read(path, ros={"min_range": 1.5})[0].points, [[0, 2, 0]], atol=1e-6)


def test_poses_that_come_late_are_waited_for_and_the_map_frame_is_preferred(tmp_path):
    late = [(topic, time + 0.6, message) for topic, time, message in driving()]
    localised = [("/tf", START, ros.transform(START, "map", "odom", planar_pose(5, 0, 1)))]
    path = bag(tmp_path, late, localised, [mounted("lidar", MOUNT)], sweeps(TIMES, frame="lidar"))
    assert_poses(read(path), planar_pose(5, 0, 1) @ POSES)
    assert_poses(read(path, ros={"map_frame": "odom"}))


def test_a_correction_that_is_dated_ahead_counts_from_its_stamp(tmp_path):
    """AMCL and slam_toolbox stamp map to odom with the time until which it holds."""
    steps = [("/tf", START + t, ros.transform(START + t + 0.5, "map", "odom", planar_pose(t, 0, 0))) for t in (0, 0.2)]
    assert_poses(read(bag(tmp_path, drive(), steps)), [*POSES[:2], planar_pose(0.2, 0, 0) @ POSES[2]])


def odometry(child="base_link", offset=None):
    still = ros.message("geometry_msgs/Vector3", 0, 0, 0)
    twist = ros.message(
        "geometry_msgs/TwistWithCovariance", ros.message("geometry_msgs/Twist", still, still), np.zeros(36)
    )
    for elapsed in np.arange(0, 1, 0.01):
        pose = ros.pose_message(pose_at(elapsed) if offset is None else pose_at(elapsed) @ offset)
        pose = ros.message("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
        yield (
            "/odom",
            START + elapsed,
            ros.message("nav_msgs/Odometry", ros.header(START + elapsed, "odom"), child, pose, twist),
        )


def test_odometry_stands_in_for_tf(tmp_path, caplog):
    scans, imu = sweeps(TIMES, frame="lidar"), planar_pose(-0.2, 0.1, 2)
    assert_poses(read(bag(tmp_path, odometry(), scans, [mounted("lidar", MOUNT)])))
    assert_poses(read(bag(tmp_path, odometry("imu", imu), scans, [mounted("lidar", MOUNT), mounted("imu", imu)])))
    assert_poses(
        read(bag(tmp_path, odometry(), scans), ros={"mounts": {"lidar": [0.3, 0, 0.8, np.degrees(0.5).item()]}})
    )
    assert "ros.mounts" not in caplog.text
    assert_poses(read(bag(tmp_path, odometry(), scans)), [pose_at(time) for time in TIMES])
    assert "ros.mounts" in caplog.text


@pytest.mark.parametrize(
    "stamps", [[0, 0, 0], [START - 50] * 3, [360.1, 360.4, 360.7], [START - 9, START - 20, START - 31]]
)
def test_bad_stamps_fall_back_on_the_order_of_recording(tmp_path, stamps):
    clouds = [
        ("/points", START + time, ros.point_cloud(stamp, "lidar", POINTS))
        for time, stamp in zip(TIMES, stamps, strict=True)
    ]
    scans = read(bag(tmp_path, driving(), [mounted("lidar", MOUNT)], clouds))
    assert_poses(scans)
    assert all(scan.time_made_up for scan in scans[1:])
    assert (np.diff([scan.time for scan in scans]) > 0).all()


def test_scans_in_a_gap_of_the_poses_are_counted_not_guessed(tmp_path, caplog):
    assert_poses(read(bag(tmp_path, drive(), sweeps([9], frame="lidar"))))
    assert "Left out 1 messages on /points" in caplog.text


def test_the_raw_lidar_is_chosen_and_a_rival_is_named(tmp_path, caplog):
    others = [
        *sweeps([0.5], "/obstacle_points"),
        *sweeps([0.5], "/camera/depth/points"),
        laser(),
        *sweeps([0.5], "/rear"),
    ]
    path = bag(tmp_path, drive(), others)
    assert_poses(read(path))
    assert "not from /camera/depth/points, /obstacle_points, /rear, /scan" in caplog.text
    assert len(read(path, ros={"topics": ["/points", "rear"]})) == 4
    with pytest.raises(InputError, match=r"nothing usable on /pints.*/points"):
        read(path, ros={"topics": ["/pints"]})


def test_robots_that_share_a_bag_are_read_one_at_a_time(tmp_path):
    scout = [(f"/scout{topic}", time, message) for topic, time, message in drive()]
    parked = [("/other/tf", time, ros.transform(time, "odom", "base_link", MOUNT)) for _, time, _ in driving()]
    path = bag(tmp_path, scout, parked, sweeps([0.5], "/other/points"))
    with pytest.raises(InputError, match="/other/, /scout/"):
        open_source(path)
    assert_poses(read(path, ros={"topics": ["/scout/points"]}))


def test_transforms_that_tf_does_not_listen_to_are_left_out(tmp_path):
    parked = [
        (topic, time + 0.01, ros.transform(time + 0.01, "odom", "base_link", MOUNT))
        for _, time, _ in driving()
        for topic in ("/tf_old", "/model/a/pose", "/world/default/dynamic_pose/info")
    ]
    assert_poses(read(bag(tmp_path, drive(), parked)))


def test_registered_scans_get_their_rays_back(tmp_path):
    world = [
        ("/cloud_registered", START + t, ros.point_cloud(START + t, "camera_init", moved(pose_at(t), POINTS)))
        for t in TIMES
    ]
    scans = read(bag(tmp_path, driving(parent="camera_init", child="body"), world))
    assert_poses(scans, [pose_at(time) for time in TIMES])
    assert np.allclose(scans[-1].points, POINTS, atol=1e-5)


def test_a_growing_map_replaces_the_last_unless_it_is_the_same(tmp_path):
    maps = [Cloud(points=POINTS[:size], replaces=True, time=START + time) for time, size in enumerate((2, 2, 5))]
    ros.write_mcap(tmp_path / "a.mcap", maps)
    assert [(len(cloud.points), cloud.replaces) for cloud in read(tmp_path / "a.mcap")] == [(2, True), (5, True)]


def test_a_slam_grid_outranks_its_laser(tmp_path):
    grid = Grid(cells=np.array([[0, 100, -1], [12, 50, 80]], "i1"), resolution=0.05, map_from_grid=MOUNT, time=START)
    (found,) = read(bag(tmp_path, driving(parent="map"), [laser()], ros.messages_of(grid)))
    assert (found.cells.tolist(), found.resolution) == ([[0, 100, -1], [0, -1, 100]], 0.05)
    assert np.allclose(found.map_from_grid, MOUNT)


def test_a_path_corrects_the_lidar_only_when_it_changes_the_past(tmp_path):
    times = np.arange(0, 8, 0.25)

    def path(time, bend, topic="/slam/path"):
        keys = times[times < time][::3]
        poses = [planar_pose(0, bend * key, 0) @ pose_at(key) for key in keys]
        return topic, START + time, ros.trajectory(START + time, "map", START + keys, poses)

    paths = [path(2.1, 0), path(4.1, 0), path(8.1, 0.1), path(9.5, 0.1), path(11, 0.5, "/global_plan")]
    found = read(bag(tmp_path, driving(12, "map"), [mounted("lidar", MOUNT)], sweeps(times, frame="lidar"), paths))
    assert [type(each) for each in found] == [Scan] * len(times) + [PoseCorrection]
    assert np.allclose(found[-1].times - START, times)
    truth = np.array([planar_pose(0, 0.1 * time, 0) @ pose_at(time) @ MOUNT for time in times])
    assert abs(found[-1].map_from_sensor - truth)[::3].max() < 1e-5
    assert abs(found[-1].map_from_sensor - truth).max() < 0.06


@pytest.mark.parametrize(("speed", "corrections"), [(0, 1), (0.1, 0)], ids=["pinned", "drifting"])
def test_a_slam_path_in_odom_counts_while_that_stands_still_in_the_map(tmp_path, speed, corrections):
    times, map_from_odom = np.arange(0, 4, 0.25), planar_pose(5, 2, 1)
    link = [
        ("/tf", START + time, ros.transform(START + time, "map", "odom", planar_pose(5 + speed * time, 2, 1)))
        for time in times
    ]
    closed = [planar_pose(0, 0.1 * time, 0) @ pose_at(time) for time in times]
    path = "/lio_sam/mapping/path", START + 4, ros.trajectory(START + 4, "odom", START + times, closed)
    found = read(bag(tmp_path, driving(5), link, sweeps(times), [path]))[len(times) :]
    assert len(found) == corrections
    assert all(np.allclose(each.map_from_sensor, map_from_odom @ closed, atol=1e-5) for each in found)


def test_a_mount_published_on_tf_is_not_taken_for_poses(tmp_path):
    mount = [("/tf", START + time, ros.transform(START + time, "base_link", "lidar", MOUNT)) for time in (0, 1)]
    with pytest.raises(InputError, match=r"no poses.*/points \(sensor_msgs/msg/PointCloud2\)"):
        open_source(bag(tmp_path, mount, sweeps(TIMES, frame="lidar")))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("vlp16_packets_only", r"raw packets.*/velodyne_packets"),
        ("laserscan_no_tf.bag", r"no poses.*/scan"),
        ("ouster_ros1.mcap", r"no poses.*/os1_cloud_node/points"),
        ("realsense.bag", r"no poses.*Depth_0/image"),
    ],
)
def test_real_bags_say_what_they_have_and_lack(data, name, words):
    with pytest.raises(InputError, match=words):
        open_source(data / "bags" / name)


def test_a_real_ouster_bag_is_read_once_its_sensor_is_called_fixed(data):
    scans = read(data / "bags" / "ouster_ros1.mcap", ros={"map_frame": "os1_sensor"})
    assert len(scans[0].points) > 10_000
    assert 1 < np.median(np.linalg.norm(scans[0].points, axis=1)) < 30
