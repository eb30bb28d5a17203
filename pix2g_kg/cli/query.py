"""pix2g query"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated, Any, Literal

import typer

from pix2g_kg.cli.options import Db, Neo4j, SiteId
from pix2g_kg.schema.errors import InputError

RowFormat = Annotated[Literal["table", "json", "csv"], typer.Option("--format", help="How to print the rows.")]
TIME_HELP = "an age such as 2h, a time of day such as 14:30, a date such as 2026-05-01T14:30, or seconds since 1970."


def query(
    cypher_or_name: Annotated[
        str | None, typer.Argument(help="Read-only Cypher, or a named query. Leave it out to list the names.")
    ] = None,
    param: Annotated[
        list[str] | None, typer.Option("--param", metavar="NAME=VALUE", help="VALUE is JSON, or else plain text.")
    ] = None,
    row_format: RowFormat = "table",
    at: Annotated[str | None, typer.Option(metavar="TIME", help=f"Ask the graph as it was then: {TIME_HELP}")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="Most rows to print.")] = 1_000_000,
    timeout: Annotated[int, typer.Option(min=1, max=86_400, help="Seconds after which the query is stopped.")] = 30,
    db: Db = None,
    neo4j: Neo4j = None,
    site: SiteId = None,
) -> None:
    """Ask the graph a question in Cypher, or by name."""
    from pix2g_kg.queries import named
    from pix2g_kg.queries.near_misses import note_on
    from pix2g_kg.queries.reader import Limits, Reader

    if cypher_or_name is None:
        library = named.named_queries().values()
        rows = [{"name": q.name, "parameters": " ".join(q.parameters), "answers": q.summary} for q in library]
        print_rows(list(rows[0]), rows, row_format)
        return
    params = dict(_parameter(text, as_text=bool(named.find(cypher_or_name))) for text in param or ())
    limits = Limits(rows=limit, seconds=timeout, answer_bytes=512 << 20)
    with ExitStack() as stack:
        reader = stack.enter_context(Reader(db, neo4j, site, limits=limits))
        if at is not None:
            from pix2g_kg.queries.times import now_of, parse_time

            reader = stack.enter_context(reader.frozen(parse_time(at, now_of(reader.folder))))
        result = reader.query(cypher_or_name, params)
        note = note_on(cypher_or_name, params, result.rows, reader)
    print_rows(result.columns, result.rows, row_format)
    if note:
        typer.echo(f"pix2g: {note}", err=True)
    if result.truncated:
        typer.echo(f"pix2g: the result was cut at {limit:,} rows. Raise --limit for more.", err=True)


def print_rows(columns: Sequence[str], rows: list[dict[str, Any]], row_format: str) -> None:
    import msgspec

    from pix2g_kg.queries.tables import csv_text, table_text

    cells = [[row[column] for column in columns] for row in rows]
    if row_format == "json":
        sys.stdout.buffer.write(msgspec.json.encode(rows) + b"\n")
    elif row_format == "csv":
        sys.stdout.buffer.write(csv_text(columns, cells).encode())
    else:
        typer.echo(f"{table_text(columns, cells)}({len(rows)} row{'s' * (len(rows) != 1)})")


def _parameter(text: str, *, as_text: bool) -> tuple[str, Any]:
    """A named query knows the kinds of its parameters, so a room called 101 stays text."""
    import msgspec

    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--param {text!r} has no value. Write it as NAME=VALUE, such as --param type=chair.")
    name = name.strip().removeprefix("$")
    try:
        parsed = msgspec.json.decode(value)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return name, value
    return name, value if as_text and not isinstance(parsed, str) else parsed
