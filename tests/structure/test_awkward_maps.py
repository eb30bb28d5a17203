"""2-D maps whose rooms are not closed in by walls, through the whole build."""

import cv2
import numpy as np
import pytest
import shapely

import pix2g_kg
from tests.structure.clouds import cells_in

SIZE = (320, 320)
HALL = shapely.box(1, 1, 13, 7)
WALLS = HALL.buffer(0.15, join_style="mitre") - HALL


def build(folder, free, occupied):
    return build_image(folder, np.select([cells_in(occupied, SIZE), cells_in(free, SIZE)], [0, 254], 205))


def build_image(folder, image):
    cv2.imwrite(str(folder / "map.png"), image[::-1].astype(np.uint8))
    keys = "resolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.25\n"
    (folder / "map.yaml").write_text(f"image: map.png\n{keys}")
    return pix2g_kg.build(folder / "map.yaml", db=folder / "site").graph


def test_rooms_joined_by_a_three_metre_opening_stay_apart(tmp_path):
    graph = build(tmp_path, HALL, WALLS | (shapely.box(7, 1, 7.15, 7) - shapely.box(6, 2.5, 8, 5.5)))
    assert sorted(room["area"] for room in graph.labelled("Room")) == pytest.approx([35.1, 36], rel=0.02)
    (opening,) = graph.labelled("Door")
    assert (opening["type"], opening["width"]) == ("opening", pytest.approx(3, abs=0.1))


@pytest.mark.parametrize("margin", [0.5, 5])
@pytest.mark.parametrize("gate", [0, 3])
def test_white_around_the_walls_is_outdoors(tmp_path, margin, gate):
    walls = WALLS - shapely.box(7 - gate / 2, 0, 7 + gate / 2, 2)
    image = np.where(cells_in(walls, SIZE)[17:143, 17:263], 0, 254)
    graph = build_image(tmp_path, np.pad(image, round(margin / 0.05), constant_values=254))
    assert [room["area"] for room in graph.labelled("Room")] == pytest.approx([72], rel=0.02)


def test_rays_through_glass_make_no_room_outdoors(tmp_path):
    rays = shapely.multilinestrings([[(7, 4), (x, 15)] for x in np.arange(2, 12, 0.3)]).buffer(0.04)
    graph = build(tmp_path, HALL | rays, WALLS - shapely.box(5.5, 6.5, 8.5, 7.5))
    assert [room["area"] for room in graph.labelled("Room")] == pytest.approx([72], rel=0.03)
