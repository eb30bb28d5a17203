"""A thread that carries the spool to the mapper, through lost links and restarts."""

from __future__ import annotations

import ipaddress
import logging
import threading
import time
from itertools import islice
from typing import Any

import httpx

from pix2g_kg.schema.errors import InputError, LinkError, Pix2gError
from pix2g_kg.service.worker import wire
from pix2g_kg.service.worker.spool import Spool

log = logging.getLogger(__name__)

GATHER_S = 0.1
"""Observations that come within this time share a request."""
POLL_S = 0.3
RETRY_S = 1.0
TIMEOUT = httpx.Timeout(60.0, connect=5.0)
"""A mapper that is behind answers only when its queue has room."""
STREAMS_AT_ONCE = 20
_RESTARTED, _PASSING = 409, (408, 429)


def mapper_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise InputError(
            "Give the mapper's address as http://HOST:PORT or https://HOST, and a token in PIX2G_WRITE_TOKEN."
        )
    return url


class Link:
    def __init__(self, url: httpx.URL, token: str | None, spool: Spool) -> None:
        self._url, self._spool = url, spool
        headers = {"Content-Type": wire.MEDIA_TYPE} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._client = httpx.Client(base_url=url, headers=headers, timeout=TIMEOUT, trust_env=not _is_local(url.host))
        self._run: str | None = None
        self._position = 0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._carry, name="link", daemon=True)
        self._down = False
        self.failure: Pix2gError | None = None
        """Why the thread gave up."""
        self.mapper_error: str | None = None
        self.visits: list[dict[str, Any]] = []
        """Those that the mapper holds aside, or has moved to join its site."""
        self.idle_since = float("inf")
        """When the mapper, with nothing left to receive or map, began to keep the spool waiting."""

    def start(self) -> None:
        """Does nothing the second time."""
        if self._thread.ident is None:
            self._thread.start()

    def acknowledged(self, stream: str) -> int | None:
        """None if the mapper cannot be reached."""
        try:
            return self._post([], [stream], None)["acknowledged"][stream]
        except LinkError:
            return None

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join(RETRY_S)
        self._client.close()

    def _carry(self) -> None:
        pause = 0.0
        while not self._stop.wait(pause):
            try:
                pause = self._step()
            except LinkError as error:
                if not self._down:
                    log.warning("%s Observations wait in %s.", error, self._spool.folder)
                self._down, self.idle_since, pause = True, float("inf"), RETRY_S
            except Exception as error:
                self.failure = error if isinstance(error, Pix2gError) else LinkError(f"Sending failed: {error!r}")
                return

    def _step(self) -> float:
        """Returns how long to pause."""
        if not (streams := list(islice(self._spool.last_seqs(), STREAMS_AT_ONCE))):
            return GATHER_S
        # A restarted mapper must get nothing until it has what it forgot, or its cursor would jump over that.
        encoded, position = self._spool.after(self._position) if self._run else ([], 0)
        if not (receipt := self._post(encoded, streams, self._run)):
            self._run = None
            return 0.0
        self._spool.release(receipt["acknowledged"])
        self._run, self._position = receipt["run"], position
        if self._down:
            log.warning("The link to %s is back, with %d observations to catch up on.", self._url, self._spool.count)
        if receipt["error"] not in (None, self.mapper_error):
            log.warning("The mapper reports: %s", receipt["error"])
        visits = receipt.get("visits", [])
        for note in {visit["note"] for visit in visits} - {visit["note"] for visit in self.visits}:
            log.warning("%s", note)
        self.visits = visits
        self._down, self.mapper_error = False, receipt["error"]
        self.idle_since = float("inf") if encoded or receipt["queued"] else min(self.idle_since, time.monotonic())
        return 0.0 if len(encoded) > 3 or not position else GATHER_S if encoded else POLL_S

    def _post(self, encoded: list[bytes], streams: list[str], run: str | None) -> dict[str, Any]:
        """The receipt, which is empty if the mapper has restarted."""
        query: dict[str, Any] = {"stream": streams} | ({"run": run} if run else {})
        try:
            response = self._client.post("/v1/observations", content=wire.batch(encoded), params=query)
        except httpx.TransportError as error:
            raise LinkError(f"Cannot reach the mapper at {self._url} ({error}).") from error
        status = response.status_code
        if status == _RESTARTED and run:
            return {}
        if status >= 500 or status in _PASSING:
            raise LinkError(f"The mapper at {self._url} cannot take observations now ({status} {response.text[:200]}).")
        if status in (401, 403):
            raise InputError(
                f"The mapper at {self._url} refuses this worker. Set PIX2G_WRITE_TOKEN to its write token."
            )
        if status != 200 or "json" not in response.headers.get("content-type", "") or "run" not in response.json():
            raise InputError(
                f"{self._url} does not take observations ({status} {' '.join(response.text[:200].split())}). "
                "Check that it is the address of `pix2g serve`."
            )
        return response.json()


def _is_local(host: str) -> bool:
    """A proxy from the environment would see the token, and could not reach such a host anyway."""
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return "." not in host or host.endswith(".local")
