"""Points and cells out of PointCloud2, LaserScan and OccupancyGrid messages."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from pix2g_kg.ingest.carmen import fan_points
from pix2g_kg.ingest.reading import returns_only
from pix2g_kg.schema.observations import FREE, OCCUPIED, UNSEEN
from pix2g_kg.schema.settings import RosSettings
from pix2g_kg.schema.validation import MAX_COORDINATE_M, MAX_RANGE_M

OCCUPIED_FROM_PERCENT, FREE_BELOW_PERCENT = 55, 45
"""Most SLAM systems publish only 0 and 100. Cartographer publishes odds that start at 50."""

_FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}


def has_coordinates(cloud: Any) -> bool:
    return set("xyz") <= {field.name.lower() for field in cloud.fields}


def cloud_points(message: Any, *, in_sensor_frame: bool) -> np.ndarray:
    """(n, 3) returns. Only x, y and z are looked at, so padding and the other fields may be anything."""
    precision = np.float32 if in_sensor_frame else np.float64
    fields = {field.name.lower(): field for field in message.fields}
    shape, step = (message.height, message.width), message.point_step
    if not message.height * message.width:
        return np.empty((0, 3), precision)
    if step < 3 or message.height * message.width * step > len(message.data):
        raise ValueError(f"a cloud claims {message.height} x {message.width} points in {len(message.data)} bytes")
    # Some drivers leave row_step at 0, or at that of the cloud before they filtered it.
    padded = message.width * step < message.row_step <= len(message.data) // message.height
    strides = (message.row_step if padded else message.width * step, step)
    points = np.empty((*shape, 3), precision)
    for column, field in enumerate(fields[axis] for axis in "xyz"):
        number = (">" if message.is_bigendian else "<") + _FIELD_TYPES[field.datatype]
        with np.errstate(over="ignore", invalid="ignore"):
            points[..., column] = np.ndarray(shape, number, message.data, field.offset, strides)
    return returns_only(points.reshape(-1, 3), MAX_RANGE_M if in_sensor_frame else MAX_COORDINATE_M)


def laser_points(message: Any) -> np.ndarray:
    # A beam that hit nothing is infinite, or at or just under range_max, depending on the driver.
    farthest = 0.999 * message.range_max if message.range_max > 0 else np.inf
    return fan_points(message.ranges, message.angle_min, message.angle_increment, max(message.range_min, 0), farthest)


def within(points: np.ndarray, settings: RosSettings) -> np.ndarray:
    if not settings.min_range and not settings.max_range:
        return points
    ranges = np.sqrt(np.einsum("ij,ij->i", points, points))
    return points.compress((ranges >= settings.min_range) & (ranges <= (settings.max_range or np.inf)), axis=0)


def grid_cells(message: Any) -> np.ndarray:
    percent = message.data.reshape(message.info.height, message.info.width)
    cells = np.full(percent.shape, UNSEEN, np.int8)
    cells[(percent >= 0) & (percent < FREE_BELOW_PERCENT)] = FREE
    cells[percent >= OCCUPIED_FROM_PERCENT] = OCCUPIED
    return cells


def updated_grid(grid: Any, update: Any) -> Any:
    """A copy of the OccupancyGrid with the OccupancyGridUpdate's rectangle painted in."""
    percent = grid.data.reshape(grid.info.height, grid.info.width).copy()
    if not (0 <= update.x <= grid.info.width - update.width and 0 <= update.y <= grid.info.height - update.height):
        raise ValueError("the update lies outside the last whole map")
    patch = update.data.reshape(update.height, update.width)
    percent[update.y : update.y + update.height, update.x : update.x + update.width] = patch
    return replace(grid, header=replace(grid.header, stamp=update.header.stamp), data=percent.ravel())
