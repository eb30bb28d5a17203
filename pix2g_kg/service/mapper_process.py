"""A `LiveMapper` in a child process, so that mapping and answering never wait for each other's interpreter lock."""

from __future__ import annotations

import itertools
import logging
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pix2g_kg.schema.errors import SiteError

if TYPE_CHECKING:
    from pix2g_kg.ingest.sources import Source
    from pix2g_kg.schema.settings import Choices, Settings

PATIENCE = 20.0
"""Seconds, within the half minute that service managers commonly allow for stopping."""
_ENDED = "The mapping process has ended. Start `pix2g serve` again, and it resumes from its last checkpoint."
_log = logging.getLogger(__name__)


class MapperProcess:
    """Offers the methods of `LiveMapper` whose arguments can be pickled. Safe across threads."""

    def __init__(
        self, db: Path, neo4j: str | None = None, settings: Choices | None = None, *, replace: bool = False
    ) -> None:
        """Returns at once, so that both processes import side by side. `opened` tells how it went."""
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "pix2g_kg.service.mapper_host"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.ended: Future[None] = Future()
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Any]] = {}
        self._sending = threading.Lock()
        threading.Thread(target=self._listen, name="mapper replies", daemon=True).start()
        self.opened = self.begin("open", db, neo4j, settings, replace=replace)

    def follow(self, opener: Callable[[Settings], Source], *, append: bool, speed: float | None) -> tuple[str, Future]:
        """`opener` runs in the child. Returns the source's name, and a future for its end."""
        return self.begin("follow", opener, append, speed).result(), self.begin("wait_for_source")

    def begin(self, name: str, /, *args: Any, **options: Any) -> Future[Any]:
        number, outcome = next(self._numbers), Future[Any]()
        outcome.set_running_or_notify_cancel()
        call = pickle.dumps((number, name, args, options), pickle.HIGHEST_PROTOCOL)
        with self._sending, suppress(BrokenPipeError):
            assert self.process.stdin
            if self.ended.done() or self.process.stdin.closed:
                raise SiteError(_ENDED)
            self._waiting[number] = outcome
            self.process.stdin.write(call)
            self.process.stdin.flush()
        return outcome

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return lambda *args, **options: self.begin(name, *args, **options).result()

    def close(self) -> None:
        """Waits a while for what is queued to be mapped. What that leaves out is mapped again after a restart."""
        try:
            if self.opened.exception() is None and not self.ended.done():
                self.begin("close").result(PATIENCE)
        except TimeoutError:
            _log.warning("Stopped with work left over. The next start resumes it, and `pix2g sync` updates Neo4j.")
        finally:
            self.process.kill()
            self.ended.result()
            with suppress(BrokenPipeError), self.process:
                pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _listen(self) -> None:
        assert self.process.stdout
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                number, kind, value = pickle.load(self.process.stdout)
                if kind is None:
                    self._waiting.pop(number).set_result(value)
                else:  # `__new__` takes the finished message, whatever the class's own constructor takes.
                    self._waiting.pop(number).set_exception(kind.__new__(kind, value))
        with self._sending:
            self.ended.set_result(None)
        for outcome in self._waiting.values():
            outcome.set_exception(SiteError(_ENDED))
