"""Work stops at its time limit, when its client leaves and when the server does, and the status tells the truth."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import anyio
import httpx
import psutil
import pytest

from pix2g_kg import Sender
from pix2g_kg.schema import deadline
from pix2g_kg.schema.errors import TimeLimitError
from pix2g_kg.service.client import Client
from pix2g_kg.service.requests import in_time
from tests.ingest.test_foxglove import Robot
from tests.mapping.floors import scans
from tests.service.rig import mapped, serving, until
from tests.store.test_engine import ENDLESS


def child_named(server, name):
    for child in psutil.Process(server.process.pid).children():
        with suppress(psutil.Error):
            if name in child.cmdline()[-1]:
                return child


def stuck(server, name):
    """The child that works for a request, frozen so that the request cannot end by itself."""
    until(lambda: child_named(server, name))
    (child := child_named(server, name)).suspend()
    return child


def test_a_job_is_refused_on_time_and_keeps_its_thread_until_it_checks():
    release, outcomes = threading.Event(), []

    def job():
        release.wait()
        deadline.check()
        outcomes.append("went on")

    async def main():
        threads = anyio.CapacityLimiter(1)
        for each in (job, lambda: outcomes.append("started late")):
            with pytest.raises(TimeLimitError, match="time limit"):
                await in_time(each, threads, seconds=0.2)
        assert threads.borrowed_tokens == 1
        release.set()
        assert await in_time(lambda: "next", threads) == "next"

    anyio.run(main)
    assert not outcomes


def test_an_export_blocks_no_other_request_and_ends_when_its_client_leaves(furnished):
    with socket.create_connection(("127.0.0.1", furnished.port)) as client:
        client.sendall(b"GET /v1/export?name=site.ifc HTTP/1.1\r\nHost: localhost\r\n\r\n")
        writer = stuck(furnished, "SideJob")
        assert {furnished.http.get(path).status_code for path in ("/v1/outline", "/v1/trails")} == {200}
    until(lambda: not writer.is_running())
    assert furnished.http.get("/v1/export", params={"name": "site.csv"}).status_code == 200


@pytest.mark.parametrize("path", ["/v1/query", "/mcp"])
def test_a_runaway_query_ends_when_its_client_leaves(tmp_path, path):
    call = {"name": "query", "arguments": {"cypher": ENDLESS}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call} if path == "/mcp" else call["arguments"]
    headers = "Host: localhost\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream"
    with serving(mapped(tmp_path / "site"), "--read-only") as server:
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            text = json.dumps(body)
            client.sendall(f"POST {path} HTTP/1.1\r\n{headers}\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
            until(lambda: child_named(server, "Sandbox"))
            engine = child_named(server, "Sandbox")
            until(lambda: engine.cpu_times().user > 0.5)
        spent = [engine.cpu_times().user]

        def has_ended():
            try:
                spent.append(engine.cpu_times().user)
            except psutil.NoSuchProcess:
                return True

        until(has_ended)
    assert spent[-1] - spent[0] < 2


def test_sigterm_answers_the_requests_at_work_and_leaves_no_process(tmp_path):
    with serving(mapped(tmp_path / "site")) as server, ThreadPoolExecutor(2) as clients:
        query = clients.submit(httpx.post, f"{server.url}/v1/query", json={"cypher": ENDLESS}, timeout=60)
        export = clients.submit(httpx.get, f"{server.url}/v1/export?name=site.ifc", timeout=60)
        stuck(server, "SideJob")
        until(lambda: child_named(server, "Sandbox"))
        children = psutil.Process(server.process.pid).children()
        server.process.terminate()
        assert server.process.wait() == 0
        assert [reply.result().status_code for reply in (query, export)] == [503, 503]
    until(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children))


def test_the_status_tells_of_a_mapper_that_hangs(correctable):
    with Client(correctable.url) as client:
        before, mapper = client.status(), stuck(correctable, "MapperHost")
        try:
            during = client.status()["mapping"]
        finally:
            mapper.resume()
        assert during == before["mapping"] | {"stalled": True, "error": "The mapping process is not answering."}
        assert client.status() == before


def test_the_status_tells_of_a_worker_that_has_fallen_silent_until_it_finishes(tmp_path):
    with serving(tmp_path / "site") as server, Client(server.url) as client:
        with Sender(server.url, robot="rover", spool=tmp_path / "spool") as sender:
            sender.send(scans(robot="rover")[0])
            until(lambda: client.status()["mapping"]["silent"].get("rover", 0) > 0.5)
        assert client.status()["mapping"]["silent"] == {}


def test_the_status_tells_of_a_bridge_whose_link_drops_and_comes_back(tmp_path):
    robot = Robot()
    with serving(tmp_path / "site", robot.url) as server, Client(server.url) as client:
        assert client.status()["mapping"]["source_error"] is None
        port = robot.server.port
        robot.server.stop()
        until(lambda: "Lost the link" in (client.status()["mapping"]["source_error"] or ""))
        robot = Robot(port)
        try:
            until(lambda: client.status()["mapping"]["source_error"] is None)
        finally:
            robot.server.stop()
