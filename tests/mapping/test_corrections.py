import math

import pytest
import shapely

import pix2g_kg
from pix2g_kg.mapping.corrections.kinds import Delete, Merge, NoGo, Rename, Retype, Split
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.shapes import shape_of
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from tests.mapping.floors import contents_of, grid, room_at


@pytest.fixture
def mapper(open_mapper):
    mapper = open_mapper()
    mapper.observe(grid(3))
    return mapper


def remapped(open_mapper):
    mapper = open_mapper()
    mapper.observe(grid(4, x=0.1))
    mapper.flush()
    return mapper


def test_names_types_and_no_go_outlast_a_restart_and_more_mapping_until_undone(mapper, open_mapper):
    before = room_at(mapper.graph, 3, 5)
    uid = before.uid
    made = [mapper.correct(c) for c in (Rename(uid=uid, name="Lab"), Retype(uid=uid, type=" Wet  Lab"), NoGo(uid=uid))]
    mapper = remapped(open_mapper)
    assert [mapper.graph.nodes[uid][key] for key in ("name", "type", "no_go")] == ["Lab", "wet lab", True]
    for number in made:
        mapper.undo(number)
    for key in ("name", "type", "no_go", "confidence"):
        assert mapper.graph.nodes[uid][key] == before[key]


def test_a_merge_keeps_one_uid_and_lists_the_other_until_undone(mapper, open_mapper):
    uids = room_at(mapper.graph, 3, 5).uid, room_at(mapper.graph, 7, 5).uid
    number = mapper.correct(Merge(uids=uids))
    mapper = remapped(open_mapper)
    merged = room_at(mapper.graph, 3, 5)
    assert merged is room_at(mapper.graph, 7, 5)
    assert {merged.uid, *merged["former_uids"]} == set(uids)
    mapper.undo(number)
    assert {room_at(mapper.graph, x, 5).uid for x in (3, 7)} == set(uids)


def test_a_split_leaves_a_way_across_and_both_parts_closed(mapper, open_mapper):
    corridor = room_at(mapper.graph, 7, 2).uid
    mapper.correct(NoGo(uid=corridor))
    number = mapper.correct(Split(uid=corridor, start=(5, 1.5), end=(5, 2.5)))
    for graph in (mapper.graph, (mapper := remapped(open_mapper)).graph):
        small, large = room_at(graph, 3, 2), room_at(graph, 9, 2)
        assert large.uid == corridor != small.uid
        assert (small.uid, "LEADS_TO", large.uid) in graph.edges
        assert small["no_go"] and large["no_go"]
    mapper.undo(number)
    assert room_at(mapper.graph, 3, 2).uid == corridor


def test_an_impossible_correction_is_refused_and_changes_nothing(mapper):
    first, last, before = room_at(mapper.graph, 3, 5).uid, room_at(mapper.graph, 11, 5).uid, contents_of(mapper.graph)
    for correction in (
        Merge(uids=()),
        Merge(uids=(first, first)),
        Merge(uids=(first, last)),
        Split(uid=first, start=(20, 0), end=(20, 9)),
        Split(uid=first, start=(3, 5), end=(3, 5)),
        Split(uid=first, start=(float("nan"), 5), end=(3, 5)),
        Rename(uid=first, name=" "),
        Delete(uid=first),
    ):
        with pytest.raises(InputError):
            mapper.correct(correction)
    with pytest.raises(NotFoundError):
        mapper.correct(Rename(uid="nothing", name="x"))
    with pytest.raises(NotFoundError):
        mapper.undo(1)
    assert contents_of(mapper.graph) == before
    assert not mapper.corrections()["corrections"]


def test_a_merge_opens_the_wall_and_keeps_the_way_through_it(mapper, tmp_path):
    room, corridor = room_at(mapper.graph, 7, 5), room_at(mapper.graph, 7, 2)
    mapper.merge_rooms([room.uid, corridor.uid])
    between = shapely.LineString([(5.5, 3), (8.5, 3)])
    built = [node for label in ("Wall", "Door") for node in mapper.graph.labelled(label)]
    assert not [node for node in built if shape_of(node).dwithin(between, 0.1)]
    with pix2g_kg.open(tmp_path / "site") as site:
        route = site.route([6, 6], [11, 6], min_width=0.5)
    assert [door["position"][0] for door in route["doors"]] == pytest.approx([11], abs=0.2)


def test_rooms_of_two_storeys_are_not_merged(open_mapper):
    mapper = open_mapper()
    for level in (0, 1):
        mapper.observe(grid(3, level=level, stream=f"floor {level}", seq=1))
    mapper.flush()
    spots = [room for room in mapper.graph.labelled("Room") if room["y"] > 3 and room["x"] < 9]
    assert len(spots) == 4
    with pytest.raises(InputError, match="one storey"):
        mapper.merge_rooms([room.uid for room in spots])
    with pytest.raises(InputError, match="Several storeys"):
        mapper.add_door([5, 5])


def test_no_go_spreads_through_no_merge_and_a_part_lends_the_whole_nothing(mapper):
    corridor, room = room_at(mapper.graph, 7, 2), room_at(mapper.graph, 7, 5)
    mapper.mark_no_go(corridor.uid)
    with pytest.raises(InputError, match="closed to routes"):
        mapper.merge_rooms([corridor.uid, room.uid])
    split = mapper.split_room(corridor.uid, [5, 1.5], [5, 2.5])["id"]
    small = room_at(mapper.graph, 3, 2).uid
    mapper.mark_no_go(small, closed=False)
    mapper.rename(small, "Porch")
    mapper.undo(split)
    assert mapper.graph.nodes[corridor.uid].props == corridor.props | {"no_go": True}
    listed = mapper.corrections()["corrections"]
    assert [entry["in_force"] for entry in listed] == [True, False, False]
    assert "no longer in the graph" in listed[1]["summary"]


def test_closing_a_merged_room_does_not_outlast_the_merge_in_its_other_part(mapper):
    corridor, room = room_at(mapper.graph, 7, 2).uid, room_at(mapper.graph, 7, 5).uid
    merge = mapper.merge_rooms([corridor, room])["id"]
    mapper.mark_no_go(corridor)
    mapper.undo(merge)
    assert [mapper.graph.nodes[uid]["no_go"] for uid in (corridor, room)] == [True, False]


def test_doors_are_added_locked_and_deleted(mapper, open_mapper):
    west, east, corridor = (room_at(mapper.graph, *spot).uid for spot in ((3, 5), (7, 5), (3, 2)))
    mapper.add_door([5.2, 5], width=1.0)
    mapper.set_door(mapper.graph.edges[west, "LEADS_TO", corridor].props["via"], "locked")
    mapper.delete_opening(mapper.graph.edges[east, "LEADS_TO", corridor].props["via"])
    for graph in (mapper.graph, remapped(open_mapper).graph):
        assert [room.uid for room in graph.targets(west, "LEADS_TO")] == [east]
        assert [room.uid for room in graph.targets(east, "LEADS_TO")] == [west]
        door = graph.nodes[graph.edges[west, "LEADS_TO", east].props["via"]]
        assert (door["x"], door["y"], door["width"]) == pytest.approx((5, 5, 1), abs=0.15)
        assert graph.sources(door.uid, "HOSTS")


def test_deleting_a_wide_opening_leaves_a_wall(mapper):
    mapper.split_room(room_at(mapper.graph, 7, 2).uid, [5, 1.5], [5, 2.5])
    west, east = (room_at(mapper.graph, x, 2).uid for x in (3, 9))
    mapper.delete_opening(mapper.graph.edges[west, "LEADS_TO", east].props["via"])
    (wall,) = (w for w in mapper.graph.sources(west, "BOUNDS") if w.props.get("corrected"))
    assert {room.uid for room in mapper.graph.targets(wall.uid, "BOUNDS")} == {west, east}
    assert shape_of(wall).length > 1.9


def test_a_deleted_room_takes_its_own_walls_and_its_part_of_the_building(mapper, open_mapper):
    mapper.delete_room(room_at(mapper.graph, 3, 5)["name"])
    for graph in (mapper.graph, remapped(open_mapper).graph):
        shapes = [shape_of(node) for label in ("Building", "Room", "Wall") for node in graph.labelled(label)]
        assert not shapely.intersects(shapes, shapely.box(0, 4, 4, 8)).any()


def test_a_place_of_the_same_name_is_moved_and_short_ids_are_taken(mapper):
    mapper.add_place("The dock", [3, 5], yaw=1.0)
    moved = mapper.add_place("the Dock", [7, 5])["id"]
    mapper.annotate(" Place:1 ", "Mind the cable.\r\nIt is loose.", ["power", " power", ""])
    (place,) = mapper.graph.labelled("Place")
    assert (place["type"], place["note"], place["tags"]) == ("dock", "Mind the cable.\nIt is loose.", ["power"])
    assert mapper.graph.parent(place.uid) is room_at(mapper.graph, 7, 5)
    mapper.undo(moved)
    assert mapper.graph.nodes[place.uid].position[:2] == (3, 5)


def test_an_object_stays_retyped_or_deleted_through_more_sightings_and_a_new_track(open_mapper):
    run, mapper = list(walk(make_office(3, 1, 4), 3, scan_rate=1, frame_rate=3, azimuths=300)), open_mapper()
    first = run[: len(run) // 2]
    for observation in first:
        mapper.observe(observation)
    mapper.flush()
    chair, *others = sorted(mapper.graph.labelled("Object"), key=lambda thing: thing["type"] != "chair")
    retypes = [mapper.retype(chair.uid, kind)["id"] for kind in ("sofa", "bench")]
    for thing in others:
        mapper.delete_object(thing.uid)
    for observation in run[len(first) :]:
        mapper.observe(observation)
    mapper.flush()
    for thing in others:
        alike = [each for each in mapper.graph.labelled("Object") if each["type"] == thing["type"]]
        assert all(math.dist(each.position, thing.position) > 0.3 for each in alike), thing
    assert mapper.graph.nodes[chair.uid]["type"] == "bench"
    for number in retypes:
        mapper.undo(number)
    assert (mapper.graph.nodes[chair.uid]["type"], mapper.graph.nodes[chair.uid]["name"]) == ("chair", chair["name"])


def test_an_outer_wall_is_deleted_and_drawn_again_but_a_party_wall_is_not(mapper, open_mapper):
    def walls_at(graph, x, y):
        return [wall for wall in graph.labelled("Wall") if shape_of(wall).dwithin(shapely.Point(x, y), 0.2)]

    with pytest.raises(InputError, match="parts two rooms"):
        mapper.delete_wall(walls_at(mapper.graph, 5, 5)[0].uid)
    for end, cause in (([1, 6.5], "already"), ([4, 6], "runs through")):
        with pytest.raises(InputError, match=cause):
            mapper.add_wall([1, 3.5], end)
    mapper.delete_wall(walls_at(mapper.graph, 1, 5)[0].uid)
    assert not walls_at(mapper.graph, 1, 5)
    mapper.add_wall([1, 3], [1, 7])
    for graph in (mapper.graph, remapped(open_mapper).graph):
        (wall,) = walls_at(graph, 1, 5)
        assert (wall["type"], wall["corrected"], graph.targets(wall.uid, "BOUNDS")) == (
            "exterior",
            True,
            [room_at(graph, 3, 5)],
        )
        assert not walls_at(graph, 1, 2)


def test_a_merged_room_keeps_what_was_said_of_its_parts_and_stays_deleted(mapper):
    corridor, room = room_at(mapper.graph, 7, 2).uid, room_at(mapper.graph, 7, 5).uid
    mapper.rename(room, "Caf\xe9\xa0Nord")
    mapper.retype(room, "kitchen")
    mapper.annotate(room, "Asbestos.", ["hazard"])
    lock = mapper.set_door(mapper.graph.edges[room, "LEADS_TO", corridor].props["via"], "locked")["id"]
    with pytest.raises(InputError, match="locked"):
        mapper.merge_rooms([room, corridor])
    mapper.undo(lock)
    mapper.merge_rooms([room, corridor])
    said = [mapper.graph.nodes[corridor][name] for name in ("name", "type", "note", "tags")]
    assert all(entry["in_force"] for entry in mapper.corrections()["corrections"])
    assert said == ["Caf\xe9\xa0Nord", "kitchen", "Asbestos.", ["hazard"]]
    mapper.merge_rooms([corridor, room_at(mapper.graph, 3, 5).uid])
    mapper.delete_room(corridor)
    mapper.undo(1)
    assert len(mapper.graph.labelled("Room")) == 1


def test_a_correction_that_a_later_one_replaces_is_listed_as_overruled(mapper):
    def in_force():
        return [entry["in_force"] for entry in mapper.corrections()["corrections"]]

    room = room_at(mapper.graph, 7, 5).uid
    for name in ("Lab", "Store"):
        mapper.rename(room, name)
    mapper.add_place("Dock", [3, 5])
    mapper.add_place("Dock", [7, 5])
    mapper.annotate("Dock", "Loose cable.")
    assert in_force() == [False, True, True, True, True]
    mapper.undo(2)
    mapper.undo(3)
    assert mapper.graph.labelled("Place")[0]["note"] == "Loose cable."
    mapper.delete_object("Dock")
    assert in_force() == [True, False, False, True]
