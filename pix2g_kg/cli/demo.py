"""pix2g demo"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pix2g_kg.cli.options import Db, Neo4j, Replace
from pix2g_kg.cli.progress import progress
from pix2g_kg.cli.query import print_rows
from pix2g_kg.cli.serve import Host, Port, say
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.store import DEFAULT_DB
from pix2g_kg.store.destination import Destination

if TYPE_CHECKING:
    from concurrent.futures import Future

    from pix2g_kg.ingest.sources import Source
    from pix2g_kg.mapping.live import LiveMapper

EXPORTS = "office.ifc", "office.ttl", "office.png"


def demo(
    db: Db = None,
    neo4j: Neo4j = None,
    replace: Replace = False,
    out: Annotated[Path, typer.Option(help="Folder for the IFC, Turtle and plan.")] = Path("pix2g-demo"),
    seed: Annotated[int, typer.Option(min=0, help="Each seed is another building.")] = 0,
    storeys: Annotated[int, typer.Option(min=1, max=20)] = 2,
    rooms: Annotated[int, typer.Option(min=4, max=200, help="Rooms on each storey.")] = 12,
    serve: Annotated[bool, typer.Option("--serve", help="Show it live in the operator's page instead.")] = False,
    host: Host = "127.0.0.1",
    port: Port = None,
    speed: Annotated[float, typer.Option(help="With --serve: the walk's multiple of real time.")] = 8.0,
) -> None:
    """Map a simulated office online, list the offices that contain chairs, and write IFC, RDF and a plan."""
    from pix2g_kg.simulation.source import office_source

    db = db or DEFAULT_DB
    if serve:
        from pix2g_kg.queries.reader import Reader
        from pix2g_kg.service import server

        opener = partial(office_source, seed, storeys, rooms)
        into = Destination(db, neo4j, replace=replace)
        with _only_this_demo(db), Reader(db, neo4j, whole_server=False) as reader:
            return server.serve(reader, into, opener, host=host, port=port, speed=speed, say=say)
    from pix2g_kg.mapping.live import LiveMapper

    source = office_source(seed, storeys, rooms)
    with LiveMapper(db, neo4j, replace=replace) as mapper:
        with _only_this_demo(db):
            walk = mapper.follow(source, append=False)
        _wait(mapper, source, walk)
        mapper.drain_to_neo4j()
    _show(db, out)


@contextmanager
def _only_this_demo(db: Path) -> Iterator[None]:
    """The demo resumes one that was cut short, and never writes into another site, so it has no --append."""
    try:
        yield
    except SiteError as error:
        if "--append" not in str(error):
            raise
        raise SiteError(
            f"{db} holds a site other than this demo's. Give another --db, or --replace to drop it."
        ) from None


def _wait(mapper: LiveMapper, source: Source, walk: Future[None]) -> None:
    from concurrent.futures import wait

    with progress() as report:
        while not wait([walk], timeout=0.2).done:
            report("Mapping a simulated office", mapper.acknowledged(source.fingerprint), source.count)
    walk.result()
    if error := mapper.status().error:
        raise SiteError(f"The demo did not map all of its walk: {error}")


def _show(db: Path, out: Path) -> None:
    from pix2g_kg import api

    with api.open(db) as site:
        graph = site.graph()
        counts = Counter(node.label for node in graph.nodes.values())
        found = ", ".join(f"{counts[label]} {label.lower()}s" for label in ("Room", "Door", "Object"))
        typer.echo(f"{db}: {found}, in {graph.seq} deltas\n\nOffices containing chairs:")
        print_rows(["office", "chairs"], site.query("offices_with_chairs"), "table")
        typer.echo("\nWrote:")
        for name in EXPORTS:
            for path in site.export(out / name):
                typer.echo(f"  {path}")
