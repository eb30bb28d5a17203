"""Maps a simulated mission and one ten times as large: stage by stage, and through each interface."""

from __future__ import annotations

import os
import pkgutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pix2g_kg
from benchmarks.clients import mapper_of
from benchmarks.measure import PIX2G, apart, print_table, run, within
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.recording import write_mcap
from tests.service.rig import serving

SEED = 811
SIZES = {"usual": (2, 12), "large": (4, 60)}
"""Storeys, and rooms on each."""
STAGES = {
    "Sweeps into the map": "mapping.evidence:Evidence.add",
    "Detections into tracks": "mapping.contents:Contents.see",
    "Tiles from sweeps": "structure.fusion.sparse_map:SparseMap.tiles",
    "The network": "structure.segmentation.learned:segment",
    "Rooms, doors and walls of a window": "mapping.surveying:survey",
    "Stitching windows": "mapping.layout:Layout.lay",
    "Connections, buildings and objects": "mapping.mapper:Mapper._publish",
    "Commits": "mapping.mapper:Mapper.commit",
}


def record(home: Path) -> list[Path]:
    """One MCAP file for each size, named as the site that it becomes."""
    for name, size in SIZES.items():
        mission = walk(make_office(SEED, *size), SEED, scan_rate=1, frame_rate=2, azimuths=900)
        write_mcap(home / f"{name}.mcap", mission)
    return [home / f"{name}.mcap" for name in SIZES]


@contextmanager
def stage_times() -> Iterator[Counter[str]]:
    spent = Counter[str]()

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **options: Any) -> Any:
            start = time.perf_counter()
            try:
                return function(*args, **options)
            finally:
                spent[stage] += time.perf_counter() - start

        return call

    with ExitStack() as stack:
        for stage, name in STAGES.items():
            function = pkgutil.resolve_name(f"pix2g_kg.{name}")
            stack.enter_context(patch(f"pix2g_kg.{name.replace(':', '.')}", timed(stage, function)))
        yield spent


def costs_of(bag: Path) -> dict[str, tuple[float, float | None]]:
    """Seconds and peak megabytes. The site is left beside the bag."""
    with stage_times() as spent:
        python = within(os.getpid(), partial(pix2g_kg.build, bag, db=bag.with_suffix("")))
    command = run(PIX2G, "build", bag, "--db", bag.with_suffix(".command"))
    with serving(bag.with_suffix(".served")) as server:
        worker = PIX2G, "worker", bag, "--to", server.url, "--spool", bag.with_suffix(".spool")
        served = within(mapper_of(server.process.pid).pid, partial(run, *worker))
    whole = {
        "`pix2g_kg.build`": python,
        "`pix2g build`": (command.wall, command.megabytes),
        "`pix2g worker` over HTTP, mapped online": served,
    }
    return {stage: (spent[stage], None) for stage in STAGES} | whole


def build_both(home: Path) -> list[Path]:
    bags = record(home)
    usual, large = (apart(costs_of, bag) for bag in bags)
    sizes = [bag.stat().st_size / 1e6 for bag in bags]
    rows = [["Megabytes of recording", *sizes, sizes[1] / sizes[0], ""]]
    for name in usual:
        (first, least), (second, most) = usual[name], large[name]
        rows.append([name, first, second, second / first, f"{least:.0f}, {most:.0f}" if least else ""])
    print_table(["Seconds of", "24 rooms", "240 rooms", "Growth", "Peak MB"], rows)
    return [bag.with_suffix("") for bag in bags]
