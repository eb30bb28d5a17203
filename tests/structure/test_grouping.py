import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pix2g_kg.structure.fusion.voxels import voxel_filtered
from pix2g_kg.structure.grouping import grouped, sorted_with_order
from pix2g_kg.structure.raster import cell_counts, relabelled


@given(st.lists(st.integers(0, 9)) | st.lists(st.integers(-(2**63), 2**63 - 1)))
def test_keys_of_any_size_are_sorted_and_grouped_as_numpy_does_it(values):
    keys = np.array(values, np.int64)
    assert np.array_equal(sorted_with_order(keys)[1], np.argsort(keys, kind="stable"))
    assert all(map(np.array_equal, grouped(keys), np.unique(keys, return_inverse=True)))


@given(st.integers(0, 99), st.sampled_from([0, -7, 5e6]))
def test_the_voxel_filter_keeps_the_first_point_of_each_cube_however_far_from_the_origin(seed, offset):
    points = np.random.default_rng(seed).uniform(-1, 1, (200, 3)) + offset
    firsts = np.unique(np.floor(points / 0.5), axis=0, return_index=True)[1]
    assert np.array_equal(voxel_filtered(points, 0.5), points[firsts])


@given(st.integers(0, 99))
def test_labels_are_counted_and_replaced_run_by_run(seed):
    rng = np.random.default_rng(seed)
    labels, numbers = rng.integers(4, size=(5, 3)).repeat(4, axis=1)[:, 1:], rng.integers(9, size=4)
    assert np.array_equal(relabelled(labels, numbers), numbers[labels])
    assert np.array_equal(cell_counts(labels, 6), np.bincount(labels.ravel(), minlength=6))
