from hypothesis import given
from hypothesis import strategies as st

from pix2g_kg.mapping.draft import QUIET_TIME, GraphDraft
from pix2g_kg.schema.graph import Graph


def with_chair():
    draft = GraphDraft("s")
    uid = draft.new_uid("Object")
    draft.put("Object", uid, type="chair", x=1.0, y=2.0, z=0.0, confidence=0.5)
    draft.take_delta()
    return draft, uid


def test_jitter_makes_no_delta_but_real_movement_does():
    draft, uid = with_chair()
    draft.now = QUIET_TIME - 1
    draft.put("Object", uid, x=1.015, confidence=0.9)
    assert draft.take_delta() is None
    draft.put("Object", uid, x=1.03)
    assert draft.take_delta().nodes[0]["x"] == 1.03


def test_last_seen_and_confidence_are_rewritten_after_a_quiet_time():
    draft, uid = with_chair()
    draft.now = QUIET_TIME
    draft.put("Object", uid, confidence=0.9)
    assert draft.take_delta().nodes[0].props.items() >= {"confidence": 0.9, "last_seen": QUIET_TIME}.items()


def test_the_name_follows_the_type_unless_one_was_given():
    draft, uid = with_chair()
    draft.put("Object", uid, type="sofa")
    assert draft.graph.nodes[uid]["name"] == "Sofa 1"
    draft.put("Object", uid, name="Mine")
    draft.put("Object", uid, type="bed")
    assert draft.graph.nodes[uid]["name"] == "Mine"


@given(st.lists(st.tuples(st.sampled_from("prlut"), st.integers(1, 4), st.integers(1, 4)), max_size=40))
def test_deltas_rebuild_the_draft_and_are_safe_to_apply_twice(edits):
    draft, copy = GraphDraft("s"), Graph()
    for edit, one, other in [*edits, ("t", 1, 1)]:
        a, b = f"s:room:{one}", f"s:room:{other}"
        if edit == "p":
            draft.put("Room", a, x=other, y=0, z=0)
        elif edit == "r":
            draft.retire(a, b if b in draft.graph.nodes and a != b else None)
        elif edit in "lu" and {a, b} <= draft.graph.nodes.keys():
            draft.link(a, "ADJACENT_TO", [b] * (edit == "l"))
        elif edit == "t" and (delta := draft.take_delta()):
            copy.apply(delta)
            copy.apply(delta)
    assert (copy.nodes, copy.edges, copy.seq) == (draft.graph.nodes, draft.graph.edges, draft.graph.seq)
