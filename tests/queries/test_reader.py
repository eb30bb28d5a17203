import csv
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import jsonschema
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pix2g_kg.queries import guard, reference
from pix2g_kg.queries.cypher.tokens import tokenise
from pix2g_kg.queries.history import changes_since
from pix2g_kg.queries.reader import Limits, Reader
from pix2g_kg.queries.tables import csv_text, table_text
from pix2g_kg.schema.errors import NeedsNeo4jError, NotFoundError, QueryError, QueryLimitError, SiteError
from pix2g_kg.schema.graph import Graph, GraphDelta, Node
from pix2g_kg.store.folder import SiteFolder
from tests.queries.cypher_cases import PARAMS, cases
from tests.store.sites import START, building, commit, node, write_building

COUNT = "MATCH (o:Object) RETURN count(o) AS n"


@pytest.fixture
def site(tmp_path):
    write_building(tmp_path / "site")
    return tmp_path / "site"


def pix2g(*arguments):
    return subprocess.run([Path(sys.executable).with_name("pix2g"), *arguments], capture_output=True, text=True)


def test_readers_are_current_during_mapping_and_a_frozen_one_is_not(site):
    with SiteFolder.open(site, write=True) as folder, Reader(site) as reader, reader.frozen() as frozen:
        before, graph = reader.query(COUNT).rows[0]["n"], reader.graph()

        def counted():
            least = before + reader.head()[1] - 1
            return reader.query(COUNT).rows[0]["n"] >= least

        with ThreadPoolExecutor(4) as threads:
            answers = []
            for seq in range(2, 22):
                thing = node(folder.site, "Object", 1000 + seq)
                folder.commit([GraphDelta(site=folder.site, seq=seq, time=START + seq, nodes=(thing,))], {})
                answers += [threads.submit(counted) for _ in range(3)]
            assert all(answer.result() for answer in answers)
        assert json.loads(pix2g("query", COUNT, "--db", site, "--format", "json").stdout) == [{"n": before + 20}]
        assert len(reader.graph().labelled("Object")) == before + 20
        assert frozen.query(COUNT).rows == [{"n": before}] == [{"n": len(graph.labelled("Object"))}]


def test_a_reader_waits_for_a_site_and_follows_its_replacement(tmp_path):
    with Reader(tmp_path) as reader:
        with pytest.raises(SiteError, match="pix2g build"):
            reader.query("rooms")
        for offices in (1, 3):
            write_building(tmp_path, offices=offices)
            assert len(reader.query("rooms").rows) == len(reader.graph().labelled("Room")) == offices + 4


@pytest.mark.parametrize(
    ("cypher", "limit"),
    [
        ("RETURN size(reduce(s = 'x', n IN range(1, 40) | s + s))", "memory"),
        ("RETURN size(range(1, 2000000000))", "memory"),
        (
            "WITH range(1, 3000) AS l RETURN reduce(a = 0, x IN l | reduce(b = a, y IN l | reduce(c = b, z IN l | z)))",
            "",
        ),
    ],
)
def test_a_query_cannot_take_all_memory_or_time(site, cypher, limit):
    with Reader(site) as reader:
        with pytest.raises(QueryLimitError, match=limit or "time"):
            reader.query(cypher, limits=Limits(seconds=60 if limit else 0.2, memory_bytes=100 << 20))
        assert reader.query(COUNT).rows[0]["n"] > 0


def test_what_only_neo4j_can_answer_says_so(site):
    with Reader(site) as reader:
        for cypher in ("MATCH (r:Room) RETURN elementId(r)", "MATCH (r:Room) RETURN toString(r.last_seen)"):
            with pytest.raises(NeedsNeo4jError, match="--neo4j"):
                reader.query(cypher)


def test_names_and_parameters_are_checked(site):
    with Reader(site) as reader:
        with pytest.raises(NotFoundError, match="Did you mean 'neighbours'"):
            reader.query("neighbors")
        for params, message in (({}, "needs"), ({"rom": "x"}, "no parameter 'rom'"), ({"room": [1]}, "kind string")):
            with pytest.raises(QueryError, match=message):
                reader.query("neighbours", params)
        for value in (2**70, object(), json.loads("[" * 50 + "]" * 50)):
            with pytest.raises(QueryError, match="parameter 'v'"):
                reader.query("RETURN $v", {"v": value})
        for text in ("'})--", "<script>", "\\u0027\0"):
            assert reader.query("RETURN $v AS v", {"v": {text: text}}).rows == [{"v": {text: text}}]


@pytest.mark.parametrize(
    "cypher",
    [
        "RETURN " + "[" * 500 + "]" * 500,
        "RETURN " + "NOT " * 5000 + "true",
        "RETURN " + "1 + " * 5000 + "1",
        "RETURN 1" + " " * 200_000,
        "WITH " + ", ".join(f"1 AS a{n}" for n in range(3000)) + " WITH *" * 3000 + " RETURN 1",
        "RETURN " + "CASE " * 30 + "1" + " WHEN 1 THEN 1 WHEN 2 THEN 2 END" * 30,
        "RETURN " + "1 < (" * 30 + "1" + ") < 1" * 30,
    ],
    ids=range(7),
)
def test_an_outsize_query_is_refused(cypher):
    with pytest.raises(QueryError):
        guard.for_embedded(cypher, {})


@settings(max_examples=500)
@given(st.sampled_from(cases("everyday.txt") + cases("corners.txt")), st.randoms(use_true_random=False))
def test_a_garbled_query_gets_a_message_or_a_translation(cypher, rng):
    pieces = [cypher[token.start : token.end] for token in tokenise(cypher)]
    spot = rng.randrange(len(pieces))
    pieces[spot : spot + rng.randrange(3)] = rng.sample(pieces, rng.randrange(2))
    with suppress(QueryError):
        assert "RETURN" in guard.for_embedded(" ".join(pieces), PARAMS).cypher


def test_history_gives_the_net_changes_and_the_old_graph(site):
    with SiteFolder.open(site, write=True) as folder:
        graph = folder.graph()
        moved, gone, seen_again = graph.labelled("Object")[:3]
        graph.put_node(Node("Object", moved.props | {"x": 0.5}))
        graph.put_node(Node("Object", seen_again.props | {"last_seen": START + 500}))
        graph.remove_node(gone.uid)
        graph.put_node(new := node(folder.site, "Object", 900))
        commit(folder, graph, START + 600)
        changes = {row["uid"]: (row["change"], row["after"]) for row in changes_since(folder, START + 1)["changes"]}
    assert changes == {moved.uid: ("changed", {"x": 0.5}), gone.uid: ("removed", None), new.uid: ("added", None)}
    assert (
        len(json.loads(pix2g("changes", "--since", "2023-11-14T22:15Z", "--db", site, "--format", "json").stdout)) == 3
    )
    asked = "MATCH (o {uid: $uid}) RETURN o.x", "--param", f"uid={moved.uid}", "--db", site, "--format", "csv"
    assert pix2g("query", *asked, "--at", str(START + 1)).stdout.split() == ["o.x", str(moved["x"])]


def test_the_command_explains_itself_without_a_traceback(site):
    assert "offices_with_chairs" in pix2g("query").stdout
    cut = pix2g("query", "rooms", "--db", site, "--limit", "2", "--format", "json")
    assert (len(json.loads(cut.stdout)), "cut at 2 rows" in cut.stderr) == (2, True)
    for arguments in (("query", "CREATE (n)"), ("query", "rooms", "--param", "x"), ("sync",)):
        refused = pix2g(*arguments, "--db", site)
        assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (1, "", 1)


def test_a_query_imports_no_heavy_library(site):
    script = "import sys; from pix2g_kg.cli.app import app; app(standalone_mode=False); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script, "query", "rooms", "--db", site], text=True)
    assert not {"numpy", "neo4j", "shapely", "cv2", "kglite"} & set(printed.split())


def test_text_stays_text_in_spreadsheets_and_terminals():
    cells = ["=1+1", " @SUM(A1)", "-2+3", "a;=1", "\t+1", 'Küche, "old"', -2.5, None]
    header, row = csv.reader(io.StringIO(csv_text(["=h"], [cells])))
    assert (header, row) == (["'=h"], ["'=1+1", "' @SUM(A1)", "'-2+3", "a;'=1", "'\t'+1", cells[5], "-2.5", ""])
    assert table_text(["a"], [["\x1b[2J\n"]]).splitlines()[2] == r"\x1b[2J\n"


def test_the_generated_files_are_current():
    for path, text in reference.files().items():
        found = (Path(__file__).parents[2] / path).read_text(encoding="utf-8")
        assert found == text, "run: python -m pix2g_kg.queries.reference"


def test_the_json_schema_takes_a_real_delta_and_no_wrong_one():
    schema = json.loads(reference.files()["schema/delta.schema.json"])
    delta = json.loads(msgspec.json.encode(building("site", offices=1).since(Graph(), "site")))
    jsonschema.validate(delta, schema)
    delta["nodes"][0]["props"]["x"] = "east"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(delta, schema)
