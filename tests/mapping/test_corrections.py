import pytest

from pix2g_kg.mapping.corrections.kinds import Delete, Merge, NoGo, Rename, Retype, Split
from pix2g_kg.schema.errors import InputError, NotFoundError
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
