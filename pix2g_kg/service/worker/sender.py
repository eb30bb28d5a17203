"""Sends observations to a running `pix2g serve`."""

from __future__ import annotations

import logging
import os
import secrets
import threading
import time
from pathlib import Path
from typing import Self
from urllib.parse import quote

import numpy as np
from msgspec.structs import replace

from pix2g_kg.ingest.reading import returns_only
from pix2g_kg.mapping.pacing import Pacer
from pix2g_kg.schema.errors import InputError, LinkError
from pix2g_kg.schema.observations import Finished, Observation, Scan
from pix2g_kg.schema.validation import check
from pix2g_kg.service.worker import wire
from pix2g_kg.service.worker.compact import compact
from pix2g_kg.service.worker.link import GATHER_S, Link, mapper_url
from pix2g_kg.service.worker.spool import Spool

log = logging.getLogger(__name__)

SPOOL_MB = 2000
CLOSING_S = 30.0
MAX_IDLE_S = 300.0
"""A mapper that has everything and still acknowledges nothing after this long is not going to."""


class Sender:
    """Each observation stays on disk until the mapper acknowledges a checkpoint that covers it.

    >>> with Sender("http://mapper:8000", robot="scout") as sender:
    ...     sender.send(Scan(points=points, map_from_sensor=pose, time=stamp))

    What is still in the spool at the end goes out with the next `Sender` for that address and robot.
    """

    def __init__(
        self,
        url: str,
        *,
        robot: str = "robot",
        token: str | None = None,
        spool: str | os.PathLike[str] | None = None,
        spool_mb: float = SPOOL_MB,
    ) -> None:
        """`token` defaults to PIX2G_WRITE_TOKEN, and `spool` to a folder under ./pix2g-spool."""
        address, token = mapper_url(url), (token or os.environ.get("PIX2G_WRITE_TOKEN", "")).strip()
        if not (token.isascii() and token.isprintable()):
            raise InputError("The write token must be one line of ASCII text. Check PIX2G_WRITE_TOKEN.")
        check(Finished(robot=robot))
        # One spool for each mapper, so that what waits for one site never reaches another.
        name = quote(f"{robot}@{address.netloc.decode()}{address.path.rstrip('/')}", safe="@")
        self.spool = Spool(Path(spool or Path("pix2g-spool", name)), round(spool_mb * 1e6))
        self.link = Link(address, token, self.spool)
        self.dropped = 0
        """Observations for which the spool had no room."""
        self._robot, self._stream, self._seq = robot, secrets.token_hex(12), 0
        self._pacer = Pacer()
        self._turn = threading.Lock()

    def send(self, observation: Observation, *, wait: bool = False) -> bool:
        """Numbers, checks and spools it, without waiting for the network. Safe from several threads.

        Returns False if the spool is full and `wait` is not set. Scans too close to the last are left out.
        """
        if isinstance(observation, Scan) and getattr(observation.points, "shape", ())[1:] == (3,):
            observation = replace(observation, points=returns_only(observation.points.astype(np.float32)))
        check(observation)
        with self._turn:
            if not self._pacer.keeps(observation):
                return True
            self._seq += 1
            return self.forward(replace(observation, robot=self._robot, stream=self._stream, seq=self._seq), wait=wait)

    def forward(self, observation: Observation, *, wait: bool) -> bool:
        """For an observation that has been checked and picked, and that has its own stream and number."""
        data, plain_size = wire.encode(compact(observation))
        # Without the end of its stream, the mapper might never acknowledge what fills the spool.
        final = isinstance(observation, Finished)
        row = (observation.stream, observation.seq, data, plain_size)
        while not (added := self.spool.add(*row, past_limit=final)) and wait:
            self._check_link(patient=False)
            time.sleep(GATHER_S)
        if not added:
            if not self.dropped:
                log.warning("The spool %s is full, so new observations are being dropped.", self.spool.folder)
            self.dropped += 1
        self._check_link(patient=True)
        return added

    def drain(self, timeout: float = float("inf")) -> None:
        """Waits until the mapper has acknowledged everything, or raises `LinkError`."""
        deadline = time.monotonic() + timeout
        while self.spool.count:
            self._check_link(patient=False)
            if time.monotonic() > deadline:
                raise LinkError(self._left_over())
            time.sleep(GATHER_S / 2)

    def close(self, timeout: float = CLOSING_S) -> None:
        """Ends the stream, so that the mapper settles the map, and drains the spool."""
        try:
            if self._seq:
                self.send(Finished())
            self.drain(timeout)
        finally:
            self._let_go()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._let_go()

    def _let_go(self) -> None:
        self._seq = 0
        self.link.close()
        self.spool.close()

    def _check_link(self, *, patient: bool) -> None:
        self.link.start()
        if self.link.failure:
            raise self.link.failure
        if not patient and time.monotonic() > self.link.idle_since + MAX_IDLE_S:
            raise LinkError(f"{self._left_over()} It reports: {self.link.mapper_error or 'no fault'}.")

    def _left_over(self) -> str:
        return (
            f"The mapper has not acknowledged {self.spool.count} observations. They are safe in {self.spool.folder}, "
            "and go out when this is run again."
        )
