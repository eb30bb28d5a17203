"""The routes that answer with a file: exports and the 3-D scene. One is written at a time, and sent from the disk."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Annotated, Any, Literal

import anyio
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from pix2g_kg.exporters.formats import FORMATS, extension_of
from pix2g_kg.queries.answers import ROBOT_WIDTH
from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.service.operations import Operations
from pix2g_kg.service.requests import in_time
from pix2g_kg.service.side_job import write_aside

TIME_LIMIT = 300.0
"""Seconds, with the wait for other downloads."""
_CHUNK_BYTES = 1 << 18
_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {}}}}


def router(operations: Operations) -> APIRouter:
    routes, one_at_a_time = APIRouter(prefix="/v1", tags=["site"]), anyio.CapacityLimiter(1)

    @routes.get("/export", response_class=Response, responses=_FILE)
    async def export(
        name: Annotated[str, Query(description="A file name, whose extension picks the format.", max_length=100)],
        ifc: Annotated[Literal["IFC4", "IFC2X3"], Query(alias="schema")] = "IFC4",
        measurements: Annotated[bool, Query(description="Show the measured map in a floor plan.")] = False,
        robot: Annotated[
            str | None, Query(description="Whose map frame Nav2 or Open-RMF gets.", max_length=200)
        ] = None,
        min_width: Annotated[
            float, Query(description="Lanes are clear for a robot this many metres wide.")
        ] = ROBOT_WIDTH,
        view: Annotated[str | None, Query(description="From `freeze`.")] = None,
    ) -> Response:
        """The site as a file. A format of several files comes as a zip."""
        extension = extension_of(Path(name))
        plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name[: -len(extension)]).strip("_") or "site"
        options = {"schema": ifc, "measurements": measurements, "robot": robot, "min_width": min_width}

        def write() -> Response:
            chosen = operations if view is None else operations._as_of(view)
            writer, media_type = "pix2g_kg.exporters.formats:export", FORMATS[extension].media_type
            return _download(writer, chosen.reader, plain + extension, media_type, **options)

        return await in_time(write, one_at_a_time, TIME_LIMIT)

    @routes.get("/is_input")
    def is_input(
        mark: Annotated[str, Query(description="See `InputFile` in the storage format.", max_length=100)],
    ) -> bool:
        """Whether the site was built from a file with this content, which a download must then not replace."""
        from pix2g_kg.store.inputs import is_among_inputs
        from pix2g_kg.store.records import InputFile

        with suppress(SiteError):
            return is_among_inputs(operations.reader.folder, InputFile("", mark))
        return False

    @routes.get("/scene", response_class=Response, responses=_FILE)
    async def scene() -> Response:
        """The layered 3-D picture, as a file that viser plays."""
        writer = "pix2g_kg.service.scene:write_scene"
        write = partial(_download, writer, operations.reader, "site.viser", "application/octet-stream")
        return await in_time(write, one_at_a_time, TIME_LIMIT)

    return routes


def _download(writer: str, reader: Reader, name: str, media_type: str, **options: Any) -> Response:
    with tempfile.TemporaryDirectory(prefix="pix2g-") as scratch:
        write_aside(writer, reader, Path(scratch, name), **options)
        files = sorted(Path(scratch).iterdir())
        # It has no name on the disk, so nothing is left behind however the reply ends.
        content = tempfile.TemporaryFile()  # noqa: SIM115
        if len(files) == 1:
            name = files[0].name  # It may be of one level only.
            with files[0].open("rb") as file:
                shutil.copyfileobj(file, content)
        else:
            name, media_type = f"{name}.zip", "application/zip"
            with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
                for path in files:
                    archive.write(path, path.name)
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Length": str(content.tell())}
    return StreamingResponse(_chunks(content), headers=headers, media_type=media_type)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")
