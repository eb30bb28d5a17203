"""The time limit of the work in hand, which a server sets for each request.

A thread cannot be stopped from outside, so long work calls `check` between its steps, and waits through `holding` and
`result`. Where nobody has set a limit, as in a command or a user's own program, they never raise.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

from pix2g_kg.schema.errors import TimeLimitError

if TYPE_CHECKING:
    Lock = threading.Lock | threading.RLock | threading.Semaphore

LOOK_EVERY = 0.05
"""Seconds between checks while waiting."""

T = TypeVar("T")
_current: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._end = seconds, time.monotonic() + seconds

    def run(self, job: Callable[[], T]) -> T:
        """Runs the job on this thread, where `check` then refers to this deadline."""
        token = _current.set(self)
        try:
            check()
            return job()
        finally:
            _current.reset(token)

    def expire(self) -> None:
        """From any thread, when nobody waits for the answer any more."""
        self._end = 0.0

    @property
    def has_passed(self) -> bool:
        return time.monotonic() > self._end

    def error(self) -> TimeLimitError:
        return TimeLimitError(
            f"The request was stopped at its time limit of {self._seconds:g} s. "
            "Ask for less at once, or try again when the server is less busy. A correction may still take effect."
        )


def check() -> None:
    """Raises `TimeLimitError` once the time is up or the client has left. It takes well under a microsecond."""
    if (deadline := _current.get()) and deadline.has_passed:
        raise deadline.error()


def acquire(lock: Lock, seconds: float = math.inf) -> bool:
    """Like `lock.acquire(timeout=seconds)`, but the wait also ends with the deadline."""
    return any(lock.acquire(timeout=step) for step in _steps(seconds))


@contextmanager
def holding(lock: Lock) -> Iterator[None]:
    """Like `with lock`, but the wait for it ends with the deadline."""
    acquire(lock)
    try:
        yield
    finally:
        lock.release()


def wait(future: Future[T], seconds: float = math.inf) -> bool:
    """Whether the future is done within that time. The wait also ends with the deadline."""
    for step in _steps(seconds):
        with suppress(TimeoutError):
            future.exception(step)
            return True
    return future.done()


def result(future: Future[T]) -> T:
    wait(future)
    return future.result()


def _steps(seconds: float) -> Iterator[float]:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        yield min(left, LOOK_EVERY)
        check()
