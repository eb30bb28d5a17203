from statistics import mean

import numpy as np
import pytest
from msgspec.structs import replace as altered

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.semantics.point_labels import Labeller
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.scoring import class_ious
from tests.semantics.rig import Rig


@pytest.fixture(scope="module")
def mapped():
    world, truth = make_office(4, 1, 5), {}
    frames = list(walk(world, 4, scan_rate=0, depth=True, labels=truth))
    return Rig(world).feed(frames), frames[::12], truth


def test_pixels_get_the_class_of_what_they_show(mapped):
    rig, frames, truth = mapped
    labeller = Labeller(rig.graph)
    found = np.concatenate([np.array(labeller.names)[labeller.pixels(f)][f.depth > 0] for f in frames])
    ious = class_ious(np.concatenate([truth[f.seq][f.depth > 0] for f in frames]), found)
    assert min(ious[name] for name in ("floor", "wall", "ceiling")) > 0.9
    assert mean(ious.values()) > 0.8


def test_a_frame_is_placed_by_the_transform_on_the_site(mapped):
    rig, frames, _ = mapped
    graph, map_from_input = Graph(rig.graph.nodes.values()), planar_pose(5, 5, 1.0)
    site = graph.nodes[rig.site]
    graph.put_node(altered(site, props=site.props | {"map_from_input": map_from_input.ravel().tolist()}))
    raw = altered(frames[3], map_from_camera=np.linalg.inv(map_from_input) @ frames[3].map_from_camera)
    assert np.array_equal(Labeller(graph).pixels(raw), Labeller(rig.graph).pixels(frames[3]))


def test_points_far_from_everything_are_unknown(mapped):
    labeller = Labeller(mapped[0].graph)
    assert labeller.names[labeller(np.array([[500.0, 0, 1]]))[0]] == "unknown"
    assert labeller(np.empty((0, 3))).shape == (0,)


def test_a_frame_without_depth_is_refused(mapped):
    with pytest.raises(InputError, match="no depth"):
        Labeller(mapped[0].graph).pixels(altered(mapped[1][0], depth=None))
