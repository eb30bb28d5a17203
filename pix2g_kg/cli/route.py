"""pix2g route and pix2g tour"""

from __future__ import annotations

import sys
from typing import Annotated, Literal

import typer

from pix2g_kg.cli.options import Db, Neo4j, SiteId
from pix2g_kg.queries.answers import ROBOT_WIDTH

PLACE_HELP = "A room, object, door or place, by name, uid or phrase, or a point as X,Y or X,Y,Z."
NEGATIVE_NUMBERS = {"ignore_unknown_options": True}
"""Lets -3,4 be a point rather than an option."""

Start = Annotated[str, typer.Argument(metavar="FROM", help=PLACE_HELP)]
Width = Annotated[float, typer.Option(metavar="M", help="The robot's width in metres.")]
Stairs = Annotated[bool, typer.Option(help="Whether the robot can take stairs.")]
Avoid = Annotated[list[str] | None, typer.Option(metavar="ROOM", help="Keep out of this room too.")]
Optimistic = Annotated[
    bool, typer.Option("--optimistic", help="Also cross floor that was not seen, and doors that were shut.")
]
Poses = Annotated[bool, typer.Option("--poses", help="Print JSON with stamped poses for Nav2, in legs by storey.")]
Robot = Annotated[str | None, typer.Option(metavar="NAME", help="The same, in this robot's own map frame.")]
Format = Annotated[Literal["text", "json"], typer.Option("--format", help="How to print it.")]


def route(
    start: Start,
    goal: Annotated[str, typer.Argument(metavar="TO", help="Likewise. Of several that fit, the nearest by walking.")],
    min_width: Width = ROBOT_WIDTH,
    stairs: Stairs = True,
    avoid: Avoid = None,
    optimistic: Optimistic = False,
    poses: Poses = False,
    robot: Robot = None,
    route_format: Format = "text",
    db: Db = None,
    neo4j: Neo4j = None,
    site: SiteId = None,
) -> None:
    """Find a way through doors and stairs, with waypoints over seen free floor."""
    from pix2g_kg.queries.questions import Questions
    from pix2g_kg.queries.reader import Reader
    from pix2g_kg.queries.tables import table_text

    with Reader(db, neo4j, site) as reader:
        found = Questions(reader).route(start, goal, min_width, stairs, avoid, optimistic, poses, robot)
    if route_format == "json" or poses or robot:
        return _print_json(found)
    parts = {"rooms": found["rooms"], "doors": found["doors"], "stairs": found["stairs"]}
    rows = [[name, " > ".join(node["name"] for node in nodes)] for name, nodes in parts.items() if nodes]
    rows += [["goal", found["goal"]["name"]]] if "goal" in found else []
    typer.echo(table_text(["length", f"{found['length']:g} m, for a robot {min_width:g} m wide"], rows), nl=False)
    if found["waypoints"]:
        typer.echo("\n" + table_text(["x", "y", "z"], found["waypoints"]), nl=False)
    _warn(found["warnings"])


def tour(
    start: Start,
    stops: Annotated[list[str], typer.Argument(metavar="STOP...", help="Likewise, or such as 'every office'.")],
    min_width: Width = ROBOT_WIDTH,
    stairs: Stairs = True,
    avoid: Avoid = None,
    optimistic: Optimistic = False,
    round_trip: Annotated[bool, typer.Option("--round-trip", help="End back at the start.")] = False,
    poses: Poses = False,
    robot: Robot = None,
    route_format: Format = "text",
    db: Db = None,
    neo4j: Neo4j = None,
    site: SiteId = None,
) -> None:
    """Find the shortest order in which to visit several places, and the route of each leg."""
    from pix2g_kg.queries.questions import Questions
    from pix2g_kg.queries.reader import Reader
    from pix2g_kg.queries.tables import table_text

    if slip := next((stop for stop in stops if stop.startswith("--")), None):
        raise typer.BadParameter(f"There is no option {slip}.")
    with Reader(db, neo4j, site) as reader:
        found = Questions(reader).tour(start, [*stops], min_width, stairs, avoid, optimistic, round_trip, poses, robot)
    if route_format == "json" or poses or robot:
        return _print_json(found)
    names = [stop["name"] for stop in found["stops"]] + ["back to the start"] * round_trip
    rows = [[name, leg["rooms"][-1]["name"], leg["length"]] for name, leg in zip(names, found["legs"], strict=True)]
    typer.echo(table_text(["stop", "room", "metres"], rows), nl=False)
    typer.echo(f"{found['length']:g} m, for a robot {min_width:g} m wide")
    _warn([*(warning for leg in found["legs"] for warning in leg["warnings"]), *found["warnings"]])


def _print_json(answer: object) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(answer) + b"\n")


def _warn(warnings: list[str]) -> None:
    for warning in dict.fromkeys(warnings):
        typer.echo(f"pix2g: {warning}", err=True)
