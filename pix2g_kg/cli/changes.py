"""pix2g changes"""

from __future__ import annotations

from typing import Annotated

import typer

from pix2g_kg.cli.options import Db, Neo4j
from pix2g_kg.cli.query import TIME_HELP, RowFormat, print_rows


def changes(
    since: Annotated[str, typer.Option(metavar="TIME", help=f"By the sensors' clock: {TIME_HELP}")],
    row_format: RowFormat = "table",
    db: Db = None,
    neo4j: Neo4j = None,
) -> None:
    """List what was added, removed or changed since a time."""
    from pix2g_kg.queries import history
    from pix2g_kg.queries.reader import Reader

    with Reader(db, neo4j) as reader:
        print_rows(history.COLUMNS, history.changes_since(reader.folder, history.parse_time(since)), row_format)
