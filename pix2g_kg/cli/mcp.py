"""pix2g mcp"""

from __future__ import annotations

from contextlib import ExitStack
from typing import Annotated

import typer

from pix2g_kg.cli.options import Db, Neo4j, SiteId, WholeServer
from pix2g_kg.store import DEFAULT_DB


def mcp(
    db: Db = None,
    neo4j: Neo4j = None,
    site: SiteId = None,
    write: Annotated[bool, typer.Option("--write", help="Offer corrections too.")] = False,
    whole_server: WholeServer = False,
) -> None:
    """Offer the graph to a language model: an MCP server on stdio."""
    import anyio

    from pix2g_kg.queries.reader import Reader
    from pix2g_kg.service.mcp_tools import answer_stdio, make_server
    from pix2g_kg.service.operations import Operations
    from pix2g_kg.service.running import writable

    db = db and db.expanduser()  # Hosts start this without a shell.
    with ExitStack() as stack:
        if write:
            operations = stack.enter_context(writable(db or DEFAULT_DB, neo4j, site, whole_server=whole_server))
        else:
            operations = Operations(stack.enter_context(Reader(db, neo4j, site, whole_server=whole_server)))
        anyio.run(answer_stdio, make_server(operations, writes=write))
