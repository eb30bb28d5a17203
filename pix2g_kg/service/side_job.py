"""Writes a download in a short-lived process of low priority, so that its time and memory are not the server's."""

from __future__ import annotations

import os
import pkgutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema import deadline
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.store.child import ChildProcess
from pix2g_kg.store.folder import SiteFolder

_ENDED = "The process that wrote this file has died, perhaps for lack of memory. Try `pix2g export`."


def write_aside(writer: str, reader: Reader, path: Path, **options: Any) -> None:
    """`writer` names a function as `module:name`. It takes the graph, the path, and `stored`, which may be None."""
    try:
        db = reader.folder.path
    except SiteError:
        db = None
    with ChildProcess(f"{__name__}:SideJob", if_ended=SiteError(_ENDED), quiet=True) as child:
        deadline.result(child.submit("write", writer, reader.graph(), db, path, options))


class SideJob:
    def __init__(self) -> None:
        if hasattr(os, "nice"):
            os.nice(5)

    def write(self, writer: str, graph: Graph, db: Path | None, path: Path, options: dict[str, Any]) -> None:
        from pix2g_kg.mapping.stored import StoredMap

        with ExitStack() as stack:
            stored = StoredMap(stack.enter_context(SiteFolder.open(db))) if db else None
            pkgutil.resolve_name(writer)(graph, path, stored=stored, **options)
