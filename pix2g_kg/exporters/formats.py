"""Picks a writer by the file's extension. Each writer is imported only when it is used."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.schema.graph import Graph

if TYPE_CHECKING:
    from pix2g_kg.mapping.stored import StoredMap
    from pix2g_kg.queries.reader import Reader

IFC_SCHEMAS = ("IFC4", "IFC2X3")


class Format(NamedTuple):
    meaning: str
    media_type: str
    needs_map: bool = False
    """The graph is not enough: the points lie in the site folder."""
    uses_map: bool = False


_CLOUD = Format("point cloud coloured by room", "application/octet-stream", needs_map=True, uses_map=True)
FORMATS = {
    ".ifc": Format("IFC model", "application/x-step"),
    ".ifczip": Format("zipped IFC model", "application/zip"),
    ".ttl": Format("RDF as Turtle", "text/turtle"),
    ".jsonld": Format("RDF as JSON-LD", "application/ld+json"),
    ".dsg.json": Format("spark_dsg scene graph", "application/json"),
    ".json": Format("nested JSON", "application/json"),
    ".geojson": Format("GeoJSON", "application/geo+json"),
    ".svg": Format("floor plan", "image/svg+xml"),
    ".png": Format("floor plan", "image/png"),
    ".dxf": Format("CAD plan with layers", "image/vnd.dxf"),
    ".csv": Format("room schedule", "text/csv"),
    ".yaml": Format("Nav2 map and keep-out mask, in several files", "application/yaml", uses_map=True),
    ".mcap": Format("bag for RViz and Foxglove", "application/octet-stream", uses_map=True),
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


def export(graph: Graph, path: Path, *, stored: StoredMap | None = None, schema: str = "IFC4") -> list[Path]:
    """Writes the graph in the format that the extension names, and returns the files written."""
    path = Path(path)
    extension = extension_of(path)
    if schema.upper() not in IFC_SCHEMAS:
        raise InputError(f"Unknown IFC schema {schema!r}. Choose {' or '.join(IFC_SCHEMAS)}.")
    if FORMATS[extension].needs_map and stored is None:
        raise InputError(f"{path.name} needs the map's points, which are in the site folder. Name it with --db.")
    return publish(path, lambda draft: _write(graph, draft, extension, stored, schema.upper()))


def export_from(reader: Reader, path: Path, *, schema: str = "IFC4") -> list[Path]:
    """`export` from either engine, with the stored map where the format has a use for it."""
    wanted = FORMATS[extension_of(Path(path))]
    graph, stored = reader.graph(), None
    if wanted.uses_map:
        from pix2g_kg.mapping.stored import StoredMap

        try:
            stored = StoredMap(reader.folder)
        except SiteError:
            if wanted.needs_map:
                raise
    return export(graph, path, stored=stored, schema=schema)


def publish(path: Path, write: Callable[[Path], None]) -> list[Path]:
    """Has `write` work in a scratch folder, so that a failure leaves an earlier export as it was."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".pix2g-", dir=path.parent) as scratch:
            write(Path(scratch, path.name))
            drafts = sorted(Path(scratch).iterdir(), key=lambda draft: (draft.name != path.name, draft.name))
            return [draft.replace(path.with_name(draft.name)) for draft in drafts]
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place or name.") from error


def _write(graph: Graph, path: Path, extension: str, stored: StoredMap | None, schema: str) -> None:
    match extension:
        case ".svg" | ".png":
            from pix2g_kg.exporters.plan.printing import write_plan

            write_plan(graph, path)
        case ".ifc" | ".ifczip":
            from pix2g_kg.exporters.ifc.writer import write_ifc

            write_ifc(graph, path, schema)
