"""Sends scans from a driver of your own: python own_lidar.py http://localhost:8765"""

import sys
import time
from collections.abc import Iterator

import numpy as np

from pix2g_kg import Sender
from pix2g_kg.schema.observations import Scan
from pix2g_kg.schema.transforms import planar_pose


def sweeps() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Put your driver and your SLAM system here. This is a 2-D laser that crosses a room of 6 m by 4 m."""
    angles = np.linspace(0.001, 2 * np.pi, 720)
    rays = np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=1)
    for x in np.linspace(-2, 2, 20):
        to_walls = (np.copysign([3, 2], rays[:, :2]) - [x, 0]) / rays[:, :2]
        yield rays * to_walls.min(axis=1, keepdims=True), planar_pose(x, 0, yaw=0, z=0.3)


with Sender(sys.argv[1], robot="scout") as sender:
    for points, map_from_sensor in sweeps():
        sender.send(Scan(points=points, map_from_sensor=map_from_sensor, planar=True, time=time.time()))
