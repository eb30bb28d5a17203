"""Offline mode: the mapper given whole files."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.sources import Source, open_source
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.mapping.replay import admit, observations_of
from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.settings import METRES, Settings
from pix2g_kg.store.folder import SiteFolder
from pix2g_kg.structure.levelling.vertical import axis_named

NEO4J_PATIENCE = 10.0
"""Seconds for which a finished build keeps trying to reach Neo4j."""

Report = Callable[[str, int, int | None], None]
"""Called with what is being done, the steps done, and the steps expected if they are known."""


@dataclass(frozen=True)
class Built:
    site: str
    graph: Graph
    changed: bool
    """False if the site had all of this input already."""
    findings: Sequence[str] = ()
    """Sentences for the user: how the input was turned or scaled, and how much scanned floor lies in no room."""


def build_site(
    inputs: Sequence[str | os.PathLike[str]],
    db: Path,
    *,
    neo4j: str | None,
    append: bool,
    replace: bool,
    online: bool,
    robot: str | None,
    settings: Settings | None,
    report: Report,
) -> Built:
    with ExitStack() as stack:
        folder = stack.enter_context(SiteFolder.open(db, write=True, fresh=replace))
        mapper = Mapper(folder, online=online)
        saved, mapper.progress.settings = mapper.progress.settings, settings or mapper.progress.settings
        opened = _opened(inputs, mapper.progress.settings, robot)
        if append and any(source.kind == "map" for source in opened):
            _check_same_frame(db, mapper.progress.map_from_input, saved, mapper.progress.settings)
        sources = admit(mapper, opened, append)
        if mapper.graph.nodes and not append and mapper.progress.settings != saved:
            raise SiteError(f"{db} was built from this input with other settings. Give --replace to build it afresh.")
        deliver = delivery(stack, db, neo4j, mapper)
        mapper.hold_commits = replace or all(source.kind == "map" for source in sources)
        findings = _map(mapper, sources, report) if sources else []
        deliver()
        return Built(folder.site, mapper.graph, bool(sources), findings)


def delivery(stack: ExitStack, db: Path, neo4j: str | None, mapper: Mapper | None = None) -> Callable[[], None]:
    """Starts feeding Neo4j, if there is one. Returns what waits until it has everything."""
    if not neo4j:
        return lambda: None
    from pix2g_kg.store.feed import Neo4jFeed

    feed = stack.enter_context(Neo4jFeed(db, neo4j))
    if mapper:
        mapper.on_commit.append(lambda _: feed.notify())
    return lambda: feed.drain(NEO4J_PATIENCE)


def _opened(inputs: Sequence[str | os.PathLike[str]], settings: Settings, robot: str | None) -> list[Source]:
    """Several recordings are several robots, named after their files."""
    stems = [Path(name).name.partition(".")[0] for name in inputs]
    names = [stem if stems.count(stem) == 1 else f"{stem}-{number}" for number, stem in enumerate(stems, 1)]
    sources = [
        open_source(name, settings, robot=robot or (own if len(inputs) > 1 else None))
        for name, own in zip(inputs, names, strict=True)
    ]
    for source in sources:
        if source.kind == "live":
            raise InputError(f"{source.name} is a running robot, which has no end. Map it with `pix2g serve`.")
    return sources


def _check_same_frame(db: Path, map_from_input: np.ndarray | None, saved: Settings, given: Settings) -> None:
    """All input goes through the frame that the first one set, so another unit or up axis would be ignored."""
    if map_from_input is None:
        return
    scale = float(np.linalg.norm(map_from_input[:3, 0]))
    up = map_from_input[2, :3] / scale
    other_unit = given.units not in ("auto", saved.units) and not math.isclose(scale, METRES[given.units], rel_tol=1e-6)
    other_up = given.up not in ("auto", saved.up) and up @ axis_named(given.up) < 0.5
    if other_unit or other_up:
        raise SiteError(
            f"{db} was built from input with another {'unit' if other_unit else 'up axis'}, and what is appended must "
            "share it. Convert the cloud first, or give --replace to build the site afresh."
        )


def _map(mapper: Mapper, sources: Sequence[Source], report: Report) -> list[str]:
    counts = [source.count for source in sources]
    total = None if None in counts else sum(filter(None, counts))
    report("Reading", 0, total)
    for done, observation in enumerate(observations_of(mapper, sources), 1):
        mapper.observe(observation)
        report("Mapping", done, total)
    report("Finding rooms", 0, None)
    mapper.hold_commits = True
    mapper.progress.finished += [source.fingerprint for source in sources]
    mapper.settle()
    if not mapper.graph.labelled("Room"):
        raise InputError(f"Found no room in {', '.join(source.name for source in sources)}: {_why_empty(mapper)}")
    findings = mapper.findings()
    mapper.commit()
    return findings


def _why_empty(mapper: Mapper) -> str:
    if not mapper.evidence.map:
        return "it holds no range returns or mapped cells. Give a map, a cloud, or a recording with LiDAR or depth."
    return (
        "no walls enclose a square metre of floor. Check that it shows the inside of a building, and that its scale "
        "is right (`resolution` and `negate` of a map; --units and --up of a cloud)."
    )
