"""Random corrections on generated and real sites: they stay local, undo exactly, and outlast more mapping."""

import math
import random
import shutil
from contextlib import suppress

import numpy as np
import pytest
import shapely

import pix2g_kg
from pix2g_kg.mapping.corrections import kinds
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.observations import PoseCorrection
from pix2g_kg.schema.shapes import footprint, shape_of
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.store.folder import SiteFolder
from tests.mapping.floors import assert_sound, room_at, scans

REAL = {"fr079": "rooms/slam/fr079/map.yaml", "cloud": "clouds/geb079.bt", "design": "ifc/duplex.ifc"}


@pytest.fixture(scope="module", params=["office", *REAL])
def built(request, tmp_path_factory):
    db = tmp_path_factory.mktemp("rules") / "site"
    if request.param == "office":
        with SiteFolder.open(db, write=True) as folder:
            mapper = Mapper(folder, online=False)
            for observation in walk(make_office(5, 2, 4), 5, scan_rate=1, frame_rate=1, azimuths=300):
                mapper.observe(observation)
            mapper.flush()
    else:
        pix2g_kg.build(request.getfixturevalue("data") / REAL[request.param], db=db)
    return db


def copy_of(built, open_mapper, tmp_path, name):
    shutil.copytree(built, tmp_path / name)
    return open_mapper(name)


def some_correction(rng, graph):
    """A correction, which may be impossible, and the rooms that it is about."""

    def pick(nodes):
        return rng.choice(sorted(nodes, key=lambda node: node.uid) or [room])

    room = None
    room = pick(graph.labelled("Room"))
    x, y, z = room.position
    other = pick(graph.targets(room.uid, "ADJACENT_TO") + graph.targets(room.uid, "LEADS_TO"))
    door, thing = pick(graph.sources(room.uid, "CONNECTS", "Door")), pick(graph.targets(room.uid, "CONTAINS", "Object"))
    angle = rng.choice([0, math.pi / 2, rng.uniform(0, math.pi)])
    on_a_wall = footprint(room).exterior.interpolate(rng.random(), normalized=True)
    wall, corners = pick(graph.sources(room.uid, "BOUNDS")), footprint(room).exterior.coords
    side = corners[(first := rng.randrange(len(corners) - 1)) : first + 2]
    above = [r for r in graph.labelled("Room") if r["z"] > z + 1]
    return rng.choice(
        [
            (kinds.Merge([room.uid, other.uid]), [room, other]),
            (kinds.Merge([room.uid, other.uid]), [room, other]),
            (kinds.Split(room.uid, [x, y], [x + math.cos(angle), y + math.sin(angle)]), [room]),
            (kinds.Split(room.uid, [x, y], [x + math.cos(angle), y + math.sin(angle)], wall=True), [room]),
            (kinds.DeleteRoom(room.uid), [room]),
            (kinds.AddDoor([on_a_wall.x, on_a_wall.y, z]), [room]),
            (kinds.DeleteOpening(door.uid), [room]),
            (kinds.DeleteOpening(pick(graph.sources(room.uid, "WINDOW_OF")).uid), [room]),
            (kinds.DeleteWall(wall.uid), [room, *graph.targets(wall.uid, "BOUNDS")]),
            (kinds.AddWall([*side[0], z], list(side[1])), [room]),
            (kinds.SetDoor(door.uid, rng.choice(["locked", "open"])), [room]),
            (kinds.NoGo(room.uid, rng.random() < 0.7), [room]),
            (kinds.Rename(room.uid, f"Lab {rng.randrange(1000)}"), [room]),
            (kinds.Retype(thing.uid, rng.choice(["sofa", "bench"])), [room]),
            (kinds.Delete(thing.uid), [room]),
            (kinds.Annotate(door.uid, "Sticks.", ["fire"]), [room]),
            (kinds.AddPlace(f"Dock {rng.randrange(1000)}", [x, y, z]), [room]),
            (kinds.AddLift([[x, y, z], list(pick(above).position)]), [room, *above]),
        ]
    )


def correct_at_random(mapper, rng, count):
    """Yields the id, the correction, its rooms and the graph before it."""
    while count:
        before = snapshot(mapper.graph)
        correction, rooms = some_correction(rng, before)
        try:
            number = mapper.correct(correction)
        except (InputError, NotFoundError):
            assert state_of(mapper.graph) == state_of(before)
            continue
        count -= 1
        yield number, correction, rooms, before


def snapshot(graph):
    return Graph(graph.nodes.values(), graph.edges.values())


def state_of(graph):
    nodes = {uid: {k: v for k, v in node.props.items() if k != "last_delta"} for uid, node in graph.nodes.items()}
    return nodes, dict(graph.edges)


def without_numbers(graph):
    """For two sites that gave out their uids in another order."""
    own = {"uid", "name", "former_uids", "last_delta", "site"}
    what = {
        uid: repr(sorted((k, v) for k, v in node.props.items() if k not in own)) for uid, node in graph.nodes.items()
    }
    return sorted(what.values()), sorted((what[start], kind, what[end]) for start, kind, end in graph.edges)


def walled_length(graph, room):
    strips = [shape_of(wall).buffer(wall["thickness"] / 2 + 0.1) for wall in graph.sources(room.uid, "BOUNDS")]
    return (footprint(room).boundary & shapely.union_all([shapely.Polygon(), *strips])).length


@pytest.mark.parametrize("seed", range(2))
def test_a_correction_changes_nothing_away_from_its_rooms(built, open_mapper, tmp_path, seed):
    mapper = copy_of(built, open_mapper, tmp_path, "site")
    for _, correction, rooms, before in correct_at_random(mapper, random.Random(seed), 25):
        after = mapper.graph
        theirs = {room.uid for room in rooms}
        theirs |= {edge.start for room in rooms for edge in before.touching(room.uid) if edge.type != "LEADS_TO"}
        theirs -= {room.uid for room in before.labelled("Room")} - {room.uid for room in rooms}
        area = shapely.union_all([footprint(room) for room in rooms]).buffer(1.0)
        for uid, node in before.nodes.items():
            if after.nodes.get(uid) != node and node.label not in ("Site", "Building") and uid not in theirs:
                assert node.label != "Room", correction
                assert area.intersects(shape_of(node)), (correction, node)
        for room in before.labelled("Room"):
            if room.uid not in theirs:
                assert walled_length(after, room) > walled_length(before, room) - 0.3, (correction, room["name"])
        added = [room for room in after.labelled("Room") if before.nodes.get(room.uid) != room]
        for room in added:
            level = after.targets(after.parent(room.uid).uid, "CONTAINS", "Room")
            was = before.nodes.get(room.uid)
            for other in level if isinstance(correction, kinds.Merge) else ():
                if other is not room:
                    assert ((footprint(room) - footprint(was)) & footprint(other)).area < 0.05, correction


@pytest.mark.parametrize("seed", range(2))
def test_undo_in_any_order_leaves_what_the_others_would_give(built, open_mapper, tmp_path, seed):
    rng, mapper = random.Random(seed), copy_of(built, open_mapper, tmp_path, "site")
    original = snapshot(mapper.graph)
    numbers = [number for number, *_ in correct_at_random(mapper, rng, 12)]
    rng.shuffle(numbers)
    for number in numbers[:5]:
        mapper.undo(number)

    fresh = copy_of(built, open_mapper, tmp_path, "fresh")
    for record in mapper._corrections.records:
        # It gives out the same uids, so that later corrections can name what earlier ones made.
        fresh._draft.new_uid = lambda label, spare=list(record.uids): spare.pop(
            next(n for n, uid in enumerate(spare) if f":{label.lower()}:" in uid)
        )
        with suppress(InputError, NotFoundError):
            fresh.correct(record.correction)
    assert state_of(fresh.graph) == state_of(mapper.graph)

    mapper = open_mapper("site")
    for number in numbers[5:]:
        mapper.undo(number)
    assert state_of(mapper.graph) == state_of(original) == state_of(mapper.folder.graph())


@pytest.mark.parametrize("seed", range(3))
def test_corrections_during_mapping_leave_the_measured_graph_alone(open_mapper, seed):
    """Also across restarts and a loop closure, and whether or not a correction had to be worked out again."""
    rng, run = random.Random(seed), scans(5)
    poses = planar_pose(0.4, 0.3, 0.02) @ np.array([scan.map_from_sensor for scan in run])
    closure = PoseCorrection(times=np.array([scan.time for scan in run]), map_from_sensor=poses, stream="run")
    plain, corrected = open_mapper("plain"), open_mapper("corrected")
    for step, observation in enumerate([*run, closure], 1):
        plain.observe(observation)
        corrected.observe(observation)
        if step % 30 == 0 and corrected.graph.labelled("Room"):
            list(correct_at_random(corrected, rng, 1))
        if step % 50 == 0:
            corrected.commit()
            corrected = open_mapper("corrected")
        if step % 10 == 0:
            before = state_of(corrected.graph)
            corrected._corrections._surroundings.clear()
            with corrected._corrections.lifted():
                pass
            assert state_of(corrected.graph) == before
    for mapper in (plain, corrected):
        mapper.flush()
    assert_sound(corrected.graph)
    for entry in corrected.corrections()["corrections"]:
        corrected.undo(entry["id"])
    assert without_numbers(corrected.graph) == without_numbers(plain.graph)


def test_a_split_of_a_half_seen_room_holds_while_it_grows_and_moves(open_mapper):
    run, mapper = scans(4), open_mapper()
    for scan in run[:20]:
        mapper.observe(scan)
    mapper.flush()
    corridor = room_at(mapper.graph, 3, 2)
    mapper.split_room(corridor.uid, [4.5, 1.8], [4.5, 2.2], wall=True)
    mapper.add_place("Dock", [2, 2])
    parts = {room_at(mapper.graph, x, 2).uid for x in (3, 5)}
    for scan in run[20:]:
        mapper.observe(scan)
    poses = planar_pose(0, 1.0, 0) @ np.array([scan.map_from_sensor for scan in run])
    mapper.observe(PoseCorrection(times=np.array([scan.time for scan in run]), map_from_sensor=poses, stream="run"))
    mapper.flush()
    west, east = (room_at(mapper.graph, x, 3) for x in (3, 15))
    assert {west.uid, east.uid} == parts
    assert (west.uid, "LEADS_TO", east.uid) not in mapper.graph.edges
    assert mapper.graph.labelled("Place")[0].position[:2] == pytest.approx((2, 3))
    assert all(entry["in_force"] for entry in mapper.corrections()["corrections"])
