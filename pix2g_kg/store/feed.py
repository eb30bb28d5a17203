"""Keeps Neo4j up to date by following a site folder's log. The mapper never waits for it."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from pix2g_kg.schema.errors import LinkError, Pix2gError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.store import delivery
from pix2g_kg.store.folder import NoSiteError, SiteFolder
from pix2g_kg.store.server import Server, patiently

POLL_SECONDS = 1.0
"""How soon a commit is noticed without `notify`, and a lost link is tried again."""
CHECK_SECONDS = 10.0
"""How soon an idle feed notices a server that was emptied or restored, and a refusal is tried again."""
SILENCE_SECONDS = 120.0
"""One step that has not failed may take this long: a large snapshot on a busy server."""
DELTAS_PER_READ = 50


class _Follower:
    def __init__(self, server: Server, on_progress: Callable[[], None] = lambda: None) -> None:
        self.site: str | None = None
        self.seq = 0
        self._server = server
        self._on_progress = on_progress

    def step(self, folder: SiteFolder) -> bool:
        """False if there was nothing to send. The first step compares everything, and so trusts nothing."""
        with folder.steady():
            site, replaced = folder.site, folder.replaced_sites()
            change = folder.follow(self.site, self.seq, DELTAS_PER_READ)
        if isinstance(change, Graph):
            delivery.prepare(self._server)
            delivery.restore(self._server, site, change, self._on_progress)
            for old in self._server.sites().keys() & replaced:
                delivery.remove_site(self._server, old)
            self.site, self.seq = site, change.seq
            return True
        for delta in change:
            if delivery.size(delta) > delivery.CHANGES_PER_TRANSACTION or not delivery.deliver(self._server, delta):
                self.site = None
                break
            self.seq = delta.seq
            self._on_progress()
        return bool(change)

    def check(self) -> None:
        there = self._server.sites().get(self.site or "")
        if there is None or there["last_delta"] != self.seq:
            self.site = None


def sync(path: Path | str, uri: str) -> int:
    """Makes Neo4j's copy of the site equal the folder's, whatever it was. Returns the number of the last delta."""
    with SiteFolder.open(path) as folder, Server(uri) as server:
        follower = _Follower(server)
        patiently(follower.step)(folder)
        return follower.seq


class Neo4jFeed:
    """A background thread, from construction to `close`. The folder may still be waiting for its first commit."""

    def __init__(self, path: Path | str, uri: str) -> None:
        self._path = Path(path)
        self._server = Server(uri)
        self._follower = _Follower(self._server, self._progressed)
        self._failure: Pix2gError | None = None
        self._steps = 0
        self._closed = False
        self._work = threading.Event()
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="neo4j feed", daemon=True)
        self._thread.start()

    @property
    def delivered(self) -> int:
        return self._follower.seq

    @property
    def error(self) -> str | None:
        """Why the last attempt failed, until the server answers again."""
        return str(failure) if (failure := self._failure) else None

    def notify(self) -> None:
        self._work.set()

    def drain(self, timeout: float = 30.0) -> None:
        """Waits for every commit so far to arrive. Gives up once attempts have failed for `timeout` seconds."""
        try:
            with SiteFolder.open(self._path) as folder:
                site, seq = folder.head()
        except NoSiteError:
            return
        self.notify()
        steps, since = self._steps, time.monotonic()
        with self._changed:
            while not (self._follower.site == site and self.delivered >= seq):
                if steps != self._steps:
                    steps, since = self._steps, time.monotonic()
                failure, waited = self._failure, time.monotonic() - since
                if (failure and (waited > timeout or not failure.retryable)) or waited > timeout + SILENCE_SECONDS:
                    reason = failure or f"Neo4j at {self._server.uri} has stopped answering."
                    raise LinkError(f"{reason}\nThe site is safe in {self._path}; `pix2g sync` sends it to Neo4j.")
                self._changed.wait(POLL_SECONDS / 4)

    def close(self) -> None:
        """Does not wait for delivery; `drain` does."""
        self._closed = True
        self.notify()
        self._thread.join(POLL_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _progressed(self) -> None:
        with self._changed:
            self._steps += 1
            self._changed.notify_all()

    def _run(self) -> None:
        folder: SiteFolder | None = None
        checked = -CHECK_SECONDS
        with self._server:
            while not self._closed:
                self._work.clear()
                try:
                    if self._failure or time.monotonic() - checked > CHECK_SECONDS:
                        self._follower.check()
                        checked, self._failure = time.monotonic(), None
                    with suppress(NoSiteError):
                        folder = folder or SiteFolder.open(self._path)
                        while not self._closed and self._follower.step(folder):
                            self._progressed()
                    self._failure = None
                    self._work.wait(POLL_SECONDS)
                except Exception as error:
                    # Whatever went wrong, the thread must live to report it and to try again.
                    self._failure = error if isinstance(error, Pix2gError) else Pix2gError(f"Neo4j feed: {error!r}")
                    self._pause(POLL_SECONDS if self._failure.retryable else CHECK_SECONDS)
        if folder:
            folder.close()

    def _pause(self, seconds: float) -> None:
        """Commits do not cut this short: a dead server would be called at the mapper's rate."""
        end = time.monotonic() + seconds
        while not self._closed and (left := end - time.monotonic()) > 0:
            self._work.clear()
            self._work.wait(left)
