import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pix2g_kg.schema.errors import NotFoundError, SiteError
from pix2g_kg.schema.graph import Edge, Graph, GraphDelta
from pix2g_kg.store import log
from pix2g_kg.store.folder import SiteFolder
from tests.store.sites import contents, node, random_deltas, write_building

WRITER = """
import resource, signal, sys
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.store.folder import SiteFolder
from tests.store.sites import node
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
try:
    with SiteFolder.open(sys.argv[1], write=True) as folder:
        while True:
            seq = folder.last_seq() + 1
            nodes = tuple(node(folder.site, "Object", number, sightings=seq) for number in range(50))
            folder.commit([GraphDelta(site=folder.site, seq=seq, time=seq, nodes=nodes)], {"cursor": b"%d" % seq})
            print(seq, flush=True)
except SiteError as error:
    sys.exit(str(error))
"""


def assert_whole(path, acknowledged):
    with SiteFolder.open(path) as folder:
        seq = folder.last_seq()
        assert seq >= acknowledged
        assert [each["sightings"] for each in folder.graph().nodes.values()] == [seq] * 50
        assert int(folder.state("cursor")) == seq == len(folder.deltas(0))


@given(st.integers(0, 10**6))
def test_every_past_graph_comes_back_and_a_repeat_changes_nothing(tmp_path_factory, seed):
    with SiteFolder.open(tmp_path_factory.mktemp("site"), write=True) as folder:
        deltas, graphs = random_deltas(folder.site, seed, 8), [Graph()]
        for delta in deltas:
            folder.commit([delta, delta], {})
            graphs.append(graphs[-1].after([delta]))
        for seq, graph in enumerate(graphs):
            assert contents(folder.graph(at_time=seq + 0.5)) == contents(graph)
            assert all({*map(id, graph.touching(uid))} <= {*map(id, graph.edges.values())} for uid in graph.nodes)
        assert folder.deltas(3, limit=2) == deltas[3:5]


def test_state_is_listed_by_prefix_and_deleted_by_none(tmp_path):
    with SiteFolder.open(tmp_path, write=True) as folder:
        folder.commit([], {"a/2": b"2", "a/1": b"", "a/é": b"3", "a0": b"x", "a/3": b"gone"})
        folder.commit([], {"a/3": None})
        assert list(folder.states("a/")) == [("a/1", b""), ("a/2", b"2"), ("a/é", b"3")]
        assert (folder.state("a/3"), folder.state_keys("a0")) == (None, ["a0"])


def test_numpy_values_are_stored_as_plain_ones(tmp_path):
    with SiteFolder.open(tmp_path / "my sité #1?", write=True) as folder:
        room = node(folder.site, "Room", 1, area=np.float32(2.5), no_go=np.True_)
        folder.commit([GraphDelta(site=folder.site, seq=1, time=np.float64(1), nodes=(room,))], {})
        assert type(folder.graph().nodes[room.uid]["area"]) is float


def test_a_bad_commit_leaves_nothing(tmp_path):
    site = write_building(tmp_path)
    with SiteFolder.open(tmp_path, write=True) as folder:
        room = node(site, "Room", 900)
        dangling = GraphDelta(site=site, seq=2, time=0, nodes=(room,), edges=(Edge(room.uid, "LEADS_TO", "x"),))
        with pytest.raises(sqlite3.IntegrityError):
            folder.commit([dangling], {"key": b"value"})
        with pytest.raises(ValueError, match="does not follow"):
            folder.commit([GraphDelta(site=site, seq=3, time=0)], {})
        assert (folder.last_seq(), folder.state("key"), room.uid in folder.graph().nodes) == (1, None, False)


def test_nothing_is_made_or_dropped_before_the_first_commit(tmp_path):
    SiteFolder.open(tmp_path / "a" / "b", write=True).close()
    assert not any(tmp_path.iterdir())
    old = write_building(tmp_path)
    with SiteFolder.open(tmp_path) as reader, SiteFolder.open(tmp_path, write=True, fresh=True) as writer:
        assert not writer.graph().nodes
        assert reader.site == old != writer.site
        writer.commit([], {})
        assert (reader.site, reader.replaced_sites(), reader.graph().nodes) == (writer.site, [old], {})


def test_a_reader_follows_a_folder_that_is_deleted_and_built_again(tmp_path):
    write_building(tmp_path / "site")
    with SiteFolder.open(tmp_path / "site") as reader:
        shutil.rmtree(tmp_path / "site")
        with pytest.raises(SiteError, match="no site"):
            reader.graph()
        assert write_building(tmp_path / "site") == reader.site


def test_a_new_site_is_private_to_its_owner(tmp_path):
    with SiteFolder.open(tmp_path / "site", write=True) as folder:
        folder.commit([], {})
        assert not any(path.stat().st_mode & 0o077 for path in (folder.path, *folder.path.glob("site.sqlite*")))


def test_there_is_one_writer(tmp_path):
    with SiteFolder.open(tmp_path, write=True), pytest.raises(SiteError, match="another pix2g is writing"):
        SiteFolder.open(tmp_path, write=True)


@pytest.mark.parametrize("write", [False, True])
def test_what_is_not_a_usable_site_is_named(tmp_path, write):
    write_building(tmp_path)
    with closing(sqlite3.connect(tmp_path / "site.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(SiteError, match=r"format 3.*Upgrade"):
        SiteFolder.open(tmp_path, write=write)
    (tmp_path / "site.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(SiteError, match="damaged"):
        SiteFolder.open(tmp_path, write=write)
    with pytest.raises(SiteError, match="--db"):
        SiteFolder.open(tmp_path / "site.sqlite", write=write)


def test_the_log_is_bounded_and_those_behind_it_get_the_whole_graph(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "RETAINED_BYTES", 20_000)
    sizes = []
    for deltas in (slice(0, 200), slice(200, 400)):
        with SiteFolder.open(tmp_path, write=True) as folder:
            for delta in random_deltas(folder.site, 0, 400)[deltas]:
                folder.commit([delta], {})
        sizes.append((tmp_path / "site.sqlite").stat().st_size)
    assert sizes[1] < 1.3 * sizes[0]
    with SiteFolder.open(tmp_path) as folder:
        assert contents(folder.follow(folder.site, 5)) == contents(folder.graph())
        assert [delta.seq for delta in folder.follow(folder.site, 398)] == [399, 400]
        with pytest.raises(NotFoundError, match="no longer reaches"):
            folder.graph(at_time=5)


def test_kill_9_loses_nothing_acknowledged(tmp_path):
    for pause in (0, 0.003, 0.011, 0.03):
        with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, "-1"], stdout=subprocess.PIPE) as writer:
            first = writer.stdout.readline()
            time.sleep(pause)
            writer.kill()
            assert_whole(tmp_path, int((first + writer.stdout.read()).split()[-1]))


def test_a_full_disk_gives_a_message_and_a_site_that_opens(tmp_path):
    """A limit on file size makes writes fail as a full disk does."""
    writer = subprocess.run([sys.executable, "-c", WRITER, tmp_path, "400000"], capture_output=True, text=True)
    assert "Free some disk space" in writer.stderr
    assert "Traceback" not in writer.stderr
    acknowledged = int(writer.stdout.split()[-1])
    still_full = WRITER.partition("try:")[0] + "print(SiteFolder.open(sys.argv[1]).graph().seq)"
    for _ in range(2):
        quiet = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        assert (
            int(subprocess.check_output([sys.executable, "-c", still_full, tmp_path, "0"], env=quiet)) == acknowledged
        )
        assert_whole(tmp_path, acknowledged)
