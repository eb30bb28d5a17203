"""Which topic is mapped, among all that `ros2 bag record -a` gets from common SLAM systems."""

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Grid
from pix2g_kg.schema.transforms import moved
from pix2g_kg.simulation import recording as ros
from tests.ingest.inputs import POINTS, START, bag, driving, mounted, pose_at, read
from tests.ingest.test_bags import as_ros1, as_ros2, laser, record

WHEN = START + 0.5
VOXELS = np.indices((40, 30, 24)).reshape(3, -1).T
ON_A_FACE = ((VOXELS == 0) | (VOXELS.max(axis=0) == VOXELS)).any(axis=1)
SURFACES, AIR = VOXELS[ON_A_FACE] * 0.1 + 0.05, VOXELS[~ON_A_FACE] * 0.1 + 0.05
SLICE, FEATURES = SURFACES[SURFACES[:, 2] == SURFACES[5, 2]], SURFACES[::30]
WALLS = np.pad(np.pad(np.zeros((60, 80), "i1"), 2, constant_values=100), 8, constant_values=-1)
BLOCK = np.pad(np.full((60, 60), 100, "i1"), 30)
INFLATED = np.pad(np.pad(np.zeros((100, 100), "i1"), 4, constant_values=99), 1, constant_values=100)


def cloud(topic, points, frame="map"):
    return topic, WHEN, ros.point_cloud(WHEN, frame, points.astype("f4"))


def grid(topic, cells):
    ((_, _, message),) = ros.messages_of(Grid(cells=cells, resolution=0.05, map_from_grid=np.eye(4), time=WHEN))
    return topic, WHEN, message


CARTOGRAPHER = [grid("/map", WALLS), laser(), cloud("/scan_matched_points2", SLICE)]
NAV2 = [
    grid("/map", WALLS),
    laser(),
    grid("/keepout_filter_mask", np.pad(WALLS, 5)),
    grid("/speed_filter_mask", BLOCK),
    grid("/global_costmap/costmap", INFLATED),
    cloud("/local_costmap/clearing_endpoints", SURFACES),
    cloud("/cost_cloud", SURFACES),
]
RTABMAP = [
    cloud("/rtabmap/cloud_map", SURFACES),
    cloud("/rtabmap/octomap_occupied_space", SURFACES[::2]),
    grid("/rtabmap/map", WALLS),
    grid("/rtabmap/octomap_grid", WALLS),
    cloud("/rtabmap/octomap_empty_space", AIR),
    cloud("/rtabmap/octomap_global_frontier_space", SURFACES),
    cloud("/rtabmap/cloud_obstacles", SURFACES),
    cloud("/rtabmap/odom_last_frame", FEATURES, "odom"),
    cloud("/rtabmap/odom_local_map", FEATURES, "odom"),
]
FAST_LIO = [
    cloud("/cloud_registered_body", SURFACES[::2], "base_link"),
    cloud("/cloud_registered", SURFACES[::2]),
    cloud("/livox/lidar", SURFACES, "livox_frame"),
    cloud("/Laser_map", SURFACES),
    cloud("/cloud_effected", FEATURES),
]
LIO_SAM = [
    cloud("/points_raw", SURFACES, "base_link"),
    cloud("/lio_sam/deskew/cloud_deskewed", SURFACES[::2], "base_link"),
    cloud("/lio_sam/mapping/cloud_registered_raw", SURFACES[::2], "odom"),
    cloud("/lio_sam/mapping/cloud_registered", FEATURES, "odom"),
    cloud("/lio_sam/mapping/map_global", SURFACES, "odom"),
    cloud("/lio_sam/mapping/map_local", SURFACES, "odom"),
    cloud("/lio_sam/mapping/icp_loop_closure_history_cloud", SURFACES, "odom"),
    cloud("/lio_sam/feature/cloud_surface", SURFACES, "base_link"),
    cloud("/lio_sam/mapping/trajectory", POINTS, "odom"),
]
NAMES_THAT_TELL_NOTHING = [
    grid("/floor1", WALLS),
    laser(),
    grid("/zones", BLOCK),
    grid("/planning", INFLATED),
    cloud("/space", AIR),
    cloud("/silent", np.empty((0, 3)), "base_link"),
    cloud("/projected", SLICE, "base_link"),
]


def recorded(folder, published):
    return bag(folder, driving(), [mounted("odom", np.eye(4), "map")], published)


@pytest.mark.parametrize(
    ("published", "good"),
    [(CARTOGRAPHER, 3), (NAV2, 2), (RTABMAP, 4), (FAST_LIO, 4), (LIO_SAM, 5), (NAMES_THAT_TELL_NOTHING, 2)],
    ids=["Cartographer", "slam_toolbox with Nav2", "RTAB-Map", "FAST-LIO", "LIO-SAM", "by content"],
)
def test_the_best_topic_that_was_recorded_is_chosen_and_its_rivals_are_named(tmp_path, caplog, published, good):
    """Each list begins with its `good` topics, the best first."""
    for best in range(good):
        caplog.clear()
        open_source(recorded(tmp_path, published[best:][::-1]))
        assert f"Mapping from {published[best][0]} (" in caplog.text
        assert all(topic in caplog.text for topic, _, _ in published[best:])


@pytest.mark.parametrize("published", [cloud("/octomap_cells", AIR), NAV2[2], NAV2[4]])
def test_free_space_masks_and_costmaps_are_mapped_only_on_request(tmp_path, published):
    path = recorded(tmp_path, [published])
    with pytest.raises(InputError, match="nothing to map"):
        open_source(path)
    assert read(path, ros={"topics": [published[0]]})


def test_a_robots_name_does_not_make_its_map_a_mask(tmp_path):
    assert read(recorded(tmp_path, [grid("/speedy/map", WALLS)]))


def test_a_rival_whose_size_belies_its_data_is_passed_over(tmp_path):
    rivals = [cloud("/rear", POINTS, "base_link"), grid("/map", WALLS)]
    rivals[0][2].width = rivals[1][2].info.width = 999
    (scan,) = read(recorded(tmp_path, [*rivals, cloud("/points_masked", POINTS, "base_link")]))
    assert np.array_equal(scan.points, POINTS)


@pytest.mark.parametrize("frame", ["map", "base_link"])
def test_a_flat_cloud_is_a_2d_scan(tmp_path, frame):
    (scan,) = read(recorded(tmp_path, [cloud("/points", SLICE, frame)]))
    assert scan.planar
    assert np.allclose(moved(scan.map_from_sensor, scan.points) if frame == "map" else scan.points, SLICE, atol=1e-5)
    assert np.allclose(scan.map_from_sensor, pose_at(0.5), atol=1e-5)


def test_updates_are_painted_into_their_grid(tmp_path, caplog):
    def update(topic, delay, x, y):
        patch = np.full(6, 100, "i1")
        return topic, WHEN + delay, ros.message("map_msgs/OccupancyGridUpdate", ros.header(0, ""), x, y, 3, 2, patch)

    updates = [update("/map_updates", *each) for each in ((-0.1, 0, 0), (0.1, 20, 30), (0.2, 99, 0), (0.3, 40, 12))]
    grids = read(recorded(tmp_path, [grid("/map", WALLS), *updates, update("/costmap_updates", 0.4, 50, 50)]))
    expected = WALLS.copy()
    expected[30:32, 20:23] = expected[12:14, 40:43] = 100
    assert len(grids) == 3
    assert np.array_equal(grids[0].cells, WALLS)
    assert np.array_equal(grids[2].cells, expected)
    assert "Left out 1 damaged messages on /map_updates" in caplog.text


@pytest.mark.parametrize("frame", ["lidar", "livox_frame", "a"])
@pytest.mark.parametrize("version", [1, 2])
def test_livox_messages_give_their_points(tmp_path, version, frame):
    types = get_typestore(Stores.ROS2_HUMBLE)
    layouts = {
        "CustomPoint": "uint32 offset_time;float32 x;float32 y;float32 z;uint8 reflectivity;uint8 tag;uint8 line",
        "CustomMsg": "std_msgs/Header header;uint64 timebase;uint32 point_num;uint8 lidar_id;uint8[3] rsvd;"
        "CustomPoint[] points",
    }
    point, name = (f"livox_ros_driver2/msg/{each}" for each in layouts)
    for each, fields in zip((point, name), layouts.values(), strict=True):
        types.register(get_types_from_msg(fields.replace(";", "\n"), each))
    points = [types.types[point](7, *xyz, 9, 16, 3) for xyz in [*POINTS, (0, 0, 0)]]
    message = types.types[name](ros.header(WHEN, frame), 5, len(points), 1, np.ones(3, "u1"), points)
    data = types.serialize_cdr(message, name)
    others = [each for each in (as_ros1() if version == 1 else as_ros2()) if each[0] == "/tf"]
    livox = (
        "/livox/lidar",
        name,
        types,
        round(WHEN * 1e9),
        bytes(types.cdr_to_ros1(data, name) if version == 1 else data),
    )
    path = tmp_path / "a.bag"
    record(rosbag1.Writer(path) if version == 1 else rosbag2.Writer(path, version=8), [*others, livox])
    (scan,) = read(path)
    assert np.array_equal(scan.points, POINTS)
    assert np.allclose(scan.map_from_sensor, pose_at(0.5), atol=1e-5)
    assert scan.time == WHEN
