"""Runs the detector beside the mapper, on the newest image only, so that it never holds up LiDAR."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.settings import Settings


class CameraThread:
    def __init__(self, settings: Settings, deliver: Callable[[Frame], bool], note: Callable[[Exception], None]) -> None:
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
        from pix2g_kg.semantics.vision.perceiver import Perceiver

        perceiver = Perceiver(self._settings)
        while frame := self._next.get():
            try:
                seen = perceiver(frame)
                if seen.detections is not None:
                    # Its stream has moved on meanwhile, so under its own number it would count as a repeat.
                    self._deliver(replace(seen, stream=""))
            except Exception as error:
                self._note(error)
