"""CARMEN laser logs, plain or gzipped."""

from __future__ import annotations

import gzip
import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.clock import repaired
from pix2g_kg.ingest.reading import Reading
from pix2g_kg.ingest.tables import bounded_lines
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Scan
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.schema.validation import MAX_COORDINATE_M

log = logging.getLogger(__name__)

MAX_LOG_BYTES = 2 << 30
MAX_UNPACKING_RATIO = 200
"""Real logs shrink by 3 to 20 times."""
NO_RETURN_M = 80.0
"""SICK scanners write about 81.9 m for a beam that hit nothing."""
MIN_SATURATION_M = 3.9
"""Other scanners write their own longest range, and none reaches less far than this."""
MIN_RANGE_M = 0.05


@dataclass(frozen=True)
class _Sweep:
    ranges: np.ndarray
    first_angle: float
    angle_step: float
    pose: np.ndarray
    stamp: float


def open_carmen(path: Path, settings: Settings) -> Reading:
    sweeps = _read_sweeps(path)
    no_return = _no_return_range(np.concatenate([sweep.ranges for sweep in sweeps]))
    times = repaired([sweep.stamp for sweep in sweeps])

    def read() -> Iterator[Scan]:
        for sweep, (time, made_up) in zip(sweeps, times, strict=True):
            points = fan_points(sweep.ranges, sweep.first_angle, sweep.angle_step, MIN_RANGE_M, no_return)
            yield Scan(points=points, map_from_sensor=sweep.pose, planar=True, time=time, time_made_up=made_up)

    return Reading("recording", read, len(sweeps))


def fan_points(
    ranges: np.ndarray, first_angle: float, angle_step: float, nearest: float, farthest: float
) -> np.ndarray:
    """(n, 3) float32 returns of a 2-D laser."""
    beams = np.flatnonzero((ranges > nearest) & (ranges < farthest))
    angles = first_angle + angle_step * beams
    points = np.zeros((len(beams), 3), np.float32)
    points[:, 0], points[:, 1] = ranges[beams] * np.cos(angles), ranges[beams] * np.sin(angles)
    return points


def _no_return_range(ranges: np.ndarray) -> float:
    ranges = ranges[ranges < NO_RETURN_M]
    longest = float(ranges.max(initial=0))
    at_top = np.count_nonzero(ranges > 0.99 * longest)
    just_below = np.count_nonzero(ranges > 0.95 * longest) - at_top
    return 0.99 * longest if longest > MIN_SATURATION_M and at_top > 2 * just_below + 10 else NO_RETURN_M


def _read_sweeps(path: Path) -> list[_Sweep]:
    parameters: dict[str, str] = {}
    sweeps: dict[str, list[_Sweep]] = {"ROBOTLASER1": [], "FLASER": []}
    limit = min(MAX_LOG_BYTES, MAX_UNPACKING_RATIO * path.stat().st_size + (64 << 20))
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(bounded_lines(file, path, limit), 1):
            name, *words = line.split() or [""]
            if name == "PARAM" and len(words) > 1:
                parameters[words[0]] = words[1]
            elif name in sweeps:
                try:
                    sweeps[name].append(_front_laser(words, parameters) if name == "FLASER" else _robot_laser(words))
                except (ValueError, IndexError) as error:
                    if not line.endswith("\n") and any(sweeps.values()):
                        log.warning("Leaving out the last line of %s, which is cut off.", path)
                        break
                    raise InputError(
                        f"{path}, line {number}: this {name} record is damaged or cut off. Repair or delete the line."
                    ) from error
    # Newer loggers write each sweep in both forms, and a SLAM system may correct only the older one.
    if found := sweeps["FLASER"] or sweeps["ROBOTLASER1"]:
        return found
    raise InputError(f"{path} has no FLASER or ROBOTLASER1 lines. Give a CARMEN log, in UTF-8, with laser sweeps.")


def _front_laser(words: list[str], parameters: dict[str, str]) -> _Sweep:
    beams = int(words[0])
    # The fan's width is not logged. It is half a turn, less one step where the number of beams is even.
    width = float(parameters.get("laser_front_laser_fov", math.pi))
    width = math.radians(width) if width > 2 * math.pi else width
    if parameters.get("laser_front_laser_flipped") in ("1", "on"):
        width = -width
    return _sweep(words, 0, -width / 2, width / max(beams - beams % 2, 1), beams + 1, 6)


def _robot_laser(words: list[str]) -> _Sweep:
    remissions_at = 8 + int(words[7])
    sweep = _sweep(words, 7, float(words[1]), float(words[3]), remissions_at + 1 + int(words[remissions_at]), 11)
    sweep.ranges[sweep.ranges >= np.float32(words[4])] = np.inf
    return sweep


def _sweep(words: list[str], count_at: int, first: float, step: float, pose_at: int, stamp_after: int) -> _Sweep:
    beams = int(words[count_at])
    x, y, yaw = map(float, words[pose_at : pose_at + 3])
    if beams < 1 or not sum(map(abs, (x, y, yaw, first, step))) < MAX_COORDINATE_M or len(words) < pose_at + 6:
        raise ValueError(beams)
    with np.errstate(over="ignore"):
        ranges = np.array(words[count_at + 1 : count_at + 1 + beams], np.float32)
    stamp = float(words[pose_at + stamp_after]) if len(words) > pose_at + stamp_after else math.nan
    return _Sweep(ranges, first, step, planar_pose(x, y, yaw), stamp)
