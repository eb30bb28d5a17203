"""Pose files: TUM, KITTI, matrices over several lines, and CSV with named columns."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.poses import interpolated, nearest_gaps, rigid, seven_numbers
from pix2g_kg.ingest.tables import Table, bounded_lines, open_table
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import METRES
from pix2g_kg.schema.validation import MAX_COORDINATE_M

log = logging.getLogger(__name__)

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
    "id": r"(.*[._ ])?(id|idx|index|seq)|(key)?frame|scan|node",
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
    rows: np.ndarray
    """(n,) each pose's place in the file. One that is not finite marks lost tracking, and is left out."""
    length: int
    """Lost poses included."""
    times: np.ndarray | None = None
    """(n,) seconds, where the file has them."""
    ids: np.ndarray | None = None
    """(n,) numbers of scans or frames, where the file has them."""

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
    is_named = bool(named.keys() & {"x", "qw", "yaw"}) and not is_matrix
    if is_named or len(table.filled) > 4:
        numbers = _rows(table, list(named.values()) if is_named else table.filled)
    else:
        numbers = _matrices(table)
    if not len(rows := np.flatnonzero((abs(numbers) < 1e20).all(axis=1))):
        raise InputError(f"{path} has no pose whose numbers are all finite. {_FORMS}")
    values = dict(zip(named, numbers[rows].T, strict=True)) if is_named else _by_count(path, numbers[rows])
    poses = values["matrix"] if "matrix" in values else _by_name(table, named, values)
    stated = [table.units[named[axis]] if axis in named else "" for axis in "xyz"]
    poses[:, :3, 3] *= [METRES.get(each, METRES[unit]) for each in stated]
    if (far := abs(poses[:, :3, 3]).max(axis=1) > MAX_COORDINATE_M).any():
        raise InputError(f"{path}: pose {rows[far.argmax()] + 1} lies beyond any map. {_FORMS}")
    rotations = poses[:, :3, :3]
    skew = abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    if (wrong := (skew > ROTATION_TOLERANCE) | (np.linalg.det(rotations) < 0)).any():
        raise InputError(f"{path}: pose {rows[wrong.argmax()] + 1} is not a rotation and a shift. {_FORMS}")
    times, ids = values.get("time"), values.get("id")
    if ids is None and times is not None and not (times % 1).any():  # TUM's form is often written with a counter.
        ids = times
    times = None if times is None else in_seconds(times)
    return Trajectory(path, rigid(seven_numbers(poses)), rows, len(numbers), times, ids)


def read_pose(path: Path, unit: str = "m") -> np.ndarray | None:
    """The first matrix in a file that belongs to one scan or frame, or None where tracking was lost."""
    if path.stat().st_size > 1 << 20:
        raise InputError(f"{path} is too large to hold one pose. Remove or rename it.")
    table = open_table(path, 4)
    numbers = _matrices(table)[0] if len(table.filled) == 4 else next(table.chunks(table.filled))[0]
    if not np.isfinite(numbers).all():
        return None
    if len(numbers) in (12, 16):
        pose = _by_count(path, numbers[None])["matrix"][0]
        pose[:3, 3] *= METRES[unit]
        turn = pose[:3, :3]
        if abs(turn @ turn.T - np.eye(3)).max() < ROTATION_TOLERANCE < np.linalg.det(turn):
            return rigid(seven_numbers(pose))
    raise InputError(f"{path} is no pose. Write a 4 x 4 matrix row by row, with the position in the last column.")


def in_seconds(stamps: np.ndarray) -> np.ndarray:
    """Stamps since the Unix epoch in milli-, micro- or nanoseconds are told from seconds by their size."""
    thousands = np.ceil(np.log10(max(np.median(stamps), 1) / 1e10) / 3)
    return stamps / 1000 ** max(thousands, 0)


def _named_columns(table: Table) -> dict[str, int]:
    names = [re.sub(r"\s*[(\[].*", "", name) for name in table.names]
    found = {key: [i for i, name in enumerate(names) if re.fullmatch(form, name)] for key, form in _COLUMNS.items()}
    found["id"] = [column for column in found["id"] if column in table.numeric]  # Not a frame's or a file's name.
    found["z"] += found.pop("height")
    return {key: columns[0] for key, columns in found.items() if columns}


def _rows(table: Table, columns: Sequence[int]) -> np.ndarray:
    """A last line that is cut off, as when a logger is killed, counts as a lost pose."""
    with table.path.open("rb") as file:
        file.seek(max(0, table.path.stat().st_size - 4096))
        last = file.read().splitlines(keepends=True)[-1].decode(errors="replace")
    if last.endswith(("\n", "\r")) or not 0 < len(table.cells(last)) < len(table.filled):
        return np.concatenate(list(table.chunks(columns)))
    log.warning("Leaving out the last line of %s, which is cut off.", table.path)
    return np.vstack([*table.chunks(columns, whole_lines=True), np.full(len(columns), np.nan)])


def _matrices(table: Table) -> np.ndarray:
    """(n, 12 or 16), from the lines that have four numbers. Others may name or number each matrix."""
    found = []
    with table.path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in bounded_lines(file, table.path):
            cells = table.cells(line)
            with suppress(ValueError):
                found += [[float(cell) for cell in cells]] if len(cells) == 4 else []
    lines = np.array(found).reshape(-1, 4)
    # The fourth line of a whole matrix ends in 1.
    height = 4 if len(lines) % 4 == 0 and not (np.isfinite(lines[3::4, 3]) & (lines[3::4, 3] != 1)).any() else 3
    if not len(lines) or len(lines) % height:
        raise InputError(f"{table.path} is no pose file: it has {len(lines)} lines of 4 numbers. {_FORMS}")
    return lines.reshape(-1, 4 * height)


def _by_name(table: Table, named: dict[str, int], values: dict[str, np.ndarray]) -> np.ndarray:
    if not {"x", "y"} <= values.keys():
        raise InputError(f"{table.path} lacks a column named x or y. {_FORMS}")
    zeros = np.zeros_like(values["x"])
    position = np.stack([values.get(axis, zeros) for axis in "xyz"], axis=1)
    if {"qx", "qy", "qz", "qw"} <= values.keys():
        quaternions = np.stack([values[f"q{axis}"] for axis in "xyzw"], axis=1)
        return _from_quaternions(table.path, np.hstack([position, quaternions]))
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
    return poses


def _by_count(path: Path, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Names the columns of a file that does not."""
    width, values = rows.shape[1], {}
    if width not in (7, 8, 9, 12, 13, 16, 17):
        raise InputError(f"{path} has {width} columns and no header that names them. {_FORMS}")
    if width == 9:  # The id is first, second or last.
        column = next((column for column in (0, 1) if not (rows[:, column] % 1).any() and rows[0, column] < 1e8), 8)
        values["id"], rows = rows[:, column], np.delete(rows, column, axis=1)
    if width in (8, 9, 13, 17):
        values["time"], rows = rows[:, 0], rows[:, 1:]
    if rows.shape[1] == 7:
        is_unit = [
            (abs(np.linalg.norm(part, axis=1) - 1) < ROTATION_TOLERANCE).all() for part in (rows[:, :4], rows[:, 3:])
        ]
        position_last = is_unit[0] and not is_unit[1]
        return values | {"matrix": _from_quaternions(path, np.roll(rows, 3, axis=1) if position_last else rows)}
    poses = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, : rows.shape[1] // 4] = rows.reshape(len(rows), -1, 4)
    by_column = poses[:, 3, :3].any() and not poses[:, :3, 3].any()
    return values | {"matrix": poses.transpose(0, 2, 1) if by_column else poses}


def _from_quaternions(path: Path, rows: np.ndarray) -> np.ndarray:
    if (wrong := abs(np.linalg.norm(rows[:, 3:], axis=1) - 1) > ROTATION_TOLERANCE).any():
        raise InputError(f"{path}: the quaternion of pose {wrong.argmax() + 1} does not have length 1. {_FORMS}")
    return rigid(rows)
