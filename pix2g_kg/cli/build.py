"""pix2g build"""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from pix2g_kg.cli.options import Append, Db, Neo4j, Replace, RobotName, SettingsFile
from pix2g_kg.cli.progress import progress
from pix2g_kg.schema.errors import InputError
from pix2g_kg.store import DEFAULT_DB


def build(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Maps, clouds, recordings or an IFC model.")],
    db: Db = None,
    neo4j: Neo4j = None,
    append: Append = False,
    replace: Replace = False,
    online: Annotated[bool, typer.Option("--online", help="Map a recording delta by delta, as a robot would.")] = False,
    robot: RobotName = None,
    level: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="The storey of input without heights. Once for all inputs, or once for each."),
    ] = None,
    settings: SettingsFile = None,
    units: Annotated[str | None, typer.Option(help="Length unit of a cloud: m, cm, mm, ft or in.")] = None,
    up: Annotated[str | None, typer.Option(help="The axis that points up: z, -z, y, -y, x or -x.")] = None,
    crop: Annotated[
        str | None, typer.Option(metavar="XMIN,YMIN,XMAX,YMAX", help="Map only this box of the input.")
    ] = None,
    crs: Annotated[str | None, typer.Option(help="Coordinate system of the input, such as EPSG:25832.")] = None,
    segmenter: Annotated[str | None, typer.Option(help="learned or classical.")] = None,
) -> None:
    """Map files into a site. Each input's format is detected."""
    from pix2g_kg import api

    box = None if crop is None else crop.replace(",", " ").split()
    chosen = chosen_settings(settings, units=units, up=up, crop=box, crs=crs, segmenter=segmenter)
    with progress() as report:
        built = api.build(
            *inputs,
            db=db or DEFAULT_DB,
            neo4j=neo4j,
            append=append,
            replace=replace,
            online=online,
            robot=robot,
            level=level or None,
            settings=chosen,
            report=report,
        )
    counts = Counter(node.label for node in built.graph.nodes.values())
    labels = [label for label in ("Building", "Storey", "Room", "Door", "Wall", "Object") if counts[label]]
    summary = ", ".join(f"{counts[label]} {label.lower()}{'s' * (counts[label] > 1)}" for label in labels)
    typer.echo(f"{db or DEFAULT_DB}{'' if built.changed else ' has this input already'}: {summary}")
    for finding in built.findings:
        typer.echo(finding, err=True)


def chosen_settings(file: Path | None, **options: str | list[str] | None) -> dict[str, Any]:
    """Only what was chosen, so that a site keeps its other settings."""
    import msgspec

    from pix2g_kg.schema.settings import Settings, amended, load_choices

    choices = (load_choices(file) if file else {}) | {name: each for name, each in options.items() if each is not None}
    try:
        amended(Settings(), choices)
    except msgspec.ValidationError as error:
        raise InputError(f"{str(error).replace('`$.', '`--')}. See `pix2g build --help` for the choices.") from None
    return choices
