import laspy
import numpy as np
import pytest
import shapely
import yaml
from mcap.reader import make_reader
from PIL import Image
from plyfile import PlyData
from pypcd4 import PointCloud
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import pix2g_kg
from pix2g_kg.exporters.formats import export
from pix2g_kg.exporters.layers import graph_layers
from pix2g_kg.exporters.palette import colour_of
from pix2g_kg.exporters.room_colours import colour_by_room
from pix2g_kg.schema.shapes import footprint
from tests.exporters.buildings import change, designed, office

FAR = (500_000, 5_800_000)


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """A site built from the Nav2 export of the hand-made office."""
    folder = tmp_path_factory.mktemp("mapped")
    graph = office(storeys=1, origin=FAR, yaw=0.3)
    pix2g_kg.build(export(designed(graph), folder / "map.yaml")[0], db=folder / "site")
    with pix2g_kg.open(folder / "site") as site:
        yield graph, site


def test_a_nav2_map_reads_back_as_the_same_rooms(mapped):
    graph, site = mapped
    found = [footprint(room) for room in site.graph().labelled("Room")]
    assert len(found) == 4
    for outline in map(footprint, graph.labelled("Room")):
        assert max((outline & other).area / (outline | other).area for other in found) > 0.93


def test_the_mask_keeps_out_of_closed_rooms_furniture_and_stairwells(tmp_path):
    export(change(designed(office()), "s1:room:7", no_go=True), tmp_path / "map.yaml")
    about = yaml.safe_load((tmp_path / "map_level1_keepout.yaml").read_text())
    cells = np.asarray(Image.open(tmp_path / about["image"]))[::-1]
    spots = {"closed room": (6, 4), "table": (1.6, 1), "stairwell": (3, 7.4), "floor": (2, 4), "corridor": (9, 6)}
    index = {
        name: (np.subtract(xy, about["origin"][:2]) // about["resolution"]).astype(int) for name, xy in spots.items()
    }
    assert [name for name, (x, y) in index.items() if cells[y, x] == 0] == ["closed room", "table", "stairwell"]


def test_points_take_the_room_of_their_own_storey():
    points = np.array([[2, 2, 0.0], [2, 2, 2.7], [2, 2, 3.0], [2, 0.07, 4], [6, 6, 1], [2, -3, 1]])
    assert colour_by_room(office(), [points]).rooms.tolist() == [2, 2, 6, 6, 1, 0]
    assert len(colour_by_room(office(), [points], ceilings=False).points) == 5


@pytest.mark.parametrize("extension", [".ply", ".pcd", ".las", ".laz"])
def test_the_cloud_keeps_far_coordinates_and_carries_rooms_and_labels(mapped, tmp_path, extension):
    _, site = mapped
    (path,) = site.export(tmp_path / f"cloud{extension}")
    readers = {".ply": lambda p: PlyData.read(p)["vertex"], ".pcd": lambda p: PointCloud.from_path(p).pc_data}
    cloud = readers.get(extension, laspy.read)(path)
    for room in site.graph().labelled("Room"):
        own = np.asarray(cloud["room"]) == int(room.uid.rpartition(":")[2])
        points = shapely.points(*(np.asarray(cloud[axis])[own] for axis in "xy"))
        assert len(points) > 100
        assert shapely.distance(footprint(room), points).max() < 0.2
        if extension == ".ply":
            assert set(zip(*(cloud[c][own] for c in ("red", "green", "blue")), strict=True)) == {colour_of(room.uid)}
    assert np.asarray(cloud["label"]).any()


def messages(path):
    """Decoded with nothing but the definitions in the file, as Foxglove does."""
    with path.open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            types = get_typestore(Stores.EMPTY)
            types.register(get_types_from_msg(schema.data.decode(), schema.name))
            yield channel.topic, types.deserialize_cdr(message.data, schema.name)


def test_the_bag_holds_the_frame_the_layers_and_the_cloud(mapped, tmp_path):
    bag = dict(messages(mapped[1].export(tmp_path / "site.mcap")[0]))
    offset = bag["/tf_static"].transforms[0].transform.translation
    assert (offset.x, offset.y) == FAR
    markers = bag["/pix2g/graph"].markers
    assert len({(marker.ns, marker.id) for marker in markers}) == len(markers)
    assert [marker.ns for marker in markers].count("rooms") == 4
    assert 1 < np.abs(bag["/pix2g/cloud"].data.view("<f4").reshape(-1, 4)[:, :3]).max() < 20


def test_layers_stack_above_the_building_and_each_node_hangs_from_one_above():
    layers = graph_layers(office())
    heights = [[ball.centre[2] for ball in layer.balls] for layer in layers]
    assert [layer.label for layer in layers] == ["Object", "Scene", "Room", "Building"]
    assert all(max(lower) < min(upper) for lower, upper in zip([[6], *heights], heights, strict=False))
    assert [len(layer.down) for layer in layers] == [18, 18, 6, 8]
    assert len(layers[2].across) == 7
