import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pix2g_kg.schema.observations import FREE, OCCUPIED, Grid
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.structure.fusion.rays import RangeImage, free_fan
from pix2g_kg.structure.fusion.submaps import patches_of_grid
from pix2g_kg.structure.fusion.voxels import TILE_CELLS, voxelise
from pix2g_kg.structure.topdown import CELL, TopDown

offsets = st.sampled_from([0.0, -37.3, 5_800_000.0])


@given(st.integers(0, 1000), offsets)
def test_tiles_hold_the_same_columns_as_marking_the_points(seed, offset):
    points = np.random.default_rng(seed).uniform(-1, 7, (300, 3)) + np.array([offset, -offset, 0])
    tiles = voxelise(points)
    assert tiles
    for (row, col), voxels in tiles.items():
        view = TopDown.blank((row * TILE_CELLS, col * TILE_CELLS), (TILE_CELLS, TILE_CELLS), 0.0)
        view.mark(points)
        assert np.array_equal(view.columns, voxels.columns())


@given(st.floats(-np.pi, np.pi), st.sampled_from([0.02, 0.05, 0.1]), offsets)
def test_a_grid_keeps_its_area_and_its_thin_wall_at_any_angle(yaw, resolution, offset):
    cells = np.full((round(4 / resolution),) * 2, FREE, np.int8)
    cells[len(cells) // 2] = OCCUPIED
    patches = patches_of_grid(Grid(cells=cells, resolution=resolution, map_from_grid=planar_pose(offset, 1, yaw)))
    wall, free = (sum(getattr(patch, name).sum() for patch in patches.values()) for name in ("occupied", "free"))
    assert abs((wall + free) * CELL**2 - 16) < 0.5
    assert wall * CELL > 2.8


@given(st.floats(1.5, 9))
def test_rays_free_what_they_pass_and_nothing_behind_their_returns(radius):
    azimuth, elevation = np.meshgrid(np.radians(np.arange(0, 360, 0.5)), np.radians(np.arange(-15, 16, 2)))
    shell = radius * np.stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)], axis=-1).reshape(-1, 3)
    probes = np.array([[radius / 2, 0, 0], [0, -radius, 0], [-radius - 1, 0, 0], [0.3, 0, 0.5]], np.float32)
    assert RangeImage(shell).sees_through(probes.T).tolist() == [True, False, False, False]
    assert 0.85 < free_fan(shell, np.array([10.0, 10.0]), (400, 400)).sum() * CELL**2 / (np.pi * radius**2) < 1
