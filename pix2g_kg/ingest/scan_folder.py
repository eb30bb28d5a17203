"""A folder with one cloud for each scan, a pose file, and perhaps a camera's images."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.any_case import file_named
from pix2g_kg.ingest.clock import ASSUMED_PERIOD_S, repaired
from pix2g_kg.ingest.folders import files_in, largest_series
from pix2g_kg.ingest.formats import open_file
from pix2g_kg.ingest.images import read_colour
from pix2g_kg.ingest.placing import given_pose
from pix2g_kg.ingest.pose_files import Trajectory, in_seconds, read_trajectory
from pix2g_kg.ingest.poses import LINK_FROM_OPTICAL, is_link_frame, rigid, seven_numbers
from pix2g_kg.ingest.reading import Reading, blaming
from pix2g_kg.ingest.rgbd.side_files import CALIBRATIONS, check_pinhole, find_side_file, read_calibration
from pix2g_kg.ingest.tables import bounded_lines, open_table
from pix2g_kg.ingest.unposed import without_poses
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Cloud, Frame, Observation, Scan
from pix2g_kg.schema.settings import METRES, Settings
from pix2g_kg.schema.validation import MAX_RANGE_M

log = logging.getLogger(__name__)

FLAT_M = 0.001
"""A scan with no more depth than this along z comes from a 2-D laser."""
_POSE_NAMES = (
    r"poses?|trajectory|traj|groundtruth",
    r".*(opt|pgo|correct).*(pose|traj).*",
    r".*(pose|traj|odom|tum|kitti|\bgt\b).*",
)
"""The likeliest first."""


@dataclass(frozen=True)
class _Shot:
    file: Path
    pose: np.ndarray
    time: float
    made_up: bool


def find_pose_file(folder: Path, clouds: list[Path]) -> Path | None:
    near = {*files_in(folder), *files_in(clouds[0].parent)} - set(clouds)
    tables = sorted(path for path in near if path.suffix.lower() in (".txt", ".csv", ".tsv", ".tum", ".kitti"))
    for name in _POSE_NAMES:
        found = [path for path in tables if any(re.fullmatch(name, text.lower()) for text in (path.stem, path.name))]
        if len(found) > 1:
            raise InputError(f"{folder} has two pose files, {found[0].name} and {found[1].name}. Keep one.")
        if found:
            return found[0]
    return None


def open_scans(folder: Path, clouds: list[Path], pose_file: Path | None, settings: Settings) -> Reading:
    kitti_file, times_file = file_named(folder, "calib.txt"), file_named(folder, "times.txt")
    kitti = _kitti_calibration(kitti_file) if kitti_file else {}
    unit = "m" if settings.units == "auto" else settings.units
    trajectory = None
    if pose_file:
        with blaming(pose_file):
            trajectory = read_trajectory(pose_file, unit)
        if "Tr" in kitti and trajectory.times is None:  # KITTI's poses are those of its first camera.
            trajectory = replace(trajectory, poses=np.linalg.inv(kitti["Tr"]) @ trajectory.poses @ kitti["Tr"])
    shots = _shots(folder, clouds, trajectory, times_file)
    for path in clouds:
        if path in (clouds[0], clouds[-1]) or not path.stat().st_size:
            with blaming(path):
                open_file(path, settings)
    images = largest_series(folder, (".png", ".jpg", ".jpeg")) if trajectory else []
    lens_file = find_side_file(folder, CALIBRATIONS)
    camera = _camera(folder, lens_file, kitti, settings) if len(images) > 1 else None
    views = _shots(folder, images, trajectory, times_file) if camera else []

    def read() -> Iterator[Observation]:
        for shot, is_view in sorted([(s, False) for s in shots] + [(s, True) for s in views], key=lambda s: s[0].time):
            with blaming(shot.file):
                yield _frame(shot, *camera) if camera and is_view else _scan(shot, settings)

    sides = [file for file in (pose_file, kitti_file, times_file, lens_file) if file]
    reading = Reading("recording", read, len(shots + views), [shot.file for shot in shots + views], side_files=sides)
    complaint = (
        f"{folder} has {len(clouds)} clouds and no poses. Add poses.txt in TUM, KITTI or CSV form. "
        "If the clouds already share one frame, give the files themselves."
    )
    return reading if pose_file else without_poses(reading, complaint, settings)


def _shots(folder: Path, files: list[Path], trajectory: Trajectory | None, times_file: Path | None) -> list[_Shot]:
    """Pairs files with poses: by the times in their names, else one for one, else by the counters in their names."""
    named = [re.findall(r"\d{9,10}[._]\d+|\d+(?:\.\d+)?", path.stem) or ["0"] for path in files]
    numbers = np.array([float(found[-1].replace("_", ".")) for found in named])
    stamped = bool((numbers % 1).any() or numbers.min() > 1e8)
    stamps = in_seconds(numbers) if stamped else _listed_times(times_file, numbers)
    poses: list[np.ndarray | None] = [np.eye(4)] * len(files)
    if trajectory:
        poses = trajectory.at(stamps) if stamped else []
    if trajectory and all(pose is None for pose in poses):
        if len(trajectory.poses) == len(files):
            rows = np.arange(len(files))
        elif (
            not stamped
            and numbers.max() < len(trajectory.poses)
            and len(set(numbers)) == len(files)
            and numbers.max() >= len(files)
        ):
            rows = numbers.astype(int)
        else:
            raise InputError(
                f"{folder} has {len(trajectory.poses)} poses for {len(files)} files such as {files[0].name}. Write one "
                "pose for each, or name each file by its time on the pose file's clock."
            )
        poses = list(trajectory.poses[rows])
        stamps = stamps if trajectory.times is None else trajectory.times[rows]
    if left_out := sum(pose is None for pose in poses):
        log.warning("Leaving out %d files in %s, which have no pose within a second of them.", left_out, folder)
    shots = zip(files, poses, repaired(stamps.tolist()), strict=True)
    return [_Shot(file, pose, *time) for file, pose, time in shots if pose is not None]


def _listed_times(path: Path | None, counters: np.ndarray) -> np.ndarray:
    times = np.concatenate(list(open_table(path, 1).chunks([0])))[:, 0] if path else np.zeros(0)
    if not np.isfinite(times).all():
        raise InputError(f"{path} has a time that is not finite. Repair its line.")
    if len(times) == len(counters):
        return in_seconds(times)
    return in_seconds(times)[counters.astype(int)] if counters.max() < len(times) else counters * ASSUMED_PERIOD_S


def _scan(shot: _Shot, settings: Settings) -> Scan:
    chunks = [each.points for each in open_file(shot.file, settings).read() if isinstance(each, Cloud)]
    points = np.concatenate(chunks, dtype=np.float32)
    if settings.units != "auto":
        points *= METRES[settings.units]
    planar = bool(abs(points[:, 2]).max() < FLAT_M)
    return Scan(points=points, map_from_sensor=shot.pose, planar=planar, time=shot.time, time_made_up=shot.made_up)


def _frame(shot: _Shot, intrinsics: np.ndarray, lidar_from_camera: np.ndarray) -> Frame:
    colour = read_colour(shot.file, shot.file)
    return Frame(
        map_from_camera=shot.pose @ lidar_from_camera,
        intrinsics=intrinsics,
        size=(colour.shape[1], colour.shape[0]),
        colour=colour,
        time=shot.time,
        time_made_up=shot.made_up,
    )


def _camera(
    folder: Path, file: Path | None, kitti: dict[str, np.ndarray], settings: Settings
) -> tuple[np.ndarray, np.ndarray] | None:
    """K and lidar_from_camera."""
    if settings.camera_mount and (pinhole := settings.intrinsics or (file and read_calibration(file)[0])):
        check_pinhole("The setting intrinsics", pinhole)
        fx, fy, cx, cy = pinhole
        mount = given_pose(settings.camera_mount, "camera_mount")
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]]), mount @ LINK_FROM_OPTICAL if is_link_frame(
            mount
        ) else mount
    if {"P2", "Tr"} <= kitti.keys():
        intrinsics, camera_from_first = kitti["P2"][:3, :3], np.eye(4)
        camera_from_first[:3, 3] = np.linalg.solve(intrinsics, kitti["P2"][:3, 3])
        return intrinsics, np.linalg.inv(camera_from_first @ kitti["Tr"])
    log.warning("Leaving out the images in %s. To use them, give the settings intrinsics and camera_mount.", folder)
    return None


def _kitti_calibration(path: Path) -> dict[str, np.ndarray]:
    with blaming(path), path.open(encoding="utf-8-sig") as file:
        rows = dict(line.partition(":")[::2] for line in bounded_lines(file, path, 1 << 20))
        matrices = {
            name: np.vstack([np.array(rows[name].split(), float).reshape(3, 4), [0, 0, 0, 1]])
            for name in rows.keys() & {"P2", "Tr"}
        }
    if "P2" in matrices:
        (fx, skew, cx, _), (zero, fy, cy, _), (*last, _), _ = matrices["P2"]
        check_pinhole(f"P2 in {path}", (fx, fy, cx, cy))
        if [skew, zero, *last] != [0, 0, 0, 0, 1] or not (abs(matrices["P2"]) < fx * MAX_RANGE_M).all():
            raise InputError(f"P2 in {path} is not the projection of a rectified camera. Repair its line.")
    if "Tr" in matrices:
        if not (abs(matrices["Tr"]) < MAX_RANGE_M).all():
            raise InputError(f"Tr in {path} is not a pose in metres. Repair its line.")
        matrices["Tr"] = rigid(seven_numbers(matrices["Tr"]))
    return matrices
