"""The map as other processes read it from the site folder."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.store import records
from pix2g_kg.store.folder import SiteFolder
from pix2g_kg.structure.fusion.sparse_map import SparseMap, TileKey, tile_name
from pix2g_kg.structure.fusion.tiles import TileView
from pix2g_kg.structure.fusion.voxels import TILE, corner_of, places_in
from pix2g_kg.structure.fusion.windows import assemble
from pix2g_kg.structure.storeys.floors import Floor
from pix2g_kg.structure.storeys.shapes import nearest_level
from pix2g_kg.structure.topdown import CELL, TopDown

LASER_HEIGHT = 0.3
"""Metres above the floor at which the cells of a 2-D map are drawn as points."""


class StoredMap:
    """Cheap to make, and each call reads what is committed then. A site from a design model has an empty map."""

    def __init__(self, folder: SiteFolder) -> None:
        self.folder = folder
        self._records = Checkpoint(folder)

    def is_empty(self) -> bool:
        return self.folder.state("map/count") is None

    def elevations(self) -> list[float]:
        """Of the floors. The first part of a tile's key is an index into these."""
        return [floor.elevation for floor in self._floors()]

    def view(self, key: TileKey) -> TileView | None:
        """The tile from above, as last segmented."""
        return self._records.get(tile_name("view", key), TileView)

    def top_down(self, elevation: float, bounds: tuple[float, float, float, float]) -> TopDown:
        """The storey nearest that elevation, as last segmented, within left, bottom, right and top."""
        left, bottom, right, top = (value / CELL for value in bounds)
        box = math.floor(bottom), math.floor(left), math.floor(top) + 1, math.floor(right) + 1
        floors = self._floors()
        if not floors:
            return assemble({}, box, elevation)
        level = nearest_level([floor.elevation for floor in floors], elevation)
        views = {place: self.view((level, *place)) for place in places_in(*bounds)}
        return assemble({place: view for place, view in views.items() if view}, box, floors[level].elevation)

    def tile_corners(self, elevation: float) -> np.ndarray:
        """(n, 2) x and y of the least and the greatest corner of each tile of the storey nearest that elevation."""
        prefix = f"map/view/{nearest_level(self.elevations(), elevation)}/"
        places = [key.removeprefix(prefix).split("/") for key in self.folder.state_keys(prefix)]
        least = np.array(places, int).reshape(-1, 2)[:, ::-1] * TILE
        return np.vstack([least, least + TILE])

    def points(self) -> Iterator[np.ndarray]:
        """(n, 3) points of one tile at a time, with a point for each voxel and for each occupied cell of a 2-D map."""
        floors, sparse = self._floors(), SparseMap(Checkpoint(self.folder))
        keys = sparse.keys()
        for start in range(0, len(keys), 64):
            for key, tile in sparse.tiles(keys[start : start + 64]).items():
                rows, cols = np.nonzero(tile.odds > 0)
                flat = np.array([(cols + 0.5) * CELL, (rows + 0.5) * CELL, np.full(len(rows), LASER_HEIGHT)])
                # Each coordinate stays together in memory, which makes all that follows quicker.
                points = (np.hstack([tile.voxels.means, flat]) + corner_of(key[1:])[:, None]).T
                if len(points):
                    points[:, 2] += floors[key[0]].height_at(points)
                    yield points

    def trajectories(self) -> dict[str, np.ndarray]:
        """For each robot, (n, 4) time, x, y and z of its sensor at each sweep that is kept."""
        trajectories = defaultdict(list)
        for sweep in sorted(self._records.values("map/sweep/", records.Sweep), key=lambda sweep: sweep.number):
            trajectories[sweep.robot].append((sweep.time, *sweep.map_from_sensor[:3, 3]))
        return {robot: np.array(trajectory) for robot, trajectory in trajectories.items()}

    def _floors(self) -> list[Floor]:
        return self._records.get("map/floors", list[Floor]) or []
