import io
import itertools
import math
from xml.etree import ElementTree

import ezdxf
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pix2g_kg
from pix2g_kg.exporters.formats import export, export_from
from pix2g_kg.exporters.palette import tint_of_type
from pix2g_kg.exporters.plan.drawing import Raster, Shape, Text, one_line, shortened
from pix2g_kg.exporters.plan.linework import LAYERS
from pix2g_kg.exporters.plan.panel import SEE_THROUGH_WALLS
from pix2g_kg.exporters.plan.picture import plan_picture
from pix2g_kg.exporters.plan.sheet import draw_plan
from pix2g_kg.exporters.plan.view import building_yaw
from pix2g_kg.exporters.wall_joints import join_walls
from pix2g_kg.queries.measured import SOLID, MeasuredMap
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Edge, Node
from tests.exporters.buildings import AWKWARD, awkward_office, change, office, saved
from tests.service.rig import mapped


def walls(*rows):
    return [
        Node("Wall", {"uid": f"s:wall:{n}", "axis": shapely.LineString(ends).wkt, "thickness": thickness})
        for n, (*ends, thickness) in enumerate(rows)
    ]


@given(st.integers(3, 20), st.floats(0, 6.3), st.floats(0.08, 0.4), st.lists(st.booleans(), min_size=20))
def test_a_ring_of_walls_closes_without_gaps_or_overlaps(sides, turn, thickness, flipped):
    corners = [(8 * math.cos(a), 8 * math.sin(a)) for a in turn + np.arange(sides + 1) * math.tau / sides]
    rows = [
        (*pair[:: 1 - 2 * flip], thickness) for pair, flip in zip(itertools.pairwise(corners), flipped, strict=False)
    ]
    outlines = [wall.outline() for wall in join_walls(walls(*rows))]
    ring = shapely.LinearRing(corners[:-1]).buffer(round(thickness, 3) / 2, join_style="mitre")
    assert sum(outline.area for outline in outlines) == pytest.approx(ring.area)
    assert ring.difference(shapely.union_all(shapely.buffer(outlines, 1e-6))).area < 1e-6


@pytest.mark.parametrize("tip", [0.0, 0.15, 0.19])
@pytest.mark.parametrize("through", [[((-3, 0), (3, 0), 0.3)], [((-3, 0), (0, 0), 0.3), ((3, 0), (0, 0), 0.3)]])
def test_a_wall_stops_at_the_face_of_one_that_runs_past(tip, through):
    *others, stem = join_walls(walls(*through, ((0, tip), (0, 4), 0.1)))
    assert stem.outline().bounds == pytest.approx((-0.05, 0.15, 0.05, 4))
    assert shapely.union_all([wall.outline() for wall in others]).area == pytest.approx(1.8)


def test_each_room_is_labelled_inside_its_outline_at_the_stated_scale():
    items = draw_plan(office(storeys=1)).items
    texts = {item.text: item for item in items if isinstance(item, Text)}
    scale = int(next(text for text in texts if text.startswith("1:")).split()[0][2:])
    (kitchen,) = [i.geometry for i in items if isinstance(i, Shape) and i.style.fill == tint_of_type("kitchen")][:1]
    assert kitchen.area == pytest.approx(3.8 * 4.8 * (1000 / scale) ** 2)
    assert shapely.contains_xy(kitchen, texts["Room 4"].x, texts["Room 4"].y)


def test_a_site_far_from_the_origin_draws_the_same(tmp_path):
    near, far = (
        np.asarray(Image.open(export(office(origin=origin), tmp_path / "plan.png")[0]), int)
        for origin in ((0, 0), (500_000, 5_800_000))
    )
    assert (near == tint_of_type("office")).all(axis=2).mean() > 0.05
    assert (np.abs(near - far).max(axis=2) > 40).mean() < 0.005


def test_names_stay_text_in_svg(tmp_path):
    root = ElementTree.parse(export(awkward_office(), tmp_path / "plan.svg")[0]).getroot()
    assert {element.tag.partition("}")[2] for element in root.iter()} == {"svg", "title", "rect", "path", "text"}
    assert one_line(AWKWARD) in [element.text for element in root.iter()]


def test_dxf_has_layers_for_each_level_in_true_coordinates(tmp_path):
    graph = change(office(origin=(500_000, 5_800_000)), "s1:room:2", name="Büro\n0\nEOF ^I")
    document = ezdxf.readfile(export(graph, tmp_path / "plan.dxf")[0])
    assert not document.audit().has_errors
    assert document.layers.get("L0-WALLS").is_on()
    assert document.layers.get("L1-WALLS").is_off()
    rooms = [shapely.Polygon(line.get_points("xy")) for line in document.query("LWPOLYLINE[layer=='L1-ROOMS']")]
    assert [room.area for room in rooms] == pytest.approx([33.04, 18.24, 18.24, 18.24])
    assert rooms[1].bounds[:2] == pytest.approx((500_000.1, 5_800_000.1), abs=1e-3)
    assert "Büro 0 EOF ^I" in [text.plain_text() for text in document.query("TEXT")]


def drawn(items, style):
    return [item.geometry for item in items if isinstance(item, Shape) and item.style == style]


@given(st.floats(-7, 7))
def test_the_yaw_of_a_building_is_that_of_most_of_its_walls(yaw):
    slanted = walls(((0, 0), (3 * math.cos(yaw + 0.3), 3 * math.sin(yaw + 0.3)), 0.1))
    found = building_yaw(office(storeys=1, yaw=yaw).labelled("Wall") + slanted)
    assert math.remainder(found - yaw, math.pi / 2) == pytest.approx(0, abs=0.01)
    assert abs(found) < math.radians(46)


def test_a_turned_plan_is_square_and_marks_no_go_rooms_locked_doors_and_places(tmp_path):
    graph = change(change(office(storeys=1, yaw=0.4), "s1:room:3", no_go=True), "s1:door:2", state="locked")
    graph.put_node(Node("Place", {"uid": "s1:place:1", "name": "Dock", "type": "dock", "x": 2, "y": 4, "z": 0}))
    graph.put_edge(Edge("s1:room:2", "CONTAINS", "s1:place:1", {}))
    items = draw_plan(graph).items
    closed, _in_the_key = drawn(items, LAYERS["no-go"].style)
    assert closed.area == pytest.approx(closed.envelope.area, rel=0.01)
    assert len(drawn(items, LAYERS["locks"].style)) == len(drawn(items, LAYERS["places"].style)) == 2
    texts = [item.text for item in items if isinstance(item, Text)]
    assert {"Dock", "18.2 m² · no-go", "locked door"} <= set(texts)
    assert any("turned 22.9° clockwise" in text for text in texts)
    layers = {entity.dxf.layer for entity in ezdxf.readfile(export(graph, tmp_path / "plan.dxf")[0]).modelspace()}
    assert {"L0-NO-GO", "L0-DOORS-LOCKED", "L0-PLACES"} <= layers


@given(st.sampled_from(["Meeting room 12", "Corridor 104", "Lecture theatre B2.14"]), st.floats(0, 8))
def test_a_shortened_name_keeps_its_number(name, room):
    assert shortened(name, 1, room).endswith(" " + name.split()[-1])


def test_a_picture_shows_one_room_or_one_storey():
    graph = office(yaw=1.0)
    room, storey = (
        np.asarray(Image.open(io.BytesIO(plan_picture(graph, graph.nodes[uid]))))
        for uid in ("s1:room:4", "s1:storey:1")
    )
    kitchen = [(picture == tint_of_type("kitchen")).all(axis=2).mean() for picture in (room, storey)]
    assert kitchen[0] > 0.2 > kitchen[1] > 0.05


def test_measurements_lie_on_the_walls_of_a_plan_and_need_a_map(tmp_path):
    with pix2g_kg.open(mapped(tmp_path / "site")) as site:
        items = draw_plan(site.graph(), measured=MeasuredMap(site.reader.folder)).items
        (raster,) = [item for item in items if isinstance(item, Raster)]
        rows, columns = np.nonzero(raster.shades == SOLID)
        dot = raster.width / raster.shades.shape[1]
        on_paper = shapely.union_all([each for style in SEE_THROUGH_WALLS.values() for each in drawn(items, style)])
        hits = shapely.contains_xy(on_paper.buffer(0.3), raster.x + columns * dot, raster.y + rows * dot)
        assert hits.mean() > 0.95
        svg, dxf = (export_from(site.reader, tmp_path / name, measurements=True)[0] for name in ("a.svg", "a.dxf"))
        assert "data:image/png" in svg.read_text()
        assert len(ezdxf.readfile(dxf).query("POINT[layer=='L0-MEASURED']")) > 1000
        with pytest.raises(InputError, match="Only a floor plan"):
            export_from(site.reader, tmp_path / "a.ifc", measurements=True)
    with (
        pix2g_kg.open(saved(office(), tmp_path / "design")) as site,
        pytest.raises(InputError, match="no measurements"),
    ):
        export_from(site.reader, tmp_path / "a.png", measurements=True)
