"""What becomes of a recording that does not say where its sensor was."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
from msgspec.structs import replace as changed

from pix2g_kg.ingest.reading import Reading
from pix2g_kg.ingest.rgbd.upright import SAMPLE_FRAMES, find_upright
from pix2g_kg.odometry.extra import require_kiss_icp, require_open3d
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Frame, Observation, Scan
from pix2g_kg.schema.settings import Settings

FEWEST_SWEEPS = 20
"""Two seconds of a sensor. Fewer clouds are more likely separate scans, too far apart for odometry."""

log = logging.getLogger(__name__)


def without_poses(reading: Reading, complaint: str, settings: Settings) -> Reading:
    """`reading` gives scans or frames whose pose is the identity, and `complaint` tells the user what is missing."""
    start = list(islice(reading.read(), FEWEST_SWEEPS))
    if len(start) == FEWEST_SWEEPS:
        job = f"{complaint} Estimating poses"
        if all(isinstance(each, Scan) and not each.planar for each in start):
            require_kiss_icp(job)
            log.warning("The scans have no poses, so KISS-ICP estimates them. It closes no loops.")
            return replace(reading, read=lambda: _posed_scans(reading))
        if all(isinstance(each, Frame) and each.depth is not None for each in start):
            require_open3d(job)
            return _posed_frames(reading, settings)
    raise InputError(complaint)


def _posed_scans(reading: Reading) -> Iterator[Observation]:
    from pix2g_kg.odometry.lidar import LidarOdometry

    odometry = LidarOdometry()
    for scan in reading.read():
        if isinstance(scan, Scan):
            yield changed(scan, map_from_sensor=odometry(scan.points))


def _posed_frames(reading: Reading, settings: Settings) -> Reading:
    from pix2g_kg.odometry.depth_camera import estimate_poses

    def unposed() -> Iterator[Frame]:
        return (frame for frame in reading.read() if isinstance(frame, Frame) and frame.depth is not None)

    @cache
    def poses() -> list[np.ndarray | None]:
        return estimate_poses("The recording", unposed())

    def read() -> Iterator[Frame]:
        for frame, pose in zip(unposed(), poses(), strict=True):
            if pose is not None:
                yield changed(frame, map_from_camera=pose)

    def find_level() -> np.ndarray | None:
        return find_upright(list(islice(read(), 0, None, max(1, len(poses()) // SAMPLE_FRAMES))), settings.up)

    return replace(reading, read=read, find_level=find_level)
