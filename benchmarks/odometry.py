"""Trajectory error with poses withheld: the real kitchen by depth camera, and a simulated office by LiDAR."""

from __future__ import annotations

import time
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from scipy.spatial.transform import Rotation

from benchmarks.measure import DATA, print_table
from pix2g_kg.ingest.rgbd.folder import open_rgbd
from pix2g_kg.odometry.depth_camera import close_loops, follow
from pix2g_kg.odometry.lidar import LidarOdometry
from pix2g_kg.schema.observations import Scan
from pix2g_kg.schema.settings import Settings
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office


def trajectory_error(found: Sequence[np.ndarray | None], true: Sequence[np.ndarray]) -> float:
    """RMS distance in metres after the best rigid fit, over the frames that were placed."""
    pairs = np.array(
        [(ours[:3, 3], theirs[:3, 3]) for ours, theirs in zip(found, true, strict=True) if ours is not None]
    )
    pairs -= pairs.mean(axis=0)
    return Rotation.align_vectors(pairs[:, 0], pairs[:, 1])[1] / np.sqrt(len(pairs))


def main() -> None:
    kitchen = list(open_rgbd(DATA / "kitchen_rgbd", Settings()).read())
    rows = []
    for name, frames in (("as recorded", kitchen), ("reversed", kitchen[::-1]), ("half the frames", kitchen[::2])):
        bare, start = follow(replace(frame, colour=None) for frame in frames), time.process_time()
        track = follow(frames)
        closed, cpu = track.poses(close_loops(track.keyframes)), time.process_time() - start
        chains = [each.poses([keyframe.pose for keyframe in each.keyframes]) for each in (bare, track)]
        errors = [100 * trajectory_error(poses, [f.map_from_camera for f in frames]) for poses in (*chains, closed)]
        rows.append((name, *errors, errors[2] / errors[0], sum(pose is None for pose in closed), cpu))
    header = ["Kitchen, error in cm", "ICP alone", "Started from colour", "And pose graph", "Share of ICP alone"]
    print_table([*header, "Frames lost", "CPU seconds"], rows)

    mission = walk(make_office(0, 1, 4), 0, scan_rate=10, frame_rate=0, azimuths=900, duration=20)
    scans = [scan for scan in mission if isinstance(scan, Scan)]
    start, odometry, true = time.process_time(), LidarOdometry(), [scan.map_from_sensor for scan in scans]
    error = trajectory_error([odometry(scan.points) for scan in scans], true)
    walked = np.linalg.norm(np.diff(np.array(true)[:, :3, 3], axis=0), axis=1).sum()
    row = "KISS-ICP", len(scans), walked, 100 * error, time.process_time() - start
    print_table(["Simulated LiDAR", "Scans", "Path, m", "Error, cm", "CPU seconds"], [row])


if __name__ == "__main__":
    main()
