"""What runs in the process that maps for `pix2g serve`."""

from __future__ import annotations

import logging
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from pix2g_kg.ingest.sources import Source
from pix2g_kg.mapping.live import LiveMapper
from pix2g_kg.schema.messages import log_to_stderr
from pix2g_kg.schema.settings import Settings
from pix2g_kg.store.destination import Destination


class MapperHost:
    """Calls that it lacks go to the `LiveMapper`."""

    _live: LiveMapper
    _followed: Future[None]

    def open(self, into: Destination) -> None:
        log_to_stderr()
        self._live, self._into = LiveMapper(into.db, into.neo4j, into.settings, replace=into.replace), into

    def follow(self, opener: Callable[[Settings], Source], speed: float | None) -> str:
        source = opener(self._live.settings)
        try:
            self._followed = self._live.follow(source, append=self._into.append, speed=speed)
        except Exception:
            source.close()
            raise
        return source.name

    def wait_for_source(self) -> None:
        self._followed.result()

    def close(self) -> None:
        self._live.close()
        status = self._live.status()
        if self._into.neo4j and status.neo4j_delta != status.last_delta:
            from pix2g_kg.store.feed import sync

            if status.neo4j_error:
                logging.warning("Neo4j is behind this site. Run `pix2g sync` once it can be reached.")
            else:
                sync(self._into.db, self._into.neo4j)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["_live"], name)
