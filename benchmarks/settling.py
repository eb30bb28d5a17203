"""How near the live graph is to the settled one, on the real laser logs.

python -m benchmarks.settling [NAME...]
"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment

from benchmarks.agreement import mean_iou, room_ious
from benchmarks.measure import DATA, print_table
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.observations import Scan
from pix2g_kg.store.folder import SiteFolder

MOMENTS = 8
MOSTLY_SEEN = 0.7
"""IoU with its final footprint from which a room must keep its uid."""


def settled_now(offline: Mapper) -> Graph:
    """All of the map is segmented afresh, as a build of the scans so far would."""
    offline.evidence.unsettled.update(offline.evidence.map.keys())
    offline.flush()
    return offline.graph


def agreement_behind(settled: Graph, live: Graph, trail: np.ndarray) -> float:
    """mIoU over the settled rooms that the robot has been in, and is not in now."""
    rooms = settled.labelled("Room")
    inside = shapely.contains_xy(shapely.from_wkt([room["footprint"] for room in rooms])[:, None], *trail.T)
    ious = room_ious(rooms, live.labelled("Room"))[inside.any(axis=1) & ~inside[:, -1]]
    return float(100 * ious[linear_sum_assignment(-ious)].sum() / len(ious)) if len(ious) else np.nan


def uids_kept(versions: Sequence[Node], final: Sequence[Node]) -> str:
    first_seen_as = [versions[column.argmax()].uid for column in (room_ious(versions, final) >= MOSTLY_SEEN).T]
    return f"{sum(uid == room.uid for uid, room in zip(first_seen_as, final, strict=True))} of {len(final)}"


def measure(scans: Sequence[Scan], home: Path) -> list:
    trail = np.array([scan.map_from_sensor[:2, 3] for scan in scans])
    moments = set(np.linspace(0, len(scans), MOMENTS + 1).astype(int)[1:].tolist())
    agreements, seconds, versions = [], [], []
    with SiteFolder.open(home / "live", write=True) as one, SiteFolder.open(home / "offline", write=True) as other:
        live, offline = Mapper(one), Mapper(other, online=False)
        live.on_commit.append(lambda delta: delta and versions.extend(n for n in delta.nodes if n.label == "Room"))
        for count, scan in enumerate(scans, 1):
            start, updates = time.process_time(), live.progress.updates
            live.observe(scan)
            seconds += [time.process_time() - start] * (live.progress.updates > updates)
            offline.observe(scan)
            if count in moments:
                agreements.append(agreement_behind(settled_now(offline), live.graph, trail[:count]))
        start = time.process_time()
        live.flush()
        pause = time.process_time() - start
        at_rest = mean_iou(offline.graph, live.graph)
        kept = uids_kept(versions, live.graph.labelled("Room"))
    milliseconds = (1000 * np.percentile(seconds, [50, 95])).tolist()
    return [
        len(seconds),
        *milliseconds,
        float(np.nanmean(agreements)),
        float(np.nanmin(agreements)),
        pause,
        at_rest,
        kept,
    ]


if __name__ == "__main__":
    rows = []
    for log in sorted(DATA.glob("laser/*.gz")):
        if (name := log.name.partition("-corrected")[0]) in (sys.argv[1:] or [name]):
            with tempfile.TemporaryDirectory() as home:
                rows.append([name, *measure(list(open_source(log).observations()), Path(home))])
    header = ["Log", "Updates", "Median CPU ms", "p95", "mIoU behind the robot", "At worst"]
    print_table([*header, "CPU s to settle at a pause", "mIoU then", "uids kept"], rows)
