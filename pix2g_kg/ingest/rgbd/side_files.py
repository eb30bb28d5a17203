"""The calibration and poses that lie beside an RGB-D folder's images."""

from __future__ import annotations

import json
import re
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.any_case import file_named
from pix2g_kg.ingest.pose_files import ROTATION_TOLERANCE, read_trajectory
from pix2g_kg.ingest.poses import rigid, seven_numbers
from pix2g_kg.ingest.reading import blaming
from pix2g_kg.ingest.rgbd.layouts import Layout
from pix2g_kg.ingest.tables import open_table
from pix2g_kg.schema.errors import InputError

MAX_SIDE_FILE_BYTES = 1 << 20
MAX_PINHOLE_PIXELS = 100_000
"""Beyond the focal length of any lens that is used indoors."""
CALIBRATIONS = (
    *("camera-intrinsics.txt", "intrinsics.txt", "intrinsic/intrinsic_depth.txt", "calibration.txt"),
    *("cam_params.json", "camera_intrinsic.json", "intrinsics.json", "intrinsic.json"),
)
TRAJECTORIES = tuple(
    f"{name}.{suffix}"
    for name in ("groundtruth", "traj", "traj_w_c", "poses", "trajectory")
    for suffix in ("txt", "csv")
)

PUBLISHED = {
    ("7-Scenes", 640, 480): (585.0, 585.0, 320.0, 240.0),
    ("TUM", 640, 480): (525.0, 525.0, 319.5, 239.5),
    ("Replica", 1200, 680): (600.0, 600.0, 599.5, 339.5),
}
"""fx, fy, cx and cy for data sets that ship without a calibration file."""
FREIBURG = {"1": (517.3, 516.5, 318.6, 255.3), "2": (520.9, 521.0, 325.1, 249.7), "3": (535.4, 539.2, 320.1, 247.6)}

Pinhole = tuple[float, ...]


def find_side_file(folder: Path, names: tuple[str, ...], levels_up: int = 0) -> Path | None:
    folder = folder.resolve()
    places = [folder, *folder.parents][: levels_up + 1 + (folder.name == "results")]
    return next(filter(None, (file_named(place, *names) for place in places)), None)


def read_calibration(file: Path) -> tuple[Pinhole, float]:
    """fx, fy, cx and cy; and the depth units in a metre, or 0 where the file does not say."""
    with blaming(file):
        pinhole, scale = _as_written(file)
    check_pinhole(file, pinhole)
    if not 0 <= scale < np.inf:
        raise InputError(f"{file} has the depth scale {scale}. Give the stored units in a metre, such as 1000.")
    return pinhole, scale


def check_pinhole(name: object, pinhole: Pinhole) -> None:
    if not all(1 <= pixels < MAX_PINHOLE_PIXELS for pixels in pinhole):
        raise InputError(f"{name} is no calibration. Give fx, fy, cx and cy as positive numbers of pixels.")


def _as_written(file: Path) -> tuple[Pinhole, float]:
    if file.suffix.lower() != ".json":
        rows = _small_table(file)
        if len(rows) == 1 and rows.size == 9:
            rows = rows.reshape(3, 3)
        if len(rows) == 1 and rows.size >= 4:
            return tuple(rows[0, :4]), 0
        if len(rows) in (3, 4) and rows[2, 2] == 1 and not rows[2, :2].any():
            return (rows[0, 0], rows[1, 1], rows[0, 2], rows[1, 2]), 0
        raise InputError(f"{file} is no calibration. Write 'fx fy cx cy', or the 3 x 3 matrix K row by row.")
    _check_size(file)
    camera = json.loads(file.read_bytes())
    camera = camera.get("camera", camera)
    scale = float(camera.get("scale", camera.get("depth_scale", 0)))
    if "intrinsic_matrix" in camera:  # Open3D writes it column by column.
        return tuple(float(camera["intrinsic_matrix"][index]) for index in (0, 4, 6, 7)), scale
    if not {"fx", "fy", "cx", "cy"} <= camera.keys():
        raise InputError(f"{file} is no calibration. Give it the keys fx, fy, cx and cy.")
    return tuple(float(camera[key]) for key in ("fx", "fy", "cx", "cy")), scale


def published_calibration(folder: Path, layout: Layout, size: tuple[int, int]) -> Pinhole:
    if (pinhole := PUBLISHED.get((layout.name, *size))) is None:
        raise InputError(
            f"{folder} has no calibration. Add camera-intrinsics.txt with 'fx fy cx cy', "
            "or give the setting intrinsics = [fx, fy, cx, cy]."
        )
    sensor = re.search(r"(?:freiburg|fr)([123])", folder.resolve().name)
    return FREIBURG[sensor[1]] if sensor and layout.name == "TUM" else pinhole


def read_poses(layout: Layout, trajectory_file: Path | None) -> list[np.ndarray | None]:
    """One for each shot, as written, and None where there is none."""
    shots = layout.shots
    if trajectory_file is None:
        return [_read_pose(shot.pose) if shot.pose else None for shot in shots]
    trajectory = read_trajectory(trajectory_file)
    poses, numbers = trajectory.poses, np.array([shot.number for shot in shots])
    counted = not (numbers % 1).any() and numbers.max() < 1e8
    if trajectory.times is not None and not (counted and (trajectory.times % 1).any()):
        found = trajectory.at(numbers if counted else np.array([shot.time for shot in shots]))
        if any(pose is not None for pose in found):
            return found
    elif len(poses) == len(shots):
        return list(poses)
    elif counted and trajectory.times is None and numbers.max() < len(poses):  # Some images were left out.
        return list(poses[numbers.astype(int)])
    raise InputError(
        f"The {len(poses)} poses in {trajectory_file} fit neither the times nor the count of the {len(shots)} images. "
        "Write one pose for each image, or remove the file to have the poses estimated."
    )


def _read_pose(file: Path) -> np.ndarray | None:
    pose = _small_table(file)
    if not np.isfinite(pose).all():  # ScanNet's mark for a frame where tracking was lost.
        return None
    if pose.size in (12, 16):
        pose = pose.reshape(-1, 4)
        turn = pose[:3, :3]
        if abs(turn @ turn.T - np.eye(3)).max() < ROTATION_TOLERANCE < np.linalg.det(turn) and not pose[3:, :3].any():
            return rigid(seven_numbers(pose))
    raise InputError(f"{file} is no pose. Write a 4 x 4 matrix row by row, with the position in the last column.")


def _small_table(file: Path) -> np.ndarray:
    _check_size(file)
    table = open_table(file, 3)
    return np.concatenate(list(table.chunks(table.filled)))


def _check_size(file: Path) -> None:
    if file.stat().st_size > MAX_SIDE_FILE_BYTES:
        raise InputError(f"{file} is too large to hold one calibration or pose. Remove or rename it.")
