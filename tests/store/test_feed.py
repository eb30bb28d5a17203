import base64
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from neo4j import Session, exceptions

from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import InputError, LinkError, SiteError
from pix2g_kg.store import delivery
from pix2g_kg.store.batches import IN_SCHEMA, statement
from pix2g_kg.store.feed import Neo4jFeed, sync
from pix2g_kg.store.folder import SiteFolder
from pix2g_kg.store.server import Server
from tests.conftest import unavailable
from tests.server.launcher import free_port
from tests.store.sites import contents, random_deltas, write_building

ROOT = Path(__file__).parents[2]


def assert_same(path, server):
    with SiteFolder.open(path) as folder, Reader(neo4j=server.uri, site=folder.site) as reader:
        assert contents(reader.graph()) == contents(folder.graph())


def test_each_delta_gives_the_same_graph_in_the_folder_and_on_both_engines(tmp_path, empty_neo4j, monkeypatch):
    snapshots, restore = [], delivery.restore
    monkeypatch.setattr(delivery, "restore", lambda *arguments: (snapshots.append(1), restore(*arguments)))
    with (
        SiteFolder.open(tmp_path, write=True) as folder,
        Neo4jFeed(tmp_path, empty_neo4j.uri) as feed,
        Reader(tmp_path) as embedded,
        Reader(neo4j=empty_neo4j.uri) as remote,
    ):
        for delta in random_deltas(folder.site, 1, 30):
            folder.commit([delta], {})
            feed.drain(30)
            assert contents(remote.graph()) == contents(embedded.graph()) == contents(folder.graph())
            for cypher in (
                "MATCH (n) RETURN n ORDER BY n.uid",
                "MATCH (a)-[r]->(b) RETURN a.uid, r, b.uid ORDER BY a.uid, b.uid",
                "MATCH (n:Room {type: 'a'}) RETURN n.uid ORDER BY n.uid",
                "MATCH (r:Room)-[:CONTAINS]->(o:Object {type: 'b'}) RETURN r.type, count(o) ORDER BY r.type",
            ):
                assert embedded.query(cypher) == remote.query(cypher)
        assert (feed.delivered, feed.error, len(snapshots)) == (30, None, 1)


def test_other_sites_and_foreign_nodes_are_untouched_and_a_replaced_site_goes(tmp_path, empty_neo4j):
    sites = {name: write_building(tmp_path / name, offices=offices) for name, offices in (("a", 2), ("b", 3))}
    for name in sites:
        sync(tmp_path / name, empty_neo4j.uri)
    foreign = "MATCH (r:Room {site: $b, name: 'Küche'}) CREATE (:Person {age: 7})-[:LIKES]->(r), (:Room {site: $a})"
    empty_neo4j.run(foreign, **sites)
    with Reader(neo4j=empty_neo4j.uri) as unsure, pytest.raises(SiteError, match=f"--site.*{sites['a']}"):
        unsure.query("rooms")
    write_building(tmp_path / "a", offices=1)
    for name in sites:
        sync(tmp_path / name, empty_neo4j.uri)
        assert_same(tmp_path / name, empty_neo4j)
    with Reader(neo4j=empty_neo4j.uri, site=sites["b"]) as reader:
        assert reader.query("MATCH (p:Person)-[:LIKES]->(r) RETURN p.age, r.name").rows == [
            {"p.age": 7, "r.name": "Küche"}
        ]
        assert reader.query("MATCH (n {site: $a}) RETURN n.uid", sites).rows == [{"n.uid": None}]
        assert reader.query("MATCH (s:Site) RETURN count(s) AS n").rows == [{"n": 2}]
        with pytest.raises(SiteError, match="--db"):
            reader.frozen(at_time=0)


def test_a_copy_that_was_edited_or_is_at_another_delta_is_put_right(tmp_path, empty_neo4j, monkeypatch):
    monkeypatch.setattr(delivery, "CHANGES_PER_TRANSACTION", 10)
    with SiteFolder.open(tmp_path, write=True) as folder, Neo4jFeed(tmp_path, empty_neo4j.uri) as feed:
        deltas = iter(random_deltas(folder.site, 2, 9))
        for damage in ("RETURN 1", "MATCH (n) DETACH DELETE n", "MATCH (s:Site) SET s.last_delta = 99"):
            empty_neo4j.run(damage)
            folder.commit([next(deltas) for _ in range(3)], {})
            feed.drain(30)
            assert_same(tmp_path, empty_neo4j)
    empty_neo4j.run("MATCH (n:Room) SET n.name = 'edited'")
    assert sync(tmp_path, empty_neo4j.uri) == 9
    assert_same(tmp_path, empty_neo4j)


def test_mapping_goes_on_while_neo4j_is_dead_and_the_feed_catches_up(tmp_path, empty_neo4j):
    with SiteFolder.open(tmp_path, write=True) as folder, Neo4jFeed(tmp_path, empty_neo4j.uri) as feed:
        deltas = random_deltas(folder.site, 3, 12)
        folder.commit(deltas[:4], {})
        feed.drain(30)
        empty_neo4j.kill()
        try:
            folder.commit(deltas[4:], {})
            with pytest.raises(LinkError, match=r"(?s)cannot reach Neo4j.*pix2g sync"):
                feed.drain(0)
            assert feed.delivered == 4
        finally:
            empty_neo4j.start()
        feed.drain(60)
    assert_same(tmp_path, empty_neo4j)


def test_the_plan_made_for_an_empty_server_scans_nothing(empty_neo4j):
    def operators(plan):
        return [plan["operatorType"], *(name for child in plan.get("children", ()) for name in operators(child))]

    with Server(empty_neo4j.uri) as server, server.session(write=True) as session:
        delivery.prepare(server)
        for batch in sorted(IN_SCHEMA)[::7]:
            plan = session.run(f"EXPLAIN {statement(batch, 'rows', key='uid')}", rows=[]).consume().plan
            assert not [name for name in operators(plan) if "Scan" in name]


def test_a_wrong_password_is_named_and_not_waited_for(tmp_path, neo4j, monkeypatch):
    write_building(tmp_path, offices=1)
    monkeypatch.setenv("NEO4J_USERNAME", "nobody")
    with Neo4jFeed(tmp_path, neo4j.uri) as feed, pytest.raises(LinkError, match="NEO4J_PASSWORD"):
        feed.drain(3600)


def test_a_wrong_database_is_named(neo4j, monkeypatch):
    monkeypatch.setenv("NEO4J_DATABASE", "other")
    for uri in (neo4j.uri, neo4j.uri.replace("bolt", "neo4j")):
        with Server(uri) as server, pytest.raises(LinkError, match="NEO4J_DATABASE"):
            server.sites()


def test_sync_and_queries_outlast_a_cluster_s_change_of_leader(tmp_path, empty_neo4j, monkeypatch):
    """The Community Edition has no clusters, so the driver is made to fail as it does when a member goes."""

    def run(session, query, *arguments, **options):
        if failing and failing[0] in str(query):
            raise exceptions.SessionExpired(f"lost the connection during {failing.pop(0)}")
        return real(session, query, *arguments, **options)

    real, failing, routed = Session.run, ["MERGE", "AS rooms"], empty_neo4j.uri.replace("bolt", "neo4j")
    monkeypatch.setattr(Session, "run", run)
    write_building(tmp_path, offices=2)
    sync(tmp_path, routed)
    with Reader(neo4j=routed) as reader:
        assert reader.query("MATCH (r:Room) RETURN count(r) AS rooms").rows == [{"rooms": 6}]
    assert not failing


def test_a_server_that_was_wound_back_is_not_waited_for_for_ever(empty_neo4j):
    with Server(empty_neo4j.uri) as server:
        server.sites()
        (seen,) = server._bookmarks.get_bookmarks()
        # After the database's id comes the number of the last transaction seen, here one far ahead.
        ahead = base64.b64decode(seen.removeprefix("FB:"))[:19] + b"\xca\x7f\0\0\0\x90"
        server._bookmarks.update_bookmarks([seen], [f"FB:{base64.b64encode(ahead).decode()}"])
        assert server.sites() == {}


def test_a_bad_address_is_named(tmp_path):
    write_building(tmp_path, offices=1)
    for uri in ("localhost:7687", "http://localhost:7474", "bolt://neo4j:secret@localhost", "bolt://localhost:port"):
        with pytest.raises(InputError, match="URI") as refusal:
            sync(tmp_path, uri)
        assert "secret" not in str(refusal.value)
    for scheme in ("bolt", "neo4j"):
        with pytest.raises(LinkError, match="cannot reach"):
            sync(tmp_path, f"{scheme}://127.0.0.1:{free_port()}")


@pytest.fixture
def delivered(tmp_path, empty_neo4j):
    write_building(tmp_path, offices=2)
    sync(tmp_path, empty_neo4j.uri)
    return empty_neo4j


def test_py2neo_reads_the_graph(delivered):
    import py2neo

    graph = py2neo.Graph(delivered.uri, auth=delivered.auth)
    assert graph.nodes.match("Room", type="kitchen").first()["name"] == "Küche"
    assert graph.evaluate("MATCH (:Building)-[:CONTAINS*]->(r:Room) RETURN count(r)") == 6
    graph.service.connector.close()


def test_langchain_reads_the_graph_as_the_manual_shows(delivered, monkeypatch):
    from langchain_neo4j.chains.graph_qa.cypher_utils import CypherQueryCorrector, Schema
    from neo4j_graphrag.schema import format_schema

    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("PIX2G_NEO4J", delivered.uri)
    example = {}
    exec(re.search(r"```python\n(.*?)```", Path("docs/neo4j.md").read_text(), re.DOTALL)[1], example)
    schema = example["graph"].get_structured_schema
    example["graph"].close()
    assert example["rows"] == [{"name": "Küche"}]
    assert "(:Room)-[:CONTAINS]->(:Object)" in format_schema(schema, is_enhanced=False)
    corrector = CypherQueryCorrector([Schema(*step.values()) for step in schema["relationships"]])
    assert "<-[:CONTAINS]-" in corrector("MATCH (o:Object)-[:CONTAINS]->(r:Room) RETURN r")


def test_compose_needs_secrets_and_listens_on_loopback_alone(tmp_path):
    secrets = {"NEO4J_PASSWORD": "first-secret", "PIX2G_READ_TOKEN": "second", "PIX2G_WRITE_TOKEN": "third"}
    program = shutil.which("docker-compose") or unavailable("docker-compose is not on the PATH")
    (tmp_path / "none").touch()
    command = [
        program,
        "--env-file",
        tmp_path / "none",
        "-f",
        ROOT / "docker-compose.yml",
        "config",
        "--format",
        "json",
    ]
    for name in secrets:
        others = {key: value for key, value in secrets.items() if key != name}
        assert f"set {name}" in subprocess.run(command, env=others, capture_output=True, text=True).stderr
    services = json.loads(subprocess.check_output(command, env=secrets))["services"].values()
    assert {port["host_ip"] for service in services for port in service["ports"]} == {"127.0.0.1"}
    assert [volume["type"] for service in services for volume in service["volumes"]] == ["volume", "volume"]
