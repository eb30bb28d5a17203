"""What each range topic holds, judged by its content and its name, and which is best to map from."""

from __future__ import annotations

import re
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from pix2g_kg.ingest.ros.frames import anchor, is_fixed, loose_root
from pix2g_kg.ingest.ros.messages import Topic, frame_of
from pix2g_kg.ingest.ros.ranges import cloud_points, grid_cells, has_coordinates
from pix2g_kg.ingest.ros.survey import Survey
from pix2g_kg.schema.observations import FREE, OCCUPIED
from pix2g_kg.schema.settings import RosSettings

Role = Literal[
    "lidar", "registered", "cloud map", "grid", "laser", "flat cloud", "flat registered", "flat map", "camera cloud"
]
"""The best first. A 2-D SLAM system's grid outranks its laser, because its loops are already closed."""
REGISTERED = ("registered", "flat registered")
"""Scans whose points are in a fixed frame."""
WHOLE_MAPS = ("cloud map", "grid", "flat map")
PLANAR = ("laser", "flat cloud", "flat registered")

FLAT_M = 0.1
"""A cloud with less height than this is a 2-D laser's."""
VOXEL_M, NEIGHBOURS, SAMPLE_POINTS = 0.1, 40, 20_000
SOLID = 0.4
"""Least over greatest variance of a point's neighbours. It is under 0.2 on surfaces, and over 0.5 in a volume."""
THICKEST_WALL_M = 0.8
"""On average. Keep-out zones and inflated obstacles are thicker."""
INSCRIBED = 99
"""A costmap's value for the robot's radius around each obstacle."""

_NO_SURFACES = re.compile(r"mask|keep_?out|(?<![a-z])(speed|empty|free(space)?|frontiers?|unknown)(?![a-z])")
"""Whole words, so that a robot may be named speedy or freebot."""
_DERIVED = re.compile(
    r"cost|local|voxel|obstacle|ground|corner|surf|edge|feature|effect|trajectory|key_?(pose|point)|cluster|mark|clear"
    r"|loop|last_frame"
)
_WHOLE_MAP = re.compile(r"(?!.*(local|sub)).*map(?!p).*")


class _Rank(NamedTuple):
    """What counts for a topic, the weightiest first."""

    has_pose: bool
    has_points: bool
    is_original: bool
    merit: int
    is_mounted: bool
    is_the_map: bool
    size: int


def choose_ranges(survey: Survey, sensors: list[Topic], settings: RosSettings, *, has_depth: bool) -> dict[Topic, Role]:
    """All that the user listed, or else the best one."""
    roles = {topic: role for topic in sensors if (role := _role(topic, survey.samples[topic], settings))}
    if settings.topics:
        return roles

    def rank(topic: Topic) -> _Rank:
        sample, role = survey.samples[topic], roles[topic]
        is_the_map = topic.name.rpartition("/")[2] == "map"
        anchoring = anchor(survey, frame_of(sample), settings)
        unmounted = anchoring and role == "lidar" and loose_root(survey.tree, frame_of(sample), anchoring, settings)
        size = len(sample.ranges) if role == "laser" else len(sample.data) // max(getattr(sample, "point_step", 1), 1)
        is_derived = _DERIVED.search(topic.name.lower()) or (role == "grid" and not _shows_walls(sample))
        return _Rank(
            has_pose=bool(anchoring),
            has_points=size > 0,
            is_original=is_the_map or not is_derived,
            # Where tf lacks a LiDAR's mount, the scans that SLAM registered are better placed than its own.
            merit=-get_args(Role).index("registered" if unmounted else role),
            is_mounted=not unmounted,
            is_the_map=is_the_map,
            size=size,
        )

    for topic in sorted(roles, key=rank, reverse=True):
        repeats_depth = has_depth and roles[topic] == "camera cloud"
        is_volume = roles[topic] in ("registered", "cloud map") and _fills_a_volume(survey.samples[topic])
        is_mask = roles[topic] in (*WHOLE_MAPS, *REGISTERED) and _NO_SURFACES.search(topic.name.lower())
        if not (repeats_depth or is_volume or is_mask or "costmap" in topic.name):
            return {topic: roles[topic]}
    return {}


def _role(topic: Topic, sample: Any, settings: RosSettings) -> Role | None:
    if topic.kind != "PointCloud2":
        return "grid" if topic.kind == "OccupancyGrid" else "laser" if topic.kind == "LaserScan" else None
    if not has_coordinates(sample):
        return None
    heights = cloud_points(sample, in_sensor_frame=False)[:, 2]
    is_flat = len(heights) > 0 and np.ptp(heights) < FLAT_M
    if not is_fixed(frame_of(sample), settings):
        is_camera = re.search("camera|depth|optical", topic.name + frame_of(sample))
        return "camera cloud" if is_camera else "flat cloud" if is_flat else "lidar"
    if _WHOLE_MAP.fullmatch(topic.name.lower().rpartition("/")[2]):
        return "flat map" if is_flat else "cloud map"
    return "flat registered" if is_flat else "registered"


def _shows_walls(grid: Any) -> bool:
    """A mask has no walls or solid blocks, and a costmap has more cells around its obstacles than in them."""
    cells = grid_cells(grid)
    occupied, free = cells == OCCUPIED, cells == FREE
    faces = sum(np.count_nonzero(np.diff(occupied, axis=axis) & np.diff(free, axis=axis)) for axis in (0, 1))
    is_thin = 2 * np.count_nonzero(occupied) * grid.info.resolution < THICKEST_WALL_M * faces
    return bool(is_thin and np.count_nonzero(grid.data == INSCRIBED) <= np.count_nonzero(grid.data == 100))


def _fills_a_volume(cloud: Any) -> bool:
    """As the free voxels of an OctoMap do. A building's points lie on surfaces."""
    from scipy.spatial import KDTree

    points = cloud_points(cloud, in_sensor_frame=False)
    if len(points) < 10 * NEIGHBOURS:
        return False
    nearest = np.argsort(np.linalg.norm(points - np.median(points, axis=0), axis=1))[:SAMPLE_POINTS]
    points = points[nearest]
    points = points[np.unique(np.floor(points / VOXEL_M), axis=0, return_index=True)[1]]
    around = points[KDTree(points).query(points[:: len(points) // 200 + 1], min(NEIGHBOURS, len(points)))[1]]
    around -= around.mean(axis=1, keepdims=True)
    spread = np.linalg.svd(around, compute_uv=False) ** 2
    return bool(np.mean(spread[..., -1] > SOLID * spread[..., 0]) > 0.5)
