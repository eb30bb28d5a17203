"""What every benchmark needs: the public data, a stopwatch and a table."""

from __future__ import annotations

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

DATA = Path(os.environ.get("PIX2G_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
PIX2G = Path(sys.executable).with_name("pix2g")


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    """Median wall-clock time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return sorted(times)[len(times) // 2]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{cell:.{3 if abs(cell) < 1 else 1}f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def run(*command: object, env: dict[str, str] | None = None) -> Cost:
    """Runs a command to its end, which must be a success."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors, env=os.environ | (env or {})
        )
        peak = 0.0
        # A child's own high-water mark: the one that `wait4` reports starts from its parent's.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, high_water(process.pid))
            time.sleep(0.004)
        wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ended[1])
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(errors.read().decode())
    return Cost(wall, ended[2].ru_utime + ended[2].ru_stime, peak)


def high_water(pid: int) -> float:
    """The most megabytes that a process has held, or 0 once it has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0.0


def within(pid: int, job: Callable[[], object], repeats: int = 1) -> tuple[float, float]:
    """The median seconds of a job that a running process does, and that process's peak megabytes meanwhile."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return seconds(job, repeats), high_water(pid)


def apart(job: Callable[..., Any], *arguments: object) -> Any:
    """In a new process, so that its memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(job, *arguments).result()
