"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

Db = Annotated[Path | None, typer.Option("--db", help="The site folder.", show_default="./pix2g-site")]
Neo4j = Annotated[
    str | None,
    typer.Option(
        "--neo4j",
        envvar="PIX2G_NEO4J",
        help="Neo4j URI, such as bolt://localhost:7687. Reads NEO4J_USERNAME and NEO4J_PASSWORD.",
    ),
]
SiteId = Annotated[str | None, typer.Option("--site", help="Which site, where one Neo4j holds several.")]
Append = Annotated[bool, typer.Option("--append", help="Add this input to the site that is in the folder.")]
Replace = Annotated[bool, typer.Option("--replace", help="Drop the site that is in the folder, and start afresh.")]
RobotName = Annotated[str | None, typer.Option("--robot", help="Name of the robot that the input comes from.")]
SettingsFile = Annotated[Path | None, typer.Option("--settings", help="A TOML file of settings.")]
Level = Annotated[int | None, typer.Option("--level", metavar="N", help="The storey, for poses that have no height.")]
WholeServer = Annotated[
    bool, typer.Option("--whole-server", help="Run raw Cypher on Neo4j, where it sees every site and all other data.")
]
