"""pix2g changes"""

from __future__ import annotations

from typing import Annotated

import typer

from pix2g_kg.cli.options import Db, Neo4j
from pix2g_kg.cli.query import TIME_HELP, RowFormat, print_rows

_FOR_PEOPLE = "change", "uid", "name", "room", "what"


def changes(
    since: Annotated[str, typer.Option(metavar="TIME", help=f"By the sensors' clock: {TIME_HELP}")],
    row_format: RowFormat = "table",
    db: Db = None,
    neo4j: Neo4j = None,
) -> None:
    """List what is new, gone, moved, renamed, shut or locked since a time."""
    from pix2g_kg.queries.history import COLUMNS, changes_since
    from pix2g_kg.queries.reader import Reader

    with Reader(db, neo4j) as reader:
        answer = changes_since(reader.folder, since)
    print_rows(_FOR_PEOPLE if row_format == "table" else COLUMNS, [dict(row) for row in answer["changes"]], row_format)
    typer.echo(f"pix2g: {answer['note']}", err=True)
