"""The process that maps for `pix2g serve`. It does what its parent asks, and ends the moment that its parent does."""

from __future__ import annotations

import logging
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from pix2g_kg.ingest.sources import Source
from pix2g_kg.mapping.live import LiveMapper
from pix2g_kg.schema.errors import Pix2gError
from pix2g_kg.schema.messages import log_to_stderr
from pix2g_kg.schema.settings import Choices, Settings

CALLS_AT_ONCE = 64
"""More than the server has threads, so a call that waits for the mapper holds up no other."""


class _Host:
    """Calls that it lacks go to the `LiveMapper`."""

    live: LiveMapper
    _source: Source | None = None
    _followed: Future[None]

    def open(self, db: Path, neo4j: str | None, settings: Choices | None, replace: bool) -> None:
        self.live, self._neo4j = LiveMapper(db, neo4j, settings, replace=replace), neo4j

    def follow(self, opener: Callable[[Settings], Source], append: bool, speed: float | None) -> str:
        self._source = opener(self.live.settings)
        self._followed = self.live.follow(self._source, append=append, speed=speed)
        return self._source.name

    def wait_for_source(self) -> None:
        self._followed.result()

    def close(self) -> None:
        if self._source:
            self._source.close()
        self.live.close()
        status = self.live.status()
        if self._neo4j and status.neo4j_delta != status.last_delta:
            from pix2g_kg.store.feed import sync

            if status.neo4j_error:
                logging.warning("Neo4j is behind this site. Run `pix2g sync` once it can be reached.")
            else:
                sync(self.live.folder.path, self._neo4j)


def main() -> None:
    # A service manager signals every process of a unit. The parent then asks for an orderly end.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    replies, sending = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # What a library prints must not get among the replies.
    log_to_stderr()
    host = _Host()

    def answer(number: int, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> None:
        try:
            reply = None, getattr(host if hasattr(host, name) else host.live, name)(*args, **options)
        except Pix2gError as error:
            reply = type(error), str(error)  # type: ignore[assignment]
        except Exception:
            reply = RuntimeError, traceback.format_exc()  # type: ignore[assignment]
        with sending:
            pickle.dump((number, *reply), replies)
            replies.flush()

    pool = ThreadPoolExecutor(CALLS_AT_ONCE)
    try:
        for call in iter(partial(pickle.load, sys.stdin.buffer), None):
            pool.submit(answer, *call)
    except (EOFError, pickle.UnpicklingError):
        pass
    except BaseException:
        traceback.print_exc()
    os._exit(0)


if __name__ == "__main__":
    main()
