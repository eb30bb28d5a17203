"""Clouds as SLAM systems save them: thinned, turned, with trails, and with no floor. All through the whole build."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import pix2g_kg
from pix2g_kg.cli.app import app
from pix2g_kg.mapping.framing import frame_of_sweeps
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.observations import Scan
from pix2g_kg.schema.settings import Settings
from pix2g_kg.structure.density import point_spacing
from pix2g_kg.structure.levelling.frame import find_frame
from pix2g_kg.structure.storeys.floors import find_floors
from tests.structure.clouds import DOORS, HEIGHT, ROOMS, faces, storey, turn, view_of, voxel_filtered, write_ply

AREAS = sorted(shapely.box(*room).area for room in ROOMS)
SENSOR = np.array([6.5, 5.8, 0.5])
"""Where SLAM started: in the corridor."""
UPSIDE_DOWN, Y_UP = turn("x", 180), turn("x", -90)
FIELD = faces(-20, -30, 30, -2, 0, 0, "F")[::12]
BARE = faces(0, 0, 14, 7, 0, HEIGHT, "LRBTFC")


@pytest.fixture
def build(tmp_path):
    def build(points, **settings):
        cloud = write_ply(tmp_path / "cloud.ply", points)
        return pix2g_kg.build(cloud, db=tmp_path / "site", settings=Settings(**settings))

    return build


@pytest.fixture
def route(tmp_path):
    def route(start, goal):
        with pix2g_kg.open(tmp_path / "site") as site:
            return site.route(start, goal, min_width=0.5)

    return route


def areas(built):
    return sorted(room["area"] for room in built.graph.labelled("Room"))


def inner_doors(built):
    doors = [door for door in built.graph.labelled("Door") if len(built.graph.targets(door.uid, "CONNECTS")) == 2]
    return sorted(doors, key=lambda door: door["x"])


@given(st.sampled_from([0.15, 0.2, 0.3, 0.4]), st.floats(0, 90))
def test_the_spacing_of_a_filtered_cloud_is_about_its_voxel(edge, degrees):
    points = voxel_filtered(BARE[::4] @ turn("z", degrees).T + 0.07, edge)
    assert point_spacing(points) == pytest.approx(edge, rel=0.3)
    assert view_of(points).spacing == pytest.approx(point_spacing(points), rel=0.25)


@pytest.mark.parametrize("edge", [0.1, 0.2, 0.4])
@pytest.mark.parametrize("turned", [np.eye(3), UPSIDE_DOWN, Y_UP], ids=["z", "-z", "y"])
@pytest.mark.parametrize("lowest", [-1, SENSOR[2]], ids=["whole", "nothing below the sensor"])
def test_up_is_found_at_any_density_from_where_the_sensor_stood(edge, turned, lowest):
    points = storey()
    points = voxel_filtered(points[points[:, 2] > lowest] - SENSOR, edge)
    frame = find_frame(points @ turned.T, Settings())
    assert (frame[:3, :3] @ turned)[2] == pytest.approx([0, 0, 1], abs=0.02)


def test_where_the_cues_cancel_the_habit_the_user_is_asked():
    with pytest.raises(InputError, match=r"upside down.*--up"):
        find_frame(BARE - (7, 3, 1.67), Settings())


@pytest.mark.parametrize("mount", [np.eye(3), UPSIDE_DOWN], ids=["upright", "inverted"])
def test_a_recording_gets_the_same_test(mount):
    points = storey()[::10]
    points = ((points[points[:, 1] > 4.7] - SENSOR) @ mount.T).astype(np.float32)
    frame = frame_of_sweeps([Scan(points=points, map_from_sensor=np.eye(4))], Settings())
    assert (frame[:3, :3] @ mount)[2] == pytest.approx([0, 0, 1], abs=0.01)


@pytest.mark.parametrize("edge", [0.2, 0.4])
def test_floors_are_found_at_any_density(edge):
    points = voxel_filtered(np.vstack([storey(), storey(z=3.2)]) + np.array([0, 0, 0.05]), edge)
    assert [floor.elevation for floor in find_floors(points)] == pytest.approx([0.05, 3.25], abs=0.06)


def test_a_filtered_map_has_its_rooms_doors_and_routes(build, route):
    built = build(voxel_filtered(storey() @ turn("z", 12).T, 0.2))
    assert areas(built) == pytest.approx(AREAS, rel=0.05)
    assert [door["state"] for door in inner_doors(built)] == ["open"] * 3
    assert len(route("1,3.5", "10.5,4")["doors"]) == 2


def test_a_shut_door_says_so_and_is_not_driven_through(build, route):
    left, bottom, right, *_ = DOORS[0]
    built = build(np.vstack([storey(), faces(left, bottom + 0.05, right, bottom + 0.09, 0, 2.1, "BT")]))
    assert [door["state"] for door in inner_doors(built)] == ["shut", "open", "open"]
    with pytest.raises(NotFoundError, match="shut"):
        route("1,3.5", "6,5.8")


def test_a_route_ignores_a_trail_but_not_a_cupboard(build, route):
    rng = np.random.default_rng(0)
    path = np.vstack([np.linspace((0.5, 5.8), (5.65, 5.8), 900), np.linspace((5.65, 5.8), (5.65, 3), 500)])
    trail = np.column_stack([path + rng.normal(0, 0.1, path.shape), rng.uniform(0.3, 1.75, len(path))])
    cupboard = faces(9, 4.74, 9.6, 6.6, 0, 1.2, "LRTC")
    build(np.vstack([storey(), trail, cupboard]))
    assert route("1,3.5", "6.5,3.8")["length"] < 11
    with pytest.raises(NotFoundError):
        route("6,5.8", "12,5.8")


def test_a_ceiling_stands_in_for_unseen_floor_only_on_the_lowest_storey(build, route):
    points = np.vstack([storey(), storey(z=3)])
    blind = (np.abs(points[:, 0] - 8) < 1.2) & (points[:, 1] > 4.7) & (np.abs((points[:, 2] + 1) % 3 - 1) < 0.1)
    build(points[~blind])
    assert route("5,5.8,0", "11,5.8,0")["length"] == pytest.approx(6, abs=0.2)
    with pytest.raises(NotFoundError, match="free floor"):
        route("5,5.8,3", "11,5.8,3")


def test_the_build_says_what_it_turned_scaled_and_left_out(build):
    yard = faces(0, -5, 13, -1, 0, 0, "F")[::4]
    scaled, turned, left_out = build((np.vstack([storey(), yard]) - SENSOR) @ UPSIDE_DOWN.T * 1000).findings
    assert "from mm" in scaled and "-z axis" in turned
    assert int(left_out.split()[0]) == pytest.approx(13 * 4, rel=0.25)


def test_a_large_yard_is_reported_and_refuses_nothing(build):
    built = build(np.vstack([storey(), FIELD]))
    assert areas(built) == pytest.approx(AREAS, rel=0.02)
    assert "93%" in built.findings[-1]


def test_scraps_are_refused_and_a_crop_gives_the_building(build):
    points = np.vstack([storey(ceiling=False), FIELD])
    with pytest.raises(InputError, match=r"scraps.*--crop"):
        build(points)
    assert areas(build(points, crop=(-1, -1, 14, 8))) == pytest.approx(AREAS, rel=0.02)


@pytest.mark.parametrize(("box", "cause"), [("1,2,3", "XMIN"), ("5,5,1,9", "XMIN"), ("50,50,60,60", "Widen --crop")])
def test_a_crop_that_holds_nothing_names_the_cause(tmp_path, box, cause):
    cloud = write_ply(tmp_path / "cloud.ply", storey()[::10])
    result = CliRunner().invoke(app, ["build", str(cloud), "--crop", box, "--db", str(tmp_path / "site")])
    assert result.exit_code and cause in f"{result.output}{result.exception}"


def test_a_flat_cloud_is_read_as_a_2d_map(build):
    points = storey(holes=DOORS)
    built = build(points[np.abs(points[:, 2] - 1.5) < 0.3] * (1, 1, 0))
    assert areas(built) == pytest.approx(AREAS, rel=0.06)
    assert len(inner_doors(built)) == 3
