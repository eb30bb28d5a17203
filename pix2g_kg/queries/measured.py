"""The measured map as a picture from above, at any zoom: the occupancy grid, or a slice of the cloud."""

from __future__ import annotations

import io
import threading
from collections import defaultdict
from collections.abc import Callable
from itertools import product

import numpy as np
from cachetools import LRUCache
from PIL import Image

from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.store.folder import SiteFolder
from pix2g_kg.structure.bands import UNDERFOOT
from pix2g_kg.structure.fusion.tiles import TileView
from pix2g_kg.structure.fusion.voxels import TILE_CELLS, Place
from pix2g_kg.structure.storeys.shapes import nearest_level
from pix2g_kg.structure.topdown import CELL, band

UNSEEN, FLOOR, LOW, TALL, SOLID = range(5)
"""The shades of a cell. From afar a pixel takes the highest shade among its cells, so that thin walls stay."""
COLOURS = np.array(
    [(0, 0, 0, 0), (206, 230, 255, 84), (20, 22, 30, 70), (20, 22, 30, 160), (20, 22, 30, 255)], dtype=np.uint8
)
"""RGBA of each shade."""
PICTURE_PIXELS = 256
"""Along the edge of one picture tile."""
FURTHEST_ZOOM = 7
"""At zoom n a pixel is 2**n cells wide. At this one it is a whole tile of the map."""
_SLICE = band(0.25, 1.85)
"""Metres above the floor: over sills and under lintels, so that an open door shows as a gap."""
_LAYERS_OF_SHADE = (1, 3, 7)
"""How many 10 cm layers of the slice hold points in a cell that is LOW, TALL or SOLID."""
_CACHE_BYTES = 32 << 20

Render = Callable[[TileView], np.ndarray]


def shades(view: TileView) -> np.ndarray:
    """uint8. Walls come out darker than furniture, since they fill more of the slice."""
    cells = view.free.astype(np.uint8)
    if view.columns.any():
        cells[view.columns & UNDERFOOT != 0] = FLOOR
        layers = np.bitwise_count(view.columns & _SLICE)
        for shade, fewest in zip((LOW, TALL, SOLID), _LAYERS_OF_SHADE, strict=True):
            cells[layers >= fewest] = shade
    cells[view.occupied] = SOLID
    return cells


def png_of(cells: np.ndarray) -> bytes:
    """Shades as a picture with a clear background. The first row is at the top."""
    image = Image.fromarray(cells)
    image.putpalette(COLOURS.tobytes(), "RGBA")
    image.save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()


class MeasuredMap:
    """Decodes a tile of the map once, and again only when the mapper has changed it. Safe across threads."""

    def __init__(self, folder: SiteFolder) -> None:
        self.folder, self._stored = folder, StoredMap(folder)
        self._cache: LRUCache[object, np.ndarray] = LRUCache(_CACHE_BYTES, getsizeof=lambda cells: cells.nbytes + 400)
        self._lock = threading.Lock()

    def storey(self, elevation: float) -> MeasuredStorey:
        """The storey nearest to this elevation, as it is now."""
        with self.folder.steady() as db:
            site, elevations = self.folder.site, self._stored.elevations()
            level = nearest_level(elevations, elevation) if elevations else 0
            # Each write of a key gives its row a higher id, and the ids can be read without the values.
            rows = db.execute("SELECT key, rowid FROM state WHERE key GLOB ?", (f"map/view/{level}/*",)).fetchall()
        versions = {}
        for key, version in rows:
            _, row, column = key.rsplit("/", 2)
            versions[int(row), int(column)] = version

        def tile(place: Place, render: Render, zoom: int) -> np.ndarray:
            key = site, level, place, versions[place], render, zoom
            with self._lock:
                if key not in self._cache:
                    view = self._stored.view((level, *place))
                    if view is None:
                        raise SiteError("The site was replaced while its measurements were read. Ask again.")
                    self._cache[key] = _from_afar(render(view), zoom)
                return self._cache[key]

        return MeasuredStorey(versions, tile)


class MeasuredStorey:
    def __init__(self, versions: dict[Place, int], tile: Callable[[Place, Render, int], np.ndarray]) -> None:
        self.versions = versions
        """For each tile of the map, a number that rises when it changes."""
        self.tile = tile
        """What a `Render` makes of the tile at a place, at a zoom."""

    def shades(self, first: Place, end: Place, zoom: int = 0) -> np.ndarray:
        """The map's tiles from `first` up to `end` as one array, with y rising along the rows."""
        edge = TILE_CELLS >> zoom
        cells = np.zeros(((end[0] - first[0]) * edge, (end[1] - first[1]) * edge), np.uint8)
        for row, column in self.versions:
            if first[0] <= row < end[0] and first[1] <= column < end[1]:
                top, left = (row - first[0]) * edge, (column - first[1]) * edge
                cells[top : top + edge, left : left + edge] = self.tile((row, column), shades, zoom)
        return cells

    def shades_at(self, points: np.ndarray) -> np.ndarray:
        """The shade under each of (..., 2) points."""
        places, within = np.divmod(np.floor(points[..., ::-1] / CELL).astype(np.int64), TILE_CELLS)
        found = np.zeros(points.shape[:-1], np.uint8)
        rows, columns = places[..., 0], places[..., 1]
        for place in self.versions.keys() & product(np.unique(rows).tolist(), np.unique(columns).tolist()):
            here = (rows == place[0]) & (columns == place[1])
            found[here] = self.tile(place, shades, 0)[tuple(within[here].T)]
        return found

    def pictures(self, zoom: int) -> list[tuple[int, int, int]]:
        """The row, column and version of each picture tile that shows something."""
        span = _tiles_in_a_picture(zoom)
        versions: dict[Place, int] = defaultdict(int)
        for (row, column), version in self.versions.items():
            versions[row // span, column // span] += version
        return [(*place, version) for place, version in versions.items()]

    def picture(self, row: int, column: int, zoom: int) -> bytes:
        """A PNG with y up."""
        span = _tiles_in_a_picture(zoom)
        cells = self.shades((row * span, column * span), ((row + 1) * span, (column + 1) * span), zoom)
        return png_of(cells[::-1])


def picture_metres(zoom: int) -> float:
    return (PICTURE_PIXELS << zoom) * CELL


def _tiles_in_a_picture(zoom: int) -> int:
    return (PICTURE_PIXELS << zoom) // TILE_CELLS


def _from_afar(cells: np.ndarray, zoom: int) -> np.ndarray:
    for _ in range(zoom):
        cells = np.maximum(cells[::2], cells[1::2])
        cells = np.maximum(cells[:, ::2], cells[:, 1::2])
    return cells
