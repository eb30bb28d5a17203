"""Serves the operator's page. Its files hold no data, so they need no token."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
from fastapi import APIRouter
from fastapi.responses import FileResponse

from pix2g_kg.exporters.formats import FORMATS
from pix2g_kg.exporters.palette import tint_of_type
from pix2g_kg.queries.description import EXAMPLES
from pix2g_kg.queries.named import named_queries
from pix2g_kg.schema.model import LABELS, UNKNOWN
from pix2g_kg.schema.vocabulary import OBJECTS, PLACES

PAGE = Path(__file__).with_name("page")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# viser's client is one file that unpacks itself, so it needs inline scripts. It still cannot reach the internet.
_VIEWER_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' blob: data:; style-src 'unsafe-inline'; "
    "connect-src blob: data:; img-src blob: data:; font-src data:; worker-src blob: data:; frame-ancestors 'self'"
)


def router() -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    for file in PAGE.iterdir():
        if file.suffix in _MEDIA_TYPES:
            _offer(routes, "/" if file.name == "index.html" else f"/page/{file.name}", file)
    if (viser := find_spec("viser")) and viser.origin:
        client = Path(viser.origin).with_name("client") / "build" / "index.html"
        _offer(routes, "/page/viewer", client, {"Content-Security-Policy": _VIEWER_POLICY})

    @routes.get("/page/tables.json")
    async def tables() -> dict[str, Any]:
        """What the page would otherwise have to repeat."""
        return {
            "rooms": {kind: "#{:02x}{:02x}{:02x}".format(*tint_of_type(kind)) for kind in (*PLACES, UNKNOWN)},
            "objects": list(OBJECTS),
            "units": {name: p.unit for label in LABELS.values() for name, p in label.properties.items()},
            "formats": {
                extension: {"meaning": kind.meaning, "is_plan": "measured" in kind.takes}
                for extension, kind in FORMATS.items()
            },
            "examples": _examples(),
        }

    return routes


def _examples() -> dict[str, Any]:
    """By title: the Cypher, without a named query's opening comments, and what is known of its parameters."""
    examples = {title: {"cypher": cypher, "parameters": {}} for title, cypher in EXAMPLES.items()}
    for query in named_queries().values():
        cypher = "\n".join(line for line in query.cypher.splitlines() if not line.startswith("//"))
        examples[query.summary.rstrip(".")] = {"cypher": cypher, "parameters": msgspec.to_builtins(query.parameters)}
    return examples


def _offer(routes: APIRouter, path: str, file: Path, headers: dict[str, str] | None = None) -> None:
    async def send() -> FileResponse:
        return FileResponse(file, headers=headers, media_type=_MEDIA_TYPES[file.suffix])

    routes.add_api_route(path, send, methods=["GET", "HEAD"])
