"""Prints the CPU seconds of each live update of a laser log that changed rooms, doors or walls.

python benchmarks/update_times.py LOG COPIES first fills the site with that many copies of the log, side by side. It
uses only what every release of the package has, so that `benchmarks.speed` can run it against another checkout.
"""

import sys
import tempfile
import time

import numpy as np
from msgspec.structs import replace

from pix2g_kg.ingest.sources import open_source
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.schema.observations import Scan
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.store.folder import SiteFolder


def main(log: str, copies: int) -> None:
    placed = {"placed": True} if hasattr(Scan, "placed") else {}  # The first release took all input as placed.
    scans = [replace(scan, **placed) for scan in open_source(log).observations()]
    width = np.ptp([scan.map_from_sensor[0, 3] for scan in scans]) + 100
    with tempfile.TemporaryDirectory() as home, SiteFolder.open(home, write=True) as folder:
        earlier = Mapper(folder, online=False)
        for copy in range(1, copies + 1):
            aside = planar_pose(copy * width, 0, 0)
            for scan in scans:
                earlier.observe(replace(scan, stream=f"copy {copy}", map_from_sensor=aside @ scan.map_from_sensor))
        earlier.flush()

        def committed(delta: GraphDelta | None) -> None:
            if delta and any(node.label in ("Room", "Door", "Wall") for node in delta.nodes):
                print(time.process_time() - start)

        mapper = Mapper(folder)
        mapper.on_commit.append(committed)
        for scan in scans:
            start = time.process_time()
            mapper.observe(scan)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
