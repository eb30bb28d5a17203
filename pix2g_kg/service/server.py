"""Runs the service: the mapper in its process, and HTTP in this one, until a signal comes."""

from __future__ import annotations

import ctypes
import math
import platform
import signal
import socket
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.service.access import Access
from pix2g_kg.service.mapper_process import MapperProcess
from pix2g_kg.service.operations import Operations
from pix2g_kg.service.running import announced
from pix2g_kg.store.destination import Destination
from pix2g_kg.store.folder import NoSiteError

if TYPE_CHECKING:
    from pix2g_kg.ingest.sources import Source
    from pix2g_kg.schema.settings import Settings

PORT = 8765
KEEP_ALIVE = 120
"""Seconds. Longer than clients keep an idle connection, so that none is closed just as it is used again."""
GRACE = 3
"""Seconds that requests get to finish once the service is told to stop."""
_M_ARENA_MAX = -8
"""From glibc's malloc.h."""


def serve(
    reader: Reader,
    into: Destination | None = None,
    source: Callable[[Settings], Source] | None = None,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    speed: float | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> None:
    """Returns after SIGINT or SIGTERM. Without `into` it only reads.

    `source` opens the input in the mapper's process, so it must pickle.
    """
    if speed is not None and not (0 < speed < math.inf):
        raise InputError("--speed is a multiple of real time, above 0. Leave it out to play as fast as possible.")
    access = Access.from_environment(host)
    _share_one_heap()
    with ExitStack() as stack:
        # Until the server takes the signals over, either one unwinds this block.
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        listener = stack.enter_context(_listener(host, PORT if port is None else port))
        mapper = stack.enter_context(MapperProcess(into)) if into else None

        import uvicorn  # Here, so that it loads while the mapper's process does.

        from pix2g_kg.service.app import make_app

        if mapper and isinstance(mapper.opened.exception(), SiteError) and not (source or mapper.into.replace):
            with suppress(NoSiteError):  # A folder that cannot be read either ends here.
                reader.head()
            say(f"Only reading, because {mapper.opened.exception()}")
            mapper.close()
            mapper = None
        elif mapper:
            mapper.opened.result()
        operations = Operations(reader, mapper)
        app = make_app(operations, access, lambda: server.should_exit)
        server: uvicorn.Server = uvicorn.Server(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                ws="none",
                timeout_keep_alive=KEEP_ALIVE,
                timeout_graceful_shutdown=GRACE,
            )
        )

        def stop(*_: object) -> None:
            server.should_exit = True

        def report(end: Future[None]) -> None:
            operations.source_finished = True
            if end.exception() is None:
                say(f"Finished mapping {operations.source}. Still serving; Ctrl-C stops.")

        end = None
        if mapper:
            mapper.ended.add_done_callback(stop)
            stack.enter_context(announced(mapper.into.db, listener.getsockname(), access.owner_token))
            if source:
                operations.source, end = mapper.follow(source, speed)
        with ExitStack() as signals:
            for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again after it has stopped.
                signals.callback(signal.signal, number, signal.signal(number, stop))
            address = f"[{host}]" if ":" in host else host
            say(f"Serving {reader.db or 'Neo4j'} at http://{address}:{listener.getsockname()[1]}")
            if end:
                end.add_done_callback(report)
            server.run([listener])
        if mapper and mapper.ended.done():
            raise SiteError("The mapping process died. Start again, and it resumes from its last checkpoint.")


def _share_one_heap() -> None:
    """glibc gives threads heaps of their own, so what one request frees the next cannot use, and memory creeps up."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _listener(host: str, port: int) -> socket.socket:
    try:
        made = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError, TypeError) as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error}. Choose another --port or --host.") from None
    # asyncio turns off Nagle's delay, 40 ms for each reply, only on sockets that name their protocol.
    return socket.socket(made.family, made.type, socket.IPPROTO_TCP, made.detach())
