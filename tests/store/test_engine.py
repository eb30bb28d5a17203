import os
import subprocess
import sys
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path

import pytest

import pix2g_kg
from pix2g_kg.queries.reader import Limits, Reader
from pix2g_kg.schema.deadline import Deadline
from pix2g_kg.schema.errors import QueryLimitError, TimeLimitError
from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.store import engine
from pix2g_kg.store.folder import SiteFolder
from tests.queries.cypher_cases import PARAMS, cases, comparable
from tests.store.sites import START, node, write_building

ENDLESS = "WITH range(1, 3000) AS l RETURN reduce(a = 0, x IN l | reduce(b = a, y IN l | reduce(c = b, z IN l | z)))"
COUNT = "MATCH (o:Object) RETURN count(o) AS n"


@pytest.fixture
def reader(tmp_path):
    write_building(tmp_path)
    with Reader(tmp_path, limits=Limits(seconds=600)) as reader:
        yield reader


def test_a_copy_that_starts_from_an_image_answers_alike_and_follows_changes(reader):
    def answers():
        queries = cases("everyday.txt") + cases("corners.txt")
        return [comparable(cypher, reader.query(cypher, PARAMS)) for cypher in queries]

    before, count = answers(), reader.query(COUNT).rows[0]["n"]
    with pytest.raises(QueryLimitError, match="time"):
        reader.query(ENDLESS, limits=Limits(seconds=0.05))
    assert answers() == before
    with SiteFolder.open(reader.folder.path, write=True) as folder:
        things = (*reader.graph().labelled("Object"), node(folder.site, "Object", 1000))
        folder.commit([GraphDelta(site=folder.site, seq=2, time=START + 1, nodes=things)], {})
    assert reader.query(COUNT).rows == [{"n": count + 1}]


def test_runaways_take_turns_and_leave_room_for_small_queries(reader, monkeypatch):
    monkeypatch.setattr(engine, "TRIAL", Limits(seconds=0.5))  # Enough for a small query on a busy machine.
    deadlines = [Deadline(600) for _ in range(engine.MOST_WAITING + 2)]
    with ThreadPoolExecutor(len(deadlines)) as threads:
        runaways = [threads.submit(deadline.run, lambda: reader.query(ENDLESS)) for deadline in deadlines]
        try:
            (refused,), others = wait(runaways, return_when=FIRST_COMPLETED)
            assert "busy" in str(refused.exception())
            assert reader.query(COUNT).rows[0]["n"] > 0
            assert not any(runaway.done() for runaway in others)
        finally:
            for deadline in deadlines:
                deadline.expire()
    assert {type(runaway.exception()) for runaway in others} == {TimeLimitError}


def test_a_plain_script_needs_no_main_guard_and_a_dropped_site_leaves_no_process(tmp_path):
    write_building(tmp_path / "site")
    (tmp_path / "script.py").write_text(
        "import gc, psutil, pix2g_kg\n"
        "print(pix2g_kg.open('site').query('RETURN 1 AS n'))\n"
        "gc.collect()\n"
        "assert not psutil.wait_procs(psutil.Process().children(), 60)[1]\n"
        "kept = pix2g_kg.open('site')\n"
        "kept.query('RETURN 2')\n"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(pix2g_kg.__file__).parents[1])}
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "[{'n': 1}]\n", "")
