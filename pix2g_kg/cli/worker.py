"""pix2g worker"""

from __future__ import annotations

import signal
from pathlib import Path
from typing import Annotated, Literal

import typer

from pix2g_kg.cli.options import Level, RobotName, SettingsFile
from pix2g_kg.cli.progress import progress
from pix2g_kg.schema.errors import InputError


def worker(
    source: Annotated[str, typer.Argument(help="A recording, or a robot's Foxglove bridge: ws://HOST:8765.")],
    to: Annotated[str, typer.Option(help="The address of `pix2g serve`. Reads PIX2G_WRITE_TOKEN.")],
    robot: RobotName = None,
    level: Level = None,
    settings: SettingsFile = None,
    images: Annotated[
        Literal["detect", "send", "ignore"],
        typer.Option(help="Find objects in colour images here, send them for the mapper to do so, or ignore them."),
    ] = "detect",
    spool: Annotated[
        Path | None, typer.Option(help="Where observations wait for the mapper.", show_default="under ./pix2g-spool")
    ] = None,
    spool_mb: Annotated[int, typer.Option(min=50, help="The most that may wait there.")] = 2000,
) -> None:
    """Run perception on a robot, and feed a mapper elsewhere."""
    from pix2g_kg.ingest.sources import open_source
    from pix2g_kg.schema.settings import load_settings
    from pix2g_kg.service.worker.relay import relay
    from pix2g_kg.service.worker.sender import Sender

    opened = open_source(source, load_settings(settings) if settings else None, robot=robot, level=level)

    def finish(number: int, _: object) -> None:
        opened.close()
        signal.signal(number, signal.SIG_DFL)

    with progress() as report, Sender(to, robot=opened.robot, spool=spool, spool_mb=spool_mb) as sender:
        if opened.kind == "live":  # It has no end of its own, so being stopped is how it finishes.
            signal.signal(signal.SIGINT, finish)
            signal.signal(signal.SIGTERM, finish)
        relay(opened, sender, images, lambda seq: report("Observations read", seq, opened.count))
    dropped = f", but for {sender.dropped} observations that the full spool dropped" if sender.dropped else ""
    if held := [visit["note"] for visit in sender.link.visits if visit["held"]]:
        raise InputError(f"The mapper has {opened.name}{dropped}, but has not mapped it. {held[0]}")
    typer.echo(f"The mapper has all of {opened.name}{dropped}.")
