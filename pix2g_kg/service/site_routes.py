"""The routes that carry more than an answer: the change feed, downloads, the 3-D scene and robots' trails."""

import io
import re
import tempfile
import threading
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import anyio
from cachetools import TTLCache, cached
from fastapi import APIRouter, Query, Response

from pix2g_kg.exporters.formats import FORMATS, extension_of
from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.service import measurement_routes
from pix2g_kg.service.changes import LONGEST_WAIT, Changes, Feed
from pix2g_kg.service.operations import Operations
from pix2g_kg.service.replies import json_reply
from pix2g_kg.service.side_job import write_aside

TRAIL_POINTS = 5000
"""For each robot. A longer trail is thinned."""
TRAIL_AGE = 10.0
"""Seconds for which trails are reused, since reading them takes every stored sweep."""
_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {}}}}
_EXPORT = "pix2g_kg.exporters.formats:export"


def router(operations: Operations, stopping: Callable[[], bool]) -> APIRouter:
    routes, reader = APIRouter(prefix="/v1", tags=["site"]), operations.reader
    routes.routes += measurement_routes.router(reader).routes
    feed, one_at_a_time = Feed(reader, stopping), anyio.CapacityLimiter(1)

    @routes.get("/changes", response_model=Changes)
    async def changes(
        after: Annotated[int | None, Query(ge=0, le=2**53, description="The last `seq` that you have.")] = None,
        site: Annotated[str | None, Query(description="The site that it belongs to.")] = None,
        wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT, description="Seconds to wait for a change.")] = 0,
    ) -> Response:
        """The next deltas. A snapshot comes instead without `after`, or if the site was replaced or its log trimmed."""
        return Response(await feed.after(site, after, wait), media_type="application/json")

    @routes.get("/export", response_class=Response, responses=_FILE)
    async def export(
        name: Annotated[str, Query(description="A file name, whose extension picks the format.", max_length=100)],
        ifc: Annotated[Literal["IFC4", "IFC2X3"], Query(alias="schema")] = "IFC4",
        measurements: Annotated[bool, Query(description="Show the measured map in a floor plan.")] = False,
        view: Annotated[str | None, Query(description="From `freeze`.")] = None,
    ) -> Response:
        """The site as a file. A format of several files comes as a zip."""

        def write() -> Response:
            chosen = operations if view is None else operations._as_of(view)
            extension = extension_of(Path(name))
            plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name[: -len(extension)]).strip("_") or "site"
            media_type = FORMATS[extension].media_type
            return _download(
                _EXPORT, chosen.reader, plain + extension, media_type, schema=ifc, measurements=measurements
            )

        return await anyio.to_thread.run_sync(write, limiter=one_at_a_time)

    @routes.get("/is_input")
    def is_input(
        mark: Annotated[str, Query(description="See `InputFile` in the storage format.", max_length=100)],
    ) -> bool:
        """Whether the site was built from a file with this content, which a download must then not replace."""
        from pix2g_kg.store.inputs import is_among_inputs
        from pix2g_kg.store.records import InputFile

        with suppress(SiteError):
            return is_among_inputs(reader.folder, InputFile("", mark))
        return False

    @routes.get("/scene", response_class=Response, responses=_FILE)
    async def scene() -> Response:
        """The layered 3-D picture, as a file that viser plays."""
        job = "pix2g_kg.service.scene:write_scene", reader, "site.viser", "application/octet-stream"
        return await anyio.to_thread.run_sync(_download, *job, limiter=one_at_a_time)

    @cached(TTLCache(1, TRAIL_AGE), lock=threading.Lock())
    def read_trails(_site: str) -> dict[str, Any]:
        from pix2g_kg.mapping.stored import StoredMap

        trails = StoredMap(reader.folder).trails().items()
        return {robot: trail[:: len(trail) // TRAIL_POINTS + 1].round(2).tolist() for robot, trail in trails}

    @routes.get("/trails", response_model=dict[str, list[list[float]]])
    async def trails() -> Response:
        """For each robot, the time, x, y and z of its sensor along its way."""
        return json_reply(await anyio.to_thread.run_sync(lambda: read_trails(reader.site), limiter=one_at_a_time))

    return routes


def _download(writer: str, reader: Reader, name: str, media_type: str, **options: Any) -> Response:
    with tempfile.TemporaryDirectory(prefix="pix2g-") as scratch:
        write_aside(writer, reader, Path(scratch, name), **options)
        files = sorted(Path(scratch).iterdir())
        content = files[0].read_bytes()
        if len(files) > 1:
            with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                for file in files:
                    archive.write(file, file.name)
            content, name, media_type = packed.getvalue(), f"{name}.zip", "application/zip"
    return Response(content, headers={"Content-Disposition": f'attachment; filename="{name}"'}, media_type=media_type)
