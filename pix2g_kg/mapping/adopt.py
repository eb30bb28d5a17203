"""A site from a finished graph, such as a design model's, in place of observations."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.reading import blaming
from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.offline import Built, delivery
from pix2g_kg.mapping.progress import Progress
from pix2g_kg.mapping.replay import OtherInputError
from pix2g_kg.schema.graph import Graph, GraphDelta
from pix2g_kg.store.folder import SiteFolder
from pix2g_kg.structure.storeys.floors import Floor


def adopt(path: Path, read: Callable[[Path, str], Graph], db: Path, *, neo4j: str | None, replace: bool) -> Built:
    """`read` takes the file and the site's id."""
    with blaming(path), path.open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
    with ExitStack() as stack:
        folder = stack.enter_context(SiteFolder.open(db, write=True, fresh=replace))
        checkpoint = Checkpoint(folder)
        known: Progress | None = checkpoint.get("mapper", Progress)
        if known and fingerprint not in known.inputs:
            raise OtherInputError(db, path)
        deliver = delivery(stack, db, neo4j)
        if not known:
            graph = read(path, folder.site)
            elevations = sorted({storey["elevation"] for storey in graph.labelled("Storey")})
            checkpoint.put("map/floors", [Floor.flat(z) for z in elevations])
            checkpoint.put("mapper", Progress(map_from_input=np.eye(4), inputs=[fingerprint], is_design=True))
            nodes, edges = tuple(graph.nodes.values()), tuple(graph.edges.values())
            checkpoint.commit([GraphDelta(site=folder.site, seq=1, time=0.0, nodes=nodes, edges=edges)])
        deliver()
        return Built(folder.site, folder.graph(), not known)
