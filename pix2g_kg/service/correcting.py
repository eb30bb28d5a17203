"""Corrects a site folder from outside its mapper."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pix2g_kg.mapping.corrections.operations import Correcting
from pix2g_kg.service.running import running_server
from pix2g_kg.store.folder import SiteFolder


@contextmanager
def correcting(db: Path, neo4j: str | None = None) -> Iterator[Correcting]:
    """Through the `pix2g serve` that holds the site, or else under its write lock. Neo4j is then brought up to date."""
    SiteFolder.open(db).close()  # A mistyped folder must not become a new site.
    if client := running_server(db):
        with client:
            yield client
            is_delivered = (client.status()["mapping"] or {}).get("neo4j_delta") is not None
    else:
        from pix2g_kg.mapping.mapper import Mapper

        with SiteFolder.open(db, write=True) as folder:
            yield Mapper(folder)
        is_delivered = False
    if neo4j and not is_delivered:
        from pix2g_kg.store.feed import sync

        sync(db, neo4j)
