import os
import signal
import subprocess
import time

import anyio
import psutil
import pytest

import pix2g_kg
from pix2g_kg.schema.errors import LinkError
from pix2g_kg.service.client import Client
from pix2g_kg.service.running import running_server, writable
from pix2g_kg.store.feed import sync
from tests.mapping.floors import grid, write_map
from tests.service.rig import NO_TOKENS, PIX2G, mapped, serving
from tests.service.test_mcp import stdio


def refusal(*arguments):
    done = subprocess.run([PIX2G, "serve", *arguments], capture_output=True, text=True, env=os.environ | NO_TOKENS)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1
    return done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_it_starts_on_an_empty_folder_and_stops_cleanly(tmp_path, number):
    with serving(tmp_path / "site") as server:
        assert server.http.get("/v1/status").json()["site"] is None
        assert {server.http.get(path).status_code for path in ("/v1/schema", "/metrics", "/v1/changes")} == {200}
        assert server.http.post("/v1/query", json={"cypher": "RETURN 1"}).status_code == 409
        server.process.send_signal(number)
        assert server.process.wait() == 0
    assert not (tmp_path / "site").exists()


def test_it_maps_a_source_says_so_and_keeps_corrections_over_a_crash(tmp_path):
    source = write_map(tmp_path / "map")
    with serving(tmp_path / "site", source) as server, Client(server.url) as client:
        server.wait_for("Finished mapping")
        assert client.status()["source_finished"]
        client.rename(client.locate([3, 5])["room"]["uid"], "Lab")
        server.process.kill()
    with serving(tmp_path / "site", source) as server, Client(server.url) as client:
        assert client.locate([3, 5])["room"]["name"] == "Lab"
        client.undo(1)
        assert client.locate([3, 5])["room"]["name"] != "Lab"


def test_a_command_finds_the_server_of_a_folder_and_never_one_that_was_killed(tmp_path):
    db, tokens = mapped(tmp_path / "site"), {"PIX2G_READ_TOKEN": "reader", "PIX2G_WRITE_TOKEN": "writer"}
    assert running_server(db) is None
    with serving(db, **tokens) as server:
        client = running_server(db)
        client.rename(client.locate([3, 5])["room"]["uid"], "Lab")
        assert (db / "server.json").stat().st_mode & 0o077 == 0
        assert "writer" not in (db / "server.json").read_text()
        server.process.kill()
    assert running_server(db) is None
    with pytest.raises(LinkError, match="has ended"):
        client.status()
    with writable(db) as own:
        assert running_server(db) is None
        own.rename(own.locate([7, 5])["room"]["uid"], "Store")
    with serving(db), client, writable(db) as through_server:
        assert client.locate([3, 5])["room"]["name"] == "Lab"
        through_server.undo(1)
        assert len(client.corrections()["corrections"]) == 1
    assert not list(db.glob("server.*"))


def test_it_ends_with_a_message_if_its_mapper_dies(tmp_path):
    with serving(tmp_path / "site") as server:
        (mapper,) = psutil.Process(server.process.pid).children()
        mapper.kill()
        server.wait_for("mapping process died")
        assert server.process.wait() == 1


def test_it_only_reads_while_another_process_writes(correctable):
    with serving(correctable.db) as second, Client(second.url) as reader, Client(correctable.url) as writer:
        second.wait_for("Only reading")
        uid = reader.locate([3, 5])["room"]["uid"]
        assert second.http.post("/v1/rename", json={"uid": uid, "name": "No"}).status_code == 409
        writer.rename(uid, "Yes")
        assert reader.query("MATCH (r:Room {name: 'Yes'}) RETURN r.uid AS uid")["rows"] == [{"uid": uid}]


def test_a_mistake_gets_one_message_and_changes_nothing(tmp_path, correctable):
    db, source = mapped(tmp_path / "site"), write_map(tmp_path / "map", rooms=2)
    assert "--append" in refusal(source, "--db", db, "--port", "0")
    assert "missing.bag" in refusal(tmp_path / "missing.bag", "--db", db, "--port", "0", "--replace")
    assert "another pix2g is writing" in refusal(source, "--db", correctable.db, "--port", "0")
    assert "another --port" in refusal("--db", db, "--port", correctable.url.rpartition(":")[2])
    with pix2g_kg.open(db) as site:
        assert len(site.graph().labelled("Room")) == 4


def test_a_service_on_neo4j_answers_for_its_own_site_unless_told_otherwise(tmp_path, empty_neo4j):
    sync(mapped(tmp_path / "other", grid(2)), empty_neo4j.uri)
    sync(db := mapped(tmp_path / "site"), empty_neo4j.uri)
    empty_neo4j.run("CREATE (:Payroll {name: 'secret'})")
    with pix2g_kg.open(db) as site:
        own = site.reader.site
    question = {"cypher": "MATCH (n) RETURN DISTINCT n.site AS site"}
    for options, sites in ((["--site", own], 1), (["--site", own, "--whole-server"], 3)):
        with serving(None, "--neo4j", empty_neo4j.uri, "--read-only", *options) as server:
            rows = server.http.post("/v1/query", json=question).json()["rows"]
            assert len(rows) == sites and {"site": own} in rows
    with serving(None, "--neo4j", empty_neo4j.uri, "--read-only") as server:
        refused = server.http.post("/v1/query", json=question).text
    assert "Give --site" in refused and own not in refused


def test_with_neo4j_it_delivers_each_change_and_can_serve_from_there_alone(tmp_path, empty_neo4j):
    with serving(mapped(tmp_path / "site"), "--neo4j", empty_neo4j.uri) as server, Client(server.url) as client:
        while (mapping := client.status()["mapping"])["neo4j_delta"] != mapping["last_delta"]:
            assert not mapping["neo4j_error"]
            time.sleep(0.2)
        client.rename(client.locate([3, 5])["room"]["uid"], "Lab")
    assert empty_neo4j.run("MATCH (r:Room {name: 'Lab'}) RETURN count(r) AS n") == [{"n": 1}]
    with serving(None, "--neo4j", empty_neo4j.uri, "--read-only") as server, Client(server.url) as client:
        assert len(client.route([11, 5], "Lab")["doors"]) == 2
        assert "Lab" in [node.props["name"] for node in next(client.follow())[1].nodes]
        assert "Lab" in client.export(tmp_path / "rooms.csv").read_text()


def test_mcp_on_stdio_corrects_and_reads_through_the_server_that_holds_the_site(correctable):
    async def talk():
        async with stdio(correctable.db, "--write") as session:
            view = (await session.call_tool("freeze", {})).structured_content
            uid = (await session.call_tool("locate", {"point": [3, 5]})).structured_content["room"]["uid"]
            await session.call_tool("rename", {"uid": uid, "name": "Lab"})
            then, now = [await session.call_tool("outline", given) for given in ({"view": view["view"]}, {})]
            assert ["Lab" in each.content[0].text for each in (then, now)] == [False, True]

    anyio.run(talk)
    assert len(correctable.http.get("/v1/corrections").json()["corrections"]) == 1
