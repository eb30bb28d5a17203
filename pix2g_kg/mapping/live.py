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
from pathlib import Path
from typing import Self, TypeVar

from pix2g_kg.ingest.sources import Source
from pix2g_kg.mapping.corrections.kinds import Correction
from pix2g_kg.mapping.corrections.operations import Corrected, Correcting, Corrections
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.mapping.perception import CameraThread, Perception, needs_perceiving
from pix2g_kg.mapping.replay import Replay
from pix2g_kg.mapping.session import Session
from pix2g_kg.mapping.visits import Visit
from pix2g_kg.schema.errors import Pix2gError, SiteError
from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.schema.observations import Finished, Frame, Observation, Scan
from pix2g_kg.schema.settings import Choices
from pix2g_kg.schema.status import MappingStatus, VisitStatus
from pix2g_kg.schema.validation import check

QUEUE_LENGTHS = {"scans": 64, "frames": 64, "other": 8}
"""Each kind has its own room, so a flood of frames cannot crowd out LiDAR. Several seconds of either."""
IDLE = 0.25
"""Seconds without input after which what has come is checkpointed, so that senders may forget it."""
PAUSE = 1.1
"""Seconds without live input after which the graph is settled. A parked robot's worker sends a sweep every second."""
SILENCE = 5.0
"""Seconds after which no more is waited for, to show a first floor or the rest of a cloud."""
MOST_STEPS = 100
"""Observations between commits. They stay in memory, to be mapped again after a fault."""
MOST_HELD = 20_000
"""Observations of one visit that may wait in the site for their place: hours of sweeps, and about 2 GB."""
_RECENT_VISITS = 50
"""Those that are looked at for each observation. A site gains one with every run of a robot."""

T = TypeVar("T")
_log = logging.getLogger(__name__)


class LiveMapper(Correcting):
    """Owns the site's write lock from construction to `close`. Every method is safe from any thread."""

    def __init__(
        self, db: Path | str, neo4j: str | None = None, settings: Choices | None = None, *, replace: bool = False
    ) -> None:
        self._session = Session(Path(db), neo4j, settings, replace=replace, online=True)
        self.folder, self.settings = self._session.folder, self._mapper.settings
        self._jobs: queue.PriorityQueue[tuple[bool, int, Callable[[], None] | None]] = queue.PriorityQueue()
        self._turns = itertools.count()
        self._room = {kind: threading.Semaphore(length) for kind, length in QUEUE_LENGTHS.items()}
        self._received, self._skipped = Counter[str](), Counter[str]()
        self._lag, self._closed = 0.0, False
        self._heard: dict[str, tuple[str, float]] = {}
        """For each robot at work, its stream and when it last sent something."""
        self._error: str | None = None
        self._said: set[str] = set()
        self._unwritable: SiteError | None = None
        """Why the last commit failed. It is tried again until it works."""
        self._broken: SiteError | None = None
        """Why an observation was neither mapped nor set aside. No later one may then be acknowledged."""
        self._live_at = 0.0
        self._at_rest: list[tuple[float, Callable[[Mapper], None]]] = []
        """What is still to be done once live input has stopped for that many seconds."""
        self._sources: list[Source] = []
        self._perception = Perception(self.settings)
        self._camera = CameraThread(self.settings, self._submit_or_skip, self._note)
        if any(not visit.stream and not visit.ended for visit in self._mapper.visits.all):
            self._queue(lambda: self._take(Finished()))  # A run that was killed. This one may have another frame.
        if any(visit.waiting and visit.robot in self.settings.transforms for visit in self._mapper.visits.all):
            self._at_rest = [(0.0, Mapper.hurry)]
        self._thread = threading.Thread(target=self._run, name="mapper", daemon=True)
        self._thread.start()

    def observe(self, observation: Observation) -> None:
        """Skips nothing: checks the observation, looks at its image, and waits for room in its queue."""
        check(observation)
        if not self._mapper.intake.has(observation):
            try:
                observation = self._perception.look(observation)
            except Pix2gError as error:  # Without a detector, its pose and its depth are still worth having.
                self._note(error)
        self.submit(observation, wait=True)

    def offer(self, observation: Observation) -> bool:
        """For a running sensor: never waits for scans or frames, and has images looked at when there is time."""
        if isinstance(observation, Frame) and needs_perceiving(observation) and not self._camera.offer(observation):
            self._skipped["detections"] += 1
        return self._submit_or_skip(observation)

    def submit(self, observation: Observation, wait: bool = False) -> bool:
        """False if its queue is full and `wait` is not set: it is then skipped, and counted."""
        if refusal := self._refusal(observation):
            raise refusal
        return self._enqueue(observation, wait)

    def follow(self, source: Source, *, append: bool = True, speed: float | None = None) -> Future[None]:
        """Feeds a source from a thread of its own. Files skip nothing, and play at `speed` times real time if given."""
        replay = None
        if source.kind == "live":
            self._mapper.check_can_map()
        else:
            replay = self._call(lambda mapper: Replay(mapper, [source], append), repeatable=True)
            for finding in replay.findings:
                _log.warning("%s", finding)
        self._sources.append(source)
        done: Future[None] = Future()

        def run() -> None:
            try:
                if replay:
                    self._play(replay, speed)
                else:
                    for observation in source.observations():
                        self.offer(observation)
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
        self._wait_for(lambda: self._step(Mapper.hurry))
        self._wait_for(self._commit)
        if self._unwritable:
            raise self._unwritable

    def drain_to_neo4j(self, timeout: float = 30.0) -> None:
        if self._session.feed:
            self._session.feed.drain(timeout)

    def correct(self, correction: Correction) -> int:
        return self._call(lambda mapper: mapper.correct(correction), urgent=True)

    def undo(self, id: int) -> Corrected:
        return self._call(lambda mapper: mapper.undo(id), urgent=True)

    def corrections(self) -> Corrections:
        return self._mapper.corrections()

    def _writer(self) -> Self:
        return self

    def on_commit(self, listener: Callable[[GraphDelta | None], None]) -> None:
        """Called on the mapper's thread, so it must be quick. A checkpoint that changes no node gives None."""
        self._session.on_commit.append(listener)

    def status(self) -> MappingStatus:
        mapper, feed, queued = self._mapper, self._session.feed, self._jobs.qsize()
        stall = self._broken or self._unwritable
        now, link_faults = time.monotonic(), [source.reading.link_fault() for source in self._sources]
        return MappingStatus(
            received=dict(self._received),
            skipped=dict(self._skipped) | mapper.progress.set_aside,
            queued=queued,
            lag=self._lag if queued else 0.0,
            silent={robot: round(now - heard, 1) for robot, (_, heard) in self._heard.copy().items()},
            source_error=next(filter(None, link_faults), None),
            last_delta=mapper.graph.seq,
            neo4j_delta=feed.delivered if feed else None,
            neo4j_error=feed.error if feed else None,
            error=str(stall) if stall else self._error,
            stalled=bool(stall),
            visits=[_status_of(visit) for visit in list(mapper.visits.all) if visit.note],
        )

    def close(self) -> None:
        """Maps what is queued, settles live input, and commits. Raises `SiteError` if that could not be saved.

        A file that was cut short is not settled, so that a later run continues as if unbroken.
        """
        if not self._closed:
            self._closed = True
            for source in self._sources:
                source.close()
            self._camera.close()
            self._queue(None)
            self._thread.join()
            self._session.close()
            if stall := self._broken or self._unwritable:
                raise stall

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _mapper(self) -> Mapper:
        return self._session.mapper

    def _refusal(self, observation: Observation) -> SiteError | None:
        """Why nothing of this robot can be taken just now. Raises if that is for good."""
        self._check_open()
        self._mapper.check_can_map()
        for visit in self._mapper.visits.all[-_RECENT_VISITS:]:
            if visit.stream == observation.stream and visit.waiting >= MOST_HELD and not visit.ended:
                return SiteError(f"No more can be held. {visit.report}")
        return self._unwritable

    def _submit_or_skip(self, observation: Observation) -> bool:
        if self._refusal(observation):
            self._skipped[_kind_of(observation)] += 1
            return False
        return self._enqueue(observation, wait=not isinstance(observation, Scan | Frame))

    def _enqueue(self, observation: Observation, wait: bool) -> bool:
        kind = _kind_of(observation)
        while not self._room[kind].acquire(timeout=IDLE if wait else 0):
            if not wait:
                self._skipped[kind] += 1
                return False
            self._check_open()
        self._received[kind] += 1
        queued_at = time.monotonic()
        self._heard[observation.robot] = observation.stream, queued_at
        if isinstance(observation, Finished):
            self._heard = {robot: last for robot, last in self._heard.copy().items() if last[0] != observation.stream}

        def take() -> None:
            self._room[kind].release()
            self._lag = time.monotonic() - queued_at
            self._take(observation)
            if not (observation.recorded or isinstance(observation, Finished)):
                self._live_at, self._at_rest = queued_at, [(PAUSE, Mapper.settle), (SILENCE, Mapper.hurry)]

        self._queue(take)
        return True

    def _play(self, replay: Replay, speed: float | None) -> None:
        start = None
        for observation in itertools.chain(replay.observations(), replay.endings()):
            if speed and observation.time:
                start = start or (time.monotonic(), observation.time)
                time.sleep(max(start[0] + (observation.time - start[1]) / speed - time.monotonic(), 0))
            while self._refusal(observation):
                time.sleep(IDLE)
            self._enqueue(observation, wait=True)
        self._wait_for(self._commit)

    def _call(self, step: Callable[[Mapper], T], *, repeatable: bool = False, urgent: bool = False) -> T:
        return self._wait_for(lambda: self._session.attempt(step, repeatable=repeatable), urgent)

    def _wait_for(self, job: Callable[[], T], urgent: bool = False) -> T:
        """Runs on the mapper's thread: after everything queued before it or, for an operator who waits, next."""
        self._check_open()
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                if self._broken:
                    raise self._broken
                outcome.set_result(job())
            except Exception as error:
                outcome.set_exception(error)

        self._queue(run, urgent)
        return outcome.result()

    def _queue(self, job: Callable[[], None] | None, urgent: bool = False) -> None:
        self._jobs.put((not urgent, next(self._turns), job))

    def _run(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=IDLE)[2]
            except queue.Empty:
                self._rest(time.monotonic() - self._live_at)
                continue
            if job is None:
                return self._rest(SILENCE)
            job()
            if self._mapper.is_commit_due or len(self._session.steps) >= MOST_STEPS:
                self._commit()

    def _rest(self, seconds: float) -> None:
        while self._at_rest and seconds >= self._at_rest[0][0]:
            self._step(self._at_rest.pop(0)[1])
        if self._session.steps:
            self._commit()

    def _take(self, observation: Observation) -> None:
        self._step(lambda mapper: mapper.observe(observation))

    def _step(self, step: Callable[[Mapper], None]) -> None:
        if self._broken:
            return
        try:
            self._session.take(step)
        except Exception as error:
            self._stop(error)
        mapper = self._mapper
        if fault := self._session.fault or mapper.intake.refusal:
            self._error, self._session.fault, mapper.intake.refusal = fault, None, None
        for visit in mapper.visits.all[-_RECENT_VISITS:]:
            if visit.note and (news := f"{visit.number} {visit.note}") not in self._said:
                self._said.add(news)
                _log.warning("%s", visit.report)

    def _commit(self) -> None:
        if not self._broken:
            try:
                self._mapper.commit()
                self._unwritable = None
            except SiteError as error:
                self._note(error)
                self._unwritable = error
            except Exception as error:
                self._stop(error)

    def _stop(self, error: Exception) -> None:
        self._note(error)
        self._broken = SiteError(f"Mapping has stopped: {self._error} Start again, and it resumes.")

    def _note(self, error: Exception) -> None:
        expected = isinstance(error, Pix2gError)
        message = str(error) if expected else f"internal fault: {error!r}."
        if message != self._error:
            _log.error(message, exc_info=None if expected else error)
        self._error = message

    def _check_open(self) -> None:
        if self._broken or self._closed:
            raise self._broken or SiteError(f"The mapper of {self.folder.path} is closed.")


def _status_of(visit: Visit) -> VisitStatus:
    pose = None if visit.map_from_visit is None else visit.map_from_visit.ravel().tolist()
    return VisitStatus(visit.robot, visit.stream, visit.waiting, visit.report, pose)


def _kind_of(observation: Observation) -> str:
    return "scans" if isinstance(observation, Scan) else "frames" if isinstance(observation, Frame) else "other"
