"""Small buildings as the clouds that a scan from inside gives, with their true measures."""

import numpy as np
import shapely

from pix2g_kg.structure.segmentation import classical
from pix2g_kg.structure.storeys.floors import Floor
from pix2g_kg.structure.survey import survey
from pix2g_kg.structure.topdown import CELL, TopDown

DENSITY = 300
"""Points per square metre."""
HEIGHT = 2.7
PARTITION = 0.14
ROOMS = [(0, 0, 4.2, 4.6), (4.34, 0, 8.0, 4.6), (8.14, 0, 13.0, 4.6), (0, 4.74, 13.0, 6.9)]
"""Three offices and a corridor."""
DOORS = [(x, 4.6, x + 0.9, 4.74, 0, 2.1) for x in (1.0, 5.2, 11.2)]
"""A hole is left, bottom, right, top, sill and head."""
WINDOW = (1.4, -0.3, 2.9, 0, 0.9, 2.2)
FRONT_DOOR = (13.0, 5.3, 13.3, 6.3, 0, 2.1)


def sheet(corner, u, v, seed=0):
    """Points on the parallelogram with edges u and v."""
    rng = np.random.default_rng([seed, int(abs(np.dot(corner, (911, 353, 97))))])
    count = round(DENSITY * np.linalg.norm(np.cross(u, v)))
    return corner + rng.random((count, 2)) @ np.array([u, v], float) + rng.normal(0, 0.01, (count, 3))


def faces(left, bottom, right, top, low, high, sides="LRBT"):
    """Of a box: Left, Right, Bottom, Top, Floor and Ceiling."""
    x, y, z = np.diag([right - left, top - bottom, high - low])
    corner = np.array([left, bottom, low], float)
    every = {"L": (0, y, z), "R": (x, y, z), "B": (0, x, z), "T": (y, x, z), "F": (0, x, y), "C": (z, x, y)}
    return np.vstack([sheet(corner + every[side][0], *every[side][1:]) for side in sides])


def storey(rooms=ROOMS, holes=(*DOORS, WINDOW, FRONT_DOOR), *, floor=True, ceiling=True, z=0.0, height=HEIGHT):
    points = np.vstack([faces(*room, 0, height) for room in rooms])
    parts = [faces(*room, 0, height, side) for room in rooms for side in "F" * floor + "C" * ceiling]
    for left, bottom, right, top, sill, head in holes:
        low, high = np.array([left - 0.04, bottom - 0.04, sill]), np.array([right + 0.04, top + 0.04, head])
        points = points[~((points > low - (0, 0, 0.04)) & (points < high)).all(1)]
        reveals = ("LR" if right - left > top - bottom else "BT") + "F" * (floor or sill > 0) + "C" * (head < height)
        parts.append(faces(left, bottom, right, top, sill, head, reveals))
    for left, bottom, right, top in rooms:
        if min(right - left, top - bottom) > 3:
            parts.append(faces(left + 1.2, bottom + 1.2, left + 2.7, bottom + 2.0, 0, 0.75, "LRBTC"))
            parts.append(faces(right - 1.3, top - 2.0, right - 0.8, top - 1.5, 0, 1.0, "LRBTC"))
    return np.vstack([points, *parts]) + np.array([0, 0, z])


def flight(x, y, rise, width=1.0):
    """Treads and risers that climb along x."""
    steps = round(rise / 0.175)
    boxes = [
        (x + 0.28 * k, y, x + 0.28 * (k + 1), y + width, rise * k / steps, rise * (k + 1) / steps) for k in range(steps)
    ]
    return np.vstack([faces(*box, "LC") for box in boxes])


def turn(axis, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.roll([[1, 0, 0], [0, cos, -sin], [0, sin, cos]], "xyz".index(axis), (0, 1))


def voxel_filtered(points, edge):
    _, cube, counts = np.unique(np.floor(points / edge) @ (1e8, 1e4, 1), return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(cube, axis) / counts for axis in points.T])


def write_ply(path, points):
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property double {axis}\n" for axis in "xyz") + "end_header\n"
    path.write_bytes(header.encode() + np.ascontiguousarray(points).tobytes())
    return path


def view_of(points):
    low, high = np.floor(points.min(0) / CELL).astype(int) - 10, np.ceil(points.max(0) / CELL).astype(int) + 10
    view = TopDown.blank((int(low[1]), int(low[0])), (high[1] - low[1], high[0] - low[0]), 0.0)
    view.mark(points)
    return view


def plan_of(points):
    view = view_of(points)
    return survey(view, classical.segment(view), points, Floor.flat(0))


def cells_in(shape, size=(300, 300)):
    rows, cols = np.indices(size)
    return shapely.contains_xy(shape, (cols + 0.5) * CELL, (rows + 0.5) * CELL)
