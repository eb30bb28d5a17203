"""Both engines, on the same site: the same rows, or an error."""

import json
import re
from pathlib import Path

import pytest

from pix2g_kg.queries.named import named_queries
from pix2g_kg.queries.reader import Limits, Reader
from pix2g_kg.schema.errors import QueryError, QueryLimitError
from pix2g_kg.store.feed import sync
from tests.queries.cypher_cases import PARAMS, cases, comparable, generated
from tests.store.sites import write_building

COOKBOOK = (Path(__file__).parents[2] / "docs" / "cypher.md").read_text(encoding="utf-8")
PATIENT = Limits(seconds=60)


@pytest.fixture(scope="module")
def engines(tmp_path_factory, neo4j):
    path = tmp_path_factory.mktemp("site")
    write_building(path)
    neo4j.run("MATCH (n) DETACH DELETE n")
    sync(path, neo4j.uri)
    with Reader(path, limits=PATIENT) as embedded, Reader(path, neo4j.uri, limits=PATIENT) as remote:
        yield embedded, remote


@pytest.fixture(params=[0, 1], ids=["embedded", "neo4j"])
def reader(engines, request):
    return engines[request.param]


def agreed(engines, cypher, params=PARAMS):
    embedded, remote = (comparable(cypher, engine.query(cypher, params)) for engine in engines)
    assert embedded == remote
    return embedded[1]


@pytest.mark.parametrize("cypher", cases("everyday.txt") + [generated(seed) for seed in range(60)])
def test_everyday_queries_are_answered_alike(engines, cypher):
    agreed(engines, cypher)


@pytest.mark.parametrize("cypher", cases("corners.txt"))
def test_corner_cases_are_answered_alike(engines, cypher):
    agreed(engines, cypher)


@pytest.mark.parametrize("cypher", cases("refused.txt"))
def test_the_embedded_engine_refuses_what_it_could_get_wrong(engines, cypher):
    with pytest.raises(QueryError) as refusal:
        engines[0].query(cypher, PARAMS)
    assert not isinstance(refusal.value, QueryLimitError)


@pytest.mark.parametrize("cypher", re.findall(r"```cypher\n(.*?)```", COOKBOOK, re.DOTALL))
def test_the_cookbook_finds_something(engines, cypher):
    assert agreed(engines, cypher.replace("\n", " "))


@pytest.mark.parametrize("name", named_queries())
def test_named_queries_agree_and_run_as_they_are(engines, neo4j, name):
    query = named_queries()[name]
    given = {"room": "küche", "type": "Cup", "uid": f"{engines[0].site}:room:999"}
    params = query.bind({key: given[key] for key in query.parameters if key in given})
    assert agreed(engines, name, params)
    assert neo4j.run(query.cypher, **params) == engines[1].query(name, params).rows
    assert neo4j.run(query.within_site(), **params, site="elsewhere") == []


@pytest.mark.parametrize(
    "cypher",
    [
        "CREATE (:Room)",
        "INSERT (:Room)",
        "MATCH (r:Room) SET r.name = 'x' RETURN r",
        "MATCH (r:Room) REMOVE r:Room",
        "MATCH (r:Room) DETACH DELETE r",
        "merge (r:Room {uid: 'x'}) return r",
        "FOREACH (n IN [1] | CREATE (:Room))",
        "CALL { CREATE (:Room) } RETURN 1",
        "MATCH (r) CALL (r) { DELETE r } IN TRANSACTIONS",
        "RETURN 1; CREATE (:Room)",
        "RETURN 1 AS a // note\rUNION CREATE (:Room) RETURN 1 AS a",
        r"WITH 'a\u0027 AS a CREATE (:Room) //' AS b" + "\nRETURN 1",
        r"\u0043REATE (:Room)",
        "LOAD CSV FROM 'file:///absent.csv' AS row RETURN row",
        "RETURN 1 AS row UNION LOAD /* */ CSV FROM 'file:///absent.csv' AS row RETURN row",
        "CALL db.createLabel('X')",
        "CALL `dbms` . listConfig()",
        "CALL tx.setMetaData({a: 1})",
        "RETURN apoc.cypher.runFirstColumnSingle('CREATE (:Room)', {})",
        "CREATE INDEX FOR (r:Room) ON (r.x)",
        "DROP CONSTRAINT pix2g_room_uid",
        "SHOW USERS",
        "USE system SHOW USERS",
        "TERMINATE TRANSACTIONS 'x'",
    ],
)
def test_whatever_is_not_reading_is_refused(reader, cypher):
    with pytest.raises(QueryError, match="is refused"):
        reader.query(cypher)


@pytest.mark.parametrize(
    ("cypher", "advice"),
    [
        ("MATCH (r:Rom) RETURN r", "Did you mean 'Room'"),
        ("MATCH (r:room) RETURN r", "Did you mean 'Room'"),
        ("MATCH (r:Floor) RETURN r", "Did you mean 'Storey'"),
        ("MATCH (r:Chair) RETURN r", "(:Object {type: 'chair'})"),
        ("MATCH (n) WHERE n:Dor RETURN n", "Did you mean 'Door'"),
        ("MATCH (r)-[:CONTAIN]->(o) RETURN o", "Did you mean 'CONTAINS'"),
        ("MATCH (r:Room) RETURN r.nmae", "Did you mean 'name'"),
        ("MATCH (r:Room {tpye: 'office'}) RETURN r", "Did you mean 'type'"),
        ("MATCH (r:Room) WITH collect(r) AS all RETURN [r IN all | r {.aera}]", "Did you mean 'area'"),
        ("MATCH ()-[w:LEADS_TO]->() RETURN w.widht", "Did you mean 'width'"),
        ("MATCH (r:Room) RETURN r.level", "It belongs to Storey"),
        ("MATCH (o:Object)-[:CONTAINS]->(r:Room) RETURN r", "Turn the arrow round"),
        ("MATCH (b:Building)-[:CONTAINS]->(r:Room) RETURN r", "CONTAINS*"),
        ("MATCH (r:Room) WHERE r.type != 'x' RETURN r", "<>"),
        ("MATCH (r:Room) RETURN r.name,", "line 1, column 30"),
        ("MATCH (r:Room) RETURN room.name", "room"),
        ("MATCH (r:Room {name: $wanted}) RETURN r", "wanted"),
    ],
)
def test_a_mistake_comes_with_its_repair(reader, cypher, advice):
    with pytest.raises(QueryError, match=re.escape(advice)):
        reader.query(cypher)


def test_dates_nodes_paths_and_nan_are_valid_json(reader):
    cypher = "MATCH p = (b:Robot)-[r]->() RETURN p, b, r, date('2026-05-01') AS day, [0.0 / 0.0] AS nan"
    (row,) = json.loads(json.dumps(reader.query(cypher).rows, allow_nan=False))
    assert (row["day"], row["nan"], row["r"], row["b"]["_labels"]) == (
        "2026-05-01",
        [None],
        {"_type": "LOCATED_IN"},
        ["Robot"],
    )
    assert [node["name"] for node in row["p"]["nodes"]] == ["Spot", "Küche"]


def test_a_cut_result_says_so(reader):
    for count, truncated in ((3, False), (4, True), (5000, True)):
        result = reader.query("UNWIND range(1, $count) AS n RETURN n", {"count": count}, limits=Limits(rows=3))
        assert (len(result.rows), result.truncated) == (3, truncated)
    with pytest.raises(QueryLimitError, match="one answer"):
        reader.query("MATCH (n) RETURN n", limits=Limits(answer_bytes=1000))


def test_a_runaway_query_is_stopped_and_the_next_is_answered(reader):
    endless = "MATCH (a)-[*]-(b) WHERE a.x + b.x < -1 RETURN count(*)"
    with pytest.raises(QueryLimitError):
        reader.query(endless, limits=Limits(seconds=0.3))
    assert reader.query("RETURN 1 AS n").rows == [{"n": 1}]
