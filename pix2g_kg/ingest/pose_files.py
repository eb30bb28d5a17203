"""Trajectory files: TUM, KITTI, and CSV with named columns."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.poses import interpolated, nearest_gaps, rigid, seven_numbers
from pix2g_kg.ingest.tables import Table, open_table
from pix2g_kg.schema.errors import InputError

MAX_POSE_FILE_BYTES = 500 << 20
MAX_POSE_GAP_S = 1.0
"""Further than this from every pose, a moving sensor could be anywhere."""
ROTATION_TOLERANCE = 0.02
"""Leaves room for rotations written with two decimals."""

_FORMS = (
    "Write each row as 'time x y z qx qy qz qw' (TUM), as the 12 numbers of a 3 x 4 matrix (KITTI), "
    "or under a header that names time, x, y, z and either qx, qy, qz, qw or roll, pitch, yaw."
)
_COLUMNS = {
    "time": r"t|(.*[._])?(time|stamp|timestamp)(.?[mun]?s|.?sec\w*)?",
    "yaw": r"yaw|theta|heading",
    "roll": "roll",
    "pitch": "pitch",
    **{axis: rf"[tp]?{axis}|(.*\W)?(t|p|p_rs_r|pos|position|translation)[._ ]{axis}" for axis in "xyz"},
    **{f"q{axis}": rf"q{axis}|(.*\W)?(q|q_rs|quat|ori|orientation|rotation)[._ ]{axis}" for axis in "xyzw"},
}


@dataclass(frozen=True)
class Trajectory:
    poses: np.ndarray
    """(n, 4, 4) map_from_sensor, in file order."""
    times: np.ndarray | None = None
    """(n,) seconds, where the file has them."""

    def at(self, times: np.ndarray) -> list[np.ndarray | None]:
        """The pose interpolated to each time, or None where no pose is near it."""
        if self.times is None:
            return [None] * len(times)
        near = nearest_gaps(np.sort(self.times), times) <= MAX_POSE_GAP_S
        blended = interpolated(self.times, seven_numbers(self.poses), times)
        return [pose if is_near else None for pose, is_near in zip(blended, near, strict=True)]


def read_trajectory(path: Path) -> Trajectory:
    if path.stat().st_size > MAX_POSE_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_POSE_FILE_BYTES >> 20} MB. Keep one pose for each scan.")
    table = open_table(path, 3)
    named = _named_columns(table)
    if "x" in named and "y" in named:
        times, poses = _by_name(table, named)
    else:
        times, poses = _by_count(table)
    rotations = poses[:, :3, :3]
    skew = abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    if (wrong := (skew > ROTATION_TOLERANCE) | (np.linalg.det(rotations) < 0)).any():
        raise InputError(f"{path}: pose {wrong.argmax() + 1} is not a rotation and a shift. {_FORMS}")
    return Trajectory(rigid(seven_numbers(poses)), None if times is None else in_seconds(times))


def in_seconds(stamps: np.ndarray) -> np.ndarray:
    """Stamps since the Unix epoch in milli-, micro- or nanoseconds are told from seconds by their size."""
    thousands = np.ceil(np.log10(max(np.median(stamps), 1) / 1e10) / 3)
    return stamps / 1000 ** max(thousands, 0)


def _named_columns(table: Table) -> dict[str, int]:
    names = [re.sub(r"\s*[(\[].*", "", name) for name in table.names]
    found = {key: [i for i, name in enumerate(names) if re.fullmatch(form, name)] for key, form in _COLUMNS.items()}
    return {key: columns[0] for key, columns in found.items() if columns}


def _numbers(table: Table, columns: list[int]) -> np.ndarray:
    rows = np.concatenate(list(table.chunks(columns)))
    if not (finite := (abs(rows) < 1e20).all(axis=1)).all():
        raise InputError(f"{table.path}: pose {finite.argmin() + 1} is not finite. Repair or delete its row.")
    return rows


def _by_name(table: Table, named: dict[str, int]) -> tuple[np.ndarray | None, np.ndarray]:
    values = dict(zip(named, _numbers(table, list(named.values())).T, strict=True))
    zeros = np.zeros_like(values["x"])
    position = np.stack([values.get(axis, zeros) for axis in "xyz"], axis=1)
    if {"qx", "qy", "qz", "qw"} <= values.keys():
        quaternions = np.stack([values[f"q{axis}"] for axis in "xyzw"], axis=1)
        return values.get("time"), _from_quaternions(table.path, np.hstack([position, quaternions]))
    if "yaw" not in values:
        raise InputError(f"{table.path} has positions but no column of rotations. {_FORMS}")
    angles = np.stack([values.get(name, zeros) for name in ("roll", "pitch", "yaw")])
    if "deg" in table.names[named["yaw"]]:
        angles = np.radians(angles)
    elif abs(angles).max() > 2 * np.pi + 0.01 and "rad" not in table.names[named["yaw"]]:
        raise InputError(f"{table.path} has angles beyond a turn. Name the column 'yaw (deg)' or 'yaw (rad)'.")
    poses = np.eye(4)
    for axis, angle in enumerate(angles):
        turn = np.zeros((len(angle), 7))
        turn[:, 3 + axis], turn[:, 6] = np.sin(angle / 2), np.cos(angle / 2)
        poses = rigid(turn) @ poses
    poses[:, :3, 3] = position
    return values.get("time"), poses


def _by_count(table: Table) -> tuple[np.ndarray | None, np.ndarray]:
    columns = [index for index, cell in enumerate(table.first_row) if cell]
    if len(columns) not in (7, 8, 12, 13, 16, 17):
        raise InputError(f"{table.path} has {len(columns)} columns and no header that names them. {_FORMS}")
    rows = _numbers(table, columns)
    times, rows = (rows[:, 0], rows[:, 1:]) if len(columns) in (8, 13, 17) else (None, rows)
    if rows.shape[1] == 7:
        return times, _from_quaternions(table.path, rows)
    poses = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3] = rows[:, :12].reshape(-1, 3, 4)
    return times, poses


def _from_quaternions(path: Path, rows: np.ndarray) -> np.ndarray:
    if (wrong := abs(np.linalg.norm(rows[:, 3:], axis=1) - 1) > ROTATION_TOLERANCE).any():
        raise InputError(f"{path}: the quaternion of pose {wrong.argmax() + 1} does not have length 1. {_FORMS}")
    return rigid(rows)
