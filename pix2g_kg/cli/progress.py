"""Progress of long work, on stderr."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_EVERY = 5.0
"""Seconds between lines, where stderr is a file or a pipe."""


@contextmanager
def progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar on a terminal, and elsewhere a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Opening", total=None)
            yield lambda doing, done, total: bar.update(task, description=doing, completed=done, total=total)
        return
    last = time.monotonic()

    def log(doing: str, done: int, total: int | None) -> None:
        nonlocal last
        if time.monotonic() - last > LOG_EVERY:
            last = time.monotonic()
            print(doing, *([done] if done else []), *(["of about", total] if total else []), file=sys.stderr)

    yield log
