"""Online mode: the mapper on a thread of its own, behind bounded queues, with the camera and Neo4j beside it."""

from __future__ import annotations

import itertools
import logging
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from pix2g_kg.ingest.sources import Source
from pix2g_kg.mapping.camera_thread import CameraThread
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.mapping.overrides import Record
from pix2g_kg.mapping.replay import admit, needs_perceiving, observations_of
from pix2g_kg.schema.corrections import Correction
from pix2g_kg.schema.errors import Pix2gError, SiteError
from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.schema.observations import Finished, Frame, Observation, Scan
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.validation import check
from pix2g_kg.store.folder import SiteFolder

QUEUE_LENGTHS = {"scans": 64, "frames": 64, "other": 8}
"""Each kind has its own room, so a flood of frames cannot crowd out LiDAR. Several seconds of either."""
IDLE = 0.5
"""Seconds without input after which what has come is checkpointed, so that senders may forget it."""
_PAST_THE_END = 2**53

T = TypeVar("T")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    received: dict[str, int]
    """Observations by kind: scans, frames, other."""
    skipped: dict[str, int]
    """By kind, because their queue was full; and `detections`, for images that the detector had no time for."""
    queued: int
    lag: float
    """Seconds that the latest observation waited for the mapper."""
    last_delta: int
    neo4j_delta: int | None
    """The last delta that Neo4j has, if there is a Neo4j."""
    neo4j_error: str | None
    error: str | None
    """The latest fault in mapping or in a followed source."""


class LiveMapper:
    """Owns the site's write lock from construction to `close`. Every method is safe from any thread."""

    def __init__(
        self, db: Path | str, neo4j: str | None = None, settings: Settings | None = None, *, replace: bool = False
    ) -> None:
        self._listeners: list[Callable[[GraphDelta | None], None]] = []
        self._jobs: queue.PriorityQueue[tuple[bool, int, Callable[[], None] | None]] = queue.PriorityQueue()
        self._turns = itertools.count()
        self._room = {kind: threading.Semaphore(length) for kind, length in QUEUE_LENGTHS.items()}
        self._received, self._skipped = Counter[str](), Counter[str]()
        self._lag, self._closed = 0.0, False
        self._error: str | None = None
        self._failure: SiteError | None = None
        self._sources: list[Source] = []
        self._feed = None
        with ExitStack() as stack:
            self.folder = stack.enter_context(SiteFolder.open(db, write=True, fresh=replace))
            self._mapper = self._restored(settings)
            self.settings = self._mapper.progress.settings
            if neo4j:
                from pix2g_kg.store.feed import Neo4jFeed

                feed = self._feed = stack.enter_context(Neo4jFeed(db, neo4j))
                self.on_commit(lambda _: feed.notify())
            self._resources = stack.pop_all()
        self._camera = CameraThread(self.settings, self.submit, self._note)
        self._thread = threading.Thread(target=self._run, name="mapper", daemon=True)
        self._thread.start()

    def submit(self, observation: Observation, wait: bool = False) -> bool:
        """False if its queue is full and `wait` is not set: it is then skipped, and counted."""
        kind = "scans" if isinstance(observation, Scan) else "frames" if isinstance(observation, Frame) else "other"
        self._check()
        while not self._room[kind].acquire(timeout=IDLE if wait else 0):
            if not wait:
                self._skipped[kind] += 1
                return False
            self._check()
        self._received[kind] += 1
        queued_at = time.monotonic()

        def take() -> None:
            self._room[kind].release()
            self._lag = time.monotonic() - queued_at
            self._mapper.observe(observation)

        self._queue(take)
        return True

    def observe(self, observation: Observation) -> None:
        """For observations from your own code: checks one, and waits for room in its queue."""
        check(observation)
        if needs_perceiving(observation):
            self.offer(observation)
        else:
            self.submit(observation, wait=True)

    def offer(self, observation: Observation) -> bool:
        """For a running sensor: never waits for scans or frames, and has images looked at when there is time."""
        if isinstance(observation, Frame) and needs_perceiving(observation) and not self._camera.offer(observation):
            self._skipped["detections"] += 1
        return self.submit(observation, wait=not isinstance(observation, Scan | Frame))

    def follow(self, source: Source, *, append: bool = True, speed: float | None = None) -> Future[None]:
        """Feeds a source from a thread of its own. Files skip nothing, and play at `speed` times real time if given."""
        due = [source] if source.kind == "live" else self._call(lambda mapper: admit(mapper, [source], append))
        self._sources.append(source)
        done: Future[None] = Future()

        def run() -> None:
            try:
                if due:
                    self._feed_from(source, speed)
                done.set_result(None)
            except Exception as error:
                if not self._closed:
                    self._note(error)
                done.set_exception(error)

        threading.Thread(target=run, name=f"source {source.name}", daemon=True).start()
        return done

    def acknowledged(self, stream: str) -> int:
        return self._mapper.acknowledged.get(stream, 0)

    def flush(self) -> None:
        """Waits until everything submitted so far is settled and committed."""
        self._call(Mapper.flush)

    def drain_to_neo4j(self, timeout: float = 30.0) -> None:
        if self._feed:
            self._feed.drain(timeout)

    def correct(self, correction: Correction) -> int:
        return self._call(lambda mapper: mapper.correct(correction), urgent=True)

    def undo(self, number: int) -> None:
        self._call(lambda mapper: mapper.undo(number), urgent=True)

    def corrections(self) -> list[Record]:
        return self._mapper.corrections()

    def on_commit(self, listener: Callable[[GraphDelta | None], None]) -> None:
        """Called on the mapper's thread, so it must be quick. A checkpoint that changes no node gives None."""
        self._listeners.append(listener)

    def status(self) -> Status:
        feed, queued = self._feed, self._jobs.qsize()
        return Status(
            received=dict(self._received),
            skipped=dict(self._skipped),
            queued=queued,
            lag=self._lag if queued else 0.0,
            last_delta=self._mapper.graph.seq,
            neo4j_delta=feed.delivered if feed else None,
            neo4j_error=feed.error if feed else None,
            error=self._error,
        )

    def close(self) -> None:
        """Maps and commits what is queued. It does not settle, so that a later run continues as if unbroken."""
        if not self._closed:
            self._closed = True
            for source in self._sources:
                source.close()
            self._camera.close()
            self._queue(None)
            self._thread.join()
            self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _feed_from(self, source: Source, speed: float | None) -> None:
        if source.kind == "live":
            for observation in source.observations():
                self.offer(observation)
            return

        def read_whole(mapper: Mapper) -> None:
            for observation in observations_of(mapper, [source]):
                mapper.observe(observation)

        if source.kind == "map":
            self._call(read_whole)
        start, resumed = None, self.acknowledged(source.fingerprint)
        for observation in observations_of(self._mapper, [source]) if source.kind == "recording" else ():
            if observation.seq > resumed:
                if speed:
                    start = start or (time.monotonic(), observation.time)
                    time.sleep(max(start[0] + (observation.time - start[1]) / speed - time.monotonic(), 0))
                self.submit(observation, wait=True)
        self._call(lambda mapper: mapper.observe(Finished(stream=source.fingerprint, seq=_PAST_THE_END)))

    def _call(self, job: Callable[[Mapper], T], urgent: bool = False) -> T:
        """Runs on the mapper's thread: after everything queued before it or, for an operator who waits, next."""
        self._check()
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                if self._failure:
                    raise self._failure
                outcome.set_result(job(self._mapper))
            except Exception as error:
                outcome.set_exception(error)
                if not isinstance(error, Pix2gError):
                    raise

        self._queue(run, urgent)
        return outcome.result()

    def _queue(self, job: Callable[[], None] | None, urgent: bool = False) -> None:
        self._jobs.put((not urgent, next(self._turns), job))

    def _run(self) -> None:
        job: Callable[[], Any] | None = self._checkpoint
        while job:
            self._guarded(job)
            job = self._checkpoint
            with suppress(queue.Empty):
                job = self._jobs.get(timeout=IDLE)[2]
        self._guarded(self._checkpoint)

    def _checkpoint(self) -> None:
        if self._mapper.progress.cursors != self._mapper.acknowledged or self._closed:
            self._mapper.commit()

    def _guarded(self, job: Callable[[], Any]) -> None:
        """A refused observation changes nothing. After any other fault, the last checkpoint is the sound state."""
        try:
            job()
        except Exception as error:
            self._note(error)
            if isinstance(error, SiteError):
                self._failure = error
            elif not isinstance(error, Pix2gError):
                self._mapper = self._restored(self.settings)

    def _note(self, error: Exception) -> None:
        expected = isinstance(error, Pix2gError)
        message = str(error) if expected else f"internal fault: {error!r}"
        if message != self._error:
            _log.error(message, exc_info=None if expected else error)
        self._error = message

    def _restored(self, settings: Settings | None) -> Mapper:
        mapper = Mapper(self.folder, settings)
        mapper.on_commit = self._listeners
        return mapper

    def _check(self) -> None:
        if self._failure or self._closed:
            raise self._failure or SiteError(f"The mapper of {self.folder.path} is closed.")
