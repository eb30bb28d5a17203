"""Picks a writer by the file's extension. Each writer is imported only when it is used."""

from __future__ import annotations

import pkgutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict, Unpack

from pix2g_kg.queries.answers import ROBOT_WIDTH
from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.schema.graph import Graph

if TYPE_CHECKING:
    from pix2g_kg.mapping.stored import StoredMap
    from pix2g_kg.queries.measured import MeasuredMap
    from pix2g_kg.queries.reader import Reader

IFC_SCHEMAS = ("IFC4", "IFC2X3")
WIDTHS = 0.1, 10.0
"""Metres: the narrowest and the widest robot. Anything else is a mistake of unit."""
IsInput = Callable[[Path], bool]
"""Whether the site was built from this file."""


class Options(TypedDict, total=False):
    """What an export may be told. A format ignores those that mean nothing to it."""

    schema: str
    """Of IFC: IFC4, which is the default, or IFC2X3."""
    measurements: bool
    """Draws the measured map into a floor plan."""
    robot: str | None
    """Whose map frame Nav2 and Open-RMF get. By default that of the only robot, or else of the first input."""
    min_width: float
    """Metres. Lanes are clear for a robot this wide."""


class Format(NamedTuple):
    meaning: str
    media_type: str
    writer: str
    """Module and function under this package. It takes the graph and the path, and by name what `takes` lists."""
    takes: tuple[Literal["schema", "stored", "measured", "robot", "min_width"], ...] = ()
    needs_map: bool = False
    """The graph is not enough: the points lie in the site folder."""


_CLOUD = Format("point cloud coloured by room", "application/octet-stream", "clouds:write_cloud", ("stored",), True)
FORMATS = {
    ".ifc": Format("IFC model", "application/x-step", "ifc.writer:write_ifc", ("schema",)),
    ".ifczip": Format("zipped IFC model", "application/zip", "ifc.writer:write_ifc", ("schema",)),
    ".ttl": Format("RDF as Turtle", "text/turtle", "rdf.syntax:write_turtle"),
    ".jsonld": Format("RDF as JSON-LD", "application/ld+json", "rdf.syntax:write_json_ld"),
    ".dsg.json": Format("spark_dsg scene graph", "application/json", "spark_dsg:write_spark_dsg"),
    ".json": Format("nested JSON", "application/json", "nested:write_nested"),
    ".graph.geojson": Format(
        "Nav2 route graph",
        "application/geo+json",
        "fleet.route_graph:write_route_graph",
        ("stored", "robot", "min_width"),
    ),
    ".geojson": Format("GeoJSON", "application/geo+json", "geojson:write_geojson"),
    ".svg": Format("floor plan", "image/svg+xml", "plan.printing:write_plan", ("measured",)),
    ".png": Format("floor plan", "image/png", "plan.printing:write_plan", ("measured",)),
    ".dxf": Format("CAD plan with layers", "image/vnd.dxf", "plan.dxf:write_dxf", ("measured",)),
    ".csv": Format("room schedule", "text/csv", "schedule:write_schedule"),
    ".building.yaml": Format(
        "Open-RMF building map", "application/yaml", "fleet.rmf:write_building_map", ("stored", "robot", "min_width")
    ),
    ".yaml": Format(
        "Nav2 map and keep-out mask, in several files",
        "application/yaml",
        "fleet.nav2_map:write_nav2_map",
        ("stored", "robot"),
    ),
    ".mcap": Format("bag for RViz and Foxglove", "application/octet-stream", "bag:write_bag", ("stored",)),
    ".ply": _CLOUD,
    ".pcd": _CLOUD,
    ".las": _CLOUD,
    ".laz": _CLOUD,
}


def extension_of(path: Path) -> str:
    """The key in `FORMATS` that a file name asks for."""
    for extension in FORMATS:
        if path.name.lower().endswith(extension):
            return extension
    raise InputError(f"Cannot tell a format from the name {path.name!r}. End it with one of: {' '.join(FORMATS)}")


def export(
    graph: Graph,
    path: Path,
    *,
    stored: StoredMap | None = None,
    is_input: IsInput | None = None,
    **options: Unpack[Options],
) -> list[Path]:
    """Writes the graph in the format that the extension names, and returns the files written."""
    path = Path(path)
    wanted = FORMATS[extension_of(path)]
    _check(options, wanted)
    if (wanted.needs_map or options.get("measurements")) and stored is None:
        raise InputError(f"{path.name} needs the map's points, which are in the site folder. Name it with --db.")
    offered = {
        "stored": stored,
        "measured": _measured_map(stored) if stored and options.get("measurements") else None,
        "schema": options.get("schema", "IFC4").upper(),
        "robot": options.get("robot"),
        "min_width": options.get("min_width", ROBOT_WIDTH),
    }
    write = pkgutil.resolve_name(f"{__package__}.{wanted.writer}")
    return publish(path, partial(write, graph, **{name: offered[name] for name in wanted.takes}), is_input)


def _check(options: Options, wanted: Format) -> None:
    if unknown := options.keys() - Options.__annotations__:
        raise InputError(f"An export has no option {min(unknown)!r}. It has: {', '.join(Options.__annotations__)}.")
    if (schema := options.get("schema", "IFC4")).upper() not in IFC_SCHEMAS:
        raise InputError(f"Unknown IFC schema {schema!r}. Choose {' or '.join(IFC_SCHEMAS)}.")
    if not WIDTHS[0] <= (width := options.get("min_width", ROBOT_WIDTH)) <= WIDTHS[1]:
        raise InputError(f"The robot's width is in metres, from {WIDTHS[0]:g} to {WIDTHS[1]:g}, and not {width:g}.")
    if options.get("measurements") and "measured" not in wanted.takes:
        plans = " ".join(extension for extension, kind in FORMATS.items() if "measured" in kind.takes)
        raise InputError(f"Only a floor plan can show the measurements. End the name with one of: {plans}")


def _measured_map(stored: StoredMap) -> MeasuredMap:
    from pix2g_kg.queries.measured import MeasuredMap

    if stored.is_empty():
        raise InputError("This site has no measurements to show, as it was not mapped. Export the plan without them.")
    return MeasuredMap(stored.folder)


def export_from(reader: Reader, path: Path, **options: Unpack[Options]) -> list[Path]:
    """`export` from either engine, with the stored map where the format has a use for it."""
    wanted = FORMATS[extension_of(Path(path))]
    graph, stored = reader.graph(), None
    if "stored" in wanted.takes or options.get("measurements"):
        from pix2g_kg.mapping.stored import StoredMap

        try:
            stored = StoredMap(reader.folder)
        except SiteError:
            if wanted.needs_map:
                raise
    return export(graph, path, stored=stored, is_input=reader.is_input, **options)


def publish(path: Path, write: Callable[[Path], None], is_input: IsInput | None = None) -> list[Path]:
    """Has `write` work in a scratch folder, so that a failure leaves an earlier export as it was."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".pix2g-", dir=path.parent) as scratch:
            write(Path(scratch, path.name))
            drafts = sorted(Path(scratch).iterdir(), key=lambda draft: (draft.name != path.name, draft.name))
            for target in (path.with_name(draft.name) for draft in drafts):
                if is_input and target.is_file() and is_input(target):
                    raise InputError(
                        f"{target} is an input of this site, and this export would replace it. Give another name."
                    )
            return [draft.replace(path.with_name(draft.name)) for draft in drafts]
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place or name.") from error
