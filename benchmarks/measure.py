"""What every benchmark needs: the public data, a stopwatch and a table."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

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
        peak = 0
        # A child's own high-water mark: the one that `wait4` reports starts from its parent's.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = max(peak, int(found[1])) if found else peak
            time.sleep(0.004)
        wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ended[1])
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(errors.read().decode())
    return Cost(wall, ended[2].ru_utime + ended[2].ru_stime, peak / 1024)
