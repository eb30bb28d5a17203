"""Runs the work of a request on a thread, and stops it at its time limit, when its client leaves, or at shutdown."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TypeVar

import anyio
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from pix2g_kg.schema.deadline import Deadline
from pix2g_kg.schema.errors import LinkError

TIME_LIMIT = 30.0
"""Seconds, with the wait for a thread."""
LOOK_EVERY = 0.25
"""Seconds between looks at a request that is still at work. One that is quicker is always answered."""

T = TypeVar("T")
_is_abandoned: ContextVar[Callable[[], Awaitable[bool]] | None] = ContextVar("is abandoned", default=None)


async def in_time(job: Callable[[], T], threads: anyio.CapacityLimiter, seconds: float = TIME_LIMIT) -> T:
    """Raises on time whatever the job does. The job keeps its thread until its next `deadline.check()`."""
    deadline, is_abandoned = Deadline(seconds), _is_abandoned.get()
    work = asyncio.ensure_future(anyio.to_thread.run_sync(deadline.run, job, limiter=threads))
    try:
        while True:
            await asyncio.wait([work], timeout=LOOK_EVERY)
            if work.done():
                return work.result()
            if deadline.has_passed:
                raise deadline.error()
            if is_abandoned and await is_abandoned():
                raise LinkError(
                    "The server is stopping. Ask again once it is back. A correction may still take effect."
                )
    finally:
        deadline.expire()
        # Otherwise asyncio would log the error of a job that nobody waits for.
        work.add_done_callback(lambda work: work.cancelled() or work.exception())


class Watch:
    """ASGI middleware that lets `in_time` see the client's connection, and whether the server is stopping."""

    def __init__(self, app: ASGIApp, stopping: Callable[[], bool]) -> None:
        self._app, self._stopping = app, stopping

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def is_abandoned() -> bool:
            return self._stopping() or await Request(scope, receive).is_disconnected()

        _is_abandoned.set(is_abandoned)
        await self._app(scope, receive, send)
