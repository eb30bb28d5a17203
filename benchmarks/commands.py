"""Whole commands, as a user runs them: short ones against `import numpy`, and builds with their memory.

python -m benchmarks.commands [short] [builds] [campus]
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np

import pix2g_kg
from benchmarks.measure import DATA, PIX2G, Cost, print_table, run
from pix2g_kg.schema.transforms import moved
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office

CAMPUS_POINTS = 25_000_000


def quickest(*command: object) -> Cost:
    return min(run(*command) for _ in range(5))


def short(home: Path) -> None:
    db = ["--db", home / "demo"]
    demo = run(PIX2G, "demo", *db, "--out", home / "out")
    commands = {"--help": ["--help"], "query rooms": ["query", "rooms", *db]}
    base = quickest(sys.executable, "-c", "import numpy").wall
    costs = {"demo": demo} | {name: quickest(PIX2G, *command) for name, command in commands.items()}
    print_table(
        ["Command, on the demo's site", "Seconds", f"Times `import numpy` ({base:.3f} s)", "MB"],
        [[name, f"{cost.wall:.2f}", cost.wall / base, round(cost.megabytes)] for name, cost in costs.items()],
    )


def builds(home: Path) -> None:
    patterns = "rooms/plain/*/map.yaml", "rooms/furnished/*/map.yaml", "rooms/slam/*/map.yaml"
    rows = []
    for pattern in (*patterns, "scans/institute/map.laz", "scans/office/map.laz", "clouds/geb079.bt"):
        learned, classical = (
            np.array(
                [
                    run(PIX2G, "build", path, "--db", home / "site", "--replace", "--segmenter", kind)
                    for path in DATA.glob(pattern)
                ]
            )
            for kind in ("learned", "classical")
        )
        rows.append(
            [pattern, *(f"{each[:, 0].mean():.2f}" for each in (learned, classical)), round(learned[:, 2].max())]
        )
    print_table(["`pix2g build`", "Mean seconds", "With the classical segmenter", "Most MB"], rows)


def campus(home: Path) -> None:
    """Ten simulated buildings 80 m apart in one PLY file, against the first of them alone."""
    rows, rng = [], np.random.default_rng(0)
    clouds, rooms = [], []
    for number in range(10):
        world = make_office(900 + number)
        scans = walk(world, number, scan_rate=0.4, frame_rate=0)
        points = np.concatenate([moved(scan.map_from_sensor, scan.points).astype("<f4") for scan in scans])
        points = points[np.sort(rng.choice(len(points), CAMPUS_POINTS // 10, replace=False))]
        clouds.append(points + np.array([number % 5 * 80, number // 5 * 80, 0], "<f4"))
        rooms.append(len(world.rooms))
    for count in (1, 10):
        total, path, db = CAMPUS_POINTS // 10 * count, home / "campus.ply", home / f"campus{count}"
        with path.open("wb") as file:
            file.write(f"ply\nformat binary_little_endian 1.0\nelement vertex {total}\n".encode())
            file.write(b"property float x\nproperty float y\nproperty float z\nend_header\n")
            file.writelines(cloud.tobytes() for cloud in clouds[:count])
        cost = run(PIX2G, "build", path, "--db", db)
        with pix2g_kg.open(db) as site:
            found = [len(site.graph().labelled(label)) for label in ("Building", "Room")]
        rows.append(
            [
                f"{total:,}",
                f"{found[0]} of {count}",
                f"{found[1]} of {sum(rooms[:count])}",
                cost.wall,
                round(cost.megabytes),
            ]
        )
    print_table(["Simulated points", "Buildings", "Rooms", "Seconds", "MB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (short, builds, campus)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
