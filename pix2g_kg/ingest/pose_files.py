"""Trajectory files: TUM, KITTI, and CSV with named columns."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.poses import interpolated, nearest_gaps, rigid, seven_numbers
from pix2g_kg.ingest.tables import Table, open_table
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import METRES
from pix2g_kg.schema.validation import MAX_COORDINATE_M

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
    **{axis: rf"[tp]?{axis}|(.*[._ ])?(t|p|p_rs_r|pos|position|translation)[._ ]?{axis}" for axis in "xyz"},
    **{f"q{axis}": rf"(.*[._ ])?(q|q_rs|quat|quaternion|ori|orientation|rot|rotation)[._ ]?{axis}" for axis in "xyzw"},
    "height": "height|elevation|altitude",
}


@dataclass(frozen=True)
class Trajectory:
    path: Path
    poses: np.ndarray
    """(n, 4, 4) map_from_sensor, in file order."""
    times: np.ndarray | None = None
    """(n,) seconds, where the file has them."""

    def at(self, times: np.ndarray) -> list[np.ndarray | None]:
        """The pose interpolated to each time, or None where no pose is near it."""
        if self.times is None:
            return [None] * len(times)
        near = nearest_gaps(np.sort(self.times), times) <= MAX_POSE_GAP_S
        stuck = (np.diff(self.times) == 0) & np.diff(self.poses, axis=0).any(axis=(1, 2))
        if near.any() and 2 * stuck.sum() >= len(stuck) > 0:
            raise InputError(
                f"In {self.path}, most poses have the time of the one before, as when a spreadsheet has rounded "
                "the times. Save them with all their digits."
            )
        blended = interpolated(self.times, seven_numbers(self.poses), times)
        return [pose if is_near else None for pose, is_near in zip(blended, near, strict=True)]


def read_trajectory(path: Path, unit: str = "m") -> Trajectory:
    """Positions are in `unit`, unless the header names theirs."""
    if path.stat().st_size > MAX_POSE_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_POSE_FILE_BYTES >> 20} MB. Keep one pose for each scan.")
    table = open_table(path, 3)
    named = _named_columns(table)
    is_matrix = len(table.filled) in (12, 13, 16, 17) and not named.keys() & {"qw", "yaw"}
    if named.keys() & {"x", "qw", "yaw"} and not is_matrix:
        times, poses = _by_name(table, named)
    else:
        times, poses = _by_count(table)
    stated = [table.units[named[axis]] if axis in named else "" for axis in "xyz"]
    poses[:, :3, 3] *= [METRES.get(each, METRES[unit]) for each in stated]
    if (far := abs(poses[:, :3, 3]).max(axis=1) > MAX_COORDINATE_M).any():
        raise InputError(f"{path}: pose {far.argmax() + 1} lies beyond any map. {_FORMS}")
    rotations = poses[:, :3, :3]
    skew = abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    if (wrong := (skew > ROTATION_TOLERANCE) | (np.linalg.det(rotations) < 0)).any():
        raise InputError(f"{path}: pose {wrong.argmax() + 1} is not a rotation and a shift. {_FORMS}")
    return Trajectory(path, rigid(seven_numbers(poses)), None if times is None else in_seconds(times))


def in_seconds(stamps: np.ndarray) -> np.ndarray:
    """Stamps since the Unix epoch in milli-, micro- or nanoseconds are told from seconds by their size."""
    thousands = np.ceil(np.log10(max(np.median(stamps), 1) / 1e10) / 3)
    return stamps / 1000 ** max(thousands, 0)


def _named_columns(table: Table) -> dict[str, int]:
    names = [re.sub(r"\s*[(\[].*", "", name) for name in table.names]
    found = {key: [i for i, name in enumerate(names) if re.fullmatch(form, name)] for key, form in _COLUMNS.items()}
    found["z"] += found.pop("height")
    return {key: columns[0] for key, columns in found.items() if columns}


def _numbers(table: Table, columns: list[int]) -> np.ndarray:
    rows = np.concatenate(list(table.chunks(columns)))
    if not (finite := (abs(rows) < 1e20).all(axis=1)).all():
        raise InputError(f"{table.path}: pose {finite.argmin() + 1} is not finite. Repair or delete its row.")
    return rows


def _by_name(table: Table, named: dict[str, int]) -> tuple[np.ndarray | None, np.ndarray]:
    if not {"x", "y"} <= named.keys():
        raise InputError(f"{table.path} lacks a column named x or y. {_FORMS}")
    values = dict(zip(named, _numbers(table, list(named.values())).T, strict=True))
    zeros = np.zeros_like(values["x"])
    position = np.stack([values.get(axis, zeros) for axis in "xyz"], axis=1)
    if {"qx", "qy", "qz", "qw"} <= values.keys():
        quaternions = np.stack([values[f"q{axis}"] for axis in "xyzw"], axis=1)
        return values.get("time"), _from_quaternions(table.path, np.hstack([position, quaternions]))
    if "yaw" not in values:
        raise InputError(f"{table.path} has positions but no column of rotations. {_FORMS}")
    angles = np.stack([values.get(name, zeros) for name in ("roll", "pitch", "yaw")])
    if (unit := table.units[named["yaw"]]) == "deg":
        angles = np.radians(angles)
    elif abs(angles).max() > 2 * np.pi + 0.01 and unit != "rad":
        raise InputError(f"{table.path} has angles beyond a turn. Name the column 'yaw (deg)' or 'yaw (rad)'.")
    poses = np.eye(4)
    for axis, angle in enumerate(angles):
        turn = np.zeros((len(angle), 7))
        turn[:, 3 + axis], turn[:, 6] = np.sin(angle / 2), np.cos(angle / 2)
        poses = rigid(turn) @ poses
    poses[:, :3, 3] = position
    return values.get("time"), poses


def _by_count(table: Table) -> tuple[np.ndarray | None, np.ndarray]:
    columns = list(table.filled)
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
