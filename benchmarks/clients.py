"""Clients of a running `pix2g serve`, and the memory that it takes to answer them."""

from __future__ import annotations

import http.client
import random
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
import psutil

OFFICES = (
    "MATCH (r:Room {type: 'office'})-[:CONTAINS]->(c:Object {type: 'chair'}) "
    "RETURN r.name AS office, count(c) AS chairs ORDER BY chairs DESC"
)


class Refusal(http.client.HTTPException):
    """Its arguments are the status and the body."""


class Link:
    """One kept-alive connection, with less work of its own than a full client."""

    def __init__(self, port: int) -> None:
        self._http = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def __call__(self, path: str, **body: Any) -> bytes:
        self._http.request("POST" if body else "GET", path, msgspec.json.encode(body) if body else None)
        reply = self._http.getresponse()
        content = reply.read()
        if reply.status != 200:
            raise Refusal(reply.status, content)
        return content

    def json(self, path: str, **body: Any) -> Any:
        return msgspec.json.decode(self(path, **body))


def answering(pid: int) -> list[psutil.Process]:
    """The server and its query engines, without the mapper."""
    server = psutil.Process(pid)
    return [server, *(child for child in server.children() if not _is_mapper(child))]


def mapper_of(pid: int) -> psutil.Process:
    return next(filter(_is_mapper, psutil.Process(pid).children()))


def _is_mapper(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return "mapper_host" in " ".join(process.cmdline())
    return False


@contextmanager
def crowd(port: int, rooms: list[str], clients: int, thinking: float) -> Iterator[Counter[str]]:
    """Clients that query, route, search and follow changes, `thinking` seconds apart on average.

    The counter holds their requests by outcome once the block has ended. `rooms` may be changed meanwhile.
    """
    done, outcomes = threading.Event(), Counter[str]()

    def client(seed: int) -> Counter[str]:
        link, rng, own = Link(port), random.Random(seed), Counter[str]()
        jobs = [
            lambda: link("/v1/query", cypher=OFFICES),
            lambda: link("/v1/query", cypher="MATCH (r:Room {uid: $r}) RETURN r", params={"r": rng.choice(rooms)}),
            lambda: link("/v1/route", start=rng.choice(rooms), goal=rng.choice(rooms), min_width=0.6),
            lambda: link("/v1/find", what="couch", near=rng.choice(rooms)),
            lambda: link("/v1/outline", node=rng.choice(rooms)),
            lambda: link(f"/v1/changes?wait=1&after={link.json('/v1/status')['last_delta']}"),
        ]
        while not done.wait(rng.uniform(0, 2 * thinking)):
            try:
                if rooms:
                    rng.choice(jobs)()
                    own["answered"] += 1
            except Refusal as refusal:
                status, body = refusal.args
                own[f"{status} {msgspec.json.decode(body).get('error') if body[:1] == b'{' else body}"] += 1
            except (OSError, http.client.HTTPException) as error:
                link = Link(port)
                own[type(error).__name__] += 1
        return own

    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client, seed) for seed in range(clients)]
        try:
            yield outcomes
        finally:
            done.set()
    outcomes.update(sum((each.result() for each in running), Counter()))
