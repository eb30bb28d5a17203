"""Visits that start at an origin of their own, storeys that are named, and lifts."""

import numpy as np
import pytest
import shapely
from msgspec.structs import replace

import pix2g_kg
from pix2g_kg.ingest.placing import placed
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.mapping.corrections.kinds import AddLift
from pix2g_kg.queries.routes.walks import NoRouteError
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import OCCUPIED, Detection, Finished, Frame, Grid, PoseCorrection
from pix2g_kg.schema.transforms import moved, planar_pose
from tests.mapping.floors import assert_sound, cells, grid, room_at, scan, scans, tour, write_log, write_map
from tests.mapping.test_offline import pix2g
from tests.mapping.test_online import mapped, room_uids
from tests.structure.clouds import storey

OWN_FROM_SITE = planar_pose(0, 0, 0.6) @ planar_pose(-11, -2, 0)
"""A SLAM run that starts in the corridor."""


def furnished():
    """Four rooms that differ from each other."""
    world = cells(4)
    world[100:139, 50:60] = world[80:90, 101:140] = world[110:120, 200:240] = world[61:100, 320:330] = OCCUPIED
    world[21:30, 150:175] = OCCUPIED
    return world


def visit(rooms, own_from_site=None, start=1000.0, **fields):
    world, stops = furnished(), tour(rooms)[::2]
    run = [scan(world, *xy, seq=k, time=start + k / 2, **{"stream": "run"} | fields) for k, xy in enumerate(stops, 1)]
    return run if own_from_site is None else [placed(each, own_from_site) for each in run]


def assert_joined(map_from_visit, own_from_site=OWN_FROM_SITE):
    corners = np.array([[1.0, 1, 0], [13, 7, 0]])
    assert moved(np.reshape(map_from_visit, (4, 4)) @ own_from_site, corners) == pytest.approx(corners, abs=0.1)


def storeys_of(graph):
    return sorted((each["level"], round(each["elevation"], 1)) for each in graph.labelled("Storey"))


def test_a_second_run_is_registered_reported_and_stored(tmp_path, open_mapper):
    first = pix2g_kg.build(write_log(tmp_path / "a.log", visit([0, 1, 2])), db=tmp_path / "site").graph
    second = write_log(tmp_path / "b.log", visit([2, 1, 3], OWN_FROM_SITE, 9000))
    built = pix2g_kg.build(second, db=tmp_path / "site", append=True)
    assert "was turned by -34." in built.findings[0]
    assert room_at(built.graph, 7, 6).uid == room_at(first, 7, 6).uid
    assert len(built.graph.labelled("Building")) == 1
    assert room_at(built.graph, 15, 6)
    assert_joined(open_mapper().visits.all[-1].map_from_visit)


def test_a_cloud_is_registered_in_height_too(tmp_path, open_mapper):
    points, own_from_site = storey()[::2], planar_pose(0, 0, 2.0, 1.2) @ planar_pose(-6, -5, 0)
    np.savetxt(tmp_path / "a.xyz", points[points[:, 0] < 10][::2], "%.3f")
    np.savetxt(tmp_path / "b.xyz", moved(own_from_site, points[points[:, 0] > 2][1::2]), "%.3f")
    graph = pix2g_kg.build(tmp_path / "a.xyz", tmp_path / "b.xyz", db=tmp_path / "site").graph
    assert_joined(open_mapper().visits.all[-1].map_from_visit, own_from_site)
    assert storeys_of(graph) == [(0, 0.0)]


def test_a_visit_that_fits_twice_is_refused(tmp_path):
    pix2g_kg.build(write_map(tmp_path / "a", 6), db=tmp_path / "site")
    inner = [each for each in scans(6, [2, 3]) if each.map_from_sensor[1, 3] > 3.5]
    near = [replace(each, points=each.points[np.linalg.norm(each.points, axis=1) < 4]) for each in inner]
    log = write_log(tmp_path / "b.log", [placed(each, OWN_FROM_SITE) for each in near])
    with pytest.raises(InputError, match="more than one place"):
        pix2g_kg.build(log, db=tmp_path / "site", append=True)


def test_a_live_robot_is_held_over_a_crash_until_it_fits(open_mapper):
    mapper = mapped(open_mapper(online=False), visit([0, 1, 2]))
    uids, run = room_uids(mapper), visit([3, 2, 1], OWN_FROM_SITE, 9000, stream="other", robot="scout")
    blinkered = [replace(each, points=each.points[np.linalg.norm(each.points, axis=1) < 3]) for each in run[:15]]
    mapped(mapper, blinkered)
    assert (mapper.visits.all[-1].waiting, mapper.acknowledged["other"], room_uids(mapper)) == (15, 15, uids)
    mapper = mapped(open_mapper(online=False), run)
    assert_joined(mapper.visits.all[-1].map_from_visit)
    assert min(sweep.time for sweep in mapper.evidence.map.sweeps.values() if sweep.robot == "scout") == run[0].time
    assert not mapper.folder.state_keys("held/")
    assert room_at(mapper.graph, 15, 6)


def test_a_slam_that_restarts_within_its_stream_joins_again(open_mapper):
    again = visit([2, 1, 0], planar_pose(0, 0, 0.6) @ planar_pose(-11, -2, 0), 1030.5)
    run = [replace(each, seq=0) for each in [*visit([0, 1, 2]), *again]]
    mapper = mapped(open_mapper(online=False), run)
    assert len(mapper.visits.all) == 2
    assert_joined(mapper.visits.all[1].map_from_visit)


def test_a_jump_that_a_loop_closure_explains_starts_no_new_frame(open_mapper):
    run = visit([0, 1, 2])
    drifted, rest = [placed(each, planar_pose(0, 12, 0)) for each in run[:30]], run[30:]
    times, poses = np.array([each.time for each in run]), np.array([each.map_from_sensor for each in run])
    closure = PoseCorrection(times=times[:34], map_from_sensor=poses[:34], stream="run")
    mapper = mapped(open_mapper(online=False), [*drifted, *rest[:4], closure, *rest[4:]])
    assert all(np.array_equal(each.map_from_visit, np.eye(4)) for each in mapper.visits.all)
    assert shapely.from_wkt(mapper.graph.labelled("Building")[0]["footprint"]).bounds[3] < 8


def test_a_restarted_map_joins_once_it_has_grown(open_mapper):
    whole = Grid(cells=furnished(), resolution=0.05, map_from_grid=np.eye(4), stream="slam")
    mapper, part = mapped(open_mapper(), [whole]), furnished()
    uids, part[:, :190], part[:, 230:] = room_uids(mapper), -1, -1
    mapped(mapper, [replace(whole, cells=part, map_from_grid=OWN_FROM_SITE)])
    assert mapper.visits.all[-1].waiting == 1
    mapped(mapper, [replace(whole, map_from_grid=OWN_FROM_SITE)])
    assert_joined(mapper.visits.all[-1].map_from_visit)
    assert len(room_uids(mapper) & uids) >= len(uids) - 1


def test_a_camera_with_no_depth_on_a_stream_of_its_own_is_not_held(open_mapper):
    seen = (Detection(label="chair", score=0.9, box=(0, 0, 2, 2)),)
    frame = Frame(map_from_camera=np.eye(4), intrinsics=np.eye(3), size=(4, 4), detections=seen, stream="camera")
    mapper = mapped(open_mapper(online=False), [grid(1), frame, Finished(stream="camera")])
    assert not any(each.waiting for each in mapper.visits.all)


def test_floors_are_numbered_as_given_and_an_added_lift_joins_them(tmp_path):
    db, maps = (
        tmp_path / "site",
        [write_map(tmp_path / name, rooms) for name, rooms in zip("abc", (2, 3, 1), strict=True)],
    )
    assert not pix2g("build", *maps[:2], "--level", "1", "--level", "3", "--db", db).returncode
    graph = pix2g_kg.build(maps[2], db=db, append=True, level=-1).graph
    assert storeys_of(graph) == [(-1, -3.0), (1, 3.0), (3, 9.0)]
    assert not pix2g_kg.build(maps[2], db=db, level=-1).changed
    with pix2g_kg.live(db) as mapper, pix2g_kg.open(db) as site:
        for points in (((2, 2, 3), (2, 2, 3.5)), ((2, 2, 3), (50, 2, 9))):
            with pytest.raises(InputError):
                mapper.correct(AddLift(points=points))
        number = mapper.correct(AddLift(points=((2, 2, -3), (2, 2, 3), (12, 2, 9))))
        assert_sound(site.graph())
        route = site.route([3, 5, -3], [7, 5, 9], min_width=0.5, stairs=False)
        assert [each["type"] for each in route["stairs"]] == ["elevator"] * 2
        mapper.undo(number)
        with pytest.raises(NoRouteError):
            site.route([3, 5, -3], [7, 5, 9])


@pytest.mark.parametrize("heights", [True, False])
def test_a_lift_ride_makes_two_storeys_and_an_elevator(open_mapper, heights):
    """The poses have a height, or else the robot names its storey."""
    below, above = scans(2, [1, 0]), scans(2, [0, 1], start=2000)
    if heights:
        ride = [placed(replace(below[-1], time=1500 + z), planar_pose(0, 0, 0, z)) for z in np.arange(0, 9, 0.25)]
        run = [*below, *ride, *(placed(each, planar_pose(0, 0, 0, 9)) for each in above)]
    else:
        run = [*(replace(each, level=0) for each in below), *(replace(each, level=3) for each in above)]
    mapper = mapped(open_mapper(online=False), [replace(each, seq=0) for each in run])
    assert storeys_of(mapper.graph) == [(0, 0.0), (1 if heights else 3, 9.0)]
    with pix2g_kg.open(mapper.folder.path) as site:
        (lift,) = site.route([7, 5, 0], [7, 5, 9], stairs=False)["stairs"]
    assert lift["type"] == "elevator"


def test_real_parts_of_a_log_join(data, open_mapper):
    run = list(open_source(data / "laser/belgioioso-corrected.log.gz").observations())
    cut, mapper = len(run) * 65 // 100, open_mapper(online=False)
    later = [replace(placed(each, OWN_FROM_SITE), stream="later", robot="scout") for each in run[-cut:]]
    for observation in [*run[:cut], *later]:
        mapper.observe(observation)
    error = mapper.visits.all[-1].map_from_visit @ OWN_FROM_SITE @ run[-cut].map_from_sensor
    assert error == pytest.approx(run[-cut].map_from_sensor, abs=0.1)
