import io
from collections import Counter

import numpy as np
import pytest
import shapely
from PIL import Image

import pix2g_kg
from pix2g_kg.queries.measured import FLOOR, SOLID, MeasuredMap, picture_metres
from pix2g_kg.queries.review import review
from tests.exporters.buildings import change, office
from tests.mapping.floors import grid, room_at
from tests.service.rig import mapped


def test_the_graph_alone_shows_odd_doors_and_rooms():
    graph = office()
    assert [doubt["kind"] for doubt in review(graph)] == ["one-sided door"]
    change(graph, "s1:door:1", corrected=True)
    change(graph, "s1:door:2", state="shut")
    change(graph, "s1:door:3", width=0.4)
    change(graph, "s1:room:4", explored=0.2)
    graph.remove_node("s1:stair:1")
    found = {doubt["kind"]: doubt["uids"] for doubt in review(graph)}
    assert len(found.pop("unreachable")) == 4
    assert found == {"shut door": ["s1:door:2"], "narrow door": ["s1:door:3"], "little seen": ["s1:room:4"]}


def test_the_measurements_show_a_missed_door_and_floor_in_no_room(tmp_path):
    with pix2g_kg.open(mapped(tmp_path / "site", grid(x=-20))) as site:
        measured = MeasuredMap(site.reader.folder)
        assert review(site.graph(), measured) == []
        door, room = min(site.graph().labelled("Door"), key=lambda door: door["x"]), room_at(site.graph(), -9, 5)
        lacking = site.reader.folder.graph()
        lacking.remove_node(door.uid)
        lacking.remove_node(room.uid)
        doubts = review(lacking, measured)

        site.delete_opening(door.uid)
        site.delete_room(room.uid)
        site.split_room(room_at(site.graph(), -13, 5).uid, [-14, 5], [-12, 5], wall=True)
        assert {doubt["kind"] for doubt in review(site.graph(), measured)} == {"unreachable", "one-sided door"}
    found = {doubt["kind"]: doubt for doubt in doubts}
    assert Counter(doubt["kind"] for doubt in doubts)["wall gap"] == 1
    assert found["wall gap"]["position"][:2] == pytest.approx([-17, 3], abs=0.1)
    assert found["wall gap"]["width"] == pytest.approx(0.9, abs=0.1)
    patch = shapely.from_wkt(found["loose floor"]["outline"])
    assert 10 < patch.area < 18
    assert shapely.contains_xy(patch, -9, 5)


def test_a_door_across_a_measured_wall_is_doubted(tmp_path):
    with pix2g_kg.open(mapped(tmp_path / "site")) as site:
        graph = site.reader.folder.graph()
        door = graph.labelled("Door")[0]
        doubts = review(change(graph, door.uid, x=door["x"] + 1), MeasuredMap(site.reader.folder))
    assert [doubt["kind"] for doubt in doubts] == ["wall gap", "blocked door"]


def test_a_side_with_no_wall_is_listed_with_its_ends(tmp_path):
    with pix2g_kg.open(mapped(tmp_path / "site")) as site:
        graph = site.reader.folder.graph()
        graph.remove_node(min(graph.labelled("Wall"), key=lambda wall: wall["y"]).uid)
        (doubt,) = review(graph, MeasuredMap(site.reader.folder))
    assert doubt["kind"] == "open side"
    assert sorted([doubt["start"], doubt["end"]]) == pytest.approx(np.array([[1, 1, 0], [13, 1, 0]]), abs=0.2)


@pytest.mark.parametrize("zoom", [0, 1, 3])
def test_tiles_show_walls_where_they_are_and_change_only_with_the_map(tmp_path, zoom):
    def shade_at(x, y):
        (column, across), (row, up) = divmod(x / picture_metres(zoom), 1), divmod(y / picture_metres(zoom), 1)
        picture = np.asarray(Image.open(io.BytesIO(measured.storey(0).picture(int(row), int(column), zoom))))
        return picture[int((1 - up) * len(picture)), int(across * len(picture))]

    with pix2g_kg.open(mapped(tmp_path / "site", grid(x=-20))) as site:
        measured = MeasuredMap(site.reader.folder)
        assert [shade_at(-15.01, 5.01), shade_at(-13.01, 5.01), shade_at(-5.01, 5.01)] == [SOLID, FLOOR, 0]
        before = measured.storey(0).pictures(zoom)
        site.rename(room_at(site.graph(), -9, 5).uid, "Pantry")
        assert measured.storey(0).pictures(zoom) == before
        mapped(tmp_path / "site", grid(rooms=4, x=-20))
        assert measured.storey(0).pictures(zoom) != before
        assert shade_at(-5.01, 5.01) == FLOOR
