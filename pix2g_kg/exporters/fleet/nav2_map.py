"""A map for Nav2's `map_server` and a mask for its keep-out filter, one pair for each level."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import yaml
from PIL import Image

from pix2g_kg.exporters.fleet.levels import levels_of
from pix2g_kg.exporters.fleet.occupancy import BORDER, FREE, OCCUPIED, UNKNOWN, Grid, kept_out, occupancy
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.schema.graph import Graph
from pix2g_kg.structure.topdown import CELL


def write_nav2_map(graph: Graph, path: Path, stored: StoredMap | None, robot: str | None) -> None:
    for level in levels_of(graph, stored, robot):
        grid = _cropped(occupancy(graph, level, stored))
        mask = Grid(np.full_like(grid.cells, FREE), grid.origin)
        mask.paint(kept_out(graph, level), OCCUPIED)
        _save(_resampled(grid, level.robot_from_plan, UNKNOWN), level.file(path, ".yaml"), level.notes)
        _save(_resampled(mask, level.robot_from_plan, FREE), level.file(path, ".yaml", "_keepout"), level.notes)


def _cropped(grid: Grid) -> Grid:
    left, bottom, width, height = cv2.boundingRect((grid.cells != UNKNOWN).view(np.uint8))
    border = round(BORDER / CELL)
    first_row, first_column = max(bottom - border, 0), max(left - border, 0)
    cells = grid.cells[first_row : bottom + height + border, first_column : left + width + border]
    return Grid(cells, grid.origin + np.array([first_column, first_row]) * CELL)


def _resampled(grid: Grid, robot_from_plan: np.ndarray, beyond: int) -> Grid:
    """Along the robot's own axes, since Nav2's costmaps ignore the yaw of a map's origin."""
    turn = robot_from_plan[:, :2]
    origin = robot_from_plan @ (*grid.origin, 1)
    if np.allclose(turn, np.eye(2), atol=1e-6):
        return Grid(grid.cells, origin)
    height, width = grid.cells.shape
    corners = np.array([(0, 0), (width, 0), (0, height), (width, height)]) @ turn.T
    low = corners.min(axis=0)
    size = np.ceil(corners.max(axis=0) - low).astype(int).tolist()
    # OpenCV counts from the middle of the first cell, and the origin is its corner.
    new_from_old = np.column_stack([turn, turn @ (0.5, 0.5) - low - 0.5])
    cells = cv2.warpAffine(grid.cells, new_from_old, size, flags=cv2.INTER_NEAREST, borderValue=beyond)
    # Picking the nearest cell skips some, which must not cost an obstacle.
    obstacles = np.argwhere(grid.cells == OCCUPIED)[:, ::-1]
    columns, rows = np.rint(obstacles @ turn.T + new_from_old[:, 2]).astype(int).T
    cells[rows, columns] = OCCUPIED
    return Grid(cells, origin + low * CELL)


def _save(grid: Grid, path: Path, notes: list[str]) -> None:
    image = path.with_suffix(".pgm")
    Image.fromarray(grid.cells[::-1]).save(image)
    origin = [*grid.origin.round(4).tolist(), 0.0]
    fields = {"image": image.name, "mode": "trinary", "resolution": CELL, "origin": origin, "negate": 0}
    fields |= {"occupied_thresh": 0.65, "free_thresh": 0.196}
    comments = "".join(f"# {note}\n" for note in notes)
    path.write_text(comments + yaml.safe_dump(fields, sort_keys=False, default_flow_style=None))
