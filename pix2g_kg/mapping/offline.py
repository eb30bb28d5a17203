"""`pix2g build`: the mapper given whole files."""

from __future__ import annotations

import hashlib
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import structs

from pix2g_kg.ingest.reading import blaming
from pix2g_kg.ingest.sources import Source, open_source
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.mapping.replay import OtherInputError, Replay
from pix2g_kg.mapping.session import Session
from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.settings import METRES, Settings
from pix2g_kg.store import records
from pix2g_kg.store.destination import Destination
from pix2g_kg.store.inputs import input_files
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
    """Sentences for the user: how the input was turned, scaled or moved, and what was left out."""


def build_site(
    inputs: Sequence[str | os.PathLike[str]],
    into: Destination,
    *,
    online: bool,
    robot: str | None,
    levels: Sequence[int | None],
    report: Report,
) -> Built:
    db, append = into.db, into.append
    with Session(db, into.neo4j, into.settings, replace=into.replace, online=online) as session:
        mapper = session.mapper
        sources = _opened(inputs, levels, mapper.settings, robot)
        if append and any(source.kind == "map" for source in sources):
            _check_same_frame(db, mapper.progress.map_from_input, mapper.saved_settings, mapper.settings)
        report("Reading", 0, None)
        replay = Replay(mapper, sources, append)
        if mapper.graph.nodes and not append and not _maps_alike(mapper.settings, mapper.saved_settings):
            raise SiteError(f"{db} was built from this input with other settings. Give --replace to build it afresh.")
        # A long recording commits on the way, so that it can resume. Anything else changes the site only if it works.
        mapper.commits_itself = not into.replace and any(source.kind != "map" for source in replay.sources)
        findings = _map(mapper, replay, report) if replay.sources else []
        return _delivered(session, bool(replay.sources), findings)


def build_design(path: Path, read: Callable[[Path, str], Graph], into: Destination) -> Built:
    """`read` takes the file and the site's id."""
    with blaming(path), path.open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
    with Session(into.db, into.neo4j, None, replace=into.replace, online=False) as session:
        mapper, is_new = session.mapper, not session.mapper.graph.nodes
        if is_new:
            mapper.adopt(read(path, session.folder.site))
            mapper.note_input(records.Input(fingerprint, fingerprint, finished=True, files=input_files([path])))
            mapper.commit()
        elif all(known.stream != fingerprint for known in mapper.inputs):
            raise OtherInputError(into.db, path)
        return _delivered(session, is_new, [])


def _delivered(session: Session, changed: bool, findings: Sequence[str]) -> Built:
    if session.feed:
        session.feed.drain(NEO4J_PATIENCE)
    return Built(session.folder.site, session.mapper.graph, changed, findings)


def _opened(
    inputs: Sequence[str | os.PathLike[str]], levels: Sequence[int | None], settings: Settings, robot: str | None
) -> list[Source]:
    """Several recordings are several robots, named after their files."""
    stems = [Path(name).name.partition(".")[0] for name in inputs]
    names = [stem if stems.count(stem) == 1 else f"{stem}-{number}" for number, stem in enumerate(stems, 1)]
    sources = [
        open_source(name, settings, robot=robot or (own if len(inputs) > 1 else None), level=level)
        for name, own, level in zip(inputs, names, levels, strict=True)
    ]
    for source in sources:
        if source.kind == "live":
            raise InputError(f"{source.name} is a running robot, which has no end. Map it with `pix2g serve`.")
    return sources


def _maps_alike(given: Settings, saved: Settings) -> bool:
    """`transforms` do not count, as an input with another transform is another input."""
    return structs.replace(given, transforms=saved.transforms) == saved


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


def _map(mapper: Mapper, replay: Replay, report: Report) -> list[str]:
    counts = [source.count for source in replay.sources]
    total = None if None in counts else sum(filter(None, counts))
    strays = mapper.progress.set_aside.get("strays", 0)
    for done, observation in enumerate(replay.observations(), 1):
        mapper.observe(observation)
        report("Mapping", done, total)
    report("Finding rooms", 0, None)
    mapper.commits_itself = False
    for ending in replay.endings():
        mapper.observe(ending)
    if not mapper.graph.labelled("Room"):
        raise InputError(
            f"Found no room in {', '.join(source.name for source in replay.sources)}: {_why_empty(mapper)}"
        )
    findings = [*replay.findings, *mapper.findings(), *filter(None, [mapper.intake.refusal])]
    if strays := mapper.progress.set_aside.get("strays", 0) - strays:
        findings.append(f"Left out {strays} scan(s) whose pose lay far from those before and after.")
    findings += [visit.report for visit in mapper.visits.all if visit.waiting and visit.note]
    mapper.commit()
    return findings


def _why_empty(mapper: Mapper) -> str:
    if mapper.intake.refusal:
        return mapper.intake.refusal
    if not mapper.evidence.map:
        return "it holds no range returns or mapped cells. Give a map, a cloud, or a recording with LiDAR or depth."
    return (
        "no walls enclose a square metre of floor. Check that it shows the inside of a building, and that its scale "
        "is right (`resolution` and `negate` of a map; --units and --up of a cloud)."
    )
