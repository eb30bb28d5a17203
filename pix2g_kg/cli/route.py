"""pix2g route"""

from __future__ import annotations

import sys
from typing import Annotated, Literal

import typer

from pix2g_kg.cli.options import Db, Neo4j, SiteId

PLACE_HELP = "A room or object, by name, uid or type, or a point as X,Y or X,Y,Z."
NEGATIVE_NUMBERS = {"ignore_unknown_options": True}
"""Lets -3,4 be a point rather than an option."""


def route(
    start: Annotated[str, typer.Argument(metavar="FROM", help=PLACE_HELP)],
    goal: Annotated[str, typer.Argument(metavar="TO", help="Likewise. A type means the nearest one.")],
    min_width: Annotated[float, typer.Option(metavar="M", help="The robot's width in metres.")] = 0.0,
    stairs: Annotated[bool, typer.Option(help="Whether the robot can take stairs.")] = True,
    avoid: Annotated[list[str] | None, typer.Option(metavar="ROOM", help="Keep out of this room too.")] = None,
    optimistic: Annotated[
        bool, typer.Option("--optimistic", help="Also cross floor that was not seen, and doors that were shut.")
    ] = False,
    route_format: Annotated[Literal["text", "json"], typer.Option("--format", help="How to print it.")] = "text",
    db: Db = None,
    neo4j: Neo4j = None,
    site: SiteId = None,
) -> None:
    """Find a way through doors and stairs, with waypoints over seen free floor."""
    import msgspec

    from pix2g_kg.queries.questions import Questions
    from pix2g_kg.queries.reader import Reader
    from pix2g_kg.queries.tables import table_text

    with Reader(db, neo4j, site) as reader:
        found = Questions(reader).route(start, goal, min_width, stairs, avoid, optimistic)
    if route_format == "json":
        sys.stdout.buffer.write(msgspec.json.encode(found) + b"\n")
        return
    parts = {"rooms": found["rooms"], "doors": found["doors"], "stairs": found["stairs"]}
    rows = [[name, " > ".join(node["name"] for node in nodes)] for name, nodes in parts.items() if nodes]
    typer.echo(table_text(["length", f"{found['length']:g} m"], rows), nl=False)
    if found["waypoints"]:
        typer.echo("\n" + table_text(["x", "y", "z"], found["waypoints"]), nl=False)
    for warning in found["warnings"]:
        typer.echo(f"pix2g: {warning}", err=True)
