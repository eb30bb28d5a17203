"""pix2g serve"""

from __future__ import annotations

import re
from functools import partial
from typing import Annotated

import typer

from pix2g_kg.cli.options import Append, Db, Level, Neo4j, Replace, RobotName, SettingsFile, SiteId, WholeServer
from pix2g_kg.schema.errors import InputError
from pix2g_kg.store import DEFAULT_DB
from pix2g_kg.store.destination import Destination

Host = Annotated[str, typer.Option(help="Any address but loopback needs PIX2G_READ_TOKEN and PIX2G_WRITE_TOKEN.")]
Port = Annotated[int | None, typer.Option(min=0, max=65535, help="0 picks a free one.", show_default="8765")]

say = partial(typer.echo, err=True)


def serve(
    source: Annotated[str | None, typer.Argument(help="A recording, map or IFC model, or a ws:// robot.")] = None,
    host: Host = "127.0.0.1",
    port: Port = None,
    db: Db = None,
    neo4j: Neo4j = None,
    site: SiteId = None,
    append: Append = False,
    replace: Replace = False,
    robot: RobotName = None,
    level: Level = None,
    settings: SettingsFile = None,
    speed: Annotated[
        float | None,
        typer.Option(help="Play a recording at this multiple of real time.", show_default="as fast as it maps"),
    ] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Take no write lock, workers or corrections.")] = False,
    whole_server: WholeServer = False,
) -> None:
    """Map online, and serve the HTTP API, MCP and the operator's page."""
    from pix2g_kg import api
    from pix2g_kg.ingest.sources import open_source
    from pix2g_kg.queries.reader import Reader
    from pix2g_kg.schema.settings import load_choices
    from pix2g_kg.service import server

    if read_only and (source or replace):
        raise InputError("--read-only maps nothing. Leave it out, or leave out SOURCE and --replace.")
    into = None
    if not read_only:
        db = db or DEFAULT_DB
        if source and api.is_design(source):
            api.build(source, db=db, neo4j=neo4j, append=append, replace=replace)
            source, replace = None, False
        into = Destination(db, neo4j, append, replace, load_choices(settings) if settings else None)
    if port is None and re.match(rf"wss?://[^/]*:{server.PORT}\b", source or "", re.IGNORECASE):
        port = server.PORT + 1  # A Foxglove bridge has the same usual port, and is often on this computer.
    opener = None if source is None else partial(open_source, source, robot=robot, level=level)
    with Reader(db, neo4j, site, whole_server=whole_server) as reader:
        server.serve(reader, into, opener, host=host, port=port, speed=speed, say=say)
