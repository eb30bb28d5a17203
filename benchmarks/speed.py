"""CPU time of the slow kinds of mapping, in this checkout and in another, in turn, so that a machine's noise cancels.

python -m benchmarks.speed OTHER_CHECKOUT [PART...] [--keep FOLDER] [--repeats N]
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import psutil

from benchmarks.building import SIZES, record
from benchmarks.measure import DATA, PIX2G, print_table, run
from tests.service.rig import serving

HERE = Path(__file__).parents[1]
LOGS = sorted(DATA.glob("laser/*.gz"))

Case = tuple[str, Callable[[], dict[str, float]]]
"""A name, and a job that returns figures of which less is better."""


def command(*arguments: object) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as home:
        cost = run(PIX2G, *arguments, "--db", Path(home, "site"))
    return {"CPU s": cost.cpu, "MB": cost.megabytes}


def logs(home: Path) -> Iterator[Case]:
    for log in LOGS:
        yield f"`build --online` of {log.name}", partial(command, "build", log, "--online")


def demo(home: Path) -> Iterator[Case]:
    yield "`demo`", partial(command, "demo", "--out", home / "demo")


def files(home: Path) -> Iterator[Case]:
    yield "`build` of scans/institute", partial(command, "build", DATA / "scans/institute/map.laz")
    yield "`build` of a warehouse of 300 by 200 m", partial(command, "build", draw_warehouse(home))


def draw_warehouse(home: Path) -> Path:
    """A ROS map at 5 cm, with 336 racks of 32 by 1.2 m."""
    image = np.pad(np.pad(np.full((4000, 6000), 254, np.uint8), 6), 14, constant_values=205)
    for row in range(140, 3900, 90):
        for column in range(140, 5800, 720):
            image[row : row + 24, column : column + 640] = 0
    cv2.imwrite(str(home / "warehouse.png"), image)
    (home / "warehouse.yaml").write_text("image: warehouse.png\nresolution: 0.05\norigin: [0, 0, 0]\n")
    return home / "warehouse.yaml"


def update_times(log: Path, copies: int) -> dict[str, float]:
    lines = subprocess.check_output([sys.executable, HERE / "benchmarks/update_times.py", log, str(copies)]).split()
    median, p95 = 1000 * np.percentile(np.array(lines, float), [50, 95])
    return {"median ms": median, "p95 ms": p95}


def updates(home: Path) -> Iterator[Case]:
    for log in LOGS:
        yield f"An update of {log.name}", partial(update_times, log, 0)
    yield f"An update of {LOGS[1].name}, beside nine copies", partial(update_times, LOGS[1], 9)


def bags(home: Path) -> list[Path]:
    paths = [home / f"{name}.mcap" for name in SIZES]
    return paths if paths[-1].exists() else record(home)


def recordings(home: Path) -> Iterator[Case]:
    for rooms, bag in zip((24, 240), bags(home), strict=True):
        yield f"`build` of a 3-D recording of {rooms} rooms", partial(command, "build", bag)


@contextmanager
def mapper() -> Iterator[tuple[str, Path, Callable[[], list[float]]]]:
    """The address of a new server, a scratch folder, and a reading of the CPU seconds of each of its processes."""
    with tempfile.TemporaryDirectory() as home, serving(Path(home, "site")) as server:
        parent = psutil.Process(server.process.pid)

        def used() -> list[float]:
            return [sum(process.cpu_times()[:2]) for process in (parent, *parent.children())]

        yield server.url, Path(home), used


def through_a_worker(bag: Path) -> dict[str, float]:
    with mapper() as (url, home, used):
        worker = run(PIX2G, "worker", bag, "--to", url, "--spool", home / "spool")
        return {"CPU s of server and worker": sum(used()) + worker.cpu}


def workers(home: Path) -> Iterator[Case]:
    for rooms, bag in zip((24, 240), bags(home), strict=True):
        yield f"A 3-D recording of {rooms} rooms through a worker", partial(through_a_worker, bag)


def compared(name: str, job: Callable[[], dict[str, float]], other: Path, repeats: int) -> Iterator[list[object]]:
    """Rows with the least of each figure."""
    results: dict[Path, list[dict[str, float]]] = {other: [], HERE: []}
    for checkout in [other, HERE] * repeats:
        with patch.dict(os.environ, PYTHONPATH=str(checkout)):
            results[checkout].append(job())
    for figure in results[HERE][0]:
        theirs, ours = (float(min(result[figure] for result in runs)) for runs in results.values())
        yield [name, figure, theirs, ours, f"{theirs / max(ours, 1e-9):.2f}"]


def main() -> None:
    parts = {part.__name__: part for part in (logs, demo, files, updates, recordings, workers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--keep", type=Path, help="a folder that keeps the generated inputs for the next run")
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    os.environ.pop("OPENBLAS_NUM_THREADS", None)  # Each checkout is to make its own choice.
    with tempfile.TemporaryDirectory() as scratch:
        cases = (case for name in options.parts or parts for case in parts[name](options.keep or Path(scratch)))
        rows = (row for case in cases for row in compared(*case, options.other.resolve(), options.repeats))
        print_table(["Work", "Figure", "The other checkout", "This one", "Ratio"], rows)


if __name__ == "__main__":
    main()
