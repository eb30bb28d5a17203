"""kill -9 of the mapper, a worker or Neo4j at random moments of a simulated mission, against an undisturbed run.

python -m benchmarks.crashes [KILLS] [ROBOTS]
"""

from __future__ import annotations

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import httpx

import pix2g_kg
from benchmarks.agreement import mean_iou, unequal_counts
from benchmarks.measure import PIX2G, print_table
from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.progress import Progress
from pix2g_kg.schema.graph import Graph
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.recording import write_mcap
from pix2g_kg.store.folder import NoSiteError, SiteFolder
from tests.mapping.floors import assert_sound, contents_of
from tests.server.launcher import Neo4jServer, free_port

SEED = 72
PATIENCE = 600.0
"""Seconds for any one wait."""


class Mission:
    """One `pix2g serve` and a `pix2g worker` for each bag, on loopback."""

    def __init__(self, home: Path, bags: list[Path], server: Neo4jServer) -> None:
        self.db, self.server, port = home / "site", server, free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.commands = {"mapper": ["serve", "--port", port, "--db", self.db, "--neo4j", server.uri]}
        for bag in bags:
            self.commands[bag.stem] = ["worker", bag, "--to", self.url, "--robot", bag.stem, "--spool", home / bag.stem]
        self.restart: threading.Thread | None = None
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def keep_running(self) -> bool:
        """Restarts what has died, as a supervisor would. False once every worker has had all its data acknowledged."""
        for name, command in self.commands.items():
            if name not in self.processes or self.processes[name].poll() not in (None, 0):
                self.processes[name] = subprocess.Popen(
                    [PIX2G, *map(str, command)],
                    env=os.environ | self.server.environment,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
        return any(process.poll() != 0 for name, process in self.processes.items() if name != "mapper")

    def acknowledged(self) -> dict[str, int]:
        try:
            with SiteFolder.open(self.db) as folder:
                return Checkpoint(folder).get("mapper", Progress).cursors
        except NoSiteError:
            return {}

    def run_until(self, observations: float) -> bool:
        deadline = time.monotonic() + PATIENCE
        while (running := self.keep_running()) and sum(self.acknowledged().values()) < observations:
            assert time.monotonic() < deadline, "the mission is stuck"
            time.sleep(0.05)
        return running

    def kill(self, victim: str) -> None:
        before = self.acknowledged()
        if victim == "neo4j":
            self.server.kill()
            self.restart = threading.Thread(target=self.server.start)
            self.restart.start()
        else:
            self.processes[victim].kill()
            self.processes[victim].wait()
        after = self.acknowledged()
        assert all(after[stream] >= seq for stream, seq in before.items()), "something acknowledged was lost"
        if after:
            with SiteFolder.open(self.db) as folder:
                assert_sound(folder.graph())

    def finish(self) -> Graph:
        self.run_until(float("inf"))
        if self.restart:
            self.restart.join()
        with pix2g_kg.open(self.db) as site:
            graph, site_id = site.graph(), site.reader.site
        deadline = time.monotonic() + PATIENCE
        while httpx.get(f"{self.url}/v1/status").json()["mapping"]["neo4j_delta"] != graph.seq:
            assert time.monotonic() < deadline, "Neo4j did not catch up"
            time.sleep(0.2)
        with pix2g_kg.open(neo4j=self.server.uri, site=site_id) as copy:
            assert contents_of(copy.graph()) == contents_of(graph), "Neo4j differs from the site folder"
        return graph

    def __enter__(self) -> Mission:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.kill()


def main(kills: int = 50, robots: int = 1) -> None:
    rng, world = random.Random(SEED), make_office(SEED, 2, 14)
    with tempfile.TemporaryDirectory() as scratch, Neo4jServer(Path(scratch, "neo4j")) as server:
        os.environ.update(server.environment)
        bags = [Path(scratch, f"robot{number}.mcap") for number in range(robots)]
        for number, bag in enumerate(bags):
            write_mcap(bag, walk(world, SEED, robot=bag.stem, share=(number, robots), azimuths=900))
        with Mission(Path(scratch, "calm"), bags, server) as mission:
            calm, total = mission.finish(), sum(mission.acknowledged().values())
        victims = Counter[str]()
        with Mission(Path(scratch, "rough"), bags, server) as mission:
            for moment in sorted(rng.uniform(0, 0.8 * total) for _ in range(kills)):
                if mission.run_until(moment):
                    time.sleep(rng.uniform(0, 0.15))
                    kind = rng.choices(["mapper", "worker", "neo4j"], [6, 3, 1])[0]
                    if kind == "neo4j" and mission.restart and mission.restart.is_alive():
                        kind = "mapper"
                    mission.kill(rng.choice(bags).stem if kind == "worker" else kind)
                    victims[kind] += 1
            rough = mission.finish()
    unequal = unequal_counts(calm, rough)
    print_table(
        ["Robots", "Kills", "Identical graph", "Counts that differ", "mIoU"],
        [[robots, dict(victims), contents_of(calm) == contents_of(rough), unequal or "none", mean_iou(calm, rough)]],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
