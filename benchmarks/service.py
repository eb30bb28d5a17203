"""Latency and endurance of `pix2g serve` on loopback, while it maps. `--soak` runs the 50 clients for five minutes."""

from __future__ import annotations

import argparse
import random
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import httpx
import numpy as np

from benchmarks.clients import OFFICES, Link, answering, crowd
from benchmarks.measure import print_table
from benchmarks.service_site import SPEED, write_site, write_walk
from tests.service.rig import serving

REQUESTS, CLIENTS = 300, 50
BETWEEN = 0.01
"""Seconds between timed requests, so that deltas fall among them."""
THINKING = 0.5
"""Mean seconds between the requests of one client in the soak."""
# Milliseconds until the frame that shows a rename is drawn: from sending it, and from the answer that it is committed.
_SEEN = """async ([uid, name]) => {
  const drawn = new Promise((done) => new MutationObserver((_, observer) => {
    if (document.querySelector(`[data-uid="${uid}"] title`)?.textContent !== name) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now())));
  }).observe(document.getElementById("world"), {childList: true, subtree: true}));
  const sent = performance.now();
  await fetch("v1/rename", {method: "POST", body: JSON.stringify({uid, name})});
  const committed = performance.now();
  return [await drawn - sent, Math.max(await drawn - committed, 0)];
}"""


def timed(pid: int, jobs: Iterable[Callable[[], object]]) -> tuple[float, float, float]:
    """Median and p95 of the wall clock, and the server's mean CPU time, in milliseconds."""

    def cpu() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in answering(pid))

    before, times = cpu(), []
    for job in jobs:
        time.sleep(BETWEEN)
        start = time.perf_counter()
        job()
        times.append(1000 * (time.perf_counter() - start))
    return float(np.median(times)), float(np.percentile(times, 95)), 1000 * (cpu() - before) / len(times)


def latencies(pid: int, port: int, rooms: list[str]) -> None:
    link, rng = Link(port), random.Random(0)
    pairs = [rng.sample(rooms, 2) for _ in range(REQUESTS)]
    routes = [lambda pair=pair: link("/v1/route", start=pair[0], goal=pair[1], min_width=0.6) for pair in pairs]
    first = [timed(pid, [job])[0] for job in (lambda: link("/v1/query", cypher=OFFICES), routes.pop())]
    cases = {}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as full:
        for name, empty, offices in (
            ("http.client", lambda: link("/healthz"), lambda: link("/v1/query", cypher=OFFICES)),
            (
                "httpx",
                lambda: full.get("/healthz").raise_for_status(),
                lambda: full.post("/v1/query", json={"cypher": OFFICES}).raise_for_status(),
            ),
        ):
            baseline = timed(pid, [empty] * REQUESTS)
            target = f"3 x baseline = {3 * baseline[1]:.1f}"
            cases[f"Empty request (baseline), by {name}"] = baseline, ""
            cases[f"Offices containing chairs, uncached, by {name}"] = timed(pid, [offices] * REQUESTS), target
    cases["Route between random rooms, each pair new"] = timed(pid, routes), "20"
    cases["The same routes again"] = timed(pid, routes), "20"
    print_table(
        ["Request", "Median ms", "p95 ms", "Server CPU ms", "Target p95 ms"],
        [[k, *t, goal] for k, (t, goal) in cases.items()],
    )
    print(f"The first query took {first[0]:.0f} ms and the first route {first[1]:.0f} ms.\n")


def page_delay(port: int, rooms: list[str]) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{port}")
        page.get_by_role("button", name="Level 0").first.click(timeout=120_000)
        times = []
        for number, uid in enumerate(rooms[:30]):
            time.sleep(0.2)
            times.append(page.evaluate(_SEEN, [uid, f"Renamed {number}"]))
    starts = "sending it, with its wait for the mapper", "the answer that it is committed"
    rows = zip(starts, *np.percentile(times, [50, 95], axis=0), strict=True)
    print_table(
        ["Until Chromium shows a rename, from", "Median ms", "p95 ms", "Target ms"], [[*row, 200] for row in rows]
    )


def soak(pid: int, port: int, rooms: list[str], seconds: float) -> None:
    megabytes = []
    with crowd(port, rooms, CLIENTS, THINKING) as outcomes:
        for _ in range(5):
            time.sleep(seconds / 5)
            server, *engines = (process.memory_info().rss >> 20 for process in answering(pid))
            megabytes.append(f"{server} + {sum(engines)}")
    print_table(
        ["Clients", "Seconds", "Requests", "MB of server + engines, each fifth"],
        [[CLIENTS, round(seconds), dict(outcomes), ", ".join(megabytes)]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soak", action="store_true")
    seconds = 300 if parser.parse_args().soak else 15
    with tempfile.TemporaryDirectory() as scratch:
        write_site(db := Path(scratch, "site"))
        write_walk(bag := Path(scratch, "walk.mcap"), seconds + 60)
        with serving(db, bag, "--append", "--speed", SPEED) as server:
            pid, port = server.process.pid, server.port
            before = Link(port).json("/v1/status")["last_delta"]
            nodes = Link(port).json("/v1/changes")["deltas"][0]["nodes"]
            rooms = [n["props"]["uid"] for n in nodes if n["label"] == "Room" and n["props"]["y"] > 30]
            print(f"{len(nodes):,} nodes and {len(rooms)} rooms, all simulated.\n")
            latencies(pid, port, rooms)
            page_delay(port, rooms)
            soak(pid, port, rooms, seconds)
            status = Link(port).json("/v1/status")
    mapping = status["mapping"]
    print(
        f"Meanwhile the mapper took {sum(mapping['received'].values()):,} observations, made "
        f"{status['last_delta'] - before} deltas, and had {mapping['error'] or 'no fault'}. "
        f"It {'had finished' if status['source_finished'] else 'was still mapping'} at the end."
    )


if __name__ == "__main__":
    main()
