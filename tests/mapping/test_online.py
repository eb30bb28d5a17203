import numpy as np
import pytest
import shapely
from msgspec.structs import replace

from pix2g_kg.mapping.pacing import Pacer
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.observations import OCCUPIED, Cloud, PoseCorrection
from pix2g_kg.schema.transforms import moved, planar_pose
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.scoring import match_rooms
from pix2g_kg.structure.fusion import sparse_map, windows
from tests.mapping.floors import cells, contents_of, grid, room_at, scan, scans


def mapped(mapper, observations, settle=True):
    for observation in observations:
        mapper.observe(observation)
    if settle:
        mapper.flush()
    return mapper


def room_uids(mapper):
    return {room.uid for room in mapper.graph.labelled("Room")}


@pytest.fixture(scope="module")
def office():
    world = make_office(2, 2, 4)
    return world, list(walk(world, 2, azimuths=600, frame_rate=1))


def test_rooms_appear_on_the_way_and_keep_their_uids(open_mapper):
    mapper, run = open_mapper(), scans(3)
    first = room_at(mapped(mapper, run[:45], settle=False).graph, 3, 5).uid
    assert room_at(mapped(mapper, run[45:]).graph, 3, 5).uid == first
    assert len(room_uids(mapper)) == 4
    assert len(mapper.graph.targets(room_at(mapper.graph, 7, 2).uid, "LEADS_TO")) == 3


def test_a_corridor_longer_than_any_window_stays_one_room(open_mapper):
    graph = mapped(open_mapper(), scans(9), settle=False).graph
    assert room_at(graph, 2, 2).uid == room_at(graph, 35, 2).uid
    assert room_at(graph, 2, 2)["area"] == pytest.approx(36 * 1.9, rel=0.1)


def test_the_deltas_add_up_to_the_graph(open_mapper):
    mapper, replayed = mapped(open_mapper(), scans(3)), Graph()
    for delta in mapper.folder.deltas(0):
        replayed.apply(delta)
    assert replayed.seq > 5
    assert contents_of(replayed) == contents_of(mapper.graph) == contents_of(mapper.folder.graph())


def test_observations_sent_twice_change_nothing(open_mapper):
    mapper = mapped(open_mapper(), scans(2))
    seq = mapper.graph.seq
    assert mapped(mapper, scans(2)).graph.seq == seq


def test_crashes_and_stray_checkpoints_leave_the_same_graph(open_mapper, office, monkeypatch):
    world, run = office
    unbroken = mapped(open_mapper("unbroken"), run)
    assert len(match_rooms(world, unbroken.graph)) == len(world.rooms)
    (stair,) = unbroken.graph.labelled("Stair")
    assert {room["floor_z"] > 1 for room in unbroken.graph.targets(stair.uid, "CONNECTS")} == {False, True}
    monkeypatch.setattr(sparse_map, "TILES_IN_MEMORY", 12)
    for end in (3, 41, 150, 233):
        mapper = mapped(open_mapper(), run[:end], settle=False)
        if end == 150:
            mapper.commit()
    assert contents_of(mapped(open_mapper(), run).graph) == contents_of(unbroken.graph)


def test_someone_walking_past_leaves_no_wall_in_a_laser_map(open_mapper):
    mapper, crowded = open_mapper(), cells(2)
    crowded[30:50, 100:108] = OCCUPIED
    mapped(mapper, [scan(crowded, 3, 2, stream="run", time=k) for k in range(2)] + scans(2))
    assert not StoredMap(mapper.folder).top_down(0, (4.5, 1.4, 6, 2.6)).occupied.any()


def test_someone_walking_past_leaves_nothing_at_body_height_in_3d(open_mapper):
    world = make_office(1, 1, 4, yaw=0.0)
    run = [*walk(world, 1, frame_rate=0, person=True), *walk(world, 1, frame_rate=0, start=2e9)]
    points = np.concatenate(list(StoredMap(mapped(open_mapper(online=False), run).folder).points()))
    corridor = next(room for room in world.rooms if room.type == "corridor").footprint.buffer(-0.3)
    inside = shapely.contains_xy(corridor, points[:, 0], points[:, 1])
    assert np.count_nonzero(inside & (points[:, 2] > 0.5) & (points[:, 2] < 1.5)) < 30


def test_a_loop_closure_moves_the_rooms_and_a_repeat_does_nothing(open_mapper):
    run, error = scans(3), planar_pose(2.5, -1.5, 0.2)
    mapper = mapped(open_mapper(), [replace(s, map_from_sensor=error @ s.map_from_sensor) for s in run])
    uid, uids = room_at(mapper.graph, *moved(error, np.array([[11, 5, 0]]))[0, :2]).uid, room_uids(mapper)
    times, poses = np.array([s.time for s in run[::3]]), np.array([s.map_from_sensor for s in run[::3]])
    correction = PoseCorrection(times=times, map_from_sensor=poses, time=run[-1].time)
    mapped(mapper, [correction], settle=False)
    assert room_uids(mapper) == uids
    assert shapely.from_wkt(mapper.graph.nodes[uid]["footprint"]).bounds == pytest.approx((9, 3, 13, 7), abs=0.15)
    before = contents_of(mapped(mapper, []).graph)
    assert contents_of(mapped(mapper, [correction]).graph) == before


def test_a_new_whole_map_replaces_the_last_and_uids_survive(open_mapper):
    mapper = mapped(open_mapper(), [grid(4)])
    uid = room_at(mapper.graph, 3, 5).uid
    mapped(mapper, [grid(3, x=0.4)], settle=False)
    assert len(room_uids(mapper)) == 4
    assert room_at(mapper.graph, 3.4, 5).uid == uid


def test_a_growing_cloud_replaces_the_last(open_mapper):
    world = make_office(1, 1, 4)
    sweeps = [moved(s.map_from_sensor, s.points) for s in walk(world, 1, frame_rate=0, scan_rate=1, azimuths=900)]
    mapper = open_mapper()
    mapper.observe(Cloud(points=np.concatenate(sweeps[: len(sweeps) * 2 // 3]), replaces=True))
    early = {node.uid for node in match_rooms(world, mapper.graph).values()}
    mapper.observe(Cloud(points=np.concatenate(sweeps), replaces=True))
    assert len(match_rooms(world, mapper.graph)) == len(world.rooms) == len(room_uids(mapper))
    assert early
    assert early <= room_uids(mapper)


def test_two_robots_double_no_room(open_mapper):
    one, other = scans(4, [0, 1, 2], "one", "a"), scans(4, [3, 2, 1], "other", "b")
    graph = mapped(open_mapper(), [s for pair in zip(one, other, strict=True) for s in pair]).graph
    assert len(graph.labelled("Room")) == 5
    assert {robot["name"] for robot in graph.labelled("Robot")} == {"one", "other"}
    assert all(graph.targets(robot.uid, "LOCATED_IN") for robot in graph.labelled("Robot"))


def test_a_later_visit_continues_the_site(open_mapper):
    uid = room_at(mapped(open_mapper(), scans(4, [0, 1])).graph, 3, 5).uid
    graph = mapped(open_mapper(), scans(4, [1, 2, 3], stream="again", start=9000)).graph
    assert len(graph.labelled("Room")) == 5
    assert room_at(graph, 3, 5).uid == uid


def test_a_parked_robot_does_not_fill_the_disk(open_mapper):
    still = scan(cells(1), 3, 5)
    mapper = mapped(open_mapper(online=False), [replace(still, time=float(k)) for k in range(1, 200)])
    assert len(mapper.folder.state_keys("map/body/")) == sparse_map.SWEEPS_PER_SPOT + 1


def test_height_drift_along_a_floor_makes_one_storey(open_mapper):
    world = make_office(4, 1, 6)
    run = list(walk(world, 4, frame_rate=0, azimuths=600))
    drifted = [
        replace(s, map_from_sensor=planar_pose(0, 0, 0, 0.5 * k / len(run)) @ s.map_from_sensor)
        for k, s in enumerate(run)
    ]
    graph = mapped(open_mapper(online=False), drifted).graph
    assert len(graph.labelled("Storey")) == 1
    assert len(match_rooms(world, graph)) == len(world.rooms)


def test_an_update_at_one_end_of_a_long_wall_leaves_the_far_end_as_it_was(open_mapper):
    def longest_inner_wall(graph):
        walls = [wall for wall in graph.labelled("Wall") if wall["type"] == "interior"]
        wall = max(walls, key=lambda wall: shapely.from_wkt(wall["axis"]).length)
        ties = [len(graph.targets(wall.uid, tie)) for tie in ("BOUNDS", "HOSTS")]
        return wall.uid, round(shapely.from_wkt(wall["axis"]).length), ties, len(graph.labelled("Wall"))

    mapper, changed = mapped(open_mapper(), [grid(16)]), grid(16)
    before, seq = longest_inner_wall(mapper.graph), mapper.graph.seq
    changed.cells[120:139, 21:50] = OCCUPIED
    mapper.observe(replace(changed, time=100.0))
    assert mapper.graph.seq > seq
    assert before[1:3] == (64, [17, 16])
    assert longest_inner_wall(mapper.graph)[:3] == before[:3]


def test_an_update_takes_the_window_that_changed_most_and_none_for_little():
    assert windows.most_urgent({(0, 0, 0): windows.URGENT / 2, (0, 0, 9): windows.URGENT / 2}) is None
    along_a_corridor = {(1, 5, col): windows.URGENT * (2 if 3 <= col < 9 else 1) for col in range(12)}
    window = windows.most_urgent(along_a_corridor)
    assert window.tiles(window.core) == [(1, 5, col) for col in range(3, 9)]


@pytest.mark.parametrize(("stride", "most_scans"), [(0, 25), (0.2, 100)], ids=["parked", "pacing"])
def test_a_door_that_closes_soon_shows_without_settling(open_mapper, stride, most_scans):
    mapper, world = mapped(open_mapper(), scans(2)), cells(2)

    def open_doors():
        return sum(door["state"] == "open" for door in mapper.graph.labelled("Door"))

    assert open_doors() == 2
    world[59:61, 131:149] = OCCUPIED
    later = [
        scan(world, 7 + stride * (k % 2), 2, robot="robot", stream="run", seq=1000 + k, time=2000.0 + k)
        for k in range(most_scans)
    ]
    mapped(mapper, later, settle=False)
    assert open_doors() == 1


@pytest.mark.parametrize(("beams", "kept"), [(360, 1), (180, 4)])
def test_turning_on_the_spot_is_worth_a_sweep_only_to_a_sensor_that_does_not_see_all_round(beams, kept):
    first, pacer = scan(cells(), 3, 5), Pacer()
    turns = [
        replace(first, points=first.points[:beams], map_from_sensor=planar_pose(3, 5, k), time=1 + k / 10)
        for k in range(4)
    ]
    assert sum(map(pacer.keeps, turns)) == kept
