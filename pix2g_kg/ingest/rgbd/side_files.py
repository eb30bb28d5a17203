"""The calibration and the pose file that lie beside an RGB-D folder's images."""

from __future__ import annotations

import json
import logging
import re
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.any_case import file_named
from pix2g_kg.ingest.reading import blaming
from pix2g_kg.ingest.rgbd.layouts import Layout
from pix2g_kg.ingest.tables import open_table
from pix2g_kg.schema.errors import InputError

log = logging.getLogger(__name__)

MAX_SIDE_FILE_BYTES = 1 << 20
MAX_PINHOLE_PIXELS = 100_000
"""Beyond the focal length of any lens that is used indoors."""
CALIBRATIONS = (
    *("camera-intrinsics.txt", "intrinsics.txt", "intrinsic/intrinsic_depth.txt", "calibration.txt"),
    "camera_matrix.csv",
    *("cam_params.json", "camera_intrinsic.json", "intrinsics.json", "intrinsic.json"),
)
TRAJECTORIES = (
    *(
        f"{name}.{suffix}"
        for name in ("groundtruth", "traj", "traj_w_c", "poses", "trajectory")
        for suffix in ("txt", "csv")
    ),
    "trajectory.log",
)
IMAGE_WIDTH_STEP = 160
"""Pixels. The usual widths from 320 to 3840 are multiples of it."""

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


def fitted(name: object, pinhole: Pinhole, size: tuple[int, int], colour_width: int | None) -> np.ndarray:
    """K for depth images of this size. Phones give the calibration of their larger colour image."""
    fx, fy, cx, cy = pinhole
    check_pinhole(name, pinhole)
    scale = 1.0
    if not (abs(np.divide((cx, cy), size) - 0.5) < 0.25).all():
        width = colour_width or IMAGE_WIDTH_STEP * max(round(2 * cx / IMAGE_WIDTH_STEP), 1)
        scale = size[0] / width
        if not (abs(np.divide((cx, cy), size) * scale - 0.5) < 0.05).all():
            raise InputError(
                f"{name} (fx {fx:g}, fy {fy:g}, cx {cx:g}, cy {cy:g}) does not fit depth images of "
                f"{size[0]} x {size[1]} pixels. Scale it as they were scaled."
            )
        log.warning("%s is for images %d pixels wide, so it is scaled to the depth images.", name, width)
    return np.array([[fx * scale, 0, cx * scale], [0, fy * scale, cy * scale], [0, 0, 1.0]])


def _small_table(file: Path) -> np.ndarray:
    _check_size(file)
    table = open_table(file, 3)
    return np.concatenate(list(table.chunks(table.filled)))


def _check_size(file: Path) -> None:
    if file.stat().st_size > MAX_SIDE_FILE_BYTES:
        raise InputError(f"{file} is too large to hold one calibration. Remove or rename it.")
