import numpy as np
import pytest
import shapely

from pix2g_kg.schema.observations import Frame, PoseCorrection, Scan
from pix2g_kg.schema.packing import pack
from pix2g_kg.schema.transforms import moved
from pix2g_kg.schema.validation import check
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.route import Route

WORLD = make_office(5, storeys=2, rooms_per_storey=5)


def rooms_entered(route):
    path = np.array([route.map_from_body(time)[:3, 3] for time in np.arange(0, route.duration, 0.5)])
    return {
        index
        for index, room in enumerate(WORLD.rooms)
        if (shapely.contains_xy(room.footprint, *path.T[:2]) & (abs(path[:, 2] - room.floor_z) < 0.01)).any()
    }


def test_the_robot_enters_every_room_of_every_storey():
    assert rooms_entered(Route(WORLD)) == set(range(len(WORLD.rooms)))


def test_robots_that_share_the_route_overlap_and_leave_no_furnished_room_out():
    first, second = (rooms_entered(Route(WORLD, share=(part, 2))) for part in range(2))
    furnished = {index for index, room in enumerate(WORLD.rooms) if room.visit}
    assert first & second & furnished and furnished <= first | second
    assert not furnished <= first


def test_a_walk_is_valid_numbered_and_repeatable():
    once, again = (list(walk(WORLD, 1, duration=2, person=True)) for _ in range(2))
    assert pack(once) == pack(again)
    assert [o.seq for o in once] == list(range(1, len(once) + 1))
    for observation in once:
        check(observation)


def test_a_scan_has_sixteen_beams_and_stops_at_the_floor():
    scan = next(walk(WORLD, 1, frame_rate=0))
    x, y, z = scan.points.T
    assert 28_000 < len(z) <= 28_800
    assert set(np.round(np.degrees(np.arctan2(z, np.hypot(x, y))))) == set(range(-15, 16, 2))
    assert moved(scan.map_from_sensor, scan.points)[:, 2].min() == pytest.approx(0, abs=0.03)


def test_the_correction_undoes_the_drift():
    options = {"frame_rate": 0, "azimuths": 36, "duration": 10}
    *drifted, correction = walk(WORLD, 1, drift=0.5, **options)
    true = [scan.map_from_sensor for scan in walk(WORLD, 1, **options)]
    assert isinstance(correction, PoseCorrection) and all(isinstance(scan, Scan) for scan in drifted)
    assert np.array_equal(correction.map_from_sensor, true)
    assert np.linalg.norm(drifted[-1].map_from_sensor[:3, 3] - true[-1][:3, 3]) > 0.3


def test_depth_frames_come_with_true_labels_and_a_person_is_detected():
    labels = {}
    frames = list(walk(WORLD, 1, scan_rate=0, duration=15, depth=True, person=True, labels=labels))
    assert all(isinstance(frame, Frame) and frame.depth.shape == labels[frame.seq].shape for frame in frames)
    assert {"floor", "wall", "ceiling", "person"} <= set(np.unique(list(labels.values())))
    assert sum(found.label == "person" for frame in frames for found in frame.detections) > 2
