"""What runs in the process that maps for `pix2g serve`."""

from __future__ import annotations

import logging
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from pix2g_kg.ingest.sources import Source
from pix2g_kg.mapping.live import LiveMapper
from pix2g_kg.schema.messages import log_to_stderr
from pix2g_kg.schema.settings import Choices, Settings


class MapperHost:
    """Calls that it lacks go to the `LiveMapper`."""

    _live: LiveMapper
    _followed: Future[None]

    def open(self, db: Path, neo4j: str | None, settings: Choices | None, replace: bool) -> None:
        log_to_stderr()
        self._live, self._neo4j = LiveMapper(db, neo4j, settings, replace=replace), neo4j

    def follow(self, opener: Callable[[Settings], Source], append: bool, speed: float | None) -> str:
        source = opener(self._live.settings)
        try:
            self._followed = self._live.follow(source, append=append, speed=speed)
        except Exception:
            source.close()
            raise
        return source.name

    def wait_for_source(self) -> None:
        self._followed.result()

    def close(self) -> None:
        self._live.close()
        status = self._live.status()
        if self._neo4j and status.neo4j_delta != status.last_delta:
            from pix2g_kg.store.feed import sync

            if status.neo4j_error:
                logging.warning("Neo4j is behind this site. Run `pix2g sync` once it can be reached.")
            else:
                sync(self._live.folder.path, self._neo4j)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["_live"], name)
