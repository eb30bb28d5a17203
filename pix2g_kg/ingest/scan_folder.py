"""A folder with one cloud for each scan, their poses, and perhaps a camera's images."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.any_case import file_named
from pix2g_kg.ingest.clock import ASSUMED_PERIOD_S, repaired
from pix2g_kg.ingest.clouds import pcd
from pix2g_kg.ingest.formats import open_file
from pix2g_kg.ingest.images import read_colour
from pix2g_kg.ingest.placing import given_pose
from pix2g_kg.ingest.poses import LINK_FROM_OPTICAL, is_link_frame, rigid, seven_numbers
from pix2g_kg.ingest.posing.agreement import BEAMS, ScanView, lie_nearer, sampled
from pix2g_kg.ingest.posing.conventions import LIDAR, Convention, find_convention, written_forms
from pix2g_kg.ingest.posing.pairing import Pairing, are_stamps, pairings
from pix2g_kg.ingest.posing.pose_files import in_seconds, read_pose, read_trajectory
from pix2g_kg.ingest.reading import DamageError, Reading, blaming, sound_ones
from pix2g_kg.ingest.rgbd.side_files import CALIBRATIONS, check_pinhole, find_side_file, read_calibration
from pix2g_kg.ingest.series import find_pose_file, largest_series
from pix2g_kg.ingest.tables import bounded_lines, open_table
from pix2g_kg.ingest.unposed import without_poses
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Cloud, Frame, Observation, Scan
from pix2g_kg.schema.settings import METRES, Settings
from pix2g_kg.schema.transforms import moved
from pix2g_kg.schema.validation import MAX_RANGE_M

log = logging.getLogger(__name__)

FLAT_M = 0.001
"""A scan with no more depth than this along z comes from a 2-D laser."""


@dataclass(frozen=True)
class _Shot:
    file: Path
    pose: np.ndarray
    time: float
    made_up: bool


def open_scans(folder: Path, clouds: list[Path], settings: Settings) -> Reading:
    kitti_file, times_file = file_named(folder, "calib.txt"), file_named(folder, "times.txt")
    kitti = _kitti_calibration(kitti_file) if kitti_file else {}
    unit = "m" if settings.units == "auto" else settings.units
    own_files = _own_pose_files(folder, clouds)
    pose_file = None if own_files else find_pose_file(folder, clouds)
    trajectory = None
    if pose_file:
        with blaming(pose_file):
            trajectory = read_trajectory(pose_file, unit)
        if "Tr" in kitti and trajectory.times is None:  # KITTI's poses are those of its first camera.
            trajectory = replace(trajectory, poses=np.linalg.inv(kitti["Tr"]) @ trajectory.poses @ kitti["Tr"])
    candidates = pairings(trajectory, _numbers(clouds)) if trajectory else _own_poses(clouds, own_files, unit)
    pairing, convention = Pairing([np.eye(4)] * len(clouds)), Convention()
    if candidates:
        pairing, convention = _settled(folder, clouds, candidates, settings)
    shots = _shots(clouds, pairing, convention, times_file)
    images = largest_series(folder, (".png", ".jpg", ".jpeg"))
    lens_file = find_side_file(folder, CALIBRATIONS)
    camera, views = None, []
    if trajectory and len(images) > 1 and (camera := _camera(folder, lens_file, kitti, settings)):
        paired = min(pairings(trajectory, _numbers(images)), key=lambda each: each.rule != pairing.rule)
        views = _shots(images, paired, convention, times_file)
    in_order = sorted([(shot, False) for shot in shots] + [(shot, True) for shot in views], key=lambda s: s[0].time)

    def observe(index: int) -> Observation:
        shot, is_view = in_order[index]
        return _frame(shot, *camera) if camera and is_view else _scan(shot, convention, settings)

    def read() -> Iterator[Observation]:
        return (observation for _, observation in sound_ones([shot.file for shot, _ in in_order], observe))

    sides = [file for file in (pose_file, kitti_file, times_file, lens_file, *own_files) if file]
    reading = Reading("recording", read, len(in_order), [shot.file for shot in shots + views], side_files=sides)
    complaint = (
        f"{folder} has {len(clouds)} clouds and no poses. Add poses.txt in TUM, KITTI or CSV form. "
        "If the clouds already share one frame, give the files themselves."
    )
    return reading if candidates else without_poses(reading, complaint, settings)


def _own_pose_files(folder: Path, clouds: list[Path]) -> list[Path | None]:
    """Where most clouds have one each. hdl_graph_slam's is named data."""
    for form in (
        "{here}/data",
        "{here}/{stem}.odom",
        "{here}/{stem}.pose.txt",
        "{top}/pose/{stem}.txt",
        "{top}/poses/{stem}.txt",
    ):
        files = [Path(form.format(here=cloud.parent, top=folder, stem=cloud.stem)) for cloud in clouds]
        if 2 * sum(file.is_file() for file in set(files)) > len(clouds):
            return [file if file.is_file() else None for file in files]
    return []


def _own_poses(clouds: list[Path], files: list[Path | None], unit: str) -> list[Pairing]:
    """From a file beside each cloud, or else from each PCD's VIEWPOINT. Empty if neither says that the sensor moved."""
    poses = [read_pose(file, unit) if file else None for file in files]
    if not files and clouds[0].suffix.lower() == ".pcd":
        viewpoints = dict(sound_ones(clouds, lambda index: pcd.viewpoint_of(clouds[index])))
        for viewpoint in viewpoints.values():
            viewpoint[:3, 3] *= METRES[unit]
        poses = [viewpoints.get(index) for index in range(len(clouds))]
    return [Pairing(poses)] if len({pose.tobytes() for pose in poses if pose is not None}) > 1 else []


def _settled(
    folder: Path, clouds: list[Path], candidates: list[Pairing], settings: Settings
) -> tuple[Pairing, Convention]:
    @lru_cache(maxsize=2)
    def sample(index: int) -> np.ndarray:
        with blaming(clouds[index]):
            return sampled(_points(clouds[index], settings), BEAMS)

    def view_of(index: int, pose: np.ndarray | None) -> ScanView | None:
        with suppress(DamageError):
            return ScanView(sample(index) if pose is None else moved(np.linalg.inv(pose), sample(index)))
        return None

    # In a corridor, or in rooms that are alike, scans agree in either frame. The farthest one's place then decides.
    places = {index: pose[:3, 3] for index, pose in enumerate(candidates[0].poses) if pose is not None}
    farthest = max(places, key=lambda index: np.linalg.norm(places[index]))
    view, origin = view_of(farthest, None), np.zeros(3)
    if view and lie_nearer(view.points, places[farthest], than=origin):
        conventions = [Convention(in_world=True), Convention()]
    elif view and lie_nearer(view.points, origin, than=places[farthest]):
        conventions = [*written_forms()]
    else:
        conventions = [*written_forms(), Convention(in_world=True)]
    return find_convention(folder, LIDAR, candidates, conventions, view_of)


def _numbers(files: list[Path]) -> np.ndarray:
    """The time or counter in each file's name, or in its folder's where it has one to itself."""
    names = [path.stem if files[0].parent == files[-1].parent else path.parent.name for path in files]
    named = [re.findall(r"\d{9,10}[._]\d+|\d+(?:\.\d+)?", name) or ["0"] for name in names]
    return np.array([float(found[-1].replace("_", ".")) for found in named])


def _shots(files: list[Path], pairing: Pairing, convention: Convention, times_file: Path | None) -> list[_Shot]:
    numbers, stamps = _numbers(files), pairing.times
    if stamps is None:
        stamps = in_seconds(numbers) if are_stamps(numbers) else _listed_times(times_file, numbers)
    posed = [(index, pose) for index, pose in enumerate(pairing.poses) if pose is not None]
    if left_out := len(files) - len(posed):
        log.warning("Leaving out %d files in %s, which have no pose.", left_out, files[0].parent)
    times = repaired([float(stamps[index]) for index, _ in posed])
    shots = zip(posed, times, strict=True)
    return [_Shot(files[index], convention.map_from_sensor(pose), *time) for (index, pose), time in shots]


def _listed_times(path: Path | None, counters: np.ndarray) -> np.ndarray:
    times = np.concatenate(list(open_table(path, 1).chunks([0])))[:, 0] if path else np.zeros(0)
    if not np.isfinite(times).all():
        raise InputError(f"{path} has a time that is not finite. Repair its line.")
    if len(times) == len(counters):
        return in_seconds(times)
    return in_seconds(times)[counters.astype(int)] if counters.max() < len(times) else counters * ASSUMED_PERIOD_S


def _points(file: Path, settings: Settings) -> np.ndarray:
    reading = pcd.as_stored(file) if file.suffix.lower() == ".pcd" else open_file(file, settings)
    points = np.concatenate([each.points for each in reading.read() if isinstance(each, Cloud)])
    return points if settings.units == "auto" else points * METRES[settings.units]


def _scan(shot: _Shot, convention: Convention, settings: Settings) -> Scan:
    points = _points(shot.file, settings)
    points = (moved(np.linalg.inv(shot.pose), points) if convention.in_world else points).astype(np.float32)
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
        lidar_from_camera = mount @ LINK_FROM_OPTICAL if is_link_frame(mount) else mount
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]]), lidar_from_camera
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
