import io
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest import SkipTest

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from prometheus_client.parser import text_string_to_metric_families
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from pix2g_kg.schema.errors import LinkError, NotFoundError, QueryError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.service.client import Client
from pix2g_kg.service.operations import VIEWS_KEPT

NAMES = "<script>alert(1)</script>", "'})--", "=1+1", "é房🚪"


@pytest.fixture
def client(correctable):
    with Client(correctable.url) as client:
        yield client


def uid_at(client, x, y):
    return client.locate([x, y])["room"]["uid"]


def test_a_query_answers_as_the_contract_says(furnished):
    body = {"cypher": "MATCH (r:Room {type: $t}) RETURN count(r) AS n, 0.0 / 0.0 AS nan", "params": {"t": "office"}}
    assert furnished.http.post("/v1/query", json=body).json() == {"rows": [{"n": 4, "nan": None}], "truncated": False}
    cut = furnished.http.post("/v1/query", json={"cypher": "MATCH (n) RETURN n", "limit": 3}).json()
    assert (len(cut["rows"]), cut["truncated"]) == (3, True)
    assert len(furnished.http.post("/v1/query", json={"cypher": "offices_with_chairs"}).json()["rows"]) == 4


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b'{"cypher": "MATCH (n) DETACH DELETE n"}', "read-only"),
        (b'{"cypher": "MATCH (r:Rom) RETURN r"}', "Did you mean 'Room'"),
        (b'{"cypher": "RETURN 1", "parms": {}}', "Did you mean 'params'"),
        (b'{"cypher": "RETURN \\ud800"}', "JSON"),
        (b"MATCH (n) RETURN n", "JSON"),
        (b'{"params": ' + b"[" * 100_000, "JSON"),
        (b" " * 5_000_000, "4 MB"),
        (b'{"cypher": "RETURN reduce(s = \'ab\', i IN range(1, 60) | s + s)"}', "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_query_gets_a_4xx_that_says_why(furnished, body, words):
    reply = furnished.http.post("/v1/query", content=body)
    assert reply.is_client_error
    assert words in reply.json()["detail"]


def test_the_schema_gives_units_and_the_types_now_present(furnished):
    schema = furnished.http.get("/v1/schema").json()
    assert schema["labels"]["Room"]["properties"]["area"]["unit"] == "m2"
    assert schema["labels"]["Room"]["types"] == {"office": 4, "corridor": 2, "kitchen": 2}


def test_metrics_parse_and_count_nodes(correctable):
    correctable.http.get("/healthz")
    families = text_string_to_metric_families(correctable.http.get("/metrics").text)
    samples = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert samples["pix2g_nodes", "Room"] == 4
    assert samples["pix2g_request_seconds_count", "/healthz", "200"] >= 1
    assert samples["pix2g_observations_skipped_total", "scans"] == 0


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(client, name):
    uid = uid_at(client, 3, 5)
    client.rename(uid, name)
    assert client.query("MATCH (r:Room {name: $n}) RETURN r.uid AS uid", {"n": name})["rows"] == [{"uid": uid}]
    assert client.route([11, 5], name)["rooms"][-1]["name"] == name


def test_corrections_change_the_graph_and_routes_until_undone(client):
    first, second = uid_at(client, 3, 5), uid_at(client, 7, 5)
    closed = client.mark_no_go(first)
    with pytest.raises(NotFoundError, match="no-go"):
        client.route(second, first)
    client.undo(closed["id"])
    client.retype(first, "Laboratory")
    assert client.route(second, "lab")["rooms"][-1]["uid"] == first
    client.merge_rooms([first, second])
    assert uid_at(client, 3, 5) == uid_at(client, 7, 5)
    client.split_room(uid_at(client, 11, 5), [9, 5], [13, 5])
    assert len(client.route([11, 6.5], [11, 4], 0.6)["doors"]) == 1
    assert [each["kind"] for each in client.corrections()["corrections"]] == ["retype", "merge", "split"]


def test_a_frozen_view_stays_as_it_was_even_after_it_was_dropped(client):
    uid = uid_at(client, 3, 5)
    client.rename(uid, "Then")
    then = client.frozen()
    for number in range(VIEWS_KEPT + 1):
        client.rename(uid, f"Now {number}")
        client.freeze()
    assert then.locate([3, 5])["room"]["name"] == "Then"
    assert then.query("MATCH (r:Room {uid: $u}) RETURN r.name AS n", {"u": uid})["rows"] == [{"n": "Then"}]


def test_the_feed_starts_with_a_snapshot_waits_for_changes_and_resumes(client, correctable):
    copy, feed, uid = Graph(), client.follow(), uid_at(client, 3, 5)
    is_snapshot, first = next(feed)
    copy.apply(first)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(next, feed)
        client.rename(uid, "One")
        copy.apply(waiting.result()[1])
    assert (is_snapshot, copy.nodes[uid]["name"]) == (True, "One")
    client.rename(uid, "Two")
    resumed = correctable.http.get("/v1/changes", params={"site": first.site, "after": first.seq}).json()
    assert (resumed["snapshot"], [delta["seq"] - first.seq for delta in resumed["deltas"]]) == (False, [1, 2])
    assert correctable.http.get("/v1/changes", params={"site": "other", "after": first.seq}).json()["snapshot"]


def test_exports_arrive_as_files_whatever_they_are_called(client, correctable, tmp_path):
    assert client.export(tmp_path / "rooms.csv").read_text().count("\n") == 5
    reply = correctable.http.get("/v1/export", params={"name": '../"a\r\nb.yaml'})
    assert reply.headers["content-disposition"] == 'attachment; filename="a_b.yaml.zip"'
    assert "a_b.yaml" in zipfile.ZipFile(io.BytesIO(reply.content)).namelist()
    assert ".ifc" in correctable.http.get("/v1/export?name=site.doc").json()["detail"]


def test_the_client_raises_the_errors_of_the_library(client):
    with pytest.raises(QueryError, match="read-only"):
        client.query("CREATE (n)")


def test_the_client_says_when_nothing_listens():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with Client(f"http://127.0.0.1:{reserved.getsockname()[1]}") as client, pytest.raises(LinkError):
            client.status()


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_schemathesis_finds_no_server_error_and_no_answer_off_its_schema(correctable, mode):
    schema = schemathesis.openapi.from_url(f"{correctable.url}/openapi.json")
    schemathesis.serializer("application/msgpack")(lambda _, value: getattr(value, "data", repr(value).encode()))
    rooms = [match["uid"] for match in correctable.http.post("/v1/find", json={"what": "rooms"}).json()["matches"]]
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 25
    for operation in (each for each in operations if each.path != "/v1/scene"):

        @settings(max_examples=10, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
        @given(operation.as_strategy(generation_mode=mode), st.sampled_from([None, *rooms]))
        def fuzz(case, room):
            if isinstance(case.body, dict) and room:  # Made-up names would all stop at the first look-up.
                case.body |= dict.fromkeys(case.body.keys() & {"uid", "goal", "near", "node"}, room)
            if isinstance(case.query, dict):
                case.query.pop("wait", None)
            case.call_and_validate(checks=[not_a_server_error, status_code_conformance, response_schema_conformance])

        with suppress(Unsatisfiable, SkipTest):  # A route that takes nothing cannot be given anything wrong.
            fuzz()
