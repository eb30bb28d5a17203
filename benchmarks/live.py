"""Online mapping: throughput into Neo4j, the time of one update, its growth with the map, and lasting uids.

python -m benchmarks.live [throughput] [updates] [growth]
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.agreement import mean_iou
from benchmarks.measure import PIX2G, print_table, run, seconds
from benchmarks.settling import uids_kept
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.schema.graph import Graph, GraphDelta, Node
from pix2g_kg.schema.observations import Observation
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.recording import write_mcap
from pix2g_kg.store.folder import SiteFolder
from tests.server.launcher import Neo4jServer

SEED = 71


@dataclass
class Run:
    unsettled: Graph = field(default_factory=Graph)
    """When the last observation had been taken, before the closing pass."""
    final: Graph = field(default_factory=Graph)
    updates: list[float] = field(default_factory=list)
    """Seconds from an observation to its committed delta, where that had structural changes."""
    rooms: list[Node] = field(default_factory=list)
    """Every version of every room, in order."""
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))


def mapped(observations: Iterable[Observation], online: bool = True) -> Run:
    result = Run()
    with tempfile.TemporaryDirectory() as home, SiteFolder.open(home, write=True) as folder:
        mapper = Mapper(folder, online=online)

        def committed(delta: GraphDelta | None) -> None:
            if delta and any(node.label in ("Room", "Door", "Wall") for node in delta.nodes):
                result.updates.append(time.perf_counter() - start)
                result.rooms += [node for node in delta.nodes if node.label == "Room"]

        mapper.on_commit.append(committed)
        for observation in observations:
            start = time.perf_counter()
            mapper.observe(observation)
        result.unsettled, updates = Graph(mapper.graph.nodes.values()), list(result.updates)
        mapper.flush()
        result.final, result.updates = mapper.graph, updates
        result.points = np.concatenate(list(StoredMap(folder).points()))
    return result


def milliseconds(times: list[float], percentile: float) -> float:
    return float(np.percentile(times, percentile) * 1000)


def papers_recipe(points: np.ndarray) -> float:
    """Seconds for the whole map to 1000 x 1000 bins by equation 1, then one Mask R-CNN ResNet-101 pass."""
    import torch
    from torchvision.models.detection import MaskRCNN
    from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

    backbone = resnet_fpn_backbone(backbone_name="resnet101", weights=None)
    model = MaskRCNN(backbone, num_classes=2, min_size=1024, max_size=1024).eval()

    def update() -> None:
        cells = ((points[:, :2] - points[:, :2].min(0)) / np.ptp(points[:, :2], axis=0).max() * 999).astype(int)
        bins = cells[:, 1] * 1000 + cells[:, 0]
        top, bottom, counts = np.full(10**6, -1e3), np.full(10**6, 1e3), np.bincount(bins, minlength=10**6)
        np.maximum.at(top, bins, points[:, 2])
        np.minimum.at(bottom, bins, points[:, 2])
        scores = np.where(counts > 0, 0.4 * counts + 0.6 * (top - bottom), 0)
        image = np.pad((scores > scores[counts > 0].mean()).reshape(1000, 1000), 12)
        with torch.inference_mode():
            model([torch.from_numpy(image).float().expand(3, -1, -1)])

    return seconds(update, repeats=3)


def throughput() -> None:
    duration = 120.0
    with tempfile.TemporaryDirectory() as home, Neo4jServer(Path(home, "neo4j")) as server:
        bag = Path(home, "mission.mcap")
        write_mcap(bag, walk(make_office(SEED), SEED, scan_rate=10, frame_rate=15, duration=duration))
        cost = run(
            PIX2G, "build", bag, "--online", "--db", Path(home, "site"), "--neo4j", server.uri, env=server.environment
        )
    print_table(
        ["Simulated VLP-16 at 10 Hz and detections at 15 Hz", "Times real time", "% of two cores at sensor rate", "MB"],
        [[f"{duration:.0f} s from MCAP into Neo4j", duration / cost.wall, 50 * cost.cpu / duration, cost.megabytes]],
    )


def updates() -> None:
    rows = []
    for seed in (SEED, SEED + 1):
        observations = list(walk(make_office(seed), seed))
        live, offline = mapped(observations), mapped(observations, online=False)
        rows.append(summary(f"Simulated office {seed}", live, offline))
    print_table(HEADER, rows)
    recipe, ours = papers_recipe(live.points) * 1000, milliseconds(live.updates, 50)
    print_table(
        ["The paper's recipe, ms", "Times our median", "Times our p95"], [[recipe, recipe / ours, recipe / rows[-1][3]]]
    )


def growth() -> None:
    """The large map's figure is from its last tenth, when nine tenths of it are already there."""
    small, large = (mapped(walk(make_office(SEED, 1, rooms), SEED, frame_rate=1)) for rooms in (16, 160))
    base, late = milliseconds(small.updates, 50), milliseconds(large.updates[-len(large.updates) // 10 :], 50)
    print_table(["Median update in 16 rooms, ms", "In 160 rooms, ms", "Ratio"], [[base, late, f"{late / base:.2f}"]])


HEADER = [
    "Input",
    "Updates",
    "Median ms",
    "p95 ms",
    "Last third / first",
    "mIoU to offline",
    "Before closing pass",
    "uids kept",
]


def summary(name: str, live: Run, offline: Run) -> list:
    times, third = live.updates, len(live.updates) // 3
    ratio = f"{np.median(times[-third:]) / np.median(times[:third]):.2f}"
    agreement = mean_iou(offline.final, live.final), mean_iou(offline.final, live.unsettled)
    return [
        name,
        len(times),
        milliseconds(times, 50),
        milliseconds(times, 95),
        ratio,
        *agreement,
        uids_kept(live.rooms, live.final.labelled("Room")),
    ]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (throughput, updates, growth)}
    for name in sys.argv[1:] or parts:
        parts[name]()
