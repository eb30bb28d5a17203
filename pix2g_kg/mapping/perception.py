"""Has the networks look at colour images: at every keyframe, or beside a running robot at those there is time for."""

from __future__ import annotations

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pix2g_kg.schema.observations import Frame, Observation
from pix2g_kg.schema.settings import Settings

if TYPE_CHECKING:
    from pix2g_kg.semantics.vision.perceiver import Perceiver

LOOK_AHEAD = 12
"""Observations. It spans the frames between two keyframes of most cameras."""


def needs_perceiving(observation: Observation) -> bool:
    return isinstance(observation, Frame) and observation.colour is not None and observation.detections is None


class Perception:
    """Give it every observation of a robot, in order. Safe across threads."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._turn = settings, threading.Lock()

    def look(self, observation: Observation) -> Observation:
        """A keyframe comes back with its detections, and anything else as it is."""
        if not (isinstance(observation, Frame) and needs_perceiving(observation)):
            return observation
        with self._turn:
            return self._perceiver(observation)

    def look_at_all(self, observations: Iterable[Observation], after: int) -> Iterator[Observation]:
        """Like `skip` up to number `after`, and then like `look`. The networks work while others read and map."""
        waiting: deque[Future[Observation]] = deque()
        pool = ThreadPoolExecutor(1, "camera")
        try:
            for observation in observations:
                if observation.seq <= after:
                    self.skip(observation)
                elif waiting or needs_perceiving(observation):
                    waiting.append(pool.submit(self.look, observation))
                else:
                    yield observation
                while waiting and (len(waiting) > LOOK_AHEAD or waiting[0].done()):
                    yield waiting.popleft().result()
            yield from (future.result() for future in waiting)
        finally:
            pool.shutdown(cancel_futures=True)

    def skip(self, observation: Observation) -> None:
        """For one that was mapped before a restart, so that the same keyframes follow it."""
        if isinstance(observation, Frame) and needs_perceiving(observation):
            self._perceiver.skip(observation)

    @cached_property
    def _perceiver(self) -> Perceiver:
        from pix2g_kg.semantics.vision.perceiver import Perceiver

        return Perceiver(self._settings)


class CameraThread:
    """Looks at the newest image only, so that it never holds up LiDAR."""

    def __init__(
        self, settings: Settings, deliver: Callable[[Observation], bool], note: Callable[[Exception], None]
    ) -> None:
        self._settings, self._deliver, self._note = settings, deliver, note
        self._next: queue.Queue[Frame | None] = queue.Queue(maxsize=1)
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def offer(self, frame: Frame) -> bool:
        """False if it displaced an image that was still waiting."""
        with self._lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
                self._thread.start()
            return self._hand_over(frame)

    def close(self) -> None:
        with self._lock:
            self._hand_over(None)

    def _hand_over(self, frame: Frame | None) -> bool:
        displaced = None
        with suppress(queue.Empty):
            displaced = self._next.get_nowait()
        self._next.put(frame)
        return displaced is None

    def _run(self) -> None:
        perception = Perception(self._settings)
        while frame := self._next.get():
            try:
                if not needs_perceiving(seen := perception.look(frame)):
                    # Its stream has moved on meanwhile, so under its own number it would count as a repeat.
                    self._deliver(replace(seen, seq=0))
            except Exception as error:
                self._note(error)
