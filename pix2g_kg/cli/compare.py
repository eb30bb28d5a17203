"""pix2g compare"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pix2g_kg.cli.options import Db, Neo4j
from pix2g_kg.cli.progress import progress
from pix2g_kg.cli.query import RowFormat, print_rows
from pix2g_kg.schema.errors import InputError, SiteError

if TYPE_CHECKING:
    from pix2g_kg.design.comparing.comparison import Comparison, Match

_HINT = "Settles a tie: 'Room 3=Kitchen' (a mapped room, then the design's), or 'X,Y[,Z]=Kitchen'."


def compare(
    design: Annotated[Path, typer.Argument(help="The design model, .ifc or .ifczip.")],
    hint: Annotated[str | None, typer.Option(help=_HINT)] = None,
    plan: Annotated[Path | None, typer.Option(help="Write the marked plan to this .png or .svg file.")] = None,
    keep_names: Annotated[bool, typer.Option("--keep-names", help="Leave the rooms' names as they are.")] = False,
    row_format: RowFormat = "table",
    db: Db = None,
    neo4j: Neo4j = None,
) -> None:
    """Hold a mapped site against its design: name its rooms, and list walls and doors that differ."""
    import msgspec

    from pix2g_kg.design.comparing import report
    from pix2g_kg.design.comparing.comparison import MappedSite
    from pix2g_kg.design.reading import read_design
    from pix2g_kg.mapping.stored import StoredMap
    from pix2g_kg.queries.reader import Reader

    if plan and plan.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"--plan {plan} must end in .png or .svg.")
    with Reader(db, neo4j) as reader, progress() as doing:
        if plan and plan.is_file() and reader.is_input(plan):
            raise InputError(f"--plan {plan} is an input of this site, and would be replaced. Give another name.")
        doing("Reading", 0, None)
        folder = reader.folder
        mapped, designed = MappedSite(reader.graph(), StoredMap(folder).points()), read_design(design, "design")
        doing("Comparing", 0, None)
        comparison = mapped.compare(designed, hint)
    if plan:
        report.write_marked_plan(comparison, plan)
    renamed = 0 if keep_names or len(comparison.fits) > 1 else _take_over_names(folder.path, comparison.matches[0])

    typer.echo(_summary(comparison, renamed), err=row_format != "table")
    rows = report.difference_rows(comparison)
    if row_format == "json":
        unseen = sorted({wall["design_id"] for wall in comparison.unseen})
        answer = {"fits": report.fit_rows(comparison), "renamed": renamed, "differences": rows, "unseen_walls": unseen}
        typer.echo(msgspec.json.encode(answer))
    elif rows or row_format == "csv":
        print_rows(report.COLUMNS, rows, row_format)
    if neo4j:
        from pix2g_kg.store.feed import sync

        sync(folder.path, neo4j)


def _take_over_names(db: Path, matches: Sequence[Match]) -> int:
    """Gives rooms the design's names, as corrections. A name that was given before stays. Returns how many changed."""
    from pix2g_kg.mapping.draft import has_default_name
    from pix2g_kg.service.correcting import correcting

    unnamed = [match for match in matches if has_default_name(match.room) and match.room["name"] != match.name]
    if unnamed:
        try:
            with correcting(db) as site:
                for match in unnamed:
                    site.rename(match.room.uid, match.name)
        except SiteError as error:
            raise SiteError(f"{error} To compare without renaming rooms, give --keep-names.") from error
    return len(unnamed)


def _summary(comparison: Comparison, renamed: int) -> str:
    import shlex

    fits = comparison.fits
    lines = [f"{len(fits)} fits tie, so no room was renamed. Give the --hint that is true."] if len(fits) > 1 else []
    for number, (fit, matches) in enumerate(zip(fits, comparison.matches, strict=True), 1):
        x, y, z = fit.target_from_source[:3, 3].round(3) + 0.0
        lines.append(
            f"Fit {number}: turn the site by {round(fit.degrees, 2) + 0.0} degrees and move it by ({x}, {y}, {z}) m. "
            f"{fit.agreement:.0%} of its walls then lie on the design's."
        )
        if len(fits) > 1 and matches:
            room, _, name = max(matches, key=lambda match: min(match.room["area"], match.designed["area"]))
            lines.append(
                f"  --hint {shlex.quote(f'{room.uid}={name}')}   (the room at {room['x']:.1f}, {room['y']:.1f})"
            )
    walls = len(comparison.design.labelled("Wall"))
    lines += [
        f"Rooms found in the design: {len(comparison.matches[0])}, of which renamed: {renamed}.",
        f"Walls checked: {walls - len(comparison.unseen)} of {walls}; too little was seen of any others.",
        f"Differences{' under fit 1' * (len(fits) > 1)}: {len(comparison.findings) or 'none'}.",
    ]
    return "\n".join(lines)
