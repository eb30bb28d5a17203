"""pix2g sync"""

from __future__ import annotations

import typer

from pix2g_kg.cli.options import Db, Neo4j
from pix2g_kg.schema.errors import InputError
from pix2g_kg.store import DEFAULT_DB


def sync(db: Db = None, neo4j: Neo4j = None) -> None:
    """Bring Neo4j up to date with a site folder."""
    if not neo4j:
        raise InputError("sync needs a server. Give --neo4j URI, such as bolt://localhost:7687, or set PIX2G_NEO4J.")
    from pix2g_kg.store import feed

    folder = db or DEFAULT_DB
    typer.echo(f"Comparing {folder} with Neo4j...", err=True)
    typer.echo(f"Neo4j is up to date with {folder}, at delta {feed.sync(folder, neo4j)}.")
