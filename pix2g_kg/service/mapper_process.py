"""A `LiveMapper` in a child process, so that mapping and answering never wait for each other's interpreter lock."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from pix2g_kg.schema import deadline
from pix2g_kg.schema.errors import SiteError, TimeLimitError
from pix2g_kg.schema.status import MappingStatus
from pix2g_kg.store.child import ChildProcess
from pix2g_kg.store.destination import Destination

if TYPE_CHECKING:
    from pix2g_kg.ingest.sources import Source
    from pix2g_kg.schema.settings import Settings

PATIENCE = 20.0
"""Seconds, within the half minute that service managers commonly allow for stopping."""
STATUS_PATIENCE = 2.0
"""Seconds. The mapper gives its status from a thread of its own, so it answers at once unless it hangs."""
_ENDED = "The mapping process has ended. Start `pix2g serve` again, and it resumes from its last checkpoint."
_log = logging.getLogger(__name__)


class MapperProcess(ChildProcess):
    """Offers the methods of `LiveMapper` whose arguments can be pickled."""

    def __init__(self, into: Destination) -> None:
        """Returns at once, so that both processes import side by side. `opened` tells how it went."""
        super().__init__("pix2g_kg.service.mapper_host:MapperHost", if_ended=SiteError(_ENDED))
        self.into, self.opened = into, self.submit("open", into)
        self._status = MappingStatus()

    def follow(self, opener: Callable[[Settings], Source], speed: float | None) -> tuple[str, Future]:
        """`opener` runs in the child. Returns the source's name, and a future for its end."""
        return self.submit("follow", opener, speed).result(), self.submit("wait_for_source")

    def status(self) -> MappingStatus:
        """If the mapper does not answer, its last status, marked as stalled."""
        try:
            self._status = self._within(STATUS_PATIENCE, "status")
        except TimeLimitError:
            return dataclasses.replace(self._status, stalled=True, error="The mapping process is not answering.")
        return self._status

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return lambda *args, **options: deadline.result(self.submit(name, *args, **options))

    def close(self) -> None:
        """Waits a while for what is queued to be mapped. What that leaves out is mapped again after a restart."""
        try:
            if self.opened.exception() is None and not self.ended.done():
                self._within(PATIENCE, "close")
        except TimeLimitError:
            _log.warning("Stopped with work left over. The next start resumes it, and `pix2g sync` updates Neo4j.")
        finally:
            super().close()

    def _within(self, seconds: float, method: str) -> Any:
        return deadline.Deadline(seconds).run(lambda: deadline.result(self.submit(method)))
