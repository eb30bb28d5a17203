"""Gathers the commands, and turns a user's mistake into one message.

Command modules import heavy libraries inside their functions, so that `--help` and `query` stay quick.
"""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from pix2g_kg.cli.build import build
from pix2g_kg.cli.changes import changes
from pix2g_kg.cli.compare import compare
from pix2g_kg.cli.correct import correct
from pix2g_kg.cli.demo import demo
from pix2g_kg.cli.explore import explore
from pix2g_kg.cli.export import export
from pix2g_kg.cli.floor import floor
from pix2g_kg.cli.mcp import mcp
from pix2g_kg.cli.query import query
from pix2g_kg.cli.route import NEGATIVE_NUMBERS, route, tour
from pix2g_kg.cli.serve import serve
from pix2g_kg.cli.sync import sync
from pix2g_kg.cli.worker import worker
from pix2g_kg.schema.errors import Pix2gError
from pix2g_kg.schema.messages import log_to_stderr

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"pix2g {version('pix2g-kg')}")
        raise typer.Exit


@app.callback()
def pix2g(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")] = False,
) -> None:
    """Turn LiDAR and camera data into a graph of buildings, storeys, rooms, doors and objects."""


app.command()(demo)
app.command()(build)
app.command()(serve)
app.command()(worker)
app.command()(query)
app.command(context_settings=NEGATIVE_NUMBERS)(route)
app.command(context_settings=NEGATIVE_NUMBERS)(tour)
app.command()(explore)
app.command()(changes)
app.command()(correct)
app.command()(export)
app.command()(compare)
app.command()(floor)
app.command()(sync)
app.command()(mcp)


def main() -> None:
    log_to_stderr()
    try:
        app()
    except Pix2gError as error:
        sys.exit(f"pix2g: {error}")
