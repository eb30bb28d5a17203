"""The operator's page on large sites, in Chromium without a graphics card: `python -m benchmarks.page [FOLDER]`.

The sites are generated, and are kept in FOLDER if one is given.
"""

from __future__ import annotations

import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.service_site import write_site
from pix2g_kg.schema.observations import FREE, OCCUPIED, Grid
from pix2g_kg.schema.transforms import planar_pose
from tests.service.rig import mapped, serving

_FRAMES = """async () => {
  const plan = document.getElementById("plan"), times = [];
  for (let step = 0; step < 40; step++) {
    const start = performance.now();
    plan.dispatchEvent(new KeyboardEvent("keydown", { key: step % 10 < 5 ? "ArrowLeft" : "ArrowRight" }));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    times.push(performance.now() - start);
  }
  return times;
}"""


def write_warehouse(db: Path) -> None:
    """300 by 200 m, with rows of racks."""
    cells = np.full((4000, 6000), FREE, np.int8)
    for row in range(100, 3900, 100):
        for column in range(100, 5500, 600):
            cells[row : row + 24, column : column + 520] = OCCUPIED
    cells = np.pad(cells, 4, constant_values=OCCUPIED)
    mapped(db, Grid(cells=cells, resolution=0.05, map_from_grid=planar_pose(0, 0, 0)))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(page: Page, db: Path) -> dict[str, str]:
    with serving(db, "--read-only") as server:
        page.goto(server.url)
        figures = {"plan drawn": f"{seconds(lambda: page.wait_for_selector('#world .Room')):.2f} s"}
        first_tile = seconds(lambda: page.wait_for_selector("#world image"))
        all_tiles = first_tile + seconds(lambda: page.wait_for_selector("#measurements-layer:not([aria-busy=true])"))
        figures["then all measurements"] = f"{all_tiles:.2f} s"
        figures["frame, whole site"] = f"{statistics.median(page.evaluate(_FRAMES)):.0f} ms"
        for _ in range(6):
            page.click("#zoom-in")
        figures["frame, close"] = f"{statistics.median(page.evaluate(_FRAMES)):.0f} ms"
        page.goto("about:blank")
        figures["review, first"] = f"{seconds(lambda: server.http.get('/v1/review').raise_for_status()):.2f} s"
        for name, path in {"review": "review", "list of tiles": "measurements"}.items():
            times = [seconds(lambda path=path: server.http.get(f"/v1/{path}").raise_for_status()) for _ in range(5)]
            figures[name] = f"{1000 * statistics.median(times):.0f} ms"
    return figures


def main(folder: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 860})
        for name, write in {"500 rooms": write_site, "warehouse": write_warehouse}.items():
            if not (folder / name).exists():
                write(folder / name)
            print(name, measure(page, folder / name))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
