"""What sensors and files tell the mapper. Lengths are metres, and poses are 4 x 4 rigid transforms."""

from __future__ import annotations

import numpy as np
from msgspec import Struct

FREE, OCCUPIED, UNSEEN = 0, 100, -1
MAX_GRID_CELLS = 150_000_000
"""600 m square at 5 cm."""
MAX_GRID_AREA_M2 = 500_000
"""Of free and occupied cells. Memory goes by area, so a small grid with a mistyped resolution could exhaust it."""
MAX_LEVEL = 200
MAX_FRAME_PIXELS = 50_000_000
SWATCH_SIDE = 16


class _Observation(Struct, frozen=True, kw_only=True, tag=True, forbid_unknown_fields=True, omit_defaults=True):
    """`seq` rises within a `stream`. The mapper skips what it already has, so sending twice is harmless."""

    robot: str = "robot"
    stream: str = ""
    """Names one run of one source. Empty means that every observation counts as new."""
    seq: int = 0
    """From 1. Left at 0, the observation counts as new."""
    time: float = 0.0
    """Seconds since the Unix epoch."""
    time_made_up: bool = False
    level: int | None = None
    """The storey that the robot is on, for poses that have no height. Each storey may have a map frame of its own."""
    recorded: bool = False
    """It is replayed from a file, so when it arrives means nothing."""
    placed: bool = False
    """Its poses are in the site's frame for certain, and are not checked against the site."""
    site_from_robot: tuple[float, ...] = ()
    """The entry of `Settings.transforms` that has been applied to its poses, so that goals can be given back."""


class Cloud(_Observation, frozen=True, kw_only=True):
    """Points that are already in the map frame and have no rays: a chunk of a file, or a SLAM system's map."""

    points: np.ndarray
    """(n, 3) float64, all finite."""
    replaces: bool = False
    """True for a whole map that supersedes the last of its stream."""
    voxel: float = 0.0
    """Edge of the cube that each point stands for, where the source is a voxel map."""
    free: np.ndarray | None = None
    """(m, 3) centres of voxels known to be empty, where the source has them."""
    crs: str = ""


class Grid(_Observation, frozen=True, kw_only=True):
    """A 2-D occupancy grid, which supersedes the last of its stream."""

    cells: np.ndarray
    """(rows, columns) int8 of FREE, OCCUPIED and UNSEEN. Row 0 is at the grid's y = 0, as in ROS messages."""
    resolution: float
    map_from_grid: np.ndarray
    """Places the outer corner of cell (0, 0)."""


class Scan(_Observation, frozen=True, kw_only=True):
    """One sweep of a range sensor. The space between the sensor and each point is free."""

    points: np.ndarray
    """(n, 3) float32 in the sensor's frame, all finite."""
    map_from_sensor: np.ndarray
    planar: bool = False
    """True for a 2-D laser."""


class Photo(Struct, frozen=True, kw_only=True):
    """A photograph of one object, which shows no people, and what an image-text model makes of it."""

    jpeg: bytes
    quality: float
    """Above 0. Of an object's photographs, the one with the highest is kept."""
    embedding: np.ndarray
    """(n,) float32 of unit length."""
    model: str
    """The name of the model that made the embedding."""


class Detection(Struct, frozen=True, kw_only=True, omit_defaults=True):
    label: str
    score: float
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, in pixels."""
    mask: np.ndarray | None = None
    """Boolean image that covers the box."""
    swatch: np.ndarray | None = None
    """(16, 16, 3) uint8: RGB pixels on a grid over the box. They give its colour where the frame has no image."""
    photo: Photo | None = None


class Frame(_Observation, frozen=True, kw_only=True):
    """One camera frame. The camera's frame is optical: x right, y down, z forward."""

    map_from_camera: np.ndarray
    intrinsics: np.ndarray
    """(3, 3) matrix K."""
    size: tuple[int, int]
    """Width and height in pixels."""
    colour: np.ndarray | None = None
    """(height, width, 3) uint8, RGB."""
    depth: np.ndarray | None = None
    """(height, width) float32 metres along z, and 0 for no reading. Depth maps the structure as well."""
    detections: tuple[Detection, ...] | None = None
    """None where no detector has run yet; empty where one found nothing."""
    classes: tuple[str, ...] = ()
    """What the detector looked for, if that is known. With it, `find` can tell "not seen" from "cannot see"."""
    place: dict[str, float] | None = None
    """Probability of each kind of place, where a scene classifier has run."""
    ground: np.ndarray | None = None
    """(n, 3) unit rays, in the camera's frame, through pixels that show floor. For frames without depth."""


class PoseCorrection(_Observation, frozen=True, kw_only=True):
    """Where the robot really was, after a loop closure. Poses are absolute, so a repeat changes nothing."""

    times: np.ndarray
    """(n,) rising."""
    map_from_sensor: np.ndarray
    """(n, 4, 4) poses of the range sensor, in place of those that its scans carried."""


class Finished(_Observation, frozen=True, kw_only=True):
    """The stream has ended: the mapper settles all that is outstanding."""


Observation = Cloud | Grid | Scan | Frame | PoseCorrection | Finished
