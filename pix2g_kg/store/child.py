"""An object in a Python process of its own: how the mapper, users' queries and downloads are kept apart.

Calls and their outcomes are pickled over the child's standard input and output. `ProcessPoolExecutor` would not do:
it runs the user's main script again, cannot end one call, and its workers outlive a parent that was killed.
"""

from __future__ import annotations

import copy
import itertools
import os
import pickle
import pkgutil
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pix2g_kg.schema import deadline
from pix2g_kg.schema.errors import Pix2gError


class ChildProcess:
    """Safe across threads. Each call gets a new thread in the child, which ends the moment that its parent does."""

    def __init__(
        self, kind: str, *, if_ended: Pix2gError, quiet: bool = False, environment: Mapping[str, str] | None = None
    ) -> None:
        """Returns at once. `kind` names a class as `module:name`. Calls fail with `if_ended` once the child is gone."""
        # -P keeps the working folder off the path; the child finds modules where this process does.
        path = os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path[1:])])
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, kind],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            env={**os.environ, "PYTHONPATH": path, **(environment or {})},
            start_new_session=True,  # Ctrl-C is for the parent, which then ends the child.
        )
        self.ended: Future[None] = Future()
        self._if_ended = if_ended
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Any]] = {}
        self._sending = threading.Lock()
        threading.Thread(target=self._listen, name=f"replies of {kind}", daemon=True).start()

    def submit(self, method: str, /, *args: Any, **options: Any) -> Future[Any]:
        """A `Pix2gError` arrives as it was raised, and any other as a `RuntimeError` that holds its traceback."""
        number, outcome = next(self._numbers), Future[Any]()
        outcome.set_running_or_notify_cancel()
        call = pickle.dumps((number, method, args, options), pickle.HIGHEST_PROTOCOL)
        with deadline.holding(self._sending), suppress(BrokenPipeError):
            assert self.process.stdin
            if self.ended.done():
                raise copy.copy(self._if_ended)
            self._waiting[number] = outcome
            self.process.stdin.write(call)
            self.process.stdin.flush()
        return outcome

    def close(self) -> None:
        """Kills the child, whatever it is doing."""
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
                self._settle(*pickle.load(self.process.stdout))
        with self._sending:
            self.ended.set_result(None)
        for outcome in self._waiting.values():
            outcome.set_exception(copy.copy(self._if_ended))

    def _settle(self, number: int, value: Any, error: Exception | None) -> None:
        if error is None:
            self._waiting.pop(number).set_result(value)
        else:
            self._waiting.pop(number).set_exception(error)


def main(kind: str) -> None:
    # A service manager signals every process of a unit. The parent then asks for an orderly end.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    replies, sending = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # What a library prints must not get among the replies.
    target = pkgutil.resolve_name(kind)()

    def answer(number: int, method: str, args: tuple[Any, ...], options: dict[str, Any]) -> None:
        try:
            reply = pickle.dumps((number, getattr(target, method)(*args, **options), None))
        except Pix2gError as error:
            reply = pickle.dumps((number, None, error))
        except BaseException:
            reply = pickle.dumps((number, None, RuntimeError(traceback.format_exc())))
        with sending:
            replies.write(reply)
            replies.flush()

    try:
        while True:
            threading.Thread(target=answer, args=pickle.load(sys.stdin.buffer)).start()
    except (EOFError, pickle.UnpicklingError):
        pass
    except BaseException:
        traceback.print_exc()
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
